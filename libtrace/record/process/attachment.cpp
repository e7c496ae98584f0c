#include "libtrace/record/process/attachment.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {

Attachment::Attachment(int pid)
    : pid_(pid), stat_(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC)) {
  const auto refusal = [&](const std::string& why) {
    return Error(fmt::format("cannot record process {}: {}", pid, why));
  };
  const std::optional<Times> times = ReadTimes();
  if (!times) throw refusal("there is no such process");
  if (times->ended) throw refusal("it has ended");
  if (pid == getpid()) throw refusal("that is the recorder");
  first_ = *times;
  const std::string status = ReadSmallFile(fmt::format("/proc/{}/status", pid)).value_or("");
  if (const std::string_view group = FieldOf(status, "Tgid:").value_or(""); group != std::to_string(pid))
    throw refusal(fmt::format("that is a thread of process {}; give that id", group));
  // The kernel makes the same check for this link as for counters and for the probe's memory.
  std::array<char, 1> ignored{};
  if (readlink(fmt::format("/proc/{}/cwd", pid).c_str(), ignored.data(), ignored.size()) < 0 &&
      (errno == EACCES || errno == EPERM)) {
    const std::string_view owners = FieldOf(status, "Uid:").value_or("?");
    const std::string_view owner = owners.substr(0, owners.find('\t'));
    throw refusal(owner == std::to_string(geteuid())
                      ? "it is set-user-ID or has made itself undumpable; run as root"
                      : fmt::format("it belongs to another user (uid {}); run as that user or as root", owner));
  }
}

std::vector<std::string> Attachment::Command() const {
  std::vector<std::string> words = CommandOf(pid_);
  if (words.empty()) words.push_back(NameOf(pid_));
  return words;
}

std::optional<Attachment::Times> Attachment::ReadTimes() const {
  const std::optional<ProcessStat> stat = ParseStat((stat_ ? ReadSmallFile(stat_.get()) : std::nullopt).value_or(""));
  if (!stat) return std::nullopt;
  return Times{stat->user_ns, stat->system_ns, (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1};
}

bool Attachment::Update(Run& run) const {
  const std::optional<Times> times = ReadTimes();
  if (!times) return false;
  run.user_ns = times->user_ns - first_.user_ns;
  run.system_ns = times->system_ns - first_.system_ns;
  return !times->ended;
}

}  // namespace ludus::trace
