#include "libtrace/record/probes/decoding/probe_context.hpp"

#include "libtrace/base/units.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/tasks.hpp"

namespace ludus::trace {

std::optional<StringId> RunTimeNames::Intern(std::string_view text, StringTable& strings) {
  text = text.substr(0, probe::kLongestName);
  if (const auto found = known_.find(text); found != known_.end()) return found->second;
  if (known_.size() < kMost) return known_[std::string(text)] = strings.Intern(ToValidUtf8(std::string(text)));
  overflowed_ = true;
  return std::nullopt;
}

TrackId ProbedProcess::MakeUpThread(std::string_view name) {
  if (run.IsOutOfTracks()) return TrackId::kNone;
  const TrackId track = run.trace.Thread(Track(), std::to_string(kFirstMadeUpThread + run.made_up_threads++));
  run.trace.Info(track).name = run.trace.strings.Intern(ToValidUtf8(std::string(name)));
  return track;
}

Event ProbeRun::Loss(int pid, std::int64_t time, std::uint64_t count, std::string_view what) const {
  const std::string id = std::to_string(IsOutOfTracks() ? 0 : pid);
  return {.time = time,
          .value = static_cast<std::int64_t>(count),
          .track = trace.Thread(trace.Process(index, id), id),
          .name = trace.strings.Intern(what),
          .kind = Kind::kLoss};
}

void ProbeRun::DescribeShortfalls() const {
  if (merged_threads > 0) {
    run().unavailable.push_back({"the identity of " + Plural(merged_threads, "thread"),
                                 "a capture holds only so many threads, so their spans are on shared tracks"});
  }
  if (run_time_names.overflowed()) {
    run().unavailable.push_back(
        {"some names that were made at run time",
         "a capture takes " + Plural(RunTimeNames::kMost, "such name") +
             ", and keeps later ones as the argument \"name\"; put what varies in a zone's text"});
  }
  if (refused_names > 0) {
    run().unavailable.push_back({"the names of some events",
                                 "a probe had no room for more names, so events are named \"?\"; make fewer of them"});
  }
}

}  // namespace ludus::trace
