#pragma once

// Projects have come to rely on some of these being included.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include <atomic>
#include <limits>
#include <type_traits>

#include "TracyScoped.hpp"

enum { TracyParamTypeInt, TracyParamTypeBool, TracyParamTypeTrigger };

namespace tracy {

enum class PlotFormatType : uint8_t { Number, Memory, Percentage, Watt };
enum class MessageSeverity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal };

#ifdef TRACY_ENABLE

inline void StartupProfiler() { ___tracy_startup_profiler(); }
inline void ShutdownProfiler() { ___tracy_shutdown_profiler(); }
inline bool IsProfilerStarted() { return true; }
inline bool ProfilerAvailable() { return true; }
// Only the recorder can start sampling.
inline bool BeginSamplingProfiling() { return false; }
inline void EndSamplingProfiling() {}

// For the callback of TracySourceCallbackRegister.
inline void* tracy_malloc_fast(size_t size) { return malloc(size); }
inline void tracy_free_fast(void* block) { free(block); }

class Profiler {
 public:
  static int64_t GetTime() { return ___tracy_get_time(); }
  static bool IsConnected() { return ___tracy_connected() != 0; }
  static void SendFrameMark(const char* name) { ___tracy_emit_frame_mark(name); }

  template <class Number>
  static void PlotData(const char* name, Number value) {
    const bool is_too_large = std::is_unsigned<Number>::value && static_cast<int64_t>(value) < 0;
    if (std::is_floating_point<Number>::value || is_too_large)
      return ___tracy_emit_plot(name, static_cast<double>(value));
    ___tracy_emit_plot_int(name, static_cast<int64_t>(value));
  }

  static void LogString(MessageSeverity severity, uint32_t /*color*/, int32_t /*depth*/, size_t size,
                        const char* text) {
    ludus_tracy_log(static_cast<int>(severity), text, size);
  }
  static void LogString(MessageSeverity severity, uint32_t color, int32_t depth, const char* text) {
    LogString(severity, color, depth, strlen(text), text);
  }

  // For arguments that are accepted and ignored.
  template <class... Arguments>
  static void Ignore(const Arguments&... /*arguments*/) {}
};

inline Profiler& GetProfiler() {
  static Profiler profiler;
  return profiler;
}

#endif

}  // namespace tracy
