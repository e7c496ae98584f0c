// Every macro and function of Tracy.hpp, in C++11. Each zone that is recorded is named "zone" or after its function.

#include <condition_variable>
#include <cstdint>
#include <initializer_list>
#include <mutex>

#include <tracy/TracyC.h>
#include <tracy/Tracy.hpp>
#include <tracy/TracyOpenGL.hpp>
#include <tracy/TracyVulkan.hpp>
#include "Tracy.hpp"
#include "common/TracySystem.hpp"

namespace {

struct ReadersAndWriter : std::mutex {
  void lock_shared() { lock(); }
  bool try_lock_shared() { return try_lock(); }
  void unlock_shared() { unlock(); }
};

struct Store {
  TracyLockable(std::mutex, plain);
  mutable TracyLockableN(std::mutex, named, "named");
  TracySharedLockable(ReadersAndWriter, shared);
  TracySharedLockableN(ReadersAndWriter, shared_named, "shared");
};
TracyLockable(std::recursive_mutex, global);

// clang-format off
void Scoped() {
  ZoneScoped;
  { ZoneScopedC(tracy::Color::AliceBlue); }
  { ZoneScopedS(5); }
  { ZoneScopedCS(0xFF0000, 5); }
  { ZoneScopedN("zone"); { ZoneScopedNC("zone", tracy::Color::Red4); } }
  { ZoneScopedNS("zone", TRACY_CALLSTACK) }
  { ZoneScopedNCS("zone", 1, 5); }
  for (int turn = 0; turn < 1; ++turn) {
    ZoneScoped;
    ZoneText("text", 4); ZoneTextF("%d", turn); ZoneTextF("plain"); ZoneName("other", 5); ZoneNameF("%s", "zone");
    ZoneValue(7); ZoneColor(tracy::Color::Gray50);
    if (ZoneIsActive) ZoneText("active", 6); else return;
  }
}

void Named() {
  ZoneNamed(a, true); ZoneNamedC(b, 1, true); ZoneNamedS(c, 5, true); ZoneNamedCS(d, 1, 5, 3 & 2);
  ZoneNamedN(e, "zone", true); ZoneNamedNC(f, "zone", 1, true); ZoneNamedNS(g, "zone", 5, true);
  ZoneNamedN(off, "inactive", false);
  ZoneTextV(off, "lost", 4);
  ZoneNamedNCS(h, "zone", 1, 5, true);
  ZoneTextV(h, "text", 4); ZoneTextVF(h, "%d", 1); ZoneNameV(h, "zone", 4); ZoneNameVF(h, "%s", "zone");
  ZoneValueV(h, 7); ZoneColorV(h, 1);
  if (ZoneIsActiveV(off)) { TracyMessageL("never"); }
}

void Transient() {
  ZoneTransient(a, true); ZoneTransientS(b, 5, true);
  ZoneTransientN(c, "zone", true); ZoneTransientNS(d, "zone", 5, true); ZoneTransientNC(e, "zone", 1, true);
  ZoneTransientN(off, "inactive", false);
}

void Locks() {
  Store store;
  std::condition_variable_any woken;
  std::unique_lock<LockableBase(std::mutex)> held(store.plain);
  LockMark(store.plain);
  woken.wait(held, [] { return true; });
  LockableName(store.named, "renamed", 7);
  const std::lock_guard<LockableBase(std::mutex)> also(store.named);
  SharedLockableBase(ReadersAndWriter)& shared = store.shared_named;
  shared.lock_shared(); shared.unlock_shared();
  if (store.shared.try_lock_shared()) store.shared.unlock_shared();
  if (global.try_lock()) global.unlock();
}

void Memory() {
  static char blocks[8];
  static_cast<void>(blocks);
  TracyAlloc(blocks, 1); TracyAllocS(blocks + 1, 2, 5); TracySecureAlloc(blocks + 2, 4); TracySecureAllocS(blocks + 3, 8, 5);
  TracyFree(blocks); TracyFreeS(blocks + 1, 5); TracySecureFree(blocks + 2); TracySecureFreeS(blocks + 3, 5);
  TracyAllocN(blocks, 1, "pool"); TracyAllocNS(blocks + 1, 2, 5, "pool");
  TracySecureAllocN(blocks + 2, 4, "pool"); TracySecureAllocNS(blocks + 3, 8, 5, "pool");
  TracyFreeN(blocks, "pool"); TracyFreeNS(blocks + 1, 5, "pool");
  TracySecureFreeN(blocks + 2, "pool"); TracySecureFreeNS(blocks + 3, 5, "pool");
  TracyMemoryDiscard("pool"); TracyMemoryDiscardS("pool", 5);
  TracySecureMemoryDiscard("pool"); TracySecureMemoryDiscardS("pool", 5);
}

void Rest() {
  TracyNoop;
  tracy::SetThreadName("first"); tracy::SetThreadNameWithHint("main", 1);
  FrameMark; FrameMarkNamed("set"); FrameMarkStart("part"); FrameMarkEnd("part"); FrameImage("", 4, 4, 0, false);
  TracySectionSetup(1, "%s", "levels");
  const std::uint32_t section = TracySectionEnterCategory(1, "level %d", 1);
  TracySectionLeave(TracySectionEnter("menu"));
  TracySectionLeave(section);
  TracyPlotConfig("plot", tracy::PlotFormatType::Percentage, false, true, 0);
  TracyPlot("plot", std::int64_t{1}); TracyPlot("plot", 2.0F); TracyPlot("plot", 3.0); TracyPlot("plot", sizeof(int));
  TracyMessage("text", 4); TracyMessageC("text", 4, 1); TracyMessageS("text", 4, 5); TracyMessageCS("text", 4, 1, 5);
  TracyMessageL("text"); TracyMessageLC("text", 1); TracyMessageLS("text", 5); TracyMessageLCS("text", 1, 5);
  TracyLogString(tracy::MessageSeverity::Trace, 0xFF, 0, 4, "text");
  TracyLogString(tracy::MessageSeverity::Fatal, 0, TRACY_CALLSTACK, "text");
  TracyAppInfo("info", 4); TracySetProgramName("name");
  TracyFiberEnter("fiber"); TracyFiberEnterHint("another", 1); TracyFiberLeave;
  TracyParameterRegister([](void*, std::uint32_t, std::int32_t) {}, nullptr);
  TracyParameterSetup(0, "name", TracyParamTypeBool, 1);
  TracySourceCallbackRegister(Memory, nullptr);
  TracyGpuContext; TracyGpuZone("pass"); TracyGpuCollect;
  TracyVkCtx vulkan = TracyVkContext(0, 0, 0, 0);
  static_cast<void>(vulkan);
  TracyVkZone(vulkan, 0, "pass"); TracyVkDestroy(vulkan);
  if (TracyIsConnected && TracyIsStarted) { TracyCZoneN(from_c, "zone", 1); TracyCZoneEnd(from_c); }
}
// clang-format on

#ifdef TRACY_ENABLE
void Classes() {
  static constexpr tracy::SourceLocationData kLocation{"zone", "Classes", __FILE__, __LINE__, 0};
  tracy::StartupProfiler();
  tracy::tracy_free_fast(tracy::tracy_malloc_fast(1));
  const tracy::ScopedZone without_depth(&kLocation, true);
  const tracy::ScopedZone with_depth(&kLocation, 0, true);
  const tracy::ScopedZone transient(1, "file", 4, "function", 8, "zone", 4, 0, true);
  const tracy::ScopedZone inactive(1, "file", 4, "function", 8, "inactive", 8, 0xFF, 0, false);
  transient.TextFmt("%ld", static_cast<long>(tracy::Profiler::GetTime()));
  tracy::SharedLockableCtx custom(&kLocation);
  if (custom.BeforeLockShared()) custom.AfterLockShared();
  custom.AfterUnlockShared();
  if (tracy::BeginSamplingProfiling()) tracy::EndSamplingProfiling();
  tracy::ShutdownProfiler();
}
#else
void Classes() {}
#endif

}  // namespace

int main() {
  for (void (*const part)() : {Scoped, Named, Transient, Locks, Memory, Rest, Classes}) part();
}
