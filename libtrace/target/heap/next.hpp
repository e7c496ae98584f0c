#pragma once

#include <dlfcn.h>

#include <type_traits>

#include "libtrace/target/heap/accounts.hpp"

namespace ludus::heap {

// The next definition of a function after ours, looked up at its first call, which may come before any constructor.
template <const char* kName, class Result, class... Arguments>
class Next {
 public:
  using Pointer = Result (*)(Arguments...) noexcept;

  [[gnu::always_inline]] static Result Call(Arguments... arguments) {
    return function_.load(std::memory_order_relaxed)(arguments...);
  }
  // The function itself, for a caller that must not have a frame of ours above it.
  [[gnu::noinline]] static Pointer Function() noexcept {
    if (function_ == FirstCall) LookUp();
    return function_;
  }
  static void LookUp() {
    const Uncounted uncounted;
    function_ = reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, kName));
  }

 private:
  static Result FirstCall(Arguments... arguments) noexcept {
    // dlsym frees the message of an earlier failure, and so would look up free again and again. That block is left.
    if constexpr (std::is_void_v<Result>) {
      if (this_thread.busy) return;
    }
    LookUp();
    return Call(arguments...);
  }

  static inline constinit std::atomic<Pointer> function_{FirstCall};
};

#define LUDUS_NEXT(Type, name, ...)      \
  constexpr char k##Type##Name[] = name; \
  using Type = Next<k##Type##Name, __VA_ARGS__>

}  // namespace ludus::heap
