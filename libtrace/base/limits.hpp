#pragma once

#include <cstddef>
#include <string_view>

namespace ludus::trace {

inline constexpr std::string_view kCutIt = "take a part of the trace with --start and --end, --thread or --match";

// What grows with the variety of a trace, not with its length, is capped. man/ludus-prof.1.md lists these.
struct Limit {
  std::size_t most;
  std::string_view what;
  std::string_view way_out = "have its producer write less";

  [[noreturn]] void Refuse() const;
  // A recording that ran into a limit would end, so it begins to be sparing here.
  [[nodiscard]] bool IsNear(std::size_t amount) const { return amount > most / 4 * 3; }
  void Check(std::size_t amount) const {
    if (amount > most) Refuse();
  }
};

inline constexpr Limit kTextLimit{128U << 20U, "bytes in one event, or in a trace's metadata"};
inline constexpr Limit kJsonDepthLimit{1000, "levels of nesting in a JSON value"};
inline constexpr Limit kNameLimit{1U << 23U, "distinct names"};
inline constexpr Limit kNameBytesLimit{512U << 20U, "bytes of distinct names"};
inline constexpr Limit kTrackLimit{4'000'000, "processes, threads and counter series"};
inline constexpr Limit kStackLimit{1U << 21U, "distinct stack frames"};
inline constexpr Limit kOpenSpanLimit{1'000'000, "spans open at one time"};
inline constexpr Limit kTiedSpanLimit{1'000'000, "spans that begin together where a cut must sort them"};
inline constexpr Limit kUnfinishedLimit{1'000'000, "unfinished spans in a summary", kCutIt};
inline constexpr Limit kGroupLimit{1U << 20U, "rows in a summary", kCutIt};
inline constexpr Limit kGraphBytesLimit{100U << 20U, "bytes of distinct frame graphs in one run"};
inline constexpr Limit kRunLimit{100'000, "runs"};

// Of Perfetto's format.
inline constexpr Limit kExpansionLimit{128U << 20U, "bytes in one compressed packet when it is expanded"};
inline constexpr Limit kInternedLimit{128U << 20U, "bytes of interned data in use at one time"};
inline constexpr Limit kAnnotationDepthLimit{100, "levels of nesting in a debug annotation"};
inline constexpr Limit kRepeatLimit{4096, "flows, counters or tables in one packet"};
inline constexpr Limit kUuidLimit{2'000'000, "Perfetto tracks"};
inline constexpr Limit kSequenceLimit{100'000, "packet sequences"};
inline constexpr Limit kClockLimit{64, "clocks"};

}  // namespace ludus::trace
