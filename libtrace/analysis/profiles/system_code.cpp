#include "libtrace/analysis/profiles/system_code.hpp"

#include <algorithm>
#include <array>

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 9> kSystemModules{"libc.",  "libc-",    "libpthread", "libstdc++", "libc++",
                                                         "libgcc", "ld-linux", "ld-musl",    "[vdso]"};
// Without debug information, only its name shows that a function came from the standard library.
constexpr std::array<std::string_view, 3> kSystemNames{"std::", "__gthread_", "__gnu_cxx::"};
constexpr int kMostSystemFrames = 64;

bool IsSystemFrame(const StackFrame& frame, const StringTable& strings) {
  const auto starts_with_any = [](std::string_view text, const auto& starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
  };
  return IsSystemFile(strings[frame.file]) || starts_with_any(strings[frame.module], kSystemModules) ||
         starts_with_any(strings[frame.function], kSystemNames);
}

}  // namespace

bool IsSystemFile(std::string_view file) {
  return (file.starts_with("/usr/") && !file.starts_with("/usr/src/")) || file.starts_with("/rustc/");
}

StringId OwnerOf(StackId innermost, const Trace& trace) {
  StackId stack = innermost;
  for (int depth = 0; stack != StackId::kNone && depth < kMostSystemFrames; ++depth) {
    const StackFrame& frame = trace.Frame(stack);
    // A frame with no module only says why the stack ends there.
    if (frame.module != StringId::kEmpty && !IsSystemFrame(frame, trace.strings)) return frame.function;
    stack = frame.caller;
  }
  return trace.Frame(innermost).function;
}

}  // namespace ludus::trace
