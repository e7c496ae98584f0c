#pragma once

#include <string_view>

#include "ludus/profiling/config.hpp"

// What Tracy's macros need beyond the rest of the probe. It is not for programs to call.

LUDUS_PROBE_BEGIN
namespace detail {

// The numbers of these three enums are in the probe's records: append, never renumber.
enum class SpanNote : std::uint8_t {
  kName,    // In place of its site's.
  kSource,  // The same, for a span with no site of its own. A zero byte and a file follow, and the value is a line.
  kText,
  kValue,
};
enum class MessageSeverity : std::uint8_t { kTrace, kDebug, kInfo, kWarning, kError, kFatal };
// Of a stretch of time that belongs to no thread.
enum class IntervalEdge : std::uint8_t { kFrameMark, kFrameStart, kFrameEnd, kSectionStart, kSectionEnd };

// About the innermost open span of that site.
LUDUS_PROBE_API void NoteSpan(std::uint32_t /*site_id*/, SpanNote, std::string_view /*text*/,
                              std::uint64_t /*value*/ = 0) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void RecordMessage(MessageSeverity, std::string_view /*text*/) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void MarkInterval(IntervalEdge, std::string_view /*name*/, std::uint64_t /*section*/ = 0) noexcept
    LUDUS_PROBE_OR();
LUDUS_PROBE_API void Plot(std::string_view /*name*/, std::uint64_t /*bits*/, bool /*is_real*/) noexcept
    LUDUS_PROBE_OR();
// Every capture gets these two, however late it begins.
LUDUS_PROBE_API void SetPlotUnit(std::string_view /*name*/, std::string_view /*unit*/) noexcept LUDUS_PROBE_OR();
LUDUS_PROBE_API void AddAppInfo(std::string_view /*text*/) noexcept LUDUS_PROBE_OR();

}  // namespace detail
LUDUS_PROBE_END
