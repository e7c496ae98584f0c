#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "libtrace/io/bytes.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::typhon {

// Records name their thread by a slot, which passes to another thread when one exits. Each holder is a track.
class Threads {
 public:
  Threads(Trace& trace, TrackId process) : trace_(trace), process_(process) {}

  TrackId Current(std::uint8_t slot) {
    if (slots_[slot].empty()) [[unlikely]] {
      AddHolder(slot, INT64_MIN);
    }
    return slots_[slot].back().track;
  }
  // For what is stored apart from the records.
  TrackId At(std::uint8_t slot, std::int64_t time);
  // Applies a ThreadInfo record.
  void Announce(std::uint8_t slot, std::int64_t time, ByteReader payload);

 private:
  struct Holder {
    TrackId track;
    std::int64_t since;
    std::optional<std::int32_t> id{};
  };

  void AddHolder(std::uint8_t slot, std::int64_t since);

  Trace& trace_;
  TrackId process_;
  std::array<std::vector<Holder>, 256> slots_;
};

}  // namespace ludus::trace::typhon
