#include "converters/chrome_json/thread_numbers.hpp"

#include <fmt/core.h>

#include "libtrace/model/json_writer.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::string_view kFrameLaneName = "Frames";

// Zero if viewers cannot take it.
std::int64_t Usable(std::string_view label) {
  const std::int64_t number = ParseScaled(label, 0).value_or(0);
  return number >= 1 && number <= INT32_MAX && std::to_string(number) == label ? number : 0;
}

std::string Ids(std::int64_t pid, std::int64_t tid) { return fmt::format(R"(,"pid":{},"tid":{})", pid, tid); }

}  // namespace

void ThreadNumbers::Name(std::string_view what, std::string_view ids, std::string_view name) {
  names_ += fmt::format(R"(,{}{{"name":"{}","cat":"__metadata","ph":"M","ts":0{},"args":{{"name":{}}}}})", '\n', what,
                        ids, Quoted(name));
}

std::int64_t ThreadNumbers::PidOf(TrackId process) {
  std::int64_t& pid = pids_[process];
  if (pid != 0) return pid;
  const TrackKey& key = trace_.Key(process);
  const std::int64_t own = Usable(trace_.strings[key.label]);
  for (pid = own; pid == 0 || !used_pids_.insert(pid).second;) pid = next_fresh_++;

  std::string name = pid != own || trace_.Info(process).name != StringId::kEmpty ? trace_.TrackName(process) : "";
  if (key.origin != StringId::kEmpty) {
    name = fmt::format("{} ({})", trace_.TrackName(process), trace_.strings[key.origin]);
  }
  if (!name.empty()) Name("process_name", LaneOf(process).ids, name);
  return pid;
}

std::int64_t ThreadNumbers::FreshTid(std::int64_t pid) {
  while (!tids_.try_emplace(next_fresh_, Owner{pid, true}).second) ++next_fresh_;
  return next_fresh_++;
}

ThreadNumbers::Lane& ThreadNumbers::AddLane(std::int64_t pid, std::int64_t tid, std::string_view name) {
  Lane& lane = lanes_.emplace_back(Lane{Ids(pid, tid), {}});
  if (!name.empty()) Name("thread_name", lane.ids, name);
  return lane;
}

ThreadNumbers::Lane& ThreadNumbers::AddLane(TrackId track) {
  const TrackId process = trace_.ProcessOf(track);
  const std::int64_t pid = PidOf(process);
  const bool is_thread = trace_.Key(track).kind == TrackKind::kThread;
  if (!is_thread && track != process) return LaneOf(process);
  if (Lane* made_for_name = lanes_by_track_[Index(track)]) return *made_for_name;

  const std::int64_t own = is_thread ? Usable(trace_.strings[trace_.Key(track).label]) : pid;
  Owner* owner = own == 0 ? nullptr : &tids_.try_emplace(own, Owner{pid, false}).first->second;
  const bool keeps_own = owner != nullptr && owner->pid == pid && !(owner->is_thread && is_thread);
  if (keeps_own) owner->is_thread = owner->is_thread || is_thread;
  const bool renumbered = !keeps_own || pid != Usable(trace_.strings[trace_.Key(process).label]);
  const bool named = is_thread && (renumbered || trace_.Info(track).name != StringId::kEmpty);
  Lane& lane = AddLane(pid, keeps_own ? own : FreshTid(pid), named ? trace_.TrackName(track) : "");
  lanes_by_track_[Index(track)] = &lane;
  return lane;
}

ThreadNumbers::Lane& ThreadNumbers::LaneFor(const Event& span) {
  constexpr int kMostLanes = 1024;  // The search is linear. Past this, the last lane holds overlaps.
  Lane* lane = &LaneOf(span.track);
  for (int number = 2;; ++number, lane = lane->overflow) {
    while (!lane->ends.empty() && lane->ends.back() <= span.time) lane->ends.pop_back();
    if (lane->ends.empty() || lane->ends.back() >= span.End()) break;
    if (number > kMostLanes) return *lane;
    if (lane->overflow == nullptr) {
      const std::int64_t pid = PidOf(trace_.ProcessOf(span.track));
      lane->overflow = &AddLane(pid, FreshTid(pid), fmt::format("{} ({})", trace_.TrackName(span.track), number));
    }
  }
  lane->ends.push_back(span.End());
  return *lane;
}

ThreadNumbers::Lane& ThreadNumbers::FrameLaneOf(TrackId track) {
  if (trace_.strings[trace_.Info(track).name] == kFrameLaneName) return LaneOf(track);
  const TrackId process = trace_.ProcessOf(track);
  Lane*& lane = frame_lanes_[process];
  if (lane == nullptr) lane = &AddLane(PidOf(process), FreshTid(PidOf(process)), kFrameLaneName);
  return *lane;
}

}  // namespace ludus::trace::chrome_json
