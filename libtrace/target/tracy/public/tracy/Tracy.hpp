#pragma once

// Tracy's C++ macros, as its manual describes them, over the probe of ludus-prof. See ludus-tracy(3).

#include "../client/TracyLock.hpp"
#include "../client/TracyProfiler.hpp"
#include "../common/TracyColor.hpp"
#include "../common/TracySystem.hpp"

#ifdef TRACY_ENABLE

// Inner zones hide the variable of outer ones on purpose.
#ifdef TRACY_ALLOW_SHADOW_WARNING
#define LUDUS_TRACY_SHADOWING(...) __VA_ARGS__;
#else
#define LUDUS_TRACY_SHADOWING(...)                                                           \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"") __VA_ARGS__; \
  _Pragma("GCC diagnostic pop")
#endif

#define TracyNoop ___tracy_startup_profiler()
#define TracyIsConnected (___tracy_connected() != 0)
#define TracyIsStarted true

#define ZoneNamedNCS(variable, name, color, depth, active)                                             \
  static constexpr ::tracy::SourceLocationData LUDUS_TRACY_LOCATION(variable){                         \
      name, TracyFunction, TracyFile, static_cast<uint32_t>(TracyLine), static_cast<uint32_t>(color)}; \
  ::tracy::ScopedZone variable(&LUDUS_TRACY_LOCATION(variable), static_cast<int32_t>(depth), static_cast<bool>(active))
#define ZoneNamed(variable, active) ZoneNamedNCS(variable, nullptr, 0, 0, active)
#define ZoneNamedN(variable, name, active) ZoneNamedNCS(variable, name, 0, 0, active)
#define ZoneNamedC(variable, color, active) ZoneNamedNCS(variable, nullptr, color, 0, active)
#define ZoneNamedNC(variable, name, color, active) ZoneNamedNCS(variable, name, color, 0, active)
#define ZoneNamedS(variable, depth, active) ZoneNamedNCS(variable, nullptr, 0, depth, active)
#define ZoneNamedNS(variable, name, depth, active) ZoneNamedNCS(variable, name, 0, depth, active)
#define ZoneNamedCS(variable, color, depth, active) ZoneNamedNCS(variable, nullptr, color, depth, active)

#define ZoneScopedNCS(name, color, depth) \
  LUDUS_TRACY_SHADOWING(ZoneNamedNCS(___tracy_scoped_zone, name, color, depth, true))
#define ZoneScoped ZoneScopedNCS(nullptr, 0, 0)
#define ZoneScopedN(name) ZoneScopedNCS(name, 0, 0)
#define ZoneScopedC(color) ZoneScopedNCS(nullptr, color, 0)
#define ZoneScopedNC(name, color) ZoneScopedNCS(name, color, 0)
#define ZoneScopedS(depth) ZoneScopedNCS(nullptr, 0, depth)
#define ZoneScopedNS(name, depth) ZoneScopedNCS(name, 0, depth)
#define ZoneScopedCS(color, depth) ZoneScopedNCS(nullptr, color, depth)

#define ZoneTransientNCS(variable, name, color, depth, active)                                   \
  ::tracy::ScopedZone variable(static_cast<uint32_t>(TracyLine), TracyFile, TracyFunction, name, \
                               (::tracy::Profiler::Ignore(color, depth), static_cast<bool>(active)))
#define ZoneTransient(variable, active) ZoneTransientNCS(variable, nullptr, 0, 0, active)
#define ZoneTransientN(variable, name, active) ZoneTransientNCS(variable, name, 0, 0, active)
#define ZoneTransientNC(variable, name, color, active) ZoneTransientNCS(variable, name, color, 0, active)
#define ZoneTransientS(variable, depth, active) ZoneTransientNCS(variable, nullptr, 0, depth, active)
#define ZoneTransientNS(variable, name, depth, active) ZoneTransientNCS(variable, name, 0, depth, active)

#define ZoneTextV(variable, text, size) (variable).Text(text, size)
#define ZoneTextVF(variable, ...) ludus_tracy_format_text((variable).Id(), __VA_ARGS__)
#define ZoneNameV(variable, name, size) (variable).Name(name, size)
#define ZoneNameVF(variable, ...) ludus_tracy_format_name((variable).Id(), __VA_ARGS__)
#define ZoneValueV(variable, value) (variable).Value(value)
#define ZoneColorV(variable, color) (variable).Color(color)
#define ZoneIsActiveV(variable) (variable).IsActive()
#define ZoneText(text, size) ___tracy_scoped_zone.Text(text, size)
#define ZoneTextF(...) ZoneTextVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneName(name, size) ___tracy_scoped_zone.Name(name, size)
#define ZoneNameF(...) ZoneNameVF(___tracy_scoped_zone, __VA_ARGS__)
#define ZoneValue(value) ___tracy_scoped_zone.Value(value)
#define ZoneColor(color) ___tracy_scoped_zone.Color(color)
#define ZoneIsActive ___tracy_scoped_zone.IsActive()

#define FrameMark ___tracy_emit_frame_mark(nullptr)
#define FrameMarkNamed(name) ___tracy_emit_frame_mark(name)
#define FrameMarkStart(name) ___tracy_emit_frame_mark_start(name)
#define FrameMarkEnd(name) ___tracy_emit_frame_mark_end(name)
#define FrameImage(image, width, height, offset, flip) ::tracy::Profiler::Ignore(image, width, height, offset, flip)

#define TracySectionEnter(...) ludus_tracy_enter_section(__VA_ARGS__)
#define TracySectionEnterCategory(category, ...) (::tracy::Profiler::Ignore(category), TracySectionEnter(__VA_ARGS__))
#define TracySectionLeave(section) ludus_tracy_leave_section(section)
#define TracySectionSetup(...) ::tracy::Profiler::Ignore(__VA_ARGS__)

#define LUDUS_TRACY_LOCK_LOCATION(name)                                                                          \
  []() -> const ::tracy::SourceLocationData* {                                                                   \
    static constexpr ::tracy::SourceLocationData ludus_tracy_lock_location{name, nullptr, TracyFile,             \
                                                                           static_cast<uint32_t>(TracyLine), 0}; \
    return &ludus_tracy_lock_location;                                                                           \
  }()
#define LockableBase(type) ::tracy::Lockable<type>
#define SharedLockableBase(type) ::tracy::SharedLockable<type>
// NOLINTBEGIN(bugprone-macro-parentheses): these declare the variable.
#define TracyLockableN(type, variable, name) \
  ::tracy::Lockable<type> variable { LUDUS_TRACY_LOCK_LOCATION(name) }
#define TracySharedLockableN(type, variable, name) \
  ::tracy::SharedLockable<type> variable { LUDUS_TRACY_LOCK_LOCATION(name) }
// NOLINTEND(bugprone-macro-parentheses)
#define TracyLockable(type, variable) TracyLockableN(type, variable, #type " " #variable)
#define TracySharedLockable(type, variable) TracySharedLockableN(type, variable, #type " " #variable)
#define LockMark(variable) (variable).Mark(nullptr)
#define LockableName(variable, name, size) (variable).CustomName(name, size)

#define TracyPlot(name, value) ::tracy::Profiler::PlotData(name, +(value))
#define TracyPlotConfig(name, format, ...) \
  (::tracy::Profiler::Ignore(__VA_ARGS__), ___tracy_emit_plot_config(name, static_cast<int32_t>(format), 0, 0, 0))

#define TracyLogString(...) ::tracy::Profiler::LogString(__VA_ARGS__)
#define TracyMessageCS(text, size, color, depth) ___tracy_emit_messageC(text, size, color, depth)
#define TracyMessageLCS(text, color, depth) ___tracy_emit_messageLC(text, color, depth)
#define TracyMessage(text, size) TracyMessageCS(text, size, 0, 0)
#define TracyMessageC(text, size, color) TracyMessageCS(text, size, color, 0)
#define TracyMessageS(text, size, depth) TracyMessageCS(text, size, 0, depth)
#define TracyMessageL(text) TracyMessageLCS(text, 0, 0)
#define TracyMessageLC(text, color) TracyMessageLCS(text, color, 0)
#define TracyMessageLS(text, depth) TracyMessageLCS(text, 0, depth)
#define TracyAppInfo(text, size) ___tracy_emit_message_appinfo(text, size)

#define TracyAllocNS(block, size, depth, pool) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_allocated(block, size, pool))
#define TracyFreeNS(block, depth, pool) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_freed(block, pool))
#define TracyMemoryDiscardS(pool, depth) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_discard(pool))
#define TracyAlloc(block, size) ludus_tracy_allocated(block, size, nullptr)
#define TracyAllocN(block, size, pool) ludus_tracy_allocated(block, size, pool)
#define TracyAllocS(block, size, depth) TracyAllocNS(block, size, depth, nullptr)
#define TracyFree(block) ludus_tracy_freed(block, nullptr)
#define TracyFreeN(block, pool) ludus_tracy_freed(block, pool)
#define TracyFreeS(block, depth) TracyFreeNS(block, depth, nullptr)
#define TracyMemoryDiscard(pool) ludus_tracy_discard(pool)
#define TracySecureAlloc(block, size) ludus_tracy_allocated(block, size, nullptr)
#define TracySecureAllocN(block, size, pool) ludus_tracy_allocated(block, size, pool)
#define TracySecureAllocS(block, size, depth) TracyAllocNS(block, size, depth, nullptr)
#define TracySecureFree(block) ludus_tracy_freed(block, nullptr)
#define TracySecureFreeN(block, pool) ludus_tracy_freed(block, pool)
#define TracySecureFreeS(block, depth) TracyFreeNS(block, depth, nullptr)
#define TracySecureMemoryDiscard(pool) ludus_tracy_discard(pool)
#define TracySecureAllocNS(block, size, depth, pool) TracyAllocNS(block, size, depth, pool)
#define TracySecureFreeNS(block, depth, pool) TracyFreeNS(block, depth, pool)
#define TracySecureMemoryDiscardS(pool, depth) TracyMemoryDiscardS(pool, depth)

#define TracyFiberEnter(fiber) ___tracy_fiber_enter(fiber)
#define TracyFiberEnterHint(fiber, group) (LUDUS_TRACY_IGNORE(group), ___tracy_fiber_enter(fiber))
#define TracyFiberLeave ___tracy_fiber_leave()

#define TracySetProgramName(name) ::tracy::Profiler::Ignore(name)
#define TracyParameterRegister(...) ::tracy::Profiler::Ignore(__VA_ARGS__)
#define TracyParameterSetup(...) ::tracy::Profiler::Ignore(__VA_ARGS__)
#define TracySourceCallbackRegister(...) ::tracy::Profiler::Ignore(__VA_ARGS__)

#else

#define TracyNoop
#define TracyIsConnected false
#define TracyIsStarted false

#define ZoneNamedNCS(...)
#define ZoneNamed(...)
#define ZoneNamedN(...)
#define ZoneNamedC(...)
#define ZoneNamedNC(...)
#define ZoneNamedS(...)
#define ZoneNamedNS(...)
#define ZoneNamedCS(...)

#define ZoneScopedNCS(...)
#define ZoneScoped
#define ZoneScopedN(...)
#define ZoneScopedC(...)
#define ZoneScopedNC(...)
#define ZoneScopedS(...)
#define ZoneScopedNS(...)
#define ZoneScopedCS(...)

#define ZoneTransientNCS(...)
#define ZoneTransient(...)
#define ZoneTransientN(...)
#define ZoneTransientNC(...)
#define ZoneTransientS(...)
#define ZoneTransientNS(...)

#define ZoneTextV(...)
#define ZoneTextVF(...)
#define ZoneNameV(...)
#define ZoneNameVF(...)
#define ZoneValueV(...)
#define ZoneColorV(...)
#define ZoneIsActiveV(variable) false
#define ZoneText(...)
#define ZoneTextF(...)
#define ZoneName(...)
#define ZoneNameF(...)
#define ZoneValue(...)
#define ZoneColor(...)
#define ZoneIsActive false

#define FrameMark
#define FrameMarkNamed(...)
#define FrameMarkStart(...)
#define FrameMarkEnd(...)
#define FrameImage(...)

#define TracySectionEnter(...) 0U
#define TracySectionEnterCategory(...) 0U
#define TracySectionLeave(section) static_cast<void>(sizeof(section))
#define TracySectionSetup(...)

#define LockableBase(type) type
#define SharedLockableBase(type) type
#define TracyLockableN(type, variable, name) type variable
#define TracySharedLockableN(type, variable, name) type variable
#define TracyLockable(type, variable) type variable
#define TracySharedLockable(type, variable) type variable
#define LockMark(variable) LUDUS_TRACY_IGNORE(variable)
#define LockableName(...)

#define TracyPlot(...)
#define TracyPlotConfig(...)

#define TracyLogString(...)
#define TracyMessageCS(...)
#define TracyMessageLCS(...)
#define TracyMessage(...)
#define TracyMessageC(...)
#define TracyMessageS(...)
#define TracyMessageL(...)
#define TracyMessageLC(...)
#define TracyMessageLS(...)
#define TracyAppInfo(...)

#define TracyAllocNS(...)
#define TracyFreeNS(...)
#define TracyMemoryDiscardS(...)
#define TracyAlloc(...)
#define TracyAllocN(...)
#define TracyAllocS(...)
#define TracyFree(...)
#define TracyFreeN(...)
#define TracyFreeS(...)
#define TracyMemoryDiscard(...)
#define TracySecureAlloc(...)
#define TracySecureAllocN(...)
#define TracySecureAllocS(...)
#define TracySecureFree(...)
#define TracySecureFreeN(...)
#define TracySecureFreeS(...)
#define TracySecureMemoryDiscard(...)
#define TracySecureAllocNS(...)
#define TracySecureFreeNS(...)
#define TracySecureMemoryDiscardS(...)

#define TracyFiberEnter(...)
#define TracyFiberEnterHint(...)
#define TracyFiberLeave

#define TracySetProgramName(...)
#define TracyParameterRegister(...)
#define TracyParameterSetup(...)
#define TracySourceCallbackRegister(...)

#endif
