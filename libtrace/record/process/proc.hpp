#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What /proc and /sys say about processes and the machine.

namespace ludus::trace {

// The rest of the line that starts with `key`, past any colon and blanks.
std::optional<std::string_view> FieldOf(std::string_view text, std::string_view key);
// A field that is given in kB, in bytes.
std::optional<std::uint64_t> BytesField(std::string_view text, std::string_view key);
std::optional<std::int64_t> NumberField(std::string_view text, std::string_view key);

// From /proc/PID/stat.
struct ProcessStat {
  std::string name;
  char state = 0;
  int parent = 0;
  long threads = 0;
  std::uint64_t start_ticks = 0;
  // With those of the children that it has reaped.
  std::int64_t user_ns = 0, system_ns = 0;
  bool has_reaped = false;
  bool is_exiting = false;  // Its first thread.
  int wait_status = 0;      // Once it is.
};
std::optional<ProcessStat> ParseStat(std::string_view text);
std::optional<ProcessStat> StatOf(int pid);
// Empty if it is ending, or in the midst of an exec.
std::vector<std::string> CommandOf(int pid);
bool ThreadExists(int pid, int tid);
// Empty if the thread is called what its process is.
std::string OwnNameOf(int pid, int tid);

// The entries of a folder whose names are numbers above zero.
std::vector<int> NumbersIn(const std::string& folder);
std::string NameOf(int pid);
std::vector<int> ThreadsOf(int pid);
std::vector<int> ChildrenOf(int pid);
// The process, and then its descendants.
std::vector<int> TreeOf(int pid);
// The same, with the orphans and their descendants.
std::vector<int> TreeOf(int pid, const std::vector<int>& orphans);
// Whether this kernel tells of children at all.
bool CanListChildren();

// The file with the memory use of the process's control group, under cgroup v2 or v1; nothing in the root group.
std::optional<std::string> CgroupUsagePath(int pid);

std::map<std::string, std::string> DescribeMachine();

}  // namespace ludus::trace
