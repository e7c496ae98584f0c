#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "libtrace/io/bytes.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/model/event.hpp"

// Events in a spill file: about 12 bytes each, coded without a branch that depends on a value. A row is three bytes
// that give the kind and the width of each field, and then the fields. Rows come in blocks, each behind its length.

namespace ludus::trace {

namespace rows {

inline constexpr std::size_t kBlockBytes = 16U << 10U;
inline constexpr std::size_t kSlack = 80;  // A row without its text, and the overhang of its last 8-byte access.

// Bits of the control word.
inline constexpr unsigned kTime = 4, kValue = 7, kPosition = 10, kTrack = 13, kName = 15, kCategory = 17;
inline constexpr std::uint32_t kIsProvisional = 1U << 19U, kHasRare = 1U << 20U, kHasText = 1U << 21U;

// Width code 7 stands for 8 bytes.
inline constexpr std::array<std::uint8_t, 8> kWidths{0, 1, 2, 3, 4, 5, 6, 8};
inline constexpr std::array<std::uint64_t, 8> kMasks{0,          0xFF,         0xFFFF,         0xFFFFFF,
                                                     0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, UINT64_MAX};

struct Rare {
  std::uint64_t id;
  TrackId thread;
  std::uint16_t flags;
  NumberType value_type;
  char phase;
};

}  // namespace rows

// A stretch of a spill file that one RowWriter wrote.
struct RowRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

class RowWriter {
 public:
  explicit RowWriter(SpillFile& file) : file_(file), begin_(file.size()) {}

  [[gnu::always_inline]] void Add(const Event& event, std::string_view text) {
    if (size_ + text.size() + rows::kSlack > block_.size()) [[unlikely]] {
      MakeRoom(text.size());
    }
    // Everything is read before any byte is written, since after that the compiler would have to read it again.
    const auto position = static_cast<std::int64_t>(event.position);
    const std::array<std::uint64_t, 3> numbers{ZigZagDelta(event.time, std::exchange(time_, event.time)),
                                               static_cast<std::uint64_t>(event.value),
                                               ZigZagDelta(position, std::exchange(position_, position))};
    const std::array<std::uint32_t, 3> ids{Index(event.track), Index(event.name), Index(event.category)};
    const bool has_rare = (event.id | Index(event.thread) | (event.flags & ~unsigned{kProvisional}) |
                           Index(event.value_type) | static_cast<std::uint8_t>(event.phase)) != 0;
    std::uint32_t control = Index(event.kind) | (event.Has(kProvisional) ? rows::kIsProvisional : 0);
    char* const block = block_.data();
    char* const start = block + size_;
    char* at = start + 3;
    const auto put = [&](std::uint64_t value, unsigned field) {
      const auto width = static_cast<unsigned>(std::bit_width(value | 1U) + 7) / 8;
      const unsigned code = std::min(width, 7U);
      std::memcpy(at, &value, 8);
      at += code + (code + 1) / 8;
      control |= code << field;
    };
    const auto put_id = [&](std::uint32_t id, unsigned field) {  // The limits keep ids within three bytes.
      const unsigned width = 1U + (id > 0xFF ? 1U : 0U) + (id > 0xFFFF ? 1U : 0U);
      std::memcpy(at, &id, 4);
      at += width;
      control |= width << field;
    };
    put(numbers[0], rows::kTime);
    put(numbers[1], rows::kValue);
    put(numbers[2], rows::kPosition);
    put_id(ids[0], rows::kTrack);
    put_id(ids[1], rows::kName);
    put_id(ids[2], rows::kCategory);
    if (has_rare) {
      const rows::Rare rare{event.id, event.thread, static_cast<std::uint16_t>(event.flags), event.value_type,
                            event.phase};
      std::memcpy(at, &rare, sizeof rare);
      at += sizeof rare;
      control |= rows::kHasRare;
    }
    if (!text.empty()) {
      const auto size = static_cast<std::uint32_t>(text.size());
      std::memcpy(at, &size, 4);
      std::memcpy(at + 4, text.data(), size);
      at += 4 + size;
      control |= rows::kHasText;
    }
    for (unsigned byte = 0; byte < 3; ++byte) start[byte] = static_cast<char>(control >> (8 * byte));
    size_ = static_cast<std::size_t>(at - block);
  }

  RowRange Finish();

 private:
  void MakeRoom(std::size_t text_size);
  void WriteBlock();

  SpillFile& file_;
  std::uint64_t begin_;
  std::string block_;
  std::size_t size_ = 4;
  std::int64_t time_ = 0;
  std::int64_t position_ = 0;
};

class RowReader {
 public:
  RowReader(const SpillFile& file, RowRange range) : file_(&file), range_(range) {}

  // Moves to the first row, or past one that has been read; false at the end.
  bool Advance() {
    position_ = read_position_;
    at_ = row_end_;
    if (at_ == size_ && !ReadBlock()) [[unlikely]] {
      return false;
    }
    const char* at = block_.data() + at_ + 3;
    time_ = ApplyZigZag(Take(at, Load<std::uint32_t>(at - 3) >> rows::kTime & 7U), time_);
    return true;
  }

  [[nodiscard]] std::int64_t time() const { return time_; }

  // Decodes the current row into a blank event, and returns its text.
  [[gnu::always_inline]] std::string_view Read(Event& event) {
    const char* at = block_.data() + at_;
    const auto control = Load<std::uint32_t>(at);
    at += 3 + rows::kWidths[control >> rows::kTime & 7U];
    event.kind = static_cast<Kind>(control & 15U);
    event.time = time_;
    event.value = static_cast<std::int64_t>(Take(at, control >> rows::kValue & 7U));
    read_position_ = ApplyZigZag(Take(at, control >> rows::kPosition & 7U), position_);
    event.position = static_cast<std::uint64_t>(read_position_);
    event.track = static_cast<TrackId>(Take(at, control >> rows::kTrack & 3U));
    event.name = static_cast<StringId>(Take(at, control >> rows::kName & 3U));
    event.category = static_cast<StringId>(Take(at, control >> rows::kCategory & 3U));
    event.flags = (control & rows::kIsProvisional) != 0 ? unsigned{kProvisional} : 0U;
    if ((control & rows::kHasRare) != 0) {
      const auto rare = Load<rows::Rare>(at);
      at += sizeof rare;
      event.id = rare.id;
      event.thread = rare.thread;
      event.flags = rare.flags;
      event.value_type = rare.value_type;
      event.phase = rare.phase;
    }
    std::string_view text;
    if ((control & rows::kHasText) != 0) {
      text = {at + 4, Load<std::uint32_t>(at)};
      at += 4 + text.size();
    }
    row_end_ = static_cast<std::size_t>(at - block_.data());
    return text;
  }

 private:
  static std::uint64_t Take(const char*& at, unsigned code) {
    const std::uint64_t value = Load<std::uint64_t>(at) & rows::kMasks[code];
    at += rows::kWidths[code];
    return value;
  }

  bool ReadBlock();

  const SpillFile* file_;
  RowRange range_;
  std::string block_;
  std::int64_t time_ = 0;
  std::int64_t position_ = 0;
  std::int64_t read_position_ = 0;
  std::size_t at_ = 0;
  std::size_t row_end_ = 0;
  std::size_t size_ = 0;
};

}  // namespace ludus::trace
