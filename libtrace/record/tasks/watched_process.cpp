#include "libtrace/record/tasks/watched_process.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/base/int128.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/own_limits.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

// A peak that was read before the last such part of a process's life says too little.
constexpr std::int64_t kPartsOfLife = 5;
// The kernel tells user from system time only at its ticks, and counts all of a shorter life as user time.
constexpr std::int64_t kLongestTickNs = 10'000'000;
// The system call has this number on every architecture. The headers that the release is built with do not name it.
constexpr long kPidfdOpen = 434;

Descriptor IfSpared(Descriptor file) { return CanSpare(file) ? std::move(file) : Descriptor(); }

Descriptor OpenInProc(int pid, const std::string& file) {
  return IfSpared(Descriptor(open(fmt::format("/proc/{}/{}", pid, file).c_str(), O_RDONLY | O_CLOEXEC)));
}

// The kernel's clocks of a process: 0 for all its ticks, 1 for those in user space, and 2 for its exact time.
std::optional<std::int64_t> ReadProcessClock(int pid, unsigned which) {
  timespec time{};
  if (clock_gettime(static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3U | which), &time) != 0) return std::nullopt;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// From Linux 6.15, a pidfd keeps the status of a process that has been reaped. Older headers lack this request.
std::optional<int> StatusOfReaped(const Descriptor& handle) {
  constexpr std::uint64_t kExit = 8;
  struct {
    std::uint64_t mask;
    std::array<std::uint32_t, 13> other;
    std::int32_t status;
  } info{kExit, {}, 0};
  const bool is_known = ioctl(handle.get(), _IOWR(0xFF, 11, decltype(info)), &info) == 0 && (info.mask & kExit) != 0;
  return is_known ? std::optional(info.status) : std::nullopt;
}

}  // namespace

WatchedProcess::WatchedProcess(int pid, ProcessRecord record, std::string name)
    : pid_(pid),
      record_(std::move(record)),
      name_(std::move(name)),
      handle_(IfSpared(Descriptor(static_cast<int>(syscall(kPidfdOpen, pid, 0))))) {
  record_.counts[ProcessCount::kPid] = pid;
  record_.counts[ProcessCount::kSeenToEnd] = 0;
}

// The news may come after the new program has been looked at.
void WatchedProcess::NoteExec(const std::string& name, std::int64_t time) {
  first_thread_has_ended_ = false;
  name_ = name;
  if (command_read_at_ > time) return;
  is_command_stale_ = true;
  if (!std::exchange(awaits_given_command_, false)) record_.command = {name};
  // Before its first exec, a process's memory is only a copy of its parent's.
  const std::optional<std::int64_t> peak = std::exchange(record_.counts[ProcessCount::kPeakResident], std::nullopt);
  if (std::exchange(has_run_program_, true)) earlier_peak_ = std::max(earlier_peak_, peak.value_or(0));
}

void WatchedProcess::NoteEnd(const TaskNews& news, std::int64_t ran_ns) {
  ran_ns_ += ran_ns;
  last_end_of_thread_ = news.time;
  first_thread_has_ended_ |= news.tid == pid_;
}

void WatchedProcess::ReadCommand() {
  const std::int64_t now = ClockNs();
  std::vector<std::string> words = CommandOf(pid_);
  is_command_stale_ = words.empty();  // As in the midst of an exec.
  if (words.empty()) return;
  record_.command = std::move(words);
  command_read_at_ = now;
  awaits_given_command_ = false;
}

void WatchedProcess::ReadCpuTimes() {
  const auto user_ticks = ReadProcessClock(pid_, 1);
  const auto all_ticks = ReadProcessClock(pid_, 0);
  const auto all_ns = ReadProcessClock(pid_, 2);
  if (user_ticks && all_ticks && all_ns) cpu_ = {*all_ns, *user_ticks, *all_ticks};
}

bool WatchedProcess::ReadIo() {
  const auto read = [&](const Descriptor& file, const std::string& name) -> std::optional<Io> {
    const std::string text =
        (file ? ReadSmallFile(file.get()) : ReadSmallFile(fmt::format("/proc/{}/{}", pid_, name))).value_or("");
    const std::optional<std::int64_t> bytes_read = NumberField(text, "rchar");
    return bytes_read ? std::optional(Io{*bytes_read, NumberField(text, "wchar").value_or(0)}) : std::nullopt;
  };
  if (!io_file_) io_file_ = OpenInProc(pid_, "io");
  std::optional<Io> io = read(io_file_, "io");
  // That includes what its reaped children did, so then its threads are added up instead.
  if (io && record_.has_reaped) {
    if (!first_thread_io_file_) first_thread_io_file_ = OpenInProc(pid_, fmt::format("task/{}/io", pid_));
    std::map<int, Io> threads;
    for (const int tid : ThreadsOf(pid_)) {
      const std::optional<Io> own = tid == pid_ ? read(first_thread_io_file_, fmt::format("task/{}/io", tid))
                                                : read({}, fmt::format("task/{}/io", tid));
      if (own) threads[tid] = *own;
    }
    const auto add = [](const Io& part, Io& sum) { sum = {sum.read + part.read, sum.written + part.written}; };
    for (const auto& [tid, last] : std::exchange(io_of_threads_, threads)) {
      if (!threads.contains(tid)) add(last, io_of_ended_threads_);
    }
    io = io_of_ended_threads_;
    for (const auto& [tid, own] : threads) add(own, *io);
    if (threads.empty()) return false;
  }
  if (io) io_ = {std::max(io->read, io_.value_or(Io{}).read), std::max(io->written, io_.value_or(Io{}).written)};
  return io.has_value();
}

void WatchedProcess::SetStatus(int wait_status) {
  if (WIFSIGNALED(wait_status)) record_.counts[ProcessCount::kSignal] = WTERMSIG(wait_status);
  if (WIFEXITED(wait_status)) record_.counts[ProcessCount::kExitCode] = WEXITSTATUS(wait_status);
}

bool WatchedProcess::Look() {
  const std::optional<ProcessStat> stat = StatOf(pid_);
  const bool is_same = stat && start_ticks_.value_or(stat->start_ticks) == stat->start_ticks;
  if (!is_zombie_) record_.end = ClockNs();
  if (!is_same || is_zombie_) return is_same;
  start_ticks_ = stat->start_ticks;
  if (!record_.counts[ProcessCount::kParentPid]) record_.counts[ProcessCount::kParentPid] = stat->parent;
  record_.has_reaped = stat->has_reaped;
  if (stat->name != name_ && !stat->is_exiting) NoteExec(stat->name, ClockNs());
  // The kernel also tells of an end when a thread runs a set-ID program, which it will not let us follow.
  first_thread_has_ended_ &= stat->is_exiting;
  if (record_.command.empty()) record_.command = {name_ = stat->name};
  if (is_command_stale_ && !stat->is_exiting) ReadCommand();
  ReadCpuTimes();
  const bool may_look_inside = ReadIo();
  if (const auto peak = BytesField(ReadSmallFile(fmt::format("/proc/{}/status", pid_)).value_or(""), "VmHWM:")) {
    record_.counts[ProcessCount::kPeakResident] = static_cast<std::int64_t>(*peak);
    peak_read_at_ = ClockNs();
  }
  is_zombie_ = stat->state == 'Z' && stat->threads <= 1;
  if (is_zombie_ || (first_thread_has_ended_ && stat->threads <= 1)) {
    // The kernel shows a status of zero to those who may not see the true one.
    if (may_look_inside) SetStatus(stat->wait_status);
    record_.counts[ProcessCount::kSeenToEnd] = may_look_inside || !io_ ? 1 : 0;
  }
  return true;
}

void WatchedProcess::LeaveOutPast() {
  past_cpu_ = cpu_.value_or(CpuTimes{});
  past_io_ = io_.value_or(Io{});
}

ProcessRecord WatchedProcess::Result(bool has_gone) {
  ProcessCounts& counts = record_.counts;
  record_.outlived_recording = !has_gone;
  if (const std::optional<int> status = has_gone ? StatusOfReaped(handle_) : std::nullopt) SetStatus(*status);
  if (first_thread_has_ended_ && (has_gone || is_zombie_)) record_.end = last_end_of_thread_;
  if ((record_.end - peak_read_at_) * kPartsOfLife > record_.end - record_.begin)
    counts[ProcessCount::kPeakResident].reset();
  if (std::optional<std::int64_t>& peak = counts[ProcessCount::kPeakResident]) peak = std::max(*peak, earlier_peak_);
  if (io_) {
    counts[ProcessCount::kRead] = io_->read - past_io_.read;
    counts[ProcessCount::kWritten] = io_->written - past_io_.written;
  }
  if (!cpu_ && ran_ns_ == 0) return record_;
  const CpuTimes cpu = cpu_.value_or(CpuTimes{});
  const std::int64_t read_ns = cpu.all_ns - past_cpu_.all_ns;
  // The clock of a process that is still on a CPU, even as it ends, may lag by a tick.
  const std::int64_t most_ns = counts[ProcessCount::kSeenToEnd] == 1 ? read_ns + kLongestTickNs : INT64_MAX;
  const std::int64_t cpu_ns = std::clamp(ran_ns_, read_ns, most_ns);
  if (cpu_ns == 0 && has_gone) return record_;
  record_.cpu_ns = cpu_ns;
  if (cpu_ns - read_ns > std::max(read_ns, kLongestTickNs)) return record_;
  const std::int64_t ticks = cpu.all_ticks - past_cpu_.all_ticks;
  const std::int64_t user_ticks =
      std::clamp<std::int64_t>(cpu.user_ticks - past_cpu_.user_ticks, 0, std::max<std::int64_t>(ticks, 0));
  const auto user_ns = ticks > 0 ? static_cast<std::int64_t>(Int128{cpu_ns} * user_ticks / ticks) : cpu_ns;
  counts[ProcessCount::kUserTime] = user_ns;
  counts[ProcessCount::kSystemTime] = cpu_ns - user_ns;
  return record_;
}

}  // namespace ludus::trace
