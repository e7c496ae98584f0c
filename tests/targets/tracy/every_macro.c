/* Every macro of TracyC.h, and the functions for bindings, in C99. */

#include <tracy/TracyC.h>

/* clang-format off */
static void Zones(void) {
  TracyCZone(a, 1); TracyCZoneC(b, 0xFF, 1); TracyCZoneS(c, 5, 1); TracyCZoneCS(d, 0xFF, 5, 1);
  TracyCZoneN(e, "zone", 1) TracyCZoneNC(f, "zone", 0xFF, 1); TracyCZoneNS(g, "zone", 5, 1);
  TracyCZoneN(off, "inactive", 0); TracyCZoneText(off, "lost", 4); TracyCZoneEnd(off);
  TracyCZoneNCS(h, "before", 0xFF, 5, 1);
  TracyCZoneText(h, "text", 4); TracyCZoneTextF(h, "%d", 1); TracyCZoneValue(h, 7); TracyCZoneColor(h, 1);
  TracyCZoneName(h, "other", 5); TracyCZoneNameF(h, "%s", "zone");
  TracyCZoneEnd(h) TracyCZoneEnd(g); TracyCZoneEnd(f); TracyCZoneEnd(e);
  TracyCZoneEnd(d); TracyCZoneEnd(c); TracyCZoneEnd(b); TracyCZoneEnd(a);
}

static void Locks(void) {
  TracyCLockCtx plain = NULL;
  TracyCSharedLockCtx shared = NULL;
  (void)plain, (void)shared;
  TracyCLockAnnounce(plain);
  TracyCLockBeforeLock(plain); TracyCLockAfterLock(plain); TracyCLockMark(plain); TracyCLockAfterUnlock(plain);
  TracyCLockAfterTryLock(plain, 1); TracyCLockAfterUnlock(plain);
  TracyCLockCustomName(plain, "renamed", 7);
  TracyCLockBeforeLock(plain); TracyCLockAfterTryLock(plain, 0);
  TracyCLockTerminate(plain);
  TracyCSharedLockAnnounce(shared);
  TracyCSharedLockBeforeLock(shared); TracyCSharedLockAfterLock(shared); TracyCSharedLockMark(shared);
  TracyCSharedLockAfterUnlock(shared); TracyCSharedLockAfterTryLock(shared, 0);
  TracyCSharedLockBeforeSharedLock(shared); TracyCSharedLockAfterSharedLock(shared);
  TracyCSharedLockAfterSharedUnlock(shared); TracyCSharedLockAfterTrySharedLock(shared, 0);
  TracyCSharedLockCustomName(shared, "unused", 6); TracyCSharedLockTerminate(shared);
}

static void Memory(void) {
  static char blocks[8];
  (void)blocks;
  TracyCAlloc(blocks, 1); TracyCAllocS(blocks + 1, 2, 5); TracyCSecureAlloc(blocks + 2, 4); TracyCSecureAllocS(blocks + 3, 8, 5);
  TracyCFree(blocks); TracyCFreeS(blocks + 1, 5); TracyCSecureFree(blocks + 2); TracyCSecureFreeS(blocks + 3, 5);
  TracyCAllocN(blocks, 1, "pool"); TracyCAllocNS(blocks + 1, 2, 5, "pool");
  TracyCSecureAllocN(blocks + 2, 4, "pool"); TracyCSecureAllocNS(blocks + 3, 8, 5, "pool");
  TracyCFreeN(blocks, "pool"); TracyCFreeNS(blocks + 1, 5, "pool");
  TracyCSecureFreeN(blocks + 2, "pool"); TracyCSecureFreeNS(blocks + 3, 5, "pool");
  TracyCMemoryDiscard("pool"); TracyCMemoryDiscardS("pool", 5);
  TracyCSecureMemoryDiscard("pool"); TracyCSecureMemoryDiscardS("pool", 5);
}

static void Rest(void) {
  TracyCSetThreadName("main");
  TracyCFrameMark; TracyCFrameMarkNamed("set"); TracyCFrameMarkStart("part"); TracyCFrameMarkEnd("part");
  TracyCFrameImage("", 4, 4, 0, 0);
  TracyCPlotConfig("plot", TracyPlotFormatPercentage, 0, 1, 0);
  TracyCPlotI("plot", 1); TracyCPlotF("plot", 2.0F); TracyCPlot("plot", 3.0); TracyCPlot("plot", 4);
  TracyCMessage("text", 4); TracyCMessageC("text", 4, 1); TracyCMessageS("text", 4, 5); TracyCMessageCS("text", 4, 1, 5);
  TracyCMessageL("text"); TracyCMessageLC("text", 1); TracyCMessageLS("text", 5); TracyCMessageLCS("text", 1, 5);
  TracyCAppInfo("info", 4);
  TracyCFiberEnter("fiber"); TracyCFiberLeave;
  TracyCBeginSamplingProfiling(); TracyCEndSamplingProfiling();
  if (TracyCIsConnected && TracyCIsStarted) { TracyCZoneN(zone, "zone", 1); TracyCZoneEnd(zone); }
}
/* clang-format on */

#ifdef TRACY_ENABLE
static void Bindings(void) {
  ___tracy_startup_profiler();
  const uint64_t unnamed = ___tracy_alloc_srcloc(12, "script.lua", 10, "scripted", 8);
  const uint64_t named = ___tracy_alloc_srcloc_name(13, "script.lua", 10, "scripted", 8, "zone", 4, 0xFF);
  const TracyCZoneCtx outer = ___tracy_emit_zone_begin_alloc(unnamed, 1);
  ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc_callstack(named, 5, 1));
  ___tracy_emit_zone_end(outer);
  ___tracy_emit_gpu_new_context((struct ___tracy_gpu_new_context_data){.gpuTime = ___tracy_get_time(), .period = 1});
  ___tracy_emit_gpu_zone_end_serial((struct ___tracy_gpu_zone_end_data){.queryId = 1, .context = 0});
  ___tracy_shutdown_profiler();
}
#else
static void Bindings(void) {}
#endif

int main(void) {
  Zones();
  Locks();
  Memory();
  Rest();
  Bindings();
  return 0;
}
