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

// Events in a spill file, at about 14 bytes each. A row starts with a control word of three bytes, which gives the
// event's kind and the width of each field. The fields follow. Rows come in blocks, and each block starts with its
// size.
//
// The usual fields are coded without any branch that depends on a value, since such branches cannot be predicted.

namespace ludus::trace {

namespace rows {

inline constexpr std::size_t kBlockBytes = 16U << 10U;
inline constexpr std::size_t kSlack = 80;  // A row without its text, and the overhang of its last 8-byte access.

// Where the control word holds the width of each field, and whether the optional fields are there.
inline constexpr unsigned kTime = 4, kValue = 7, kPosition = 10, kTrack = 13, kName = 15, kCategory = 17;
inline constexpr unsigned kHighFlags = 19;
inline constexpr std::uint32_t kHasRare = 1U << 21U, kHasText = 1U << 22U;
// The rare fields have a control byte of their own.
inline constexpr unsigned kId = 0, kThread = 3, kDetails = 5;

// Width code 7 stands for 8 bytes.
inline constexpr std::array<std::uint8_t, 8> kWidths{0, 1, 2, 3, 4, 5, 6, 8};
inline constexpr std::array<std::uint64_t, 8> kMasks{0,          0xFF,         0xFFFF,         0xFFFFFF,
                                                     0xFFFFFFFF, 0xFFFFFFFFFF, 0xFFFFFFFFFFFF, UINT64_MAX};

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
    char* at = start + 3;
    // Each of these returns the code of the width that it took.
    const auto put = [&](std::uint64_t value) {
      const unsigned code = std::min(static_cast<unsigned>(64 + 7 - std::countl_zero(value | 1U)) / 8, 7U);
      std::memcpy(at, &value, 8);
      at += code + (code + 1) / 8;
      return code;
    };
    const auto put_small = [&](std::uint32_t value) {  // The limits keep ids within three bytes.
      const unsigned width = unsigned{value > 0} + unsigned{value > 0xFF} + unsigned{value > 0xFFFF};
      std::memcpy(at, &value, 4);
      at += width;
      return width;
    };
    control |= put(numbers[0]) << rows::kTime;
    control |= put(numbers[1]) << rows::kValue;
    control |= put(numbers[2]) << rows::kPosition;
    control |= put_small(ids[0]) << rows::kTrack;
    control |= put_small(ids[1]) << rows::kName;
    control |= put_small(ids[2]) << rows::kCategory;
    control |= put_small(ids[3]) << rows::kHighFlags;
    if ((id | thread | details) != 0) {
      char* const rare_control = at++;
      unsigned widths = put(id) << rows::kId;
      widths |= put_small(thread) << rows::kThread;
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
    for (unsigned byte = 0; byte < 3; ++byte) start[byte] = static_cast<char>(control >> (8 * byte));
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
    const char* at = block_.data() + at_ + 3;
    time_ = ApplyZigZag(Take(at, Load<std::uint32_t>(at - 3) >> rows::kTime & 7U), time_);
    return true;
  }

  [[nodiscard]] std::int64_t time() const { return unread_.Shifted(time_); }

  // Decodes the current row into a blank event, and returns its text.
  [[gnu::always_inline]] std::string_view Read(Event& event) {
    const char* at = block_.data() + at_;
    const auto control = Load<std::uint32_t>(at);
    at += 3 + rows::kWidths[control >> rows::kTime & 7U];
    event.kind = static_cast<Kind>(control & 15U);
    event.time = time();
    event.value = static_cast<std::int64_t>(Take(at, control >> rows::kValue & 7U));
    read_position_ = ApplyZigZag(Take(at, control >> rows::kPosition & 7U), position_);
    event.position = static_cast<std::uint64_t>(read_position_);
    event.track = static_cast<TrackId>(Take(at, control >> rows::kTrack & 3U));
    event.name = static_cast<StringId>(Take(at, control >> rows::kName & 3U));
    event.category = static_cast<StringId>(Take(at, control >> rows::kCategory & 3U));
    event.flags = static_cast<unsigned>(Take(at, control >> rows::kHighFlags & 3U) << 16U);
    if ((control & rows::kHasRare) != 0) {
      const unsigned widths = static_cast<std::uint8_t>(*at++);
      event.id = Take(at, widths >> rows::kId & 7U);
      event.thread = static_cast<TrackId>(Take(at, widths >> rows::kThread & 3U));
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
  static std::uint64_t Take(const char*& at, unsigned code) {
    const std::uint64_t value = Load<std::uint64_t>(at) & rows::kMasks[code];
    at += rows::kWidths[code];
    return value;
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
