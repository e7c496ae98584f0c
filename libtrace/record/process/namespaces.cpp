#include "libtrace/record/process/namespaces.hpp"

#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

// NSpid lists a thread's numbers from our namespace inwards. Nothing if it has only one.
std::optional<int> InnermostNumber(int pid, int tid) {
  const std::string status = ReadSmallFile(fmt::format("/proc/{}/task/{}/status", pid, tid)).value_or("");
  const std::string numbers(FieldOf(status, "NSpid").value_or(""));
  const std::size_t last = numbers.rfind('\t');
  if (last == std::string::npos) return std::nullopt;
  return static_cast<int>(std::strtol(numbers.c_str() + last, nullptr, 10));
}

}  // namespace

std::int64_t MonotonicOffsetNs(const std::string& process) {
  const std::string offsets = ReadSmallFile(fmt::format("/proc/{}/timens_offsets", process)).value_or("");
  const std::string field(FieldOf(offsets, "monotonic").value_or(""));
  char* rest = nullptr;
  const std::int64_t seconds = std::strtoll(field.c_str(), &rest, 10);
  return seconds * 1'000'000'000 + std::strtoll(rest, nullptr, 10);
}

ThreadNumbers::ThreadNumbers(int pid) : pid_(pid), inner_pid_(InnermostNumber(pid, pid)) {}

std::optional<int> ThreadNumbers::Outside(int inner_tid) {
  if (!inner_pid_) return inner_tid;
  if (inner_tid == inner_pid_) return pid_;
  for (const bool look_again : {false, true}) {
    if (look_again) {
      std::unordered_map<int, int> now;
      for (const int tid : ThreadsOf(pid_))
        now[tid] = inner_tids_.contains(tid) ? inner_tids_[tid] : InnermostNumber(pid_, tid).value_or(0);
      inner_tids_ = std::move(now);
    }
    for (const auto& [outer, inner] : inner_tids_) {
      if (inner == inner_tid) return outer;
    }
  }
  return std::nullopt;
}

}  // namespace ludus::trace
