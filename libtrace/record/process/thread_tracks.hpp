#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// The tracks of a run's threads, which all its meters share.
class ThreadTracks {
 public:
  // `process` is the one that was launched or attached to.
  ThreadTracks(Trace& trace, TrackId process) : trace_(trace), process_(process) {}

  // Near the limit on tracks, new threads share one.
  TrackId Of(int pid, int tid);
  // Gives the thread, and its process if it is the first, the kernel's name. That is short, and gives way to any other.
  void Name(int pid, int tid, std::string_view name);
  // For the name that a thread had at a sample. Samples come late, so this gives way to Name, whichever is called
  // first.
  void NameFromSample(int pid, int tid, std::string_view name);

  // A Trace never forgets a track. So a recording that must not grow uses the tracks of ended threads again, and a
  // track's label is then not its thread's number. Call this before any other function.
  void StartRecycling() { recycles_ = true; }
  // Of a track that can be recycled.
  [[nodiscard]] std::optional<int> TidOf(TrackId track) const;
  // Looks which threads have ended by `now`. Takes back, and returns, the tracks of those that had by `ended_by`.
  std::vector<TrackId> Recycle(std::int64_t now, std::int64_t ended_by);

 private:
  struct Thread {
    TrackId track{};
    std::int64_t ended_by = INT64_MAX;
    bool has_current_name = false;
  };

  TrackId NewTrack(int pid, int tid);
  void GiveName(int pid, int tid, std::string_view name, bool from_sample);

  Trace& trace_;
  TrackId process_;
  bool recycles_ = false;
  std::map<std::pair<int, int>, Thread> threads_;
  std::multimap<int, TrackId> free_;   // By pid.
  std::vector<int> tids_;              // By track.
  std::vector<StringId> given_names_;  // Likewise.
};

}  // namespace ludus::trace
