#include <bit>
#include <cstdlib>

#include "libtrace/target/tracy/pools.hpp"
#include "libtrace/target/tracy/text.hpp"

// Frames, sections, plots and messages.

namespace ludus::tracy {
namespace {

using profiling::detail::IntervalEdge;
using profiling::detail::MessageSeverity;

// The named frames that the user has chosen as the main ones, for a program that marks no others.
constinit const char* chosen_frames = nullptr;
constinit std::atomic<std::uint32_t> last_section{0};

[[gnu::constructor(102)]] void ReadChosenFrames() {
  const char* const name = secure_getenv("LUDUS_TRACY_FRAME");
  chosen_frames = name != nullptr && *name != 0 ? name : nullptr;
}

void MarkFrameEdge(IntervalEdge edge, const char* name) {
  const bool is_main = chosen_frames != nullptr ? View(name) == chosen_frames : name == nullptr;
  if (is_main && edge != IntervalEdge::kFrameEnd) {
    SamplePools();
    profiling::MarkFrame();
  }
  if (name != nullptr && profiling::IsCaptureActive()) MarkInterval(edge, name);
}

void PlotBits(const char* name, std::uint64_t bits, bool is_real) {
  if (profiling::IsCaptureActive()) profiling::detail::Plot(View(name), bits, is_real);
}

void Inform(std::string_view text) { RecordMessage(MessageSeverity::kInfo, text); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The probe starts before main and never stops.
void ___tracy_startup_profiler() {}
void ___tracy_shutdown_profiler() { SamplePools(); }
int32_t ___tracy_profiler_started() { return 1; }
int32_t ___tracy_connected() { return profiling::IsCaptureActive() ? 1 : 0; }
int64_t ___tracy_get_time() { return static_cast<int64_t>(profiling::NowTicks()); }

void ___tracy_emit_frame_mark(const char* name) { MarkFrameEdge(IntervalEdge::kFrameMark, name); }
void ___tracy_emit_frame_mark_start(const char* name) { MarkFrameEdge(IntervalEdge::kFrameStart, name); }
void ___tracy_emit_frame_mark_end(const char* name) { MarkFrameEdge(IntervalEdge::kFrameEnd, name); }
void ___tracy_emit_frame_image(const void* /*image*/, uint16_t /*width*/, uint16_t /*height*/, uint8_t /*offset*/,
                               int32_t /*flip*/) {}

uint32_t ludus_tracy_enter_section(const char* format, ...) {
  if (!profiling::IsCaptureActive()) return 0;
  std::va_list values;
  va_start(values, format);
  Line name;
  name.Format(format, values);
  va_end(values);
  const std::uint32_t section = ++last_section;
  MarkInterval(IntervalEdge::kSectionStart, name.view(), section);
  return section;
}

void ludus_tracy_leave_section(uint32_t section) {
  if (section != 0) MarkInterval(IntervalEdge::kSectionEnd, {}, section);
}

void ___tracy_emit_plot(const char* name, double value) { PlotBits(name, std::bit_cast<std::uint64_t>(value), true); }
void ___tracy_emit_plot_float(const char* name, float value) { ___tracy_emit_plot(name, value); }
void ___tracy_emit_plot_int(const char* name, int64_t value) {
  PlotBits(name, static_cast<std::uint64_t>(value), false);
}

void ___tracy_emit_plot_config(const char* name, int32_t format, int32_t /*step*/, int32_t /*fill*/,
                               uint32_t /*color*/) {
  constexpr std::array<std::string_view, 4> kUnits{"", "bytes", "%", "W"};
  if (static_cast<std::size_t>(format) < kUnits.size()) profiling::detail::SetPlotUnit(View(name), kUnits[format]);
}

void ludus_tracy_log(int severity, const char* text, size_t size) {
  RecordMessage(static_cast<MessageSeverity>(std::clamp(severity, 0, static_cast<int>(MessageSeverity::kFatal))),
                View(text, size));
}
void ___tracy_emit_message(const char* text, size_t size, int32_t /*depth*/) { Inform(View(text, size)); }
void ___tracy_emit_messageL(const char* text, int32_t /*depth*/) { Inform(View(text)); }
void ___tracy_emit_messageC(const char* text, size_t size, uint32_t /*color*/, int32_t /*depth*/) {
  Inform(View(text, size));
}
void ___tracy_emit_messageLC(const char* text, uint32_t /*color*/, int32_t /*depth*/) { Inform(View(text)); }
void ___tracy_emit_message_appinfo(const char* text, size_t size) { profiling::detail::AddAppInfo(View(text, size)); }
}
#pragma GCC visibility pop

}  // namespace ludus::tracy
