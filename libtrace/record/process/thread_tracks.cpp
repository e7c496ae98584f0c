#include "libtrace/record/process/thread_tracks.hpp"

#include <string>

#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {

TrackId ThreadTracks::NewTrack(int pid, int tid) {
  const TrackId process = trace_.Process(trace_.Key(process_).run, std::to_string(pid));
  // A number above the kernel's was made up by us, and nothing tells when such a thread has ended.
  constexpr int kHighestTid = 1 << 22;
  if (!recycles_ || tid <= 0 || tid > kHighestTid) return trace_.Thread(process, std::to_string(tid));
  const auto spare = free_.extract(pid);
  const TrackId track = spare ? spare.mapped() : trace_.Thread(process, "slot " + std::to_string(trace_.TrackCount()));
  trace_.Info(track).name = GrowTo(given_names_, Index(track)) = StringId::kEmpty;
  GrowTo(tids_, Index(track)) = tid;
  return track;
}

TrackId ThreadTracks::Of(int pid, int tid) {
  if (const auto known = threads_.find({pid, tid}); known != threads_.end()) {
    known->second.ended_by = INT64_MAX;  // Its number may have gone to a new thread.
    return known->second.track;
  }
  if (kTrackLimit.IsNear(trace_.TrackCount())) return trace_.Thread(process_, "others");
  return threads_[{pid, tid}].track = NewTrack(pid, tid);
}

void ThreadTracks::Name(int pid, int tid, std::string_view name) { GiveName(pid, tid, name, false); }
void ThreadTracks::NameFromSample(int pid, int tid, std::string_view name) { GiveName(pid, tid, name, true); }

void ThreadTracks::GiveName(int pid, int tid, std::string_view name, bool from_sample) {
  if (kTrackLimit.IsNear(trace_.TrackCount())) return;
  const TrackId thread = Of(pid, tid);
  bool& has_current_name = threads_.at({pid, tid}).has_current_name;
  if (from_sample && has_current_name) return;
  has_current_name = !from_sample;
  const auto give = [&, text = trace_.strings.Intern(ToValidUtf8(std::string(name)))](TrackId track) {
    StringId& given = GrowTo(given_names_, Index(track));
    if (trace_.Info(track).name == given) trace_.Info(track).name = given = text;
  };
  give(thread);
  if (tid == pid) give(trace_.ProcessOf(thread));
}

std::optional<int> ThreadTracks::TidOf(TrackId track) const {
  return Index(track) < tids_.size() && tids_[Index(track)] != 0 ? std::optional(tids_[Index(track)]) : std::nullopt;
}

std::vector<TrackId> ThreadTracks::Recycle(std::int64_t now, std::int64_t ended_by) {
  std::vector<TrackId> taken;
  for (auto next = threads_.begin(); next != threads_.end();) {
    const auto [pid, tid] = next->first;
    Thread& thread = next->second;
    if (thread.ended_by > now && TidOf(thread.track) && !ThreadExists(pid, tid)) thread.ended_by = now;
    if (thread.ended_by > ended_by) {
      ++next;
      continue;
    }
    free_.emplace(pid, taken.emplace_back(thread.track));
    next = threads_.erase(next);
  }
  return taken;
}

}  // namespace ludus::trace
