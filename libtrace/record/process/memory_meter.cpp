#include "libtrace/record/process/memory_meter.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/descriptor.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/record/process/missed_processes.hpp"
#include "libtrace/record/process/own_limits.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

struct Gauge {
  std::string_view field;
  std::string_view figure;
};

constexpr std::array<Gauge, 5> kSummedGauges{{{"VmRSS:", "ResidentBytes"},
                                              {"RssAnon:", "AnonymousBytes"},
                                              {"RssFile:", "FileBytes"},
                                              {"RssShmem:", "SharedBytes"},
                                              {"VmSwap:", "SwapBytes"}}};

constexpr const char* kCgroupSeries = "Memory/cgroup.CurrentBytes";

// Lets a job whose cost grows with the target take at most a twentieth of a core.
class Throttle {
 public:
  template <class Job>
  void Run(Job job) {
    const std::int64_t cpu_before = ClockNs(CLOCK_THREAD_CPUTIME_ID);
    if (ClockNs() < next_) return;
    job();
    next_ = ClockNs() + 20 * (ClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
  }

 private:
  std::int64_t next_ = 0;
};

class MemoryMeter final : public Meter {
 public:
  MemoryMeter(const Subject& subject, bool with_pss) : subject_(subject), with_pss_(with_pss) {
    Follow(subject.pid);
    if (const std::optional<std::string> path = CgroupUsagePath(subject.pid))
      cgroup_ = Descriptor(open(path->c_str(), O_RDONLY | O_CLOEXEC));
    if (!cgroup_) Lack(kCgroupSeries, "the program is in no control group that accounts memory");
    if (!CanListChildren()) Lack("memory of child processes", "this kernel was built without CONFIG_PROC_CHILDREN");
  }

  void Sample(std::int64_t time, Batch& batch) override {
    finding_children_.Run([&] { FollowChildren(); });
    std::array<std::uint64_t, kSummedGauges.size()> sums{};
    bool any = false;
    for (auto process = followed_.begin(); process != followed_.end();) {
      const std::optional<std::string> status = ReadStatus(process->first, process->second);
      if (status && BytesField(*status, "VmRSS:")) {
        any = true;
        for (std::size_t index = 0; index < sums.size(); ++index) {
          const std::optional<std::uint64_t> bytes = BytesField(*status, kSummedGauges[index].field);
          sums[index] += bytes.value_or(0);
          untold_[index] = untold_[index] || !bytes;
        }
        peak_ = std::max(peak_, BytesField(*status, "VmHWM:").value_or(0));
      }
      process = status ? std::next(process) : followed_.erase(process);
    }
    if (!any) return;
    // Peaks of different processes are from different moments, and do not add.
    peak_ = std::max(peak_, sums[0]);
    for (std::size_t index = 0; index < sums.size(); ++index) {
      if (!untold_[index]) Emit("process", kSummedGauges[index].figure, time, sums[index], batch);
    }
    Emit("process", "PeakResidentBytes", time, peak_, batch);
    if (with_pss_) reading_pss_.Run([&] { SamplePss(time, batch); });
    if (cgroup_) SampleCgroup(time, batch);
  }

  void Finish(std::int64_t time, Batch& batch) override {
    missed_.Finish();
    missed_pss_.Finish();
    if (peak_ == 0 && missed_.count() == 0)
      Lack("Memory/process.ResidentBytes", "the program ended before the first snapshot");
    for (std::size_t index = 0; index < untold_.size(); ++index) {
      if (untold_[index])
        Lack(fmt::format("Memory/process.{}", kSummedGauges[index].figure), "this kernel does not tell it");
    }
    if (with_pss_ && !has_pss_)
      Lack("Memory/process.ProportionalBytes", "the program's smaps_rollup could not be read while it ran");
    std::optional<std::int64_t>& peak = subject_.run.peak_rss_bytes;
    if (peak_ > 0) peak = std::max(peak.value_or(0), static_cast<std::int64_t>(peak_));
    if (peak) Emit("process", "PeakResidentBytes", time, static_cast<std::uint64_t>(*peak), batch);
  }

 private:
  struct Followed {
    std::string folder;  // In /proc: its own, or that of a thread that is still running.
    // An open file stays with its process even if the pid is used again. Without one, it is opened for each snapshot.
    Descriptor status;
  };

  void Lack(const std::string& name, const std::string& reason) { subject_.run.unavailable.push_back({name, reason}); }

  // A descendant stays followed when it is orphaned.
  bool Follow(int pid) {
    const auto [place, is_new] = followed_.try_emplace(pid);
    if (!is_new) return false;
    Followed& process = place->second;
    process.folder = fmt::format("/proc/{}", pid);
    process.status = Descriptor(open((process.folder + "/status").c_str(), O_RDONLY | O_CLOEXEC));
    if (!CanSpare(process.status)) process.status.Close();
    return true;
  }

  void FollowChildren() {
    for (const int orphan : subject_.orphans()) Follow(orphan);
    std::vector<int> pending;
    for (const auto& [pid, process] : followed_) pending.push_back(pid);
    while (!pending.empty()) {
      const std::vector<int> children = ChildrenOf(pending.back());
      pending.pop_back();
      for (const int child : children) {
        if (Follow(child)) pending.push_back(child);
      }
    }
  }

  // A process that has only ended is not missed, but /proc may hide one that lives.
  static void NoteUnread(int pid, const std::string& file, int error, MissedProcesses& missed) {
    if (error == ESRCH || (kill(pid, 0) != 0 && errno == ESRCH)) return;
    missed.Add(pid, SystemError(fmt::format("the sum leaves it out: cannot read its {}", file), error).what());
  }

  // Nothing if it has ended, or cannot be read.
  std::optional<std::string> ReadStatus(int pid, Followed& process) {
    std::optional<std::string> status =
        process.status ? ReadSmallFile(process.status.get()) : ReadSmallFile(fmt::format("/proc/{}/status", pid));
    if (!status) NoteUnread(pid, "status in /proc", errno, missed_);
    if (!status || BytesField(*status, "VmRSS:") || FieldOf(*status, "Threads:") == "1") return status;
    // Once a process's first thread has left, only the others tell of its memory.
    for (const int thread : ThreadsOf(pid)) {
      process.folder = fmt::format("/proc/{}/task/{}", pid, thread);
      status = ReadSmallFile(process.folder + "/status").value_or("");
      if (BytesField(*status, "VmRSS:")) break;
    }
    return status;
  }

  void SamplePss(std::int64_t time, Batch& batch) {
    std::optional<std::uint64_t> sum;
    for (const auto& [pid, process] : followed_) {
      const std::optional<std::string> rollup = ReadSmallFile(process.folder + "/smaps_rollup");
      const int error = errno;
      if (const std::optional<std::uint64_t> pss = BytesField(rollup.value_or(""), "Pss:")) {
        sum = sum.value_or(0) + *pss;
      } else if (!rollup && BytesField(ReadSmallFile(process.folder + "/status").value_or(""), "VmRSS:")) {
        NoteUnread(pid, "smaps_rollup", error, missed_pss_);  // One that is ending has no memory left to miss.
      }
    }
    if (sum) Emit("process", "ProportionalBytes", time, *sum, batch);
    has_pss_ = has_pss_ || sum;
  }

  void SampleCgroup(std::int64_t time, Batch& batch) {
    const std::string usage = ReadSmallFile(cgroup_.get()).value_or("");
    std::uint64_t bytes = 0;
    if (std::from_chars(usage.data(), usage.data() + usage.size(), bytes).ec == std::errc{})
      return Emit("cgroup", "CurrentBytes", time, bytes, batch);
    Lack(kCgroupSeries, "the series ends early, where the control group could no longer be read");
    cgroup_.Close();
  }

  void Emit(std::string_view domain, std::string_view figure, std::int64_t time, std::uint64_t bytes, Batch& batch) {
    const TrackId series = subject_.trace.Series(subject_.process, std::string(kMemoryPrefix).append(domain), figure);
    DescribeByName(subject_.trace, series);
    batch.Add(CounterEvent(series, time, bytes));
  }

  Subject subject_;
  bool with_pss_;
  bool has_pss_ = false;
  std::array<bool, kSummedGauges.size()> untold_{};  // The gauges that some status lacked.
  std::map<int, Followed> followed_;
  MissedProcesses missed_{subject_.run, "memory"};
  MissedProcesses missed_pss_{subject_.run, "proportional memory"};
  Descriptor cgroup_;
  Throttle finding_children_;
  Throttle reading_pss_;
  std::uint64_t peak_ = 0;
};

}  // namespace

std::unique_ptr<Meter> MakeMemoryMeter(const Subject& subject, bool with_pss) {
  return std::make_unique<MemoryMeter>(subject, with_pss);
}

}  // namespace ludus::trace
