#pragma once

#include <cstdint>
#include <string_view>

#include "libtrace/model/event.hpp"
#include "libtrace/model/trace.hpp"

// What every reader guarantees of an event. A reader of a format that stores our events whole must check these rules,
// and no stricter ones, or it would refuse what another reader accepted and a writer then wrote.

namespace ludus::trace {

inline bool IsKnownPhase(char phase) {
  return phase == 0 || std::string_view("RnTpPNODvVc()=").find(phase) != std::string_view::npos;
}

inline constexpr unsigned BitOf(TrackKind kind) { return 1U << Index(kind); }

// The bits of the kinds of track that such an event may be on. `thread` is Event::thread.
inline unsigned SuitedTracks(Kind kind, TrackId thread) {
  if (kind == Kind::kCounter) return BitOf(TrackKind::kCounter);
  const bool suits_async =
      thread != TrackId::kNone && kind >= Kind::kUnfinished && (kind <= Kind::kInstant || kind == Kind::kOther);
  return BitOf(TrackKind::kProcess) | BitOf(TrackKind::kThread) |
         (suits_async ? BitOf(TrackKind::kAsync) | BitOf(TrackKind::kLegacyAsync) : 0);
}

// A duration or a count is not negative, and what has an end on the timeline ends within 64 bits.
inline bool IsPossibleAmount(Kind kind, std::int64_t time, std::int64_t value) {
  if (kind == Kind::kCounter || kind == Kind::kSample) return true;
  const bool has_no_end = kind == Kind::kLoss || kind == Kind::kGpuPass;
  return value >= 0 && (has_no_end || time <= INT64_MAX - value);
}

}  // namespace ludus::trace
