#include <cstdlib>
#include <cstring>

#include "libtrace/target/tracy/text.hpp"
#include "ludus/profiling/capture.hpp"
#include "ludus/profiling/fibers.hpp"

// Threads, fibers, and their waits for locks.

struct __tracy_lockable_context_data {
  ludus_tracy_lock_name name;
};

namespace ludus::tracy {
namespace {

using Lock = __tracy_lockable_context_data;
constexpr std::string_view kLockPrefix = "lock: ";

// In C, a lock may be said to have been taken with no word of a wait before it.
[[gnu::tls_model("initial-exec")]] __thread const Lock* awaited_lock = nullptr;
// A fiber's wait may have begun on another thread. The recorder ignores its end if it had none.
[[gnu::tls_model("initial-exec")]] __thread bool runs_fiber = false;

[[gnu::noinline]] std::uint32_t RegisterLock(const void* address) {
  ___tracy_source_location_data location{};
  std::memcpy(&location, address, sizeof location);
  Line name;
  name.Append(kLockPrefix).Append(View(location.name != nullptr ? location.name : location.function));
  const profiling::ZoneDescriptor site{.Name = name.view(), .File = View(location.file), .Line = location.line};
  RegisterSite(site);
  return site.SiteId;
}

void EndWait(Lock* lock) {
  const bool was_awaited = awaited_lock == lock;
  if (was_awaited) awaited_lock = nullptr;
  const std::uint32_t site = lock != nullptr ? std::atomic_ref(lock->name.site).load(std::memory_order_relaxed) : 0;
  if (site != 0 && (was_awaited || runs_fiber)) profiling::EndSite(site);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void ___tracy_set_thread_name(const char* name) { profiling::RegisterThreadForTrace(View(name)); }

void ___tracy_fiber_enter(const char* fiber) {
  runs_fiber = true;
  profiling::EnterFiber(fiber, View(fiber));
}

void ___tracy_fiber_leave() {
  runs_fiber = false;
  profiling::LeaveFiber();
}

uint32_t ludus_tracy_begin_wait(ludus_tracy_lock_name* lock) {
  if (!profiling::IsCaptureActive()) return 0;
  const std::atomic_ref known_site(lock->site);
  std::uint32_t site = known_site.load(std::memory_order_acquire);
  if (site == 0) known_site = site = RegisterLock(lock->location);
  profiling::BeginSite(site);
  if (lock->custom[0] != 0) {
    ShortText<kLockPrefix.size() + sizeof lock->custom> name;
    name.Append(kLockPrefix).Append({lock->custom, strnlen(lock->custom, sizeof lock->custom)});
    NoteSpan(site, profiling::detail::SpanNote::kName, name.view());
  }
  return site;
}

// Every instance may have a name of its own, so those are kept out of the registry.
void ludus_tracy_name_lock(ludus_tracy_lock_name* lock, const char* name, size_t size) {
  const std::string_view text = View(name, std::min(size, sizeof lock->custom - 1));
  *std::copy(text.begin(), text.end(), lock->custom) = 0;
}

Lock* ___tracy_announce_lockable_ctx(const ___tracy_source_location_data* location) {
  auto* const lock = static_cast<Lock*>(std::calloc(1, sizeof(Lock)));
  if (lock != nullptr) lock->name.location = location;
  return lock;
}

void ___tracy_terminate_lockable_ctx(Lock* lock) { std::free(lock); }

int32_t ___tracy_before_lock_lockable_ctx(Lock* lock) {
  if (lock == nullptr || ludus_tracy_begin_wait(&lock->name) == 0) return 0;
  if (!runs_fiber) awaited_lock = lock;
  return 1;
}

void ___tracy_after_lock_lockable_ctx(Lock* lock) { EndWait(lock); }
void ___tracy_after_try_lock_lockable_ctx(Lock* lock, int32_t /*acquired*/) { EndWait(lock); }
void ___tracy_after_unlock_lockable_ctx(Lock* /*lock*/) {}
void ___tracy_mark_lockable_ctx(Lock* /*lock*/, const ___tracy_source_location_data* /*location*/) {}

void ___tracy_custom_name_lockable_ctx(Lock* lock, const char* name, size_t size) {
  if (lock != nullptr) ludus_tracy_name_lock(&lock->name, name, size);
}
}
#pragma GCC visibility pop

}  // namespace ludus::tracy
