#include "libtrace/record/process/missed_processes.hpp"

#include <fmt/format.h>

namespace ludus::trace {

void MissedProcesses::Add(int pid, const std::string& reason, const std::string& name) {
  constexpr std::size_t kMostListed = 8;
  const std::string who = name.empty() ? fmt::format("process {}", pid) : name;
  if (!pids_.insert(pid).second || listed_.contains(who)) return;
  if (listed_.size() == kMostListed) {
    ++unlisted_[reason];
    return;
  }
  listed_.insert(who);
  run_.unavailable.push_back({fmt::format("{} of {}", what_, who), reason});
}

void MissedProcesses::AddUnknown(std::uint64_t count, const std::string& reason) {
  unknown_ += count;
  if (count > 0) unlisted_[reason] += count;
}

void MissedProcesses::Finish() {
  for (const auto& [reason, count] : unlisted_)
    run_.unavailable.push_back({fmt::format("{} of {} more process{}", what_, count, count == 1 ? "" : "es"), reason});
}

}  // namespace ludus::trace
