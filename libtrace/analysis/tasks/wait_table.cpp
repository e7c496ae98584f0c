#include "libtrace/analysis/tasks/wait_table.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {
namespace {

// A thread's states begin and end a few microseconds away from its life.
bool NearlyCovers(const StateTimes& times, Int128 duration_ns) {
  return times.Sum() > 0 && Int128{times.Sum()} * 100 >= duration_ns * 99;
}

std::optional<std::int64_t> NumberOfTrack(const Trace& trace, TrackId track) {
  return JsonView(trace.strings[trace.Key(track).label]).Integer();
}

}  // namespace

void WaitTable::LookForStates() {
  for (; !has_states_ && tracks_seen_ < trace_.TrackCount(); ++tracks_seen_)
    has_states_ = trace_.Info(TrackId{tracks_seen_}).role == Role::kThreadStates;
}

WaitTable::Thread& WaitTable::ThreadWithNews(TrackId track) {
  Thread*& thread = GrowTo(by_track_, Index(track));
  if (thread == nullptr) {
    thread = &threads_.emplace_back();
    if (const std::optional<std::int64_t> tid = NumberOfTrack(trace_, track))
      by_number_[{trace_.ProcessOf(track), *tid}] = thread;
  }
  if (!std::exchange(thread->is_listed, true)) unswept_.push_back(thread);
  return *thread;
}

void WaitTable::AddState(const Event& span) {
  const std::string_view name = trace_.strings[span.name];
  if (name.starts_with(kFiberHostPrefix)) {
    Thread& fiber = ThreadWithNews(span.Writer());
    const std::int64_t host = JsonView(name.substr(kFiberHostPrefix.size())).Integer().value_or(0);
    fiber.turns.push_back({span.time, span.End(), {trace_.ProcessOf(span.Writer()), host}});
    fiber.is_fiber = true;
    return;
  }
  for (std::uint32_t state = 0; state < kThreadStateNames.size(); ++state) {
    const bool has_place = name == kThreadStateNames.at(state);
    if (has_place) ThreadWithNews(span.Writer()).states.push_back({span.time, span.End(), state});
    if (has_place || name == kSummedStateNames.at(state)) totals_[span.Writer()].ns.at(state) += span.value;
  }
}

void WaitTable::AddSpan(const Event& span, std::uint32_t group) {
  if (span.thread != TrackId::kNone || span.id != 0) return;
  GrowTo(groups_, group);
  ThreadWithNews(span.track).spans.push_back({span.time, span.End(), group});
}

void WaitTable::AddFrameEvent(const Event& event) {
  if (trace_.Key(event.Writer()).kind != TrackKind::kThread || event.Has(kOfGpu | kNoDuration)) return;
  Thread& thread = ThreadWithNews(event.Writer());
  for (const std::int64_t edge : {event.time, event.End()}) thread.frame_edges.try_emplace(edge, thread.swept);
}

// Gives each moment to the state that the thread was in, and to its innermost span.
void WaitTable::Advance(Thread& thread, std::int64_t until) {
  for (std::int64_t& now = thread.swept_until;;) {
    for (; !thread.open.empty() && thread.open.back().end <= now; thread.open.pop_back())
      groups_[thread.open.back().group].total.Add(thread.open.back().at_begin, thread.swept);
    while (thread.next_state < thread.states.size() && thread.states[thread.next_state].end <= now) ++thread.next_state;
    if (now >= until) return;
    std::int64_t next = thread.open.empty() ? until : std::min(until, thread.open.back().end);
    if (thread.next_state < thread.states.size()) {
      const Stretch& state = thread.states[thread.next_state];
      next = std::min(next, state.begin > now ? state.begin : state.end);
      const std::uint64_t length = state.begin > now ? 0 : static_cast<std::uint64_t>(next) - now;
      thread.swept.ns[state.what] += length;
      if (!thread.open.empty()) groups_[thread.open.back().group].self.ns[state.what] += length;
    }
    now = next;
  }
}

void WaitTable::Sweep(Thread& thread, std::int64_t until) {
  auto span = thread.spans.begin();
  const auto advance_to = [&](std::int64_t time) {
    for (; span != thread.spans.end() && span->begin <= time; ++span) {
      Advance(thread, span->begin);
      thread.open.push_back({span->end, span->what, thread.swept});
    }
    Advance(thread, time);
  };
  for (auto edge = thread.frame_edges.lower_bound(thread.swept_until);
       edge != thread.frame_edges.end() && edge->first <= until; ++edge) {
    advance_to(edge->first);
    edge->second = thread.swept;
  }
  advance_to(until);
  thread.spans.erase(thread.spans.begin(), span);
  const auto states_done = static_cast<std::ptrdiff_t>(std::exchange(thread.next_state, 0));
  thread.states.erase(thread.states.begin(), thread.states.begin() + states_done);
}

// The threads must not have been swept yet, since that uses up their states.
void WaitTable::BorrowStates(Thread& fiber, std::int64_t until) {
  // With no span open, the time before its next turn is of no interest.
  std::int64_t now = fiber.swept_until;
  if (fiber.open.empty()) now = std::max(now, fiber.turns.empty() ? until : fiber.turns.front().begin);
  const auto block_until = [&](std::int64_t time) {
    if (time > now) fiber.states.push_back({std::exchange(now, time), time, Index(ThreadState::kBlocked)});
  };
  auto next = fiber.turns.begin();
  for (; next != fiber.turns.end() && next->begin < until; ++next) {
    const Turn& turn = *next;
    block_until(turn.begin);
    const std::int64_t end = std::min(turn.end, until);
    if (const auto host = by_number_.find(turn.host); host != by_number_.end() && !host->second->is_fiber) {
      const std::vector<Stretch>& states = host->second->states;
      auto state = std::partition_point(states.begin(), states.end(), [&](Stretch each) { return each.end <= now; });
      for (; state != states.end() && state->begin < end; ++state)
        fiber.states.push_back({std::max(state->begin, now), std::min(state->end, end), state->what});
    }
    now = std::max(now, end);
    if (turn.end > until) break;
  }
  fiber.turns.erase(fiber.turns.begin(), next);
  block_until(until);
}

void WaitTable::Settle(std::int64_t earliest_to_come) {
  for (Thread* const thread : unswept_) {
    if (thread->is_fiber) BorrowStates(*thread, earliest_to_come);
  }
  std::erase_if(unswept_, [&](Thread* thread) {
    Sweep(*thread, earliest_to_come);
    thread->is_listed = !thread->spans.empty() || !thread->open.empty() || !thread->turns.empty() ||
                        thread->frame_edges.upper_bound(earliest_to_come) != thread->frame_edges.end();
    return !thread->is_listed;
  });
}

std::optional<StateTimes> WaitTable::TakeFrame(const FrameBounds& frame) {
  Thread* const thread = Index(frame.thread) < by_track_.size() ? by_track_[Index(frame.thread)] : nullptr;
  if (thread == nullptr || !frame.duration) return std::nullopt;
  auto& edges = thread->frame_edges;
  const std::int64_t end_time = frame.begin + *frame.duration;
  const auto begin = edges.find(frame.begin);
  const auto end = edges.find(end_time);
  StateTimes times;
  if (begin != edges.end() && end != edges.end() && end_time <= thread->swept_until)
    times.Add(begin->second, end->second);
  edges.erase(edges.begin(), edges.lower_bound(end_time));
  return NearlyCovers(times, *frame.duration) ? std::optional(times) : std::nullopt;
}

void WaitTable::EndRun() {
  unswept_.clear();
  by_track_.clear();
  by_number_.clear();
  threads_.clear();
}

std::optional<SpanWaits> WaitTable::OfGroup(std::uint32_t group, Int128 total_ns) const {
  if (group >= groups_.size() || !NearlyCovers(groups_[group].total, total_ns)) return std::nullopt;
  return groups_[group];
}

std::vector<ThreadRow> WaitTable::Rows() const {
  std::vector<ThreadRow> rows;
  rows.reserve(totals_.size());
  for (const auto& [thread, times] : totals_) {
    // As in top, a thread with no name of its own goes by its process's.
    const TrackId named = trace_.Info(thread).name != StringId::kEmpty ? thread : trace_.ProcessOf(thread);
    rows.push_back({trace_.TrackName(named), NumberOfTrack(trace_, trace_.ProcessOf(thread)),
                    NumberOfTrack(trace_, thread), trace_.Key(thread).run, times});
  }
  std::ranges::stable_sort(rows, std::greater(), [](const ThreadRow& row) { return row.times.Running(); });
  return rows;
}

}  // namespace ludus::trace
