#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/perf_events.hpp"

// Opening events, and saying why the kernel would not.

namespace ludus::trace {
namespace {

// Above this, Debian's and Ubuntu's kernels want CAP_SYS_ADMIN for any event at all.
constexpr std::int64_t kUserSpaceOnlyLevel = 2;

std::int64_t Paranoia(PerfKernel& kernel) { return kernel.Setting("perf_event_paranoid", kUserSpaceOnlyLevel); }

// The kernel itself answers a null pointer with EFAULT; a filter answers before it looks.
bool IsFiltered(PerfKernel& kernel) {
  const bool has_filter = kernel.File("/proc/self/status").value_or("").find("Seccomp:\t2") != std::string::npos;
  return has_filter && kernel.Open(nullptr, 0, -1) < 0 && errno != EFAULT &&
         (errno != EACCES || Paranoia(kernel) <= kUserSpaceOnlyLevel);
}

// Whether the plainest event of a type opens. That is cycles, or the CPU clock.
bool CanOpen(perf_type_id type, int thread, bool with_kernel, PerfKernel& kernel) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.disabled = attr.exclude_hv = attr.exclude_guest = 1;
  attr.exclude_kernel = with_kernel ? 0 : 1;
  if (Descriptor(kernel.Open(&attr, thread, -1))) return true;
  attr.exclude_guest = 0;
  return static_cast<bool>(Descriptor(kernel.Open(&attr, thread, -1)));
}

// These happen only inside the kernel, so without it they would read zero.
bool IsKernelOnly(const perf_event_attr& attr) {
  constexpr std::uint64_t kCgroupSwitches = 11;  // Older headers lack it.
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == PERF_COUNT_SW_CPU_MIGRATIONS ||
          attr.config == kCgroupSwitches);
}

bool IsUnsupported(int error) { return error == ENOENT || error == EOPNOTSUPP || error == ENODEV || error == EINVAL; }

// Many causes share one error number, so simpler events are tried until one of them tells the causes apart.
std::string ExplainDenial(int thread, PerfKernel& kernel) {
  const std::int64_t level = Paranoia(kernel);
  if (!CanOpen(PERF_TYPE_SOFTWARE, 0, false, kernel)) {
    if (level <= kUserSpaceOnlyLevel)
      return "a security policy or a sandbox forbids perf events; allow perf_event_open, or record outside it";
    return fmt::format(
        "not permitted at perf_event_paranoid {}; lower it (sysctl kernel.perf_event_paranoid=1), or run as root or "
        "with CAP_SYS_ADMIN",
        level);
  }
  if (!CanOpen(PERF_TYPE_SOFTWARE, thread, false, kernel))
    return "the process is another user's, or may not be traced; record as root, or grant CAP_PERFMON";
  if (level >= kUserSpaceOnlyLevel && !CanOpen(PERF_TYPE_SOFTWARE, 0, true, kernel)) {
    return fmt::format(
        "not permitted at perf_event_paranoid {}; lower it (sysctl kernel.perf_event_paranoid=1) or grant CAP_PERFMON",
        level);
  }
  return "the kernel keeps this event for privileged users; run as root, or grant CAP_PERFMON";
}

std::string ExplainUnsupported(PerfKernel& kernel) {
  if (CanOpen(PERF_TYPE_HARDWARE, 0, false, kernel))
    return "this processor cannot count it; 'ludus-prof list events' shows what it can";
  if (!CanOpen(PERF_TYPE_SOFTWARE, 0, false, kernel) && IsUnsupported(errno))
    return "this kernel supports no perf events, as in a sandbox such as gVisor; record outside it";
  return "this machine has no PMU; use real hardware, or a virtual machine with a virtual PMU";
}

}  // namespace

const std::string& PerfKernel::WhyUnsupported() {
  if (why_unsupported_.empty()) why_unsupported_ = ExplainUnsupported(*this);
  return why_unsupported_;
}

std::string ExplainRefusal(int error, int thread, PerfKernel& kernel) {
  const bool denied = error == EACCES || error == EPERM;
  if ((denied || error == ENOSYS) && IsFiltered(kernel))
    return "a seccomp filter blocks perf_event_open; in a container, add CAP_PERFMON or allow that call";
  if (denied) return ExplainDenial(thread, kernel);
  if (error == ENOSYS) return "this kernel has no perf_event_open; use one built with CONFIG_PERF_EVENTS";
  if (error == EMFILE) return "too many open files; raise ulimit -n or count fewer events";
  if (error == EBUSY) return "another program has the hardware counters to itself; end it first";
  if (!IsUnsupported(error)) return SystemError("perf_event_open failed", error).what();
  return kernel.WhyUnsupported();
}

int OpenAsPermitted(perf_event_attr& attr, int thread, int cpu, PerfKernel& kernel) {
  int descriptor = kernel.Open(&attr, thread, cpu);
  if (descriptor < 0 && (errno == EACCES || errno == EPERM) && attr.exclude_kernel == 0 && attr.exclude_user == 0 &&
      !IsKernelOnly(attr)) {
    attr.exclude_kernel = attr.exclude_hv = 1;
    descriptor = kernel.Open(&attr, thread, cpu);
  }
  // Some PMUs cannot leave virtual machines out, and Apple's cannot take them in.
  if (descriptor < 0 && errno == EOPNOTSUPP && attr.exclude_guest == 0 && attr.exclude_host == 0) {
    attr.exclude_guest = 1;
    descriptor = kernel.Open(&attr, thread, cpu);
  }
  return descriptor;
}

OpenedEvent OpenEvent(const PerfEvent& event, int thread, bool from_exec, PerfKernel& kernel) {
  OpenedEvent opened;
  int error = ENOENT;
  for (PerfEvent::Encoding encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    if (IsKernelOnly(attr) && attr.exclude_kernel != 0)
      return {.error = EINVAL, .reason = "it happens only inside the kernel, and would read zero; leave out ':u'"};
    attr.inherit = 1;
    attr.disabled = attr.enable_on_exec = from_exec ? 1 : 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    const bool with_kernel = attr.exclude_kernel == 0;
    const int descriptor = OpenAsPermitted(attr, thread, -1, kernel);
    if (descriptor < 0) {
      error = errno;
      if (IsUnsupported(error)) continue;  // Another kind of core may have it.
      opened = {};
      break;
    }
    opened.kernel_excluded = opened.kernel_excluded || (with_kernel && attr.exclude_kernel != 0);
    opened.descriptors.emplace_back(descriptor);
    opened.encodings.push_back(encoding);
  }
  if (opened.descriptors.empty()) return {.error = error, .reason = ExplainRefusal(error, thread, kernel)};
  if (opened.encodings.front().kind == nullptr) return opened;
  for (const CoreKind& kind : kernel.CoreKinds()) {
    if (std::ranges::count(opened.encodings, &kind, &PerfEvent::Encoding::kind) == 0) opened.uncovered.push_back(&kind);
  }
  return opened;
}

std::string DescribeKinds(const std::vector<const CoreKind*>& kinds) {
  std::string names;
  for (const CoreKind* kind : kinds) names.append(names.empty() ? "" : " and ").append(kind->name);
  return names + " cores";
}

}  // namespace ludus::trace
