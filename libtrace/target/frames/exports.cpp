#include <atomic>

#include "libtrace/target/frames/loader.hpp"
#include "libtrace/target/frames/wrappers.hpp"
#include "libtrace/target/shared/control.hpp"

// The symbols that take the place of those that a program is linked to.
//
// dlsym must not find them, or a program that asks whether it has EGL would be told that it does. So each is exported
// under a version that is not the default one, written name@VERSION, which dlsym passes over. glibc still binds a
// reference without a version to a library's first version, as it must for programs from before that library had
// versions. SDL 3 alone has a version on these names, so ours is called what SDL 3's is.

namespace ludus::frames {
namespace {

// The definition that a call would have reached. For a plug-in that was loaded with RTLD_LOCAL, that is in a library of
// its own. If the plug-in jumped here and did not call, the caller is some other code.
void* FindDefinition(FunctionId function, const void* caller) {
  const probe::KeepErrno keep_errno;
  const char* const name = kFunctions[function].name;
  void* found = FindQuietly(RTLD_NEXT, name);
  if (found == nullptr) found = FindNear(caller, name);
  return found != nullptr ? found : FindAnywhere(name);
}

// Remembers that for the latest callers of one function. A thread that finds it in use does without.
class Definitions {
 public:
  void* For(FunctionId function, const void* caller) {
    const std::uint64_t unloads = CountUnloads();
    if (in_use_.exchange(true, std::memory_order_acquire)) return FindDefinition(function, caller);
    Known* known = std::find_if(known_.begin(), known_.end(), [&](const Known& one) { return one.caller == caller; });
    if (known == known_.end()) known = &(known_[added_++ % known_.size()] = {caller});
    if (known->definition == nullptr || known->unloads != unloads)
      *known = {caller, FindDefinition(function, caller), unloads};
    void* const definition = known->definition;
    in_use_.store(false, std::memory_order_release);
    return definition;
  }

 private:
  struct Known {
    const void* caller = nullptr;
    void* definition = nullptr;
    std::uint64_t unloads = 0;
  };

  std::atomic<bool> in_use_{false};
  std::array<Known, 8> known_{};
  std::size_t added_ = 0;
};

constinit std::array<Definitions, kFunctions.size()> definitions{};

Register CallLinked(FunctionId function, const void* caller, const Arguments& arguments) {
  void* const real = definitions[function].For(function, caller);
  return real != nullptr ? CallHooked(function, real, arguments) : 0;
}

// What the program gets for a name that is hooked; null to leave the answer, and any error, to the next dlsym.
[[gnu::noinline]] void* FindWrapped(void* handle, const char* name, const void* caller) {
  const FunctionId function = WrappedFunctionNamed(name);
  if (function == kNotHooked) return nullptr;
  // Code that comes after us is an overlay, whose own definition we have called already.
  if (handle == RTLD_NEXT && !HasOurNext(caller, name)) return nullptr;
  void* found = FindQuietly(handle, name);
  if (found == nullptr && handle == RTLD_DEFAULT) found = FindNear(caller, name);
  return Wrap(function, found);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

#define LUDUS_EXPORT(name)                                                                               \
  Register ludus_export_##name(Register a, Register b, Register c, Register d, Register e, Register f) { \
    constexpr FunctionId kFunction = FunctionNamed(#name);                                               \
    static_assert(kFunction != kNotHooked);                                                              \
    return CallLinked(kFunction, __builtin_return_address(0), {a, b, c, d, e, f});                       \
  }                                                                                                      \
  __asm__(".symver ludus_export_" #name ", " #name "@SDL3_0.0.0")

// NOLINTBEGIN(readability-identifier-naming)
LUDUS_EXPORT(SDL_GL_SwapWindow);
LUDUS_EXPORT(SDL_RenderPresent);
LUDUS_EXPORT(SDL_UpdateWindowSurface);
LUDUS_EXPORT(SDL_UpdateWindowSurfaceRects);
LUDUS_EXPORT(glXSwapBuffers);
LUDUS_EXPORT(eglSwapBuffers);
LUDUS_EXPORT(glXGetProcAddress);
LUDUS_EXPORT(glXGetProcAddressARB);
LUDUS_EXPORT(eglGetProcAddress);
// NOLINTEND(readability-identifier-naming)

// RTLD_NEXT and RTLD_DEFAULT mean what they do by the return address, so this must end in a jump and not in a call. It
// does when optimized, as this library always is.
#define LUDUS_EXPORT_DLSYM(suffix, version)                                                       \
  void* ludus_export_dlsym_##suffix(void* handle, const char* name) noexcept {                    \
    if (void* const found = FindWrapped(handle, name, __builtin_return_address(0))) return found; \
    return NextDlsym()(handle, name);                                                             \
  }                                                                                               \
  __asm__(".symver ludus_export_dlsym_" #suffix ", dlsym@" version)

LUDUS_EXPORT_DLSYM(x86_64, "GLIBC_2.2.5");
LUDUS_EXPORT_DLSYM(arm64, "GLIBC_2.17");
LUDUS_EXPORT_DLSYM(in_libc, "GLIBC_2.34");

}  // extern "C"
#pragma GCC visibility pop

}  // namespace ludus::frames
