#include "converters/perfetto/clocks.hpp"

#include <algorithm>

#include "converters/perfetto/message.hpp"
#include "converters/perfetto/schema.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace::perfetto {
namespace {

constexpr std::uint64_t kRealtimeClock = 1;
constexpr std::uint64_t kMonotonicClock = 3;
constexpr std::uint64_t kBootClock = 6;
// For each pair of clocks. Past this, every other one goes.
constexpr std::size_t kMostSyncs = 256;

bool BelongsToSequence(std::uint64_t clock) { return clock >= 64 && clock < 128; }

std::optional<std::int64_t> Within64Bits(std::optional<Int128> time) {
  if (!time || *time < INT64_MIN || *time > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*time);
}

}  // namespace

// A unit has at most 32 bits, so that no sum of these overflows.
Int128 SequenceClocks::Clock::Nanoseconds() const { return Int128{reading} * unit; }

Moment SequenceClocks::Read(std::uint64_t clock, std::uint64_t timestamp) {
  for (Clock& own : clocks_) {
    if (own.id != clock) continue;
    own.reading = own.incremental ? own.reading + timestamp : timestamp;
    return {own.follows != 0 ? own.follows : clock, own.Nanoseconds() + own.offset};
  }
  // The boot clock is the default, and 0 is never reached, for a clock of the sequence that it did not define.
  return {clock == 0 ? kBootClock : BelongsToSequence(clock) ? 0 : clock, timestamp};
}

void SequenceClocks::ForgetIncremental() {
  std::erase_if(clocks_, [](const Clock& clock) { return clock.incremental; });
}

void Clocks::AddSnapshot(std::string_view snapshot, SequenceClocks& of_sequence) {
  using Clock = SequenceClocks::Clock;
  std::vector<Clock> shared;
  std::vector<Clock> own;
  for (Message message(snapshot); message.Next();) {
    if (message.field() == SnapshotField::kPrimary && primary_ == 0) primary_ = message.Unsigned();
    if (message.field() != SnapshotField::kClock) continue;
    Clock clock;
    for (Message part(message.Bytes()); part.Next();) {
      if (part.field() == ClockField::kId) clock.id = part.Unsigned();
      if (part.field() == ClockField::kReading) clock.reading = part.Unsigned();
      if (part.field() == ClockField::kIncremental) clock.incremental = part.Bool();
      if (part.field() == ClockField::kUnit) clock.unit = std::max<std::uint64_t>(part.Unsigned(), 1);
    }
    Expect(clock.id != 0 && clock.unit <= UINT32_MAX, "an impossible clock");
    (BelongsToSequence(clock.id) ? own : shared).push_back(clock);
    kClockLimit.Check(std::max(own.size(), shared.size()));
  }
  for (const Clock& from : shared) {
    for (const Clock& to : shared) {
      if (from.id != to.id) Join(from.id, to.id, {from.Nanoseconds(), to.Nanoseconds() - from.Nanoseconds()});
    }
  }
  const auto primary = std::find_if(shared.begin(), shared.end(), [&](const Clock& at) { return at.id == primary_; });
  for (Clock& clock : own) {
    if (!shared.empty()) {
      const Clock& leader = primary != shared.end() ? *primary : shared.front();
      clock.follows = leader.id;
      clock.offset = leader.Nanoseconds() - clock.Nanoseconds();
    }
    std::erase_if(of_sequence.clocks_, [&](const Clock& old) { return old.id == clock.id; });
    of_sequence.clocks_.push_back(clock);
    kClockLimit.Check(of_sequence.clocks_.size());
  }
}

void Clocks::Join(std::uint64_t from, std::uint64_t to, Sync sync) {
  std::vector<Sync>& syncs = syncs_[from][to];
  kClockLimit.Check(syncs_.size());
  if (syncs.empty()) next_clock_.clear();
  if (!syncs.empty() && sync.at < syncs.back().at) return;  // A clock that was set back cannot be looked up in.
  if (syncs.size() == kMostSyncs) {
    for (std::size_t index = 0; index < kMostSyncs / 2; ++index) syncs[index] = syncs[index * 2];
    syncs.resize(kMostSyncs / 2);
  }
  syncs.push_back(sync);
}

Moment Clocks::LegacyMoment(std::int64_t microseconds) const {
  const std::uint64_t of_trace = trace_clock_ != 0 ? trace_clock_ : primary_ != 0 ? primary_ : kBootClock;
  return {syncs_.contains(kMonotonicClock) ? kMonotonicClock : of_trace, Int128{microseconds} * 1000};
}

std::optional<std::int64_t> Clocks::TraceTime(Moment moment) {
  if (moment.clock == 0) return std::nullopt;
  if (trace_clock_ == 0) {
    trace_clock_ = primary_ != 0 ? primary_ : kBootClock;
    if (!Convert(moment)) trace_clock_ = moment.clock;
    next_clock_.clear();
  }
  return Within64Bits(moment.clock == trace_clock_ ? moment.time : Convert(moment));
}

std::optional<std::int64_t> Clocks::ToUnix() {
  if (trace_clock_ == 0) return std::nullopt;
  const auto snapshots = syncs_.find(kRealtimeClock);
  const bool joined = snapshots != syncs_.end() && !snapshots->second.empty();
  const Int128 unix_time = joined ? snapshots->second.begin()->second.front().at : 0;
  const std::optional<Int128> time = Convert({kRealtimeClock, unix_time});
  return time ? Within64Bits(unix_time - *time) : std::nullopt;
}

std::optional<Int128> Clocks::Convert(Moment moment) {
  if (next_clock_.empty()) FindRoutes();
  while (moment.clock != trace_clock_) {
    const auto next = next_clock_.find(moment.clock);
    if (next == next_clock_.end()) return std::nullopt;
    const std::vector<Sync>& syncs = syncs_[moment.clock][next->second];
    const auto later = std::upper_bound(syncs.begin() + 1, syncs.end(), moment.time,
                                        [](Int128 time, const Sync& sync) { return time < sync.at; });
    moment = {next->second, moment.time + std::prev(later)->offset};
  }
  return moment.time;
}

void Clocks::FindRoutes() {
  next_clock_[trace_clock_] = trace_clock_;
  std::vector<std::uint64_t> reached{trace_clock_};
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const auto neighbours = syncs_.find(reached[index]);
    if (neighbours == syncs_.end()) continue;
    for (const auto& [clock, syncs] : neighbours->second) {
      if (next_clock_.try_emplace(clock, neighbours->first).second) reached.push_back(clock);
    }
  }
}

}  // namespace ludus::trace::perfetto
