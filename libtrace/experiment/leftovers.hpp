#pragma once

#include <string>
#include <vector>

// For a subreaper: every process that its children leave behind becomes its own child, even a daemon.

namespace ludus::trace {

// Reaps our children that have ended, and lists the descendants that remain. The child `spared` is left out of both.
std::vector<int> Leftovers(int spared = 0);

// Sends them SIGTERM, and later SIGKILL. Returns those that would not end, such as another user's.
std::vector<int> EndLeftovers(int spared = 0);

// As in "sleep (process 12) and 3 more". There must be at least one.
std::string DescribeProcesses(const std::vector<int>& processes);

}  // namespace ludus::trace
