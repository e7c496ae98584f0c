#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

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

  void Add(const Event& event, std::string_view text) {
    if (size_ + text.size() + rows::kSlack > block_.size()) [[unlikely]] {
      MakeRoom(text.size());
    }
    char* const start = block_.data() + size_;
    char* at = start + 3;
    const auto put = [&at](std::uint64_t value) {
      const unsigned code = std::min(static_cast<unsigned>(std::bit_width(value) + 7) / 8, 7U);
      std::memcpy(at, &value, 8);
      at += rows::kWidths[code];
      return code;
    };
    const auto position = static_cast<std::int64_t>(event.position);
    std::uint32_t control = Index(event.kind) | (event.Has(kProvisional) ? rows::kIsProvisional : 0);
    control |= put(ZigZagDelta(event.time, time_)) << rows::kTime;
    control |= put(static_cast<std::uint64_t>(event.value)) << rows::kValue;
    control |= put(ZigZagDelta(position, position_)) << rows::kPosition;
    control |= put(Index(event.track)) << rows::kTrack;  // The limits keep ids within three bytes.
    control |= put(Index(event.name)) << rows::kName;
    control |= put(Index(event.category)) << rows::kCategory;
    time_ = event.time;
    position_ = position;
    if ((event.id | Index(event.thread) | (event.flags & ~unsigned{kProvisional}) | Index(event.value_type) |
         static_cast<std::uint8_t>(event.phase)) != 0) {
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
    std::memcpy(start, &control, 3);
    size_ = static_cast<std::size_t>(at - block_.data());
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

  // Moves to the next row; false at the end.
  bool Advance() {
    if (at_ == size_ && !ReadBlock()) [[unlikely]] {
      return false;
    }
    const char* at = block_.data() + at_;
    const auto control = Load<std::uint32_t>(at);
    at += 3;
    const auto take = [&at](unsigned code) {
      const std::uint64_t value = Load<std::uint64_t>(at) & rows::kMasks[code];
      at += rows::kWidths[code];
      return value;
    };
    event_.kind = static_cast<Kind>(control & 15U);
    event_.time = ApplyZigZag(take(control >> rows::kTime & 7U), event_.time);
    event_.value = static_cast<std::int64_t>(take(control >> rows::kValue & 7U));
    event_.position = static_cast<std::uint64_t>(
        ApplyZigZag(take(control >> rows::kPosition & 7U), static_cast<std::int64_t>(event_.position)));
    event_.track = static_cast<TrackId>(take(control >> rows::kTrack & 3U));
    event_.name = static_cast<StringId>(take(control >> rows::kName & 3U));
    event_.category = static_cast<StringId>(take(control >> rows::kCategory & 3U));
    rows::Rare rare{
        0, {}, (control & rows::kIsProvisional) != 0 ? std::uint16_t{kProvisional} : std::uint16_t{0}, {}, 0};
    if ((control & rows::kHasRare) != 0) {
      rare = Load<rows::Rare>(at);
      at += sizeof rare;
    }
    event_.id = rare.id;
    event_.thread = rare.thread;
    event_.flags = rare.flags;
    event_.value_type = rare.value_type;
    event_.phase = rare.phase;
    text_ = {};
    if ((control & rows::kHasText) != 0) {
      text_ = {at + 4, Load<std::uint32_t>(at)};
      at += 4 + text_.size();
    }
    at_ = static_cast<std::size_t>(at - block_.data());
    return true;
  }

  [[nodiscard]] const Event& event() const { return event_; }
  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  bool ReadBlock();

  Event event_;
  std::string_view text_;
  const SpillFile* file_;
  RowRange range_;
  std::string block_;
  std::size_t at_ = 0;
  std::size_t size_ = 0;
};

}  // namespace ludus::trace
