#pragma once

// The probe, for C++17 and later. ludus-probe(3) is its reference.

#include "ludus/profiling/blocks.hpp"
#include "ludus/profiling/capture.hpp"
#include "ludus/profiling/fibers.hpp"
#include "ludus/profiling/gauges.hpp"
#include "ludus/profiling/gpu.hpp"
#include "ludus/profiling/memory.hpp"
#include "ludus/profiling/profile_buffer.hpp"
#include "ludus/profiling/zones.hpp"

// A macro's name must be a constant. Its other arguments are evaluated only while something records.

#if LUDUS_PROFILING_ENABLED

#define LUDUS_PROBE_PASTE(left, right) left##right
#define LUDUS_PROBE_SCOPE(number, name, category)                                                              \
  static_assert(!std::string_view(name).empty());                                                              \
  static ::ludus::profiling::detail::LazySite LUDUS_PROBE_PASTE(ludus_site_, number){name, __FILE__, __LINE__, \
                                                                                     category};                \
  const ::ludus::profiling::detail::Scope LUDUS_PROBE_PASTE(ludus_scope_,                                      \
                                                            number)(LUDUS_PROBE_PASTE(ludus_site_, number))
#define LUDUS_PROBE_SITE_ID(name)                                                     \
  [] {                                                                                \
    static ::ludus::profiling::detail::LazySite ludus_site{name, __FILE__, __LINE__}; \
    return ludus_site.Id();                                                           \
  }()
#define LUDUS_PROBE_IF_ACTIVE(...) (::ludus::profiling::IsCaptureActive() ? (__VA_ARGS__) : void())
#define LUDUS_PROBE_MOMENT(moment, name, value)                   \
  LUDUS_PROBE_IF_ACTIVE(::ludus::profiling::detail::RecordMoment( \
      ::ludus::profiling::detail::Moment::moment, LUDUS_PROBE_SITE_ID(name), static_cast<std::uint64_t>(value)))

#define LUDUS_PROFILE_SCOPE(name) LUDUS_PROBE_SCOPE(__COUNTER__, name, ::ludus::profiling::PROFILE_CATEGORY_NONE)
#define LUDUS_PROFILE_SCOPE_IN(category, name) LUDUS_PROBE_SCOPE(__COUNTER__, name, category)
#define LUDUS_PROFILE_FUNCTION() LUDUS_PROFILE_SCOPE(__func__)
#define LUDUS_PROFILE_FRAME() static_cast<void>(::ludus::profiling::MarkFrame())
#define LUDUS_PROFILE_INSTANT(name) LUDUS_PROBE_MOMENT(kInstant, name, 0)
#define LUDUS_PROFILE_COUNTER(name, value) LUDUS_PROBE_MOMENT(kCounter, name, value)
// Gives the id to pass to LUDUS_PROFILE_FLOW_IN, which ignores the zero that stands for no flow.
#define LUDUS_PROFILE_FLOW_OUT(name) \
  (::ludus::profiling::IsCaptureActive() ? ::ludus::profiling::detail::StartNumberedFlow(LUDUS_PROBE_SITE_ID(name)) : 0)
#define LUDUS_PROFILE_FLOW_IN(name, id) LUDUS_PROBE_MOMENT(kFlowEnd, name, id)
#define LUDUS_PROFILE_TALLY(name, amount) \
  (::ludus::profiling::detail::CountsTallies() ? [](std::uint64_t ludus_amount) { \
    static ::ludus::profiling::Tally ludus_tally{name};  \
    ludus_tally.Add(ludus_amount);                       \
  }(static_cast<std::uint64_t>(amount)) : void())

#else

#define LUDUS_PROFILE_SCOPE(name) static_cast<void>(0)
#define LUDUS_PROFILE_SCOPE_IN(category, name) static_cast<void>(sizeof(category))
#define LUDUS_PROFILE_FUNCTION() static_cast<void>(0)
#define LUDUS_PROFILE_FRAME() static_cast<void>(0)
#define LUDUS_PROFILE_INSTANT(name) static_cast<void>(0)
#define LUDUS_PROFILE_COUNTER(name, value) static_cast<void>(sizeof(value))
#define LUDUS_PROFILE_FLOW_OUT(name) static_cast<std::uint64_t>(0)
#define LUDUS_PROFILE_FLOW_IN(name, id) static_cast<void>(sizeof(id))
#define LUDUS_PROFILE_TALLY(name, amount) static_cast<void>(sizeof(amount))

#endif
