#include "libtrace/record/counters/perf_kernel.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <numeric>

#include <fmt/format.h>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

int PerfKernel::Open(perf_event_attr* attr, int thread, int cpu) {
  return static_cast<int>(syscall(SYS_perf_event_open, attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC));
}

bool PerfKernel::Read(int event, std::span<std::uint64_t> words) {
  return read(event, words.data(), words.size_bytes()) > 0;
}

std::optional<std::string> PerfKernel::File(const std::string& path) { return ReadSmallFile(path); }

std::vector<std::string> PerfKernel::PmuNames() {
  std::vector<std::string> names;
  std::error_code no_sysfs;
  for (const auto& entry : std::filesystem::directory_iterator(kPmuFolder, no_sysfs))
    names.push_back(entry.path().filename());
  return names;
}

std::int64_t PerfKernel::Setting(std::string_view name, std::int64_t otherwise) {
  const std::optional<std::string> text = File(fmt::format("/proc/sys/kernel/{}", name));
  return text ? std::strtoll(text->c_str(), nullptr, 10) : otherwise;
}

std::vector<int> PerfKernel::OnlineCpus() {
  std::vector<int> cpus = NumbersOfList(File("/sys/devices/system/cpu/online").value_or(""));
  if (!cpus.empty()) return cpus;
  cpus.resize(sysconf(_SC_NPROCESSORS_ONLN));  // A chroot may have no /sys.
  std::iota(cpus.begin(), cpus.end(), 0);
  return cpus;
}

std::optional<std::string> PerfKernel::PmuFile(std::string_view pmu, std::string_view file) {
  std::optional<std::string> text = File(fmt::format("{}/{}/{}", kPmuFolder, pmu, file));
  if (text && text->ends_with('\n')) text->pop_back();
  return text;
}

// Only the PMUs of cores have a file "cpus". The others have "cpumask", or neither.
const std::vector<CoreKind>& PerfKernel::CoreKinds() {
  if (core_kinds_) return *core_kinds_;
  std::vector<CoreKind> kinds;
  for (const std::string& name : PmuNames()) {
    std::vector<int> cpus = NumbersOfList(PmuFile(name, "cpus").value_or(""));
    if (cpus.empty()) continue;
    const auto type = static_cast<std::uint32_t>(std::strtoul(PmuFile(name, "type").value_or("").c_str(), nullptr, 10));
    kinds.push_back({name, type, std::move(cpus)});
  }
  std::ranges::sort(kinds, {}, &CoreKind::type);
  if (kinds.size() == 1) kinds.clear();
  return core_kinds_.emplace(std::move(kinds));
}

PerfKernel& ThisKernel() {
  static PerfKernel kernel;
  return kernel;
}

std::vector<int> NumbersOfList(std::string_view list) {
  std::vector<int> numbers;
  const char* const end = list.data() + list.size();
  for (const char* at = list.data(); at < end; ++at) {
    std::uint16_t first = 0;
    const std::from_chars_result parsed = std::from_chars(at, end, first);
    if (parsed.ec != std::errc{}) break;
    std::uint16_t last = first;
    at = parsed.ptr != end && *parsed.ptr == '-' ? std::from_chars(parsed.ptr + 1, end, last).ptr : parsed.ptr;
    for (int number = first; number <= last; ++number) numbers.push_back(number);
    if (at == end) break;
  }
  return numbers;
}

}  // namespace ludus::trace
