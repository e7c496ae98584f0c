#pragma once

#include <cstring>
#include <deque>
#include <string>
#include <string_view>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/model/ids.hpp"

namespace ludus::trace {

// Each distinct name once, as valid UTF-8. Views stay valid as long as the table.
class StringTable {
 public:
  StringTable() { index_.Intern({}); }
  StringTable(StringTable&&) = default;
  StringTable& operator=(StringTable&&) = default;
  StringTable(const StringTable&) = delete;
  StringTable& operator=(const StringTable&) = delete;
  ~StringTable() = default;

  StringId Intern(std::string_view text) {
    const auto [index, added] = index_.Intern({text});
    if (added) Keep(text);
    return StringId{index};
  }

  // For a text that is not there, an id that no text has.
  [[nodiscard]] StringId Find(std::string_view text) const { return StringId{index_.Find({text})}; }
  [[nodiscard]] std::string_view operator[](StringId id) const { return index_[Index(id)].view; }
  [[nodiscard]] std::uint32_t size() const { return index_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Text {
    std::string_view view;
    [[gnu::always_inline]] bool operator==(const Text& other) const { return SameText(view, other.view); }
  };
  struct Hash {
    [[gnu::always_inline]] std::uint64_t operator()(const Text& text) const { return HashText(text.view); }
  };

  void Keep(std::string_view text);

  DenseIndex<Text, Hash> index_;
  std::deque<std::string> pages_;
  std::size_t bytes_ = 0;
};

}  // namespace ludus::trace
