#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "libtrace/io/bytes.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/model/event.hpp"

// Events in a spill file, at about 14 bytes each. A row starts with a control word of two bytes, which gives the
// event's kind and the width of each field. The fields follow. Rows come in blocks, and each block starts with its
// size.
//
// The usual fields are coded without any branch that depends on a value, since such branches cannot be predicted.

namespace ludus::trace {

namespace rows {

inline constexpr std::size_t kBlockBytes = 16U << 10U;
inline constexpr std::size_t kSlack = 80;  // A row without its text, and the overhang of its last 8-byte access.

// Where the control word holds the width of each field, and whether the optional fields are there.
inline constexpr unsigned kTime = 4, kValue = 6, kPosition = 8, kTrack = 10, kName = 11, kCategory = 12;
inline constexpr unsigned kHighFlags = 13;
inline constexpr std::uint32_t kHasRare = 1U << 14U, kHasText = 1U << 15U;
// The rare fields have a control byte of their own.
inline constexpr unsigned kId = 0, kThread = 2, kDetails = 4;

// In bytes, by code. The limits keep ids within three bytes.
inline constexpr std::array<std::uint8_t, 4> kWidths{1, 2, 3, 8};
inline constexpr std::array<std::uint64_t, 4> kMasks{0xFF, 0xFFFF, 0xFFFFFF, UINT64_MAX};
inline constexpr std::array<std::uint8_t, 2> kIdWidths{1, 3};

}  // namespace rows

// The part of a spill file that one RowWriter wrote.
struct Stretch {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::int64_t first_time = INT64_MAX;
  std::int64_t last_time = INT64_MIN;
  std::size_t largest_block = 0;
  std::int64_t shift_ns = 0;  // What a reader adds to the times.

  // Only an event whose time means nothing can overflow, and it must keep its place in the order.
  [[nodiscard]] std::int64_t Shifted(std::int64_t time) const {
    return __builtin_add_overflow(time, shift_ns, &time) ? (shift_ns < 0 ? INT64_MIN : INT64_MAX) : time;
  }
  [[nodiscard]] std::int64_t FirstTime() const { return Shifted(first_time); }
  [[nodiscard]] std::int64_t LastTime() const { return Shifted(last_time); }
};

class RowWriter {
 public:
  explicit RowWriter(SpillFile& file) : file_(file), stretch_{file.size()} {}

  [[gnu::always_inline]] void Add(const Event& event, std::string_view text) {
    if (size_ + text.size() + rows::kSlack > block_.size()) [[unlikely]] {
      MakeRoom(text.size());
    }
    // Everything is read before any byte is written, since after that the compiler would have to read it again.
    const auto position = static_cast<std::int64_t>(event.position);
    const std::array<std::uint64_t, 3> numbers{ZigZagDelta(event.time, std::exchange(time_, event.time)),
                                               static_cast<std::uint64_t>(event.value),
                                               ZigZagDelta(position, std::exchange(position_, position))};
    const std::array<std::uint32_t, 4> ids{Index(event.track), Index(event.name), Index(event.category),
                                           event.flags >> 16U};
    const std::uint64_t id = event.id;
    const std::uint32_t thread = Index(event.thread);
    const std::uint32_t details =
        event.flags << 16U | Index(event.value_type) << 8U | static_cast<std::uint8_t>(event.phase);
    std::uint32_t control = Index(event.kind);
    stretch_.first_time = std::min(stretch_.first_time, event.time);
    stretch_.last_time = std::max(stretch_.last_time, event.time);
    char* const block = block_.data();
    char* const start = block + size_;
    char* at = start + 2;
    // Each of these returns the code of the width that it took.
    const auto put = [&](std::uint64_t value) {
      const unsigned code = unsigned{value > 0xFF} + unsigned{value > 0xFFFF} + unsigned{value > 0xFFFFFF};
      std::memcpy(at, &value, 8);
      at += rows::kWidths[code];
      return code;
    };
    const auto put_id = [&](std::uint32_t value) {
      const unsigned code = value > 0xFF ? 1 : 0;
      std::memcpy(at, &value, 4);
      at += rows::kIdWidths[code];
      return code;
    };
    control |= put(numbers[0]) << rows::kTime;
    control |= put(numbers[1]) << rows::kValue;
    control |= put(numbers[2]) << rows::kPosition;
    control |= put_id(ids[0]) << rows::kTrack;
    control |= put_id(ids[1]) << rows::kName;
    control |= put_id(ids[2]) << rows::kCategory;
    const unsigned has_high_flags = ids[3] != 0 ? 1 : 0;
    std::memcpy(at, &ids[3], 2);
    at += 2 * has_high_flags;
    control |= has_high_flags << rows::kHighFlags;
    if ((id | thread | details) != 0) {
      char* const rare_control = at++;
      unsigned widths = put(id) << rows::kId;
      widths |= put(thread) << rows::kThread;
      widths |= put(details) << rows::kDetails;
      *rare_control = static_cast<char>(widths);
      control |= rows::kHasRare;
    }
    if (!text.empty()) {
      const auto size = static_cast<std::uint32_t>(text.size());
      std::memcpy(at, &size, 4);
      std::memcpy(at + 4, text.data(), size);
      at += 4 + size;
      control |= rows::kHasText;
    }
    std::memcpy(start, &control, 2);
    size_ = static_cast<std::size_t>(at - block);
  }

  Stretch Finish();

 private:
  void MakeRoom(std::size_t text_size);
  void WriteBlock();

  SpillFile& file_;
  Stretch stretch_;
  std::string block_;
  std::size_t size_ = 4;
  std::int64_t time_ = 0;
  std::int64_t position_ = 0;
};

class RowReader {
 public:
  RowReader(const SpillFile& file, const Stretch& stretch) : file_(&file), unread_(stretch) {}

  // Moves to the first row, or past one that has been read; false at the end.
  bool Advance() {
    position_ = read_position_;
    at_ = row_end_;
    if (at_ == size_ && !ReadBlock()) [[unlikely]] {
      return false;
    }
    const char* at = block_.data() + at_ + 2;
    time_ = ApplyZigZag(Take(at, Load<std::uint16_t>(at - 2) >> rows::kTime), time_);
    return true;
  }

  [[nodiscard]] std::int64_t time() const { return unread_.Shifted(time_); }

  // Decodes the current row into a blank event, and returns its text.
  [[gnu::always_inline]] std::string_view Read(Event& event) {
    const char* at = block_.data() + at_;
    const unsigned control = Load<std::uint16_t>(at);
    at += 2 + rows::kWidths[control >> rows::kTime & 3U];
    event.kind = static_cast<Kind>(control & 15U);
    event.time = time();
    event.value = static_cast<std::int64_t>(Take(at, control >> rows::kValue));
    read_position_ = ApplyZigZag(Take(at, control >> rows::kPosition), position_);
    event.position = static_cast<std::uint64_t>(read_position_);
    event.track = TrackId{TakeId(at, control >> rows::kTrack)};
    event.name = StringId{TakeId(at, control >> rows::kName)};
    event.category = StringId{TakeId(at, control >> rows::kCategory)};
    const unsigned has_high_flags = control >> rows::kHighFlags & 1U;
    event.flags = Load<std::uint32_t>(at) << 16U & (0U - has_high_flags);
    at += 2 * has_high_flags;
    if ((control & rows::kHasRare) != 0) {
      const unsigned widths = static_cast<std::uint8_t>(*at++);
      event.id = Take(at, widths >> rows::kId);
      event.thread = static_cast<TrackId>(Take(at, widths >> rows::kThread));
      const std::uint64_t details = Take(at, widths >> rows::kDetails);
      event.flags |= static_cast<unsigned>(details >> 16U);
      event.value_type = static_cast<NumberType>(details >> 8U & 0xFFU);
      event.phase = static_cast<char>(details);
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
  // Both take the code of the width from the low bits of `codes`.
  static std::uint64_t Take(const char*& at, unsigned codes) {
    const std::uint64_t value = Load<std::uint64_t>(at) & rows::kMasks[codes & 3U];
    at += rows::kWidths[codes & 3U];
    return value;
  }
  static std::uint32_t TakeId(const char*& at, unsigned codes) {
    return static_cast<std::uint32_t>(Take(at, 2 * (codes & 1U)));
  }

  bool ReadBlock();

  const SpillFile* file_;
  Stretch unread_;
  std::string block_;
  std::int64_t time_ = 0;
  std::int64_t position_ = 0;
  std::int64_t read_position_ = 0;
  std::size_t at_ = 0;
  std::size_t row_end_ = 0;
  std::size_t size_ = 0;
};

void ForEachRow(const SpillFile& file, const Stretch& stretch,
                const std::function<void(const Event&, std::string_view text)>& visit);

}  // namespace ludus::trace
