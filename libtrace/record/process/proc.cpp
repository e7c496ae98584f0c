#include "libtrace/record/process/proc.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <memory>

#include <fmt/format.h>

#include "libtrace/base/utf8.hpp"
#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {
namespace {

void AppendNumbers(std::string_view text, std::vector<int>& numbers) {
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end; ++at) {
    int number = 0;
    at = std::from_chars(at, end, number).ptr;
    if (number > 0) numbers.push_back(number);
  }
}

std::optional<std::string> FirstReadable(std::initializer_list<std::string> paths) {
  for (const std::string& path : paths) {
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> FieldOf(std::string_view text, std::string_view key) {
  for (std::size_t at = 0; (at = text.find(key, at)) != std::string_view::npos; at += key.size()) {
    if (at > 0 && text[at - 1] != '\n') continue;
    std::string_view rest = text.substr(at + key.size());
    rest = rest.substr(0, rest.find('\n'));
    return rest.substr(std::min(rest.find_first_not_of(": \t"), rest.size()));
  }
  return std::nullopt;
}

std::optional<std::uint64_t> BytesField(std::string_view text, std::string_view key) {
  const std::string_view field = FieldOf(text, key).value_or("");
  std::uint64_t kibibytes = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), kibibytes).ec != std::errc{}) return std::nullopt;
  return kibibytes * 1024;
}

std::optional<std::int64_t> NumberField(std::string_view text, std::string_view key) {
  const std::string_view field = FieldOf(text, key).value_or("");
  std::int64_t number = 0;
  if (std::from_chars(field.data(), field.data() + field.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

std::optional<ProcessStat> ParseStat(std::string_view text) {
  const std::size_t name_start = text.find('(') + 1;
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string_view::npos || name_end + 2 >= text.size()) return std::nullopt;
  // By their numbers in proc(5).
  std::array<std::int64_t, 53> fields{};
  std::size_t at = name_end + 2;
  for (std::size_t number = 4; number < fields.size() && (at = text.find(' ', at) + 1) != 0; ++number)
    std::from_chars(text.data() + at, text.data() + text.size(), fields.at(number));
  constexpr std::int64_t kExitingFlag = 4;
  const std::int64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  return ProcessStat{.name = std::string(text.substr(name_start, name_end - name_start)),
                     .state = text[name_end + 2],
                     .parent = static_cast<int>(fields[4]),
                     .threads = fields[20],
                     .start_ticks = static_cast<std::uint64_t>(fields[22]),
                     .user_ns = (fields[14] + fields[16]) * tick_ns,
                     .system_ns = (fields[15] + fields[17]) * tick_ns,
                     .has_reaped = fields[11] > 0,  // Every process has had a page fault.
                     .is_exiting = (fields[9] & kExitingFlag) != 0,
                     .wait_status = static_cast<int>(fields[52])};
}

std::optional<ProcessStat> StatOf(int pid) {
  return ParseStat(ReadSmallFile(fmt::format("/proc/{}/stat", pid)).value_or(""));
}

std::vector<std::string> CommandOf(int pid) {
  const std::string line = ReadSmallFile(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  std::vector<std::string> words;
  for (std::size_t start = 0; start < line.size(); start += words.back().size() + 1) words.emplace_back(&line[start]);
  return words;
}

bool ThreadExists(int pid, int tid) { return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH; }

std::string OwnNameOf(int pid, int tid) {
  const std::string name = tid != pid ? NameOf(tid) : "";
  return name.empty() || name == NameOf(pid) ? "" : name;
}

std::vector<int> NumbersIn(const std::string& folder) {
  std::vector<int> numbers;
  const auto close_listing = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close_listing)> listing(opendir(folder.c_str()));
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) AppendNumbers(entry->d_name, numbers);
  return numbers;
}

std::string NameOf(int pid) {
  const std::string name = ReadSmallFile(fmt::format("/proc/{}/comm", pid)).value_or("");
  return ToValidUtf8(name.substr(0, name.rfind('\n')));
}

std::vector<int> ThreadsOf(int pid) { return NumbersIn(fmt::format("/proc/{}/task", pid)); }

std::vector<int> ChildrenOf(int pid) {
  std::vector<int> children;
  for (const int thread : ThreadsOf(pid)) {
    AppendNumbers(ReadSmallFile(fmt::format("/proc/{}/task/{}/children", pid, thread)).value_or(""), children);
  }
  return children;
}

std::vector<int> TreeOf(int pid) { return TreeOf(pid, {}); }

std::vector<int> TreeOf(int pid, const std::vector<int>& orphans) {
  std::vector<int> tree{pid};
  tree.insert(tree.end(), orphans.begin(), orphans.end());
  for (std::size_t index = 0; index < tree.size(); ++index) {
    for (const int child : ChildrenOf(tree[index])) {
      if (child != getpid()) tree.push_back(child);
    }
  }
  return tree;
}

bool CanListChildren() { return access("/proc/thread-self/children", R_OK) == 0; }

std::optional<std::string> CgroupUsagePath(int pid) {
  const std::string groups = ReadSmallFile(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  constexpr std::string_view kVersion1 = ":memory:";
  // A container sees its own group at the top of the mount, whatever its path says.
  if (const std::size_t at = groups.find(kVersion1); at != std::string::npos) {
    const std::string path = groups.substr(at + kVersion1.size(), groups.find('\n', at) - at - kVersion1.size());
    if (path == "/") return std::nullopt;
    return FirstReadable(
        {"/sys/fs/cgroup/memory" + path + "/memory.usage_in_bytes", "/sys/fs/cgroup/memory/memory.usage_in_bytes"});
  }
  const std::string path(FieldOf(groups, "0:").value_or("/"));
  return FirstReadable({"/sys/fs/cgroup" + path + "/memory.current", "/sys/fs/cgroup/memory.current"});
}

std::map<std::string, std::string> DescribeMachine() {
  utsname system{};
  uname(&system);
  std::map<std::string, std::string> machine{
      {"kernel", system.release}, {"arch", system.machine}, {"cpus", std::to_string(sysconf(_SC_NPROCESSORS_ONLN))}};
  // Only the top: the kernel works out the rest for every core as it is read.
  std::string top(512, '\0');
  const Descriptor file(open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC));
  top.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), top.data(), top.size()), 0)));
  if (const std::optional<std::string_view> model = FieldOf(top, "model name")) machine["cpu"] = *model;
  return machine;
}

}  // namespace ludus::trace
