#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/model/ids.hpp"

namespace ludus::trace::perfetto {

// A reading in nanoseconds.
struct Moment {
  std::uint64_t clock;
  Int128 time;
};

// The clocks that one sequence defines for itself.
class SequenceClocks {
 public:
  // Call it for every timestamp, since an incremental clock adds them up. A clock that is not the sequence's passes.
  Moment Read(std::uint64_t clock, std::uint64_t timestamp);
  // A lost timestamp leaves an incremental clock wrong until its next snapshot.
  void ForgetIncremental();

 private:
  friend class Clocks;

  struct Clock {
    std::uint64_t id = 0;
    std::uint64_t reading = 0;
    std::uint64_t unit = 1;
    bool incremental = false;
    std::uint64_t follows = 0;  // A clock of the whole trace, or 0.
    Int128 offset = 0;

    [[nodiscard]] Int128 Nanoseconds() const;
  };

  std::vector<Clock> clocks_;
};

// Brings readings to the trace's clock, through the snapshots that join one clock to another. The trace's clock is the
// one that it calls primary, or else that of its first event if no snapshot leads from there to the primary.
class Clocks {
 public:
  // Throws Malformed.
  void AddSnapshot(std::string_view snapshot, SequenceClocks& of_sequence);

  // A time inside a legacy event is on the monotonic clock, or on the trace's if no snapshot has the monotonic one.
  [[nodiscard]] Moment LegacyMoment(std::int64_t microseconds) const;
  // Nothing if no snapshot leads there, or the time is past 64 bits.
  std::optional<std::int64_t> TraceTime(Moment moment);
  // Unix time minus the trace's.
  std::optional<std::int64_t> ToUnix();

 private:
  struct Sync {
    Int128 at;
    Int128 offset;
  };

  void Join(std::uint64_t from, std::uint64_t to, Sync sync);
  std::optional<Int128> Convert(Moment moment);
  void FindRoutes();

  std::uint64_t primary_ = 0;
  std::uint64_t trace_clock_ = 0;
  std::map<std::uint64_t, std::map<std::uint64_t, std::vector<Sync>>> syncs_;  // From, to, and then by time.
  std::map<std::uint64_t, std::uint64_t> next_clock_;                          // On the way to the trace's.
};

}  // namespace ludus::trace::perfetto
