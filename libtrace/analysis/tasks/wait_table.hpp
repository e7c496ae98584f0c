#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "libtrace/analysis/tasks/state_times.hpp"
#include "libtrace/order/frame_boundaries.hpp"

namespace ludus::trace {

struct ThreadRow {
  std::string name;
  std::optional<std::int64_t> pid;
  std::optional<std::int64_t> tid;
  std::uint32_t run = 0;
  StateTimes times{};
};

struct SpanWaits {
  StateTimes total;
  StateTimes self;
};

// Splits the time of threads, spans and frames into running, runnable and blocked.
//
// A thread's spans and its states are on different tracks, so either may arrive first. Both are buffered until Settle
// says that no earlier span can still come. They are then walked together in time order.
class WaitTable {
 public:
  explicit WaitTable(const Trace& trace) : trace_(trace) {}

  // Before each batch. Until the trace has a track of states, nothing needs to be added.
  void LookForStates();
  [[nodiscard]] bool has_states() const { return has_states_; }

  void AddState(const Event& span);
  void AddSpan(const Event& span, std::uint32_t group);
  void AddFrameEvent(const Event& event);
  // No span that is still to come begins before this time.
  void Settle(std::int64_t earliest_to_come);
  // For each frame in turn, once its end is settled. Nothing unless its thread's states cover it.
  std::optional<StateTimes> TakeFrame(const FrameBounds& frame);
  // After the last Settle and TakeFrame.
  void EndRun();

  // Nothing unless states cover nearly all of the group's `total_ns`.
  [[nodiscard]] std::optional<SpanWaits> OfGroup(std::uint32_t group, Int128 total_ns) const;
  // The one that ran longest first.
  [[nodiscard]] std::vector<ThreadRow> Rows() const;

 private:
  struct Stretch {
    std::int64_t begin;
    std::int64_t end;
    std::uint32_t what;  // A state, or a span's group.
  };
  struct OpenSpan {
    std::int64_t end;
    std::uint32_t group;
    StateTimes at_begin;
  };
  using ThreadNumber = std::pair<TrackId, std::int64_t>;  // With its process.
  struct Turn {
    std::int64_t begin;
    std::int64_t end;
    ThreadNumber host;
  };
  struct Thread {
    bool is_fiber = false;
    std::vector<Turn> turns;
    std::vector<Stretch> states;
    std::vector<Stretch> spans;
    std::vector<OpenSpan> open;
    std::map<std::int64_t, StateTimes> frame_edges;  // Each with `swept` as it was then.
    std::int64_t swept_until = INT64_MIN;
    std::size_t next_state = 0;
    StateTimes swept;
    bool is_listed = false;
  };

  Thread& ThreadWithNews(TrackId track);
  void BorrowStates(Thread& fiber, std::int64_t until);
  void Sweep(Thread& thread, std::int64_t until);
  void Advance(Thread& thread, std::int64_t until);

  const Trace& trace_;
  bool has_states_ = false;
  std::uint32_t tracks_seen_ = 0;
  std::map<TrackId, StateTimes> totals_;
  std::vector<SpanWaits> groups_;
  std::deque<Thread> threads_;
  std::vector<Thread*> by_track_;
  std::map<ThreadNumber, Thread*> by_number_;
  std::vector<Thread*> unswept_;
};

}  // namespace ludus::trace
