#include "libtrace/experiment/leftovers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {

std::vector<int> Leftovers(int spared) {
  for (const int child : ChildrenOf(getpid())) {
    if (child != spared) waitpid(child, nullptr, WNOHANG);
  }
  // They are listed only now, since a child that has just ended has handed its own children to us.
  std::vector<int> left = TreeOf(getpid());
  std::erase_if(left, [&](int process) { return process == getpid() || process == spared; });
  return left;
}

std::vector<int> EndLeftovers(int spared) {
  const std::int64_t kill_at = ClockNs() + Child::kGraceNs;
  std::vector<int> left = Leftovers(spared);
  for (const int process : left) kill(process, SIGTERM);
  while (!left.empty() && ClockNs() < kill_at + Child::kGraceNs) {
    if (ClockNs() > kill_at) {
      for (const int process : left) kill(process, SIGKILL);
    }
    usleep(1000);
    left = Leftovers(spared);
  }
  return left;
}

std::string DescribeProcesses(const std::vector<int>& processes) {
  const std::string first = fmt::format("{} (process {})", NameOf(processes.front()), processes.front());
  return processes.size() == 1 ? first : fmt::format("{} and {} more", first, processes.size() - 1);
}

}  // namespace ludus::trace
