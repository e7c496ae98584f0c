#include "libtrace/record/process/memory_meter.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/model/well_known.hpp"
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
  MemoryMeter(const Subject& subject, bool with_pss, std::function<std::vector<int>()> orphans)
      : subject_(subject), with_pss_(with_pss), orphans_(std::move(orphans)) {
    Follow(subject.pid);
    if (const std::optional<std::string> path = CgroupUsagePath(subject.pid))
      cgroup_ = Descriptor(open(path->c_str(), O_RDONLY | O_CLOEXEC));
    if (!cgroup_) Lack("Memory/cgroup.CurrentBytes", "the program is in no control group that accounts memory");
    if (!CanListChildren()) Lack("memory of child processes", "this kernel was built without CONFIG_PROC_CHILDREN");
  }

  void Sample(std::int64_t time, Batch& batch) override {
    finding_children_.Run([&] { FollowChildren(); });
    std::array<std::uint64_t, kSummedGauges.size()> sums{};
    bool any = false;
    for (auto process = status_files_.begin(); process != status_files_.end();) {
      const std::optional<std::string> status = ReadStatus(process->first, process->second);
      if (status && BytesField(*status, "VmRSS:")) {
        any = true;
        for (std::size_t index = 0; index < sums.size(); ++index)
          sums[index] += BytesField(*status, kSummedGauges[index].field).value_or(0);
        peak_ = std::max(peak_, BytesField(*status, "VmHWM:").value_or(0));
      }
      process = status ? std::next(process) : status_files_.erase(process);
    }
    if (!any) return;
    // Peaks of different processes are from different moments, and do not add.
    peak_ = std::max(peak_, sums[0]);
    for (std::size_t index = 0; index < sums.size(); ++index)
      Emit("process", kSummedGauges[index].figure, time, sums[index], batch);
    Emit("process", "PeakResidentBytes", time, peak_, batch);
    if (with_pss_) reading_pss_.Run([&] { SamplePss(time, batch); });
    if (const std::optional<std::string> usage = cgroup_ ? ReadSmallFile(cgroup_.get()) : std::nullopt) {
      Emit("cgroup", "CurrentBytes", time, std::strtoull(usage->c_str(), nullptr, 10), batch);
    }
  }

  void Finish(std::int64_t time, Batch& batch) override {
    if (peak_ == 0) Lack("Memory/process.ResidentBytes", "the program ended before the first snapshot");
    if (with_pss_ && !has_pss_)
      Lack("Memory/process.ProportionalBytes", "the program's smaps_rollup could not be read while it ran");
    std::optional<std::int64_t>& peak = subject_.run.peak_rss_bytes;
    if (peak_ > 0) peak = std::max(peak.value_or(0), static_cast<std::int64_t>(peak_));
    if (peak) Emit("process", "PeakResidentBytes", time, static_cast<std::uint64_t>(*peak), batch);
  }

 private:
  void Lack(const char* name, const char* reason) { subject_.run.unavailable.push_back({name, reason}); }

  // An open file stays with its process even if the pid is used again, and a descendant that is orphaned stays ours.
  bool Follow(int pid) {
    if (status_files_.contains(pid)) return false;
    Descriptor file(open(fmt::format("/proc/{}/status", pid).c_str(), O_RDONLY | O_CLOEXEC));
    return file && status_files_.emplace(pid, std::move(file)).second;
  }

  void FollowChildren() {
    for (const int orphan : orphans_()) Follow(orphan);
    std::vector<int> pending;
    for (const auto& [pid, file] : status_files_) pending.push_back(pid);
    while (!pending.empty()) {
      const std::vector<int> children = ChildrenOf(pending.back());
      pending.pop_back();
      for (const int child : children) {
        if (Follow(child)) pending.push_back(child);
      }
    }
  }

  // Once a process's first thread has left, only the others tell of its memory.
  static std::optional<std::string> ReadStatus(int pid, const Descriptor& file) {
    std::optional<std::string> status = ReadSmallFile(file.get());
    if (!status || BytesField(*status, "VmRSS:") || FieldOf(*status, "Threads:") == "1") return status;
    const std::vector<int> threads = ThreadsOf(pid);
    return threads.empty() ? status
                           : ReadSmallFile(fmt::format("/proc/{}/task/{}/status", pid, threads.back())).value_or("");
  }

  void SamplePss(std::int64_t time, Batch& batch) {
    std::optional<std::uint64_t> sum;
    for (const auto& [pid, file] : status_files_) {
      const std::string rollup = ReadSmallFile(fmt::format("/proc/{}/smaps_rollup", pid)).value_or("");
      if (const std::optional<std::uint64_t> pss = BytesField(rollup, "Pss:")) sum = sum.value_or(0) + *pss;
    }
    if (sum) Emit("process", "ProportionalBytes", time, *sum, batch);
    has_pss_ = has_pss_ || sum;
  }

  void Emit(std::string_view domain, std::string_view figure, std::int64_t time, std::uint64_t bytes, Batch& batch) {
    const TrackId series = subject_.trace.Series(subject_.process, std::string(kMemoryPrefix).append(domain), figure);
    DescribeByName(subject_.trace, series);
    batch.Add(CounterEvent(series, time, bytes));
  }

  Subject subject_;
  bool with_pss_;
  std::function<std::vector<int>()> orphans_;
  bool has_pss_ = false;
  std::map<int, Descriptor> status_files_;
  Descriptor cgroup_;
  Throttle finding_children_;
  Throttle reading_pss_;
  std::uint64_t peak_ = 0;
};

}  // namespace

std::unique_ptr<Meter> MakeMemoryMeter(const Subject& subject, bool with_pss,
                                       std::function<std::vector<int>()> orphans) {
  return std::make_unique<MemoryMeter>(subject, with_pss, std::move(orphans));
}

}  // namespace ludus::trace
