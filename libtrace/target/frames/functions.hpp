#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The functions that are hooked.

namespace ludus::frames {

enum class Api : std::uint8_t { kSdl, kGl, kVulkan };

struct Function {
  const char* name;
  Api api;
  std::uint8_t window_argument = 0;  // The place of the argument that says what is presented.
  bool looks_up = false;             // It presents nothing, but gives the function that its argument names.
};

inline constexpr std::array kFunctions{
    // SDL 2 and 3 have the same names.
    Function{"SDL_GL_SwapWindow", Api::kSdl},
    Function{"SDL_RenderPresent", Api::kSdl},
    Function{"SDL_UpdateWindowSurface", Api::kSdl},
    Function{"SDL_UpdateWindowSurfaceRects", Api::kSdl},
    Function{"glXSwapBuffers", Api::kGl, 1},
    Function{"glXSwapBuffersMscOML", Api::kGl, 1},
    Function{"eglSwapBuffers", Api::kGl, 1},
    Function{"eglSwapBuffersWithDamageEXT", Api::kGl, 1},
    Function{"eglSwapBuffersWithDamageKHR", Api::kGl, 1},
    Function{"glXGetProcAddress", Api::kGl, 0, true},
    Function{"glXGetProcAddressARB", Api::kGl, 0, true},
    Function{"eglGetProcAddress", Api::kGl, 0, true},
    Function{"vkQueuePresentKHR", Api::kVulkan},
};

// A place in kFunctions.
using FunctionId = std::size_t;
inline constexpr FunctionId kNotHooked = kFunctions.size();

// Not strcmp: a sanitizer's runtime replaces that, and calls dlsym before its own is ready.
constexpr bool IsSameName(const char* ours, const char* theirs) {
  for (; *ours == *theirs; ++ours, ++theirs) {
    if (*ours == 0) return true;
  }
  return false;
}

constexpr FunctionId FunctionNamed(const char* name) {
  FunctionId id = 0;
  while (id < kNotHooked && !IsSameName(kFunctions[id].name, name)) ++id;
  return id;
}

// Every function of SDL and GL above takes at most six integers or pointers, and gives at most one. On x86-64 and arm64
// those travel in the same registers whatever their types, so one signature forwards them all unchanged.
using Register = std::uintptr_t;
using Arguments = std::array<Register, 6>;
using Entry = Register (*)(Register, Register, Register, Register, Register, Register);

}  // namespace ludus::frames
