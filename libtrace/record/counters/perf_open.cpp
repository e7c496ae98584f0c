#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/perf_events.hpp"

// Opening events, and saying why the kernel would not.

namespace ludus::trace {
namespace {

int PerfEventOpen(const perf_event_attr* attr, int thread, int cpu = -1) {
  return static_cast<int>(syscall(SYS_perf_event_open, attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

long Paranoia() {
  return std::strtol(ReadSmallFile("/proc/sys/kernel/perf_event_paranoid").value_or("").c_str(), nullptr, 10);
}

// The kernel itself answers a null pointer with EFAULT; a filter answers before it looks.
bool IsFiltered() {
  const bool has_filter = ReadSmallFile("/proc/self/status").value_or("").find("Seccomp:\t2") != std::string::npos;
  return has_filter && PerfEventOpen(nullptr, 0) < 0 && errno != EFAULT && (errno != EACCES || Paranoia() <= 2);
}

bool HasPmu() {
  perf_event_attr cycles{};
  cycles.size = sizeof cycles;
  cycles.disabled = cycles.exclude_kernel = cycles.exclude_hv = 1;
  return static_cast<bool>(Descriptor(PerfEventOpen(&cycles, 0)));
}

// These happen only inside the kernel, so without it they would read zero.
bool IsKernelOnly(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

OpenedEvent Failure(int error) { return {{}, false, error, ExplainRefusal(error)}; }

}  // namespace

std::string ExplainRefusal(int error) {
  const bool denied = error == EACCES || error == EPERM;
  if ((denied || error == ENOSYS) && IsFiltered()) {
    return "a seccomp filter blocks perf_event_open; in a container, add CAP_PERFMON or allow that call";
  }
  if (denied) {
    return fmt::format(
        "not permitted at perf_event_paranoid {}; lower it (sysctl kernel.perf_event_paranoid=1) or grant CAP_PERFMON",
        Paranoia());
  }
  if (error == ENOSYS) return "this kernel has no perf_event_open; use one built with CONFIG_PERF_EVENTS";
  if (error == EMFILE) return "too many open files; raise ulimit -n or count fewer events";
  if (error != ENOENT && error != EOPNOTSUPP && error != ENODEV && error != EINVAL)
    return SystemError("perf_event_open failed", error).what();
  return HasPmu() ? "this processor cannot count it; 'ludus-prof list events' shows what it can"
                  : "this machine has no PMU; use real hardware, or a virtual machine with a virtual PMU";
}

int OpenAsPermitted(perf_event_attr& attr, int thread, int cpu) {
  const int descriptor = PerfEventOpen(&attr, thread, cpu);
  if (descriptor >= 0 || (errno != EACCES && errno != EPERM) || attr.exclude_kernel != 0 || attr.exclude_user != 0 ||
      IsKernelOnly(attr)) {
    return descriptor;
  }
  attr.exclude_kernel = attr.exclude_hv = 1;
  return PerfEventOpen(&attr, thread, cpu);
}

OpenedEvent OpenEvent(const PerfEvent& event, int thread, bool from_exec) {
  if (event.encodings.empty()) return Failure(ENOENT);
  OpenedEvent opened;
  for (perf_event_attr attr : event.encodings) {
    attr.inherit = 1;
    attr.disabled = attr.enable_on_exec = from_exec ? 1 : 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const bool with_kernel = attr.exclude_kernel == 0;
    const int descriptor = OpenAsPermitted(attr, thread, -1);
    opened.kernel_excluded = opened.kernel_excluded || (with_kernel && attr.exclude_kernel != 0);
    if (descriptor < 0) return Failure(errno);
    opened.descriptors.emplace_back(descriptor);
  }
  return opened;
}

}  // namespace ludus::trace
