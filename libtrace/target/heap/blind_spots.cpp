#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "libtrace/target/heap/accounts.hpp"
#include "libtrace/target/heap/backtrace.hpp"
#include "libtrace/target/heap/next.hpp"
#include "libtrace/target/shared/imports.hpp"

// Noticing the ways in which a program goes past malloc and free, or is hindered by the shim.

namespace ludus::heap {
namespace {

// The shim does not define these, since programs look for them to learn which allocator they have.
constexpr std::array<std::string_view, 33> kOwnFunctions{
    "__libc_malloc",  "__libc_calloc",   "__libc_realloc", "__libc_memalign", "__libc_valloc", "__libc_pvalloc",
    "__libc_free",    "mallocx",         "rallocx",        "xallocx",         "dallocx",       "sdallocx",
    "je_malloc",      "je_calloc",       "je_mallocx",     "je_free",         "tc_malloc",     "tc_calloc",
    "tc_realloc",     "tc_memalign",     "tc_new",         "tc_free",         "tc_free_sized", "tc_delete",
    "mi_malloc",      "mi_calloc",       "mi_zalloc",      "mi_realloc",      "mi_free",       "mi_malloc_aligned",
    "mi_heap_malloc", "scalable_malloc", "scalable_free"};
static_assert(kOwnFunctions.size() <= 64);

Word BitOf(std::string_view name) {
  const auto* const place = std::find(kOwnFunctions.begin(), kOwnFunctions.end(), name);
  return place != kOwnFunctions.end() ? Word{1} << static_cast<unsigned>(place - kOwnFunctions.begin()) : 0;
}

// A bit for each of kOwnFunctions.
Word ImportedOwnFunctions() {
  Word imported = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const auto note = [found](const probe::Imports::Import& import) {
          *static_cast<Word*>(found) |= BitOf(import.name);
        };
        const probe::Imports imports(*library);
        imports.ForEachCalled(note);
        imports.ForEachAddressed(note);
        return 0;
      },
      &imported);
  return imported;
}

// A weak import may have found nothing.
void LookForOwnFunctions() {
  const Word imported = ImportedOwnFunctions();
  for (std::size_t index = 0; index < kOwnFunctions.size(); ++index) {
    if ((imported >> index) % 2 == 0) continue;
    bool is_defined = false;
    {
      const Uncounted uncounted;
      is_defined = dlsym(RTLD_DEFAULT, kOwnFunctions[index].data()) != nullptr;
      dlerror();
    }
    if (is_defined) return NoteFinding(kOwnEntryPoints);
  }
}

// The pid of the process, once it has loaded more libraries. A forked child may find the loader's lock taken for good.
constinit std::atomic<pid_t> loaded_more_in{0};

[[gnu::constructor]] void LookBeforeMain() { LookForOwnFunctions(); }
[[gnu::destructor]] void LookAtNewLibraries() {
  if (loaded_more_in != 0 && loaded_more_in.exchange(0) == getpid()) LookForOwnFunctions();
}

LUDUS_NEXT(Dlopen, "dlopen", void*, const char*, int);
LUDUS_NEXT(Dlmopen, "dlmopen", void*, Lmid_t, const char*, int);
LUDUS_NEXT(Dlclose, "dlclose", int, void*);

[[gnu::noinline]] void NoteLoading(bool binds_past_us) {
  loaded_more_in = getpid();
  if (binds_past_us) NoteFinding(kDeepBinding);
}

}  // namespace
}  // namespace ludus::heap

using namespace ludus::heap;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

// The loader searches by the paths of whoever called it, so these must end in a jump and not in a call. They do when
// optimized, as the shim always is.
void* dlopen(const char* path, int flags) noexcept {
  NoteLoading((flags & RTLD_DEEPBIND) != 0);
  return Dlopen::Function()(path, flags);
}
void* dlmopen(Lmid_t space, const char* path, int flags) noexcept {
  NoteLoading(space != LM_ID_BASE || (flags & RTLD_DEEPBIND) != 0);
  return Dlmopen::Function()(space, path, flags);
}

int dlclose(void* library) noexcept {
  LookAtNewLibraries();
  const int result = Dlclose::Call(library);
  ForgetLoadedCode();
  return result;
}

int mlockall(int flags) noexcept {
  const auto result = static_cast<int>(syscall(SYS_mlockall, flags));
  if (result != 0 && errno == ENOMEM) NoteFinding(kLockFailed);
  return result;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
