#pragma once

#include "libtrace/target/frames/functions.hpp"

namespace ludus::frames {

// Calls `real`, which is a definition of this function, and records the present or wraps what it looks up.
Register CallHooked(FunctionId function, void* real, const Arguments& arguments);

// What a program that has looked this function up gets in place of `real`: the same each time. Null for null.
void* Wrap(FunctionId function, void* real);

// The function of this name, if it is one to wrap. Vulkan's is left to the layer.
inline FunctionId WrappedFunctionNamed(const char* name) {
  const FunctionId id = name != nullptr ? FunctionNamed(name) : kNotHooked;
  return id != kNotHooked && kFunctions[id].api != Api::kVulkan ? id : kNotHooked;
}

}  // namespace ludus::frames
