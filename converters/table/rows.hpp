#pragma once

#include <array>
#include <charconv>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "converters/table/table.hpp"

namespace ludus::trace::table {

// The text of rows, made cell by cell in the order of the columns.
class Rows {
 public:
  // Neighbouring cells that many rows have in common.
  struct Cells {
    std::string text;
    std::size_t count = 0;
  };

  Rows(const Dialect& dialect, std::span<const std::string_view> columns);

  // A value that is already in the dialect.
  Rows& Raw(std::string_view value) {
    char* const at = BeginCell(value.size());
    std::memcpy(at, value.data(), value.size());
    return EndCell(at + value.size());
  }
  Rows& Null() { return Raw(dialect_.null); }
  // CSV cannot tell empty text from null, so no dialect does.
  Rows& Text(std::string_view text) { return text.empty() ? Null() : Raw(dialect_.text(text)); }
  Rows& Truth(bool value) { return Raw(value ? "true" : "false"); }
  Rows& Integer(Int128 value) {
    constexpr std::size_t kMostDigits = 20;
    const auto narrow = static_cast<std::int64_t>(value);
    if (narrow != value) [[unlikely]] {
      return Wide(value);
    }
    char* const at = BeginCell(kMostDigits);
    return EndCell(std::to_chars(at, at + kMostDigits, narrow).ptr);
  }
  template <class Value>
  Rows& Integer(const std::optional<Value>& value) {
    return value ? Integer(*value) : Null();
  }

  // Adds the cells that `write` makes, or if they were made before, a copy.
  template <class Write>
  Rows& Shared(Cells& cells, Write write) {
    if (cells.count == 0) [[unlikely]] {
      const std::size_t size = size_;
      const std::size_t column = column_;
      write();
      cells = {buffer_.substr(size, size_ - size), column_ - column};
    } else {
      Append(cells.text);
      column_ += cells.count;
    }
    return *this;
  }

  void EndRow() {
    Append(dialect_.row_end);
    column_ = 0;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  // Hands over the rows so far, in exchange for a string whose memory can be used again.
  void Exchange(std::string& spare);

 private:
  // Copying a fixed size takes no call and no branch.
  static constexpr std::size_t kLeadBytes = 32;
  struct Lead {
    std::array<char, kLeadBytes> text;
    std::size_t size;
  };

  char* Room(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) [[unlikely]] {
      Grow(bytes);
    }
    return buffer_.data() + size_;
  }
  void Append(std::string_view text) {
    std::memcpy(Room(text.size()), text.data(), text.size());
    size_ += text.size();
  }
  char* BeginCell(std::size_t most_bytes) {
    char* const at = Room(kLeadBytes + most_bytes);
    const Lead& lead = leads_[column_++];
    std::memcpy(at, lead.text.data(), kLeadBytes);
    return at + lead.size;
  }
  Rows& EndCell(const char* end) {
    size_ = static_cast<std::size_t>(end - buffer_.data());
    return *this;
  }
  void Grow(std::size_t bytes);
  Rows& Wide(Int128 value);

  Dialect dialect_;
  std::vector<Lead> leads_;
  std::size_t column_ = 0;
  std::string buffer_;
  std::size_t size_ = 0;
};

// Cells by the index of the name or track that they are about. A fixed number are kept, however many there are.
class CellCache {
 public:
  Rows::Cells& operator[](std::uint32_t index) {
    Entry& entry = entries_[index % entries_.size()];
    if (entry.index != index) entry = {index, {}};
    return entry.cells;
  }

 private:
  struct Entry {
    std::uint32_t index = 0;
    Rows::Cells cells;
  };

  std::array<Entry, 4096> entries_{};
};

}  // namespace ludus::trace::table
