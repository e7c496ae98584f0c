#pragma once

#include "libtrace/target/frames/functions.hpp"

namespace ludus::frames {

// Lives for the length of one call that presents. It records a span and then a frame mark, unless the call is made on
// behalf of another present, as when SDL calls GL.
class Present {
 public:
  Present(FunctionId function, Register window);
  Present(const Present&) = delete;
  Present& operator=(const Present&) = delete;
  ~Present();

 private:
  // Whether this call is made inside the present that the thread is recording.
  [[nodiscard]] bool IsNested() const;

  volatile std::uintptr_t seal_ = 0;
};

// Whether this process has presented through SDL or GL, and whether a thread is doing so now.
bool HasPresentedAboveVulkan();
bool IsPresentingAboveVulkan();

}  // namespace ludus::frames
