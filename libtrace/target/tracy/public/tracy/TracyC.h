#ifndef LUDUS_TRACY_C_H
#define LUDUS_TRACY_C_H

/* Tracy's C macros, as its manual describes them, over the probe of ludus-prof. See ludus-tracy(3).
 * Projects write these with and without a semicolon, so each brings its own. */

#include "../client/ludus_tracy.h"
#include "../client/ludus_tracy_gpu.h"

typedef struct ___tracy_c_zone_context TracyCZoneCtx;
typedef struct __tracy_lockable_context_data* TracyCLockCtx;
typedef struct __tracy_lockable_context_data* TracyCSharedLockCtx;

#ifdef TRACY_ENABLE

#define TracyCIsConnected ___tracy_connected()
#define TracyCIsStarted 1
#define TracyCSetThreadName(name) ___tracy_set_thread_name(name);
#define TracyCBeginSamplingProfiling() ((void)0)
#define TracyCEndSamplingProfiling() ((void)0)

#define TracyCZoneNCS(zone, name, color, depth, active)                                                           \
  static const struct ___tracy_source_location_data LUDUS_TRACY_LOCATION(zone) = {name, TracyFunction, TracyFile, \
                                                                                  TracyLine, color};              \
  TracyCZoneCtx zone = (LUDUS_TRACY_IGNORE(depth), ___tracy_emit_zone_begin(&LUDUS_TRACY_LOCATION(zone), active));
#define TracyCZone(zone, active) TracyCZoneNCS(zone, NULL, 0, 0, active)
#define TracyCZoneN(zone, name, active) TracyCZoneNCS(zone, name, 0, 0, active)
#define TracyCZoneC(zone, color, active) TracyCZoneNCS(zone, NULL, color, 0, active)
#define TracyCZoneNC(zone, name, color, active) TracyCZoneNCS(zone, name, color, 0, active)
#define TracyCZoneS(zone, depth, active) TracyCZoneNCS(zone, NULL, 0, depth, active)
#define TracyCZoneNS(zone, name, depth, active) TracyCZoneNCS(zone, name, 0, depth, active)
#define TracyCZoneCS(zone, color, depth, active) TracyCZoneNCS(zone, NULL, color, depth, active)
#define TracyCZoneEnd(zone) ___tracy_emit_zone_end(zone);
#define TracyCZoneText(zone, text, size) ___tracy_emit_zone_text(zone, text, size);
#define TracyCZoneTextF(zone, ...) ludus_tracy_format_text((zone).id, __VA_ARGS__);
#define TracyCZoneName(zone, name, size) ___tracy_emit_zone_name(zone, name, size);
#define TracyCZoneNameF(zone, ...) ludus_tracy_format_name((zone).id, __VA_ARGS__);
#define TracyCZoneValue(zone, value) ___tracy_emit_zone_value(zone, value);
#define TracyCZoneColor(zone, color) ___tracy_emit_zone_color(zone, color);

#define TracyCFrameMark ___tracy_emit_frame_mark(NULL);
#define TracyCFrameMarkNamed(name) ___tracy_emit_frame_mark(name);
#define TracyCFrameMarkStart(name) ___tracy_emit_frame_mark_start(name);
#define TracyCFrameMarkEnd(name) ___tracy_emit_frame_mark_end(name);
#define TracyCFrameImage(image, width, height, offset, flip) \
  ___tracy_emit_frame_image(image, width, height, offset, flip);

#define TracyCLockAnnounce(lock)                                                                                    \
  {                                                                                                                 \
    static const struct ___tracy_source_location_data ludus_tracy_lock_location = {#lock, TracyFunction, TracyFile, \
                                                                                   TracyLine, 0};                   \
    (lock) = ___tracy_announce_lockable_ctx(&ludus_tracy_lock_location);                                            \
  }
#define TracyCLockTerminate(lock) ___tracy_terminate_lockable_ctx(lock);
#define TracyCLockBeforeLock(lock) ___tracy_before_lock_lockable_ctx(lock);
#define TracyCLockAfterLock(lock) ___tracy_after_lock_lockable_ctx(lock);
#define TracyCLockAfterTryLock(lock, acquired) ___tracy_after_try_lock_lockable_ctx(lock, acquired);
#define TracyCLockAfterUnlock(lock) LUDUS_TRACY_IGNORE(lock);
#define TracyCLockMark(lock) LUDUS_TRACY_IGNORE(lock);
#define TracyCLockCustomName(lock, name, size) ___tracy_custom_name_lockable_ctx(lock, name, size);
#define TracyCSharedLockAnnounce(lock) TracyCLockAnnounce(lock)
#define TracyCSharedLockTerminate(lock) TracyCLockTerminate(lock)
#define TracyCSharedLockBeforeLock(lock) TracyCLockBeforeLock(lock)
#define TracyCSharedLockAfterLock(lock) TracyCLockAfterLock(lock)
#define TracyCSharedLockAfterTryLock(lock, acquired) TracyCLockAfterTryLock(lock, acquired)
#define TracyCSharedLockAfterUnlock(lock) TracyCLockAfterUnlock(lock)
#define TracyCSharedLockBeforeSharedLock(lock) TracyCLockBeforeLock(lock)
#define TracyCSharedLockAfterSharedLock(lock) TracyCLockAfterLock(lock)
#define TracyCSharedLockAfterTrySharedLock(lock, acquired) TracyCLockAfterTryLock(lock, acquired)
#define TracyCSharedLockAfterSharedUnlock(lock) TracyCLockAfterUnlock(lock)
#define TracyCSharedLockMark(lock) TracyCLockMark(lock)
#define TracyCSharedLockCustomName(lock, name, size) TracyCLockCustomName(lock, name, size)

#define TracyCPlot(name, value) ___tracy_emit_plot(name, value);
#define TracyCPlotF(name, value) ___tracy_emit_plot_float(name, value);
#define TracyCPlotI(name, value) ___tracy_emit_plot_int(name, value);
#define TracyCPlotConfig(name, format, step, fill, color) ___tracy_emit_plot_config(name, format, step, fill, color);

#define TracyCMessageCS(text, size, color, depth) ___tracy_emit_messageC(text, size, color, depth);
#define TracyCMessageLCS(text, color, depth) ___tracy_emit_messageLC(text, color, depth);
#define TracyCMessage(text, size) TracyCMessageCS(text, size, 0, 0)
#define TracyCMessageC(text, size, color) TracyCMessageCS(text, size, color, 0)
#define TracyCMessageS(text, size, depth) TracyCMessageCS(text, size, 0, depth)
#define TracyCMessageL(text) TracyCMessageLCS(text, 0, 0)
#define TracyCMessageLC(text, color) TracyCMessageLCS(text, color, 0)
#define TracyCMessageLS(text, depth) TracyCMessageLCS(text, 0, depth)
#define TracyCAppInfo(text, size) ___tracy_emit_message_appinfo(text, size);

#define TracyCAllocNS(block, size, depth, pool) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_allocated(block, size, pool));
#define TracyCFreeNS(block, depth, pool) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_freed(block, pool));
#define TracyCMemoryDiscardS(pool, depth) (LUDUS_TRACY_IGNORE(depth), ludus_tracy_discard(pool));
#define TracyCAlloc(block, size) ludus_tracy_allocated(block, size, NULL);
#define TracyCAllocN(block, size, pool) ludus_tracy_allocated(block, size, pool);
#define TracyCAllocS(block, size, depth) TracyCAllocNS(block, size, depth, NULL)
#define TracyCFree(block) ludus_tracy_freed(block, NULL);
#define TracyCFreeN(block, pool) ludus_tracy_freed(block, pool);
#define TracyCFreeS(block, depth) TracyCFreeNS(block, depth, NULL)
#define TracyCMemoryDiscard(pool) ludus_tracy_discard(pool);
#define TracyCSecureAlloc(block, size) ludus_tracy_allocated(block, size, NULL);
#define TracyCSecureAllocN(block, size, pool) ludus_tracy_allocated(block, size, pool);
#define TracyCSecureAllocS(block, size, depth) TracyCAllocNS(block, size, depth, NULL)
#define TracyCSecureFree(block) ludus_tracy_freed(block, NULL);
#define TracyCSecureFreeN(block, pool) ludus_tracy_freed(block, pool);
#define TracyCSecureFreeS(block, depth) TracyCFreeNS(block, depth, NULL)
#define TracyCSecureMemoryDiscard(pool) ludus_tracy_discard(pool);
#define TracyCSecureAllocNS(block, size, depth, pool) TracyCAllocNS(block, size, depth, pool)
#define TracyCSecureFreeNS(block, depth, pool) TracyCFreeNS(block, depth, pool)
#define TracyCSecureMemoryDiscardS(pool, depth) TracyCMemoryDiscardS(pool, depth)

#define TracyCFiberEnter(fiber) ___tracy_fiber_enter(fiber);
#define TracyCFiberLeave ___tracy_fiber_leave();

#else

#define TracyCIsConnected 0
#define TracyCIsStarted 0
#define TracyCSetThreadName(...)
#define TracyCBeginSamplingProfiling(...)
#define TracyCEndSamplingProfiling(...)

#define TracyCZoneNCS(...)
#define TracyCZone(...)
#define TracyCZoneN(...)
#define TracyCZoneC(...)
#define TracyCZoneNC(...)
#define TracyCZoneS(...)
#define TracyCZoneNS(...)
#define TracyCZoneCS(...)
#define TracyCZoneEnd(...)
#define TracyCZoneText(...)
#define TracyCZoneTextF(...)
#define TracyCZoneName(...)
#define TracyCZoneNameF(...)
#define TracyCZoneValue(...)
#define TracyCZoneColor(...)

#define TracyCFrameMark
#define TracyCFrameMarkNamed(...)
#define TracyCFrameMarkStart(...)
#define TracyCFrameMarkEnd(...)
#define TracyCFrameImage(...)

#define TracyCLockAnnounce(...)
#define TracyCLockTerminate(...)
#define TracyCLockBeforeLock(...)
#define TracyCLockAfterLock(...)
#define TracyCLockAfterTryLock(...)
#define TracyCLockAfterUnlock(...)
#define TracyCLockMark(...)
#define TracyCLockCustomName(...)
#define TracyCSharedLockAnnounce(...)
#define TracyCSharedLockTerminate(...)
#define TracyCSharedLockBeforeLock(...)
#define TracyCSharedLockAfterLock(...)
#define TracyCSharedLockAfterTryLock(...)
#define TracyCSharedLockAfterUnlock(...)
#define TracyCSharedLockBeforeSharedLock(...)
#define TracyCSharedLockAfterSharedLock(...)
#define TracyCSharedLockAfterTrySharedLock(...)
#define TracyCSharedLockAfterSharedUnlock(...)
#define TracyCSharedLockMark(...)
#define TracyCSharedLockCustomName(...)

#define TracyCPlot(...)
#define TracyCPlotF(...)
#define TracyCPlotI(...)
#define TracyCPlotConfig(...)

#define TracyCMessageCS(...)
#define TracyCMessageLCS(...)
#define TracyCMessage(...)
#define TracyCMessageC(...)
#define TracyCMessageS(...)
#define TracyCMessageL(...)
#define TracyCMessageLC(...)
#define TracyCMessageLS(...)
#define TracyCAppInfo(...)

#define TracyCAllocNS(...)
#define TracyCFreeNS(...)
#define TracyCMemoryDiscardS(...)
#define TracyCAlloc(...)
#define TracyCAllocN(...)
#define TracyCAllocS(...)
#define TracyCFree(...)
#define TracyCFreeN(...)
#define TracyCFreeS(...)
#define TracyCMemoryDiscard(...)
#define TracyCSecureAlloc(...)
#define TracyCSecureAllocN(...)
#define TracyCSecureAllocS(...)
#define TracyCSecureFree(...)
#define TracyCSecureFreeN(...)
#define TracyCSecureFreeS(...)
#define TracyCSecureMemoryDiscard(...)
#define TracyCSecureAllocNS(...)
#define TracyCSecureFreeNS(...)
#define TracyCSecureMemoryDiscardS(...)

#define TracyCFiberEnter(...)
#define TracyCFiberLeave

#endif

#endif
