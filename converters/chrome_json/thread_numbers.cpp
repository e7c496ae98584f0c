#include "converters/chrome_json/thread_numbers.hpp"

#include <fmt/format.h>

#include "libtrace/json/writer.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::string_view kFrameLaneName = "Frames";

// Zero if viewers cannot take it.
std::int32_t Usable(std::string_view label) {
  const std::int64_t number = ParseScaled(label, 0).value_or(0);
  return number >= 1 && number <= INT32_MAX && std::to_string(number) == label ? static_cast<std::int32_t>(number) : 0;
}

}  // namespace

std::string ThreadNumbers::Spell(const Lane& lane) {
  return R"(,"pid":)" + std::to_string(lane.pid) + R"(,"tid":)" + std::to_string(lane.tid);
}

void ThreadNumbers::Name(std::string_view what, std::string_view ids, std::string_view name) {
  names_ += fmt::format(R"(,{}{{"name":"{}","cat":"__metadata","ph":"M","ts":0{},"args":{{"name":{}}}}})", '\n', what,
                        ids, Quoted(name));
}

std::int32_t ThreadNumbers::PidOf(TrackId process) {
  std::int32_t& pid = pids_[process];
  if (pid != 0) return pid;
  const TrackKey& key = trace_.Key(process);
  const std::int32_t own = Usable(trace_.strings[key.label]);
  for (pid = own; pid == 0 || !used_pids_.insert(pid).second;) pid = next_fresh_++;

  std::string name = pid != own || trace_.Info(process).name != StringId::kEmpty ? trace_.TrackName(process) : "";
  if (key.origin != StringId::kEmpty) {
    name = fmt::format("{} ({})", trace_.TrackName(process), trace_.strings[key.origin]);
  }
  if (!name.empty()) Name("process_name", Spell(LaneOf(process)), name);
  return pid;
}

// A process shares a tid with its main thread.
bool ThreadNumbers::ClaimTid(std::int32_t tid, std::int32_t pid, bool is_thread) {
  const auto fresh = static_cast<std::size_t>(tid - kFirstFresh);
  if (tid == 0 || (fresh < fresh_tids_.size() && fresh_tids_[fresh])) return false;
  Owner& owner = kept_tids_[tid];
  if (owner.pid != 0 && (owner.pid != pid || (owner.is_thread && is_thread))) return false;
  owner = {pid, owner.is_thread || is_thread};
  return true;
}

std::int32_t ThreadNumbers::FreshTid() {
  while (kept_tids_.Find(next_fresh_) != nullptr) ++next_fresh_;
  fresh_tids_.resize(next_fresh_ - kFirstFresh);
  fresh_tids_.push_back(true);
  return next_fresh_++;
}

std::uint32_t ThreadNumbers::AddLane(std::int32_t pid, std::int32_t tid, std::string_view name) {
  lanes_.push_back({pid, tid});
  if (!name.empty()) Name("thread_name", IdsOf(lanes_.back()), name);
  return static_cast<std::uint32_t>(lanes_.size());
}

ThreadNumbers::Lane& ThreadNumbers::AddLane(TrackId track) {
  const TrackId process = trace_.ProcessOf(track);
  const std::int32_t pid = PidOf(process);
  const bool is_thread = trace_.Key(track).kind == TrackKind::kThread;
  if (!is_thread && track != process) return LaneOf(process);
  if (const std::uint32_t made_for_name = lanes_by_track_[Index(track)]) return Numbered(made_for_name);

  const std::int32_t own = is_thread ? Usable(trace_.strings[trace_.Key(track).label]) : pid;
  const bool keeps_own = ClaimTid(own, pid, is_thread);
  const bool renumbered = !keeps_own || pid != Usable(trace_.strings[trace_.Key(process).label]);
  const bool named = is_thread && (renumbered || trace_.Info(track).name != StringId::kEmpty);
  lanes_by_track_[Index(track)] = AddLane(pid, keeps_own ? own : FreshTid(), named ? trace_.TrackName(track) : "");
  return lanes_.back();
}

std::uint32_t ThreadNumbers::DepthAt(Lane& lane, std::int64_t time) {
  while (lane.outer != 0 && lane.end <= time) {
    OpenSpan& outer = outer_spans_[lane.outer];
    lane.end = outer.end;
    lane.outer = std::exchange(outer.outer, std::exchange(unused_span_, lane.outer));
  }
  return lane.end <= time ? 0 : DepthOfLatest(lane) + 1;
}

ThreadNumbers::Lane& ThreadNumbers::LaneFor(const Event& span) {
  constexpr int kMostLanes = 1024;  // The search is linear. Past this, the last lane holds overlaps.
  Lane* lane = &LaneOf(span.track);
  for (int number = 2;; ++number, lane = &Numbered(lane->overflow)) {
    if (DepthAt(*lane, span.time) == 0 || lane->end >= span.End()) break;
    if (number > kMostLanes) return *lane;
    if (lane->overflow == 0)
      lane->overflow = AddLane(lane->pid, FreshTid(), fmt::format("{} ({})", trace_.TrackName(span.track), number));
  }
  if (lane->end > span.time) {
    if (unused_span_ == 0) {
      unused_span_ = static_cast<std::uint32_t>(outer_spans_.size());
      outer_spans_.emplace_back();
    }
    const std::uint32_t entry = std::exchange(unused_span_, outer_spans_[unused_span_].outer);
    outer_spans_[entry] = {lane->end, lane->outer, DepthOfLatest(*lane) + 1};
    lane->outer = entry;
  }
  lane->end = span.End();
  return *lane;
}

ThreadNumbers::Lane& ThreadNumbers::FrameLaneOf(TrackId track) {
  if (trace_.strings[trace_.Info(track).name] == kFrameLaneName) return LaneOf(track);
  const TrackId process = trace_.ProcessOf(track);
  const std::int32_t pid = PidOf(process);
  std::uint32_t& lane = frame_lanes_[process];
  if (lane == 0) lane = AddLane(pid, FreshTid(), kFrameLaneName);
  return Numbered(lane);
}

}  // namespace ludus::trace::chrome_json
