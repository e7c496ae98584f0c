#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ludus::trace {

inline constexpr std::string_view kPmuFolder = "/sys/bus/event_source/devices";

// The PMU of one kind of core. Intel's hybrid processors and Arm's big.LITTLE have several.
struct CoreKind {
  std::string name;
  std::uint32_t type = 0;
  std::vector<int> cpus{};
};

// All that counting and sampling ask of the kernel. A test overrides the virtual calls to stand in for other machines.
class PerfKernel {
 public:
  PerfKernel() = default;
  PerfKernel(const PerfKernel&) = delete;
  PerfKernel& operator=(const PerfKernel&) = delete;
  virtual ~PerfKernel() = default;

  // perf_event_open: a descriptor, or -1 with errno set.
  virtual int Open(perf_event_attr* attr, int thread, int cpu);
  // False if the event has no reading, as when it was pinned and lost its counter.
  virtual bool Read(int event, std::span<std::uint64_t> words);
  // The text of a file in /proc or /sys.
  virtual std::optional<std::string> File(const std::string& path);
  // The folders in kPmuFolder.
  virtual std::vector<std::string> PmuNames();

  // A number in /proc/sys/kernel.
  std::int64_t Setting(std::string_view name, std::int64_t otherwise);
  std::vector<int> OnlineCpus();
  // A file in a PMU's folder, without its line end.
  std::optional<std::string> PmuFile(std::string_view pmu, std::string_view file);
  // In the order of their types. Empty unless there are several kinds.
  const std::vector<CoreKind>& CoreKinds();
  // Why an event that this machine lacks cannot be counted. It is the same for all of them, so it is found out once.
  const std::string& WhyUnsupported();

 private:
  std::string why_unsupported_;
  std::optional<std::vector<CoreKind>> core_kinds_;
};

PerfKernel& ThisKernel();

// Expands the kernel's lists of CPUs or bits, such as "0-3,8".
std::vector<int> NumbersOfList(std::string_view list);

}  // namespace ludus::trace
