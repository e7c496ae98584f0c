#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string_view>

// A seccomp filter may kill a process for any system call, and nothing tells which calls it allows. So the probe and
// the heap shim ask for a file or a socket only under filters that are known to allow them, such as a container's.

namespace ludus::probe {

inline bool HasSeccompFilter() { return prctl(PR_GET_SECCOMP) > 0; }

// Of the calling thread. It is 1 where the kernel says only that there are some. None of this is a cancellation point.
inline std::uint32_t CountSeccompFilters() {
  if (!HasSeccompFilter()) return 0;
  constexpr std::string_view kKey = "\nSeccomp_filters:\t";
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  std::array<char, 512> text{};  // Small, since this may run on a signal handler's stack.
  std::size_t matched = 0;
  std::uint32_t count = 0;
  for (long size = 0; (size = syscall(SYS_read, file, text.data(), text.size())) > 0;) {
    for (const char letter : std::string_view(text.data(), static_cast<std::size_t>(size))) {
      if (matched == kKey.size() && letter >= '0' && letter <= '9') {
        count = 10 * count + static_cast<std::uint32_t>(letter - '0');
      } else {
        matched = matched < kKey.size() && letter == kKey[matched] ? matched + 1 : (letter == '\n' ? 1 : 0);
      }
    }
  }
  syscall(SYS_close, file);
  return count > 0 ? count : 1;
}

// Where none were known, one system call is enough to tell.
inline bool HasMoreSeccompFilters(std::uint32_t known) {
  return known == 0 ? HasSeccompFilter() : CountSeccompFilters() > known;
}

}  // namespace ludus::probe
