#include "libtrace/io/clock.hpp"

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

std::string MonotonicClockName() {
  const std::string boot = ReadSmallFile("/proc/sys/kernel/random/boot_id").value_or("");
  return boot.empty() ? "" : "monotonic of boot " + boot.substr(0, boot.find('\n'));
}

}  // namespace ludus::trace
