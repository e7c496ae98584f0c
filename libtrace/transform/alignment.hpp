#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/model/run.hpp"

// Where the runs of a merge go on one timeline.

namespace ludus::trace {

struct Alignment {
  enum class By : std::uint8_t { kWhatIsKnown, kClock, kStart, kMarker };

  By by = By::kWhatIsKnown;
  std::string marker{};

  // From "clock", "start" or "marker:NAME". Throws Error.
  static Alignment Parse(std::string_view text);
};

// One run of one input.
struct MergePart {
  std::string origin;
  Run run;
  std::int64_t offset_ns = 0;  // What the user adds.
  std::int64_t first_time = INT64_MAX;
  std::int64_t last_time = INT64_MIN;
  std::optional<std::int64_t> marker_time{};
  std::int64_t shift_ns = 0;  // What Align adds to its times, the offset included.

  [[nodiscard]] bool HasTimes() const { return first_time <= last_time; }
};

// Sets each part's shift and the clock of `merged`. Returns what the user should be told of it: nothing if the parts
// share a clock, or went where they were asked to. Throws Error.
std::vector<std::string> Align(const Alignment& alignment, std::span<MergePart> parts, Run& merged);

// Sets Run::clock_to_unix_ns, if it fits, and marks it as a guess.
void EstimateWallClock(Run& run, Int128 clock_to_unix_ns);

}  // namespace ludus::trace
