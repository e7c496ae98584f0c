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

}  // namespace

bool IsSystemFile(std::string_view file) {
  return (file.starts_with("/usr/") && !file.starts_with("/usr/src/")) || file.starts_with("/rustc/");
}

bool IsSystemCode(std::string_view function, std::string_view module, std::string_view file) {
  const auto starts_with_any = [](std::string_view text, const auto& starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
  };
  // A frame with no module only says why the stack ends there.
  return module.empty() || IsSystemFile(file) || starts_with_any(module, kSystemModules) ||
         starts_with_any(function, kSystemNames);
}

StringId OwnerOf(StackId innermost, const Trace& trace) {
  StackId stack = innermost;
  for (int depth = 0; stack != StackId::kNone && depth < kMostSystemFrames; ++depth) {
    const StackFrame& frame = trace.Frame(stack);
    const StringTable& strings = trace.strings;
    if (!IsSystemCode(strings[frame.function], strings[frame.module], strings[frame.file])) return frame.function;
    stack = frame.caller;
  }
  return trace.Frame(innermost).function;
}

}  // namespace ludus::trace
