#include "libtrace/record/probes/decoding/probe_context.hpp"

#include "libtrace/base/units.hpp"

namespace ludus::trace {

Event ProbeRun::Loss(int pid, std::int64_t time, std::uint64_t count, std::string_view what) const {
  const std::string id = std::to_string(IsOutOfTracks() ? 0 : pid);
  return {.time = time,
          .value = static_cast<std::int64_t>(count),
          .track = trace.Thread(trace.Process(index, id), id),
          .name = trace.strings.Intern(what),
          .kind = Kind::kLoss};
}

void ProbeRun::DescribeShortfalls() const {
  if (pooled_threads > 0) {
    run().unavailable.push_back({"the identity of " + Plural(pooled_threads, "thread"),
                                 "a capture holds only so many threads, so their spans are on shared tracks"});
  }
  if (refused_names > 0) {
    run().unavailable.push_back({"the names of some events",
                                 "a probe had no room for more names, so events are named \"?\"; make fewer of them"});
  }
}

}  // namespace ludus::trace
