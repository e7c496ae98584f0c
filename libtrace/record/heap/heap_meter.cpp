#include "libtrace/record/heap/heap_meter.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <map>

#include <fmt/format.h>

#include "libtrace/base/utf8.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/record/heap/heap_shim.hpp"
#include "libtrace/record/probes/decoding/probe_names.hpp"
#include "libtrace/record/probes/probe_listener.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/target/shared/heap_layout.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kLookForUnseenEveryNs = 100'000'000;
constexpr std::size_t kMostUnseenPrograms = 8;

struct LedgerUnmapper {
  void operator()(heap::Ledger* ledger) const { munmap(ledger, sizeof *ledger); }
};
using MappedLedger = std::unique_ptr<heap::Ledger, LedgerUnmapper>;

// Null unless it is of the size that we know, and cannot shrink.
MappedLedger MapLedger(const Descriptor& file) {
  struct stat status {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file.get(), &status) != 0) return nullptr;
  if (status.st_size != sizeof(heap::Ledger)) return nullptr;
  void* const memory = mmap(nullptr, sizeof(heap::Ledger), PROT_READ, MAP_SHARED, file.get(), 0);
  return MappedLedger(memory == MAP_FAILED ? nullptr : static_cast<heap::Ledger*>(memory));
}

void Add(const heap::Totals& part, heap::Totals& sum) {
  sum = {sum.allocated_bytes + part.allocated_bytes, sum.freed_bytes + part.freed_bytes,
         sum.allocations + part.allocations, sum.frees + part.frees, sum.failures + part.failures};
}

class ProcessTreeHeapMeter final : public HeapMeter {
 public:
  explicit ProcessTreeHeapMeter(const HeapShim& shim) : shim_(shim) {}

  [[nodiscard]] std::vector<std::string> Variables() const override {
    return {shim_.Variable(), listener_.Variable(heap::kInvitationVariable)};
  }

  void Start(const Subject& subject, const std::string& program, ProbeManifest& manifest) override {
    subject_.emplace(subject);
    program_ = program;
    manifest_ = &manifest;
    manifest.accounts_heap = true;
    subject.run.settings["heap"] = "yes";
    next_look_ = ClockNs() + kLookForUnseenEveryNs / 10;
  }

  void Sample(std::int64_t time, Batch& batch) override {
    Drain(batch);
    Report(time, batch);
  }

  bool Drain(Batch& /*batch*/) override {
    if (stopped_) return false;
    TakeArrivals();
    RetireEnded();
    if (ClockNs() >= next_look_) LookForUnseen();
    return false;
  }

  void Stop() override {
    while (TakeArrivals()) {
    }
    RetireEnded();
    stopped_ = true;
  }

  void Finish(std::int64_t time, Batch& batch) override {
    if (!root_arrived_) {
      NoteUnseen(ToValidUtf8(program_.substr(program_.rfind('/') + 1)),
                 WhyNoPreload(program_).value_or("it never loaded the heap shim, or could not share memory with us"));
    }
    Report(time, batch);
    for (const auto& [name, reason] : unseen_) subject_->run.unavailable.push_back({"the heap of " + name, reason});
    if (!counted_any_) return;
    manifest_->domains.try_emplace(std::string(kHeapDomain), 0);
    manifest_->excluded_paths.insert(
        {{"mmap and brk", "memory that is taken straight from the kernel"},
         {"a program's own allocator", "only what it takes from malloc is seen"},
         {"static and set-user-ID programs", "nothing can be preloaded into them, or after LD_PRELOAD is cleared"},
         {"everything else", "stacks, static data and the allocator's overhead"}});
  }

 private:
  bool TakeArrivals() {
    const std::vector<ProbeListener::Arrival> arrivals = listener_.TakeArrivals();
    for (const ProbeListener::Arrival& arrival : arrivals) {
      Retire(arrival.pid);  // What it was before an exec.
      root_arrived_ = root_arrived_ || arrival.pid == subject_->pid;
      MappedLedger ledger = MapLedger(arrival.region);
      if (ledger == nullptr) {
        NoteUnseen(arrival.name, "its accounts could not be mapped; raise ulimit -n");
      } else if (ledger->bypassed != 0) {
        NoteUnseen(arrival.name, "it has a malloc of its own built in; link the allocator as a shared library");
      } else {
        counted_any_ = true;
        living_[arrival.pid] = std::move(ledger);
      }
    }
    return !arrivals.empty();
  }

  heap::Totals Read(const heap::Ledger& ledger) {
    const heap::Totals totals = ledger.Sum();
    peak_ = std::max({peak_, ledger.peak_bytes.load(), totals.LiveBytes()});
    saturated_ = saturated_ || ledger.saturated != 0;
    return totals;
  }

  void Retire(int pid) {
    if (const auto process = living_.extract(pid)) Add(Read(*process.mapped()), ended_);
  }

  // The program itself stays, so that the last reading tells what it never freed.
  void RetireEnded() {
    for (auto process = living_.begin(); process != living_.end();) {
      const int pid = process++->first;
      if (pid != subject_->pid && kill(pid, 0) != 0 && errno == ESRCH) Retire(pid);
    }
  }

  // A process that the shim is not in cannot tell us so. One that lives only briefly is missed.
  void LookForUnseen() {
    const std::int64_t began = ClockNs();
    std::map<int, ShimCheck> checks;
    for (const int pid : TreeOf(subject_->pid)) {
      const std::string program = fmt::format("/proc/{}/exe", pid);
      struct stat status {};
      if (stat(program.c_str(), &status) != 0 || (pid == subject_->pid && !root_arrived_)) continue;
      ShimCheck& check = checks[pid] =
          shim_checks_[pid].inode == status.st_ino ? shim_checks_[pid] : ShimCheck{status.st_ino};
      if (check.settled) continue;
      std::optional<std::string> reason = WhyNoPreload(program);
      check.settled = reason || !LacksShim(pid);
      // At first sight it may only be starting.
      if (!check.settled && std::exchange(check.suspect, true)) {
        reason = "it was started without our LD_PRELOAD; pass that variable on to it";
        check.settled = true;
      }
      if (!reason) continue;
      Retire(pid);
      NoteUnseen(NameOf(pid), *reason);
    }
    shim_checks_ = std::move(checks);
    next_look_ = ClockNs() + std::max(kLookForUnseenEveryNs, 20 * (ClockNs() - began));
  }

  void NoteUnseen(const std::string& name, const std::string& reason) {
    if (unseen_.size() < kMostUnseenPrograms) unseen_.try_emplace(name, reason);
  }

  void Report(std::int64_t time, Batch& batch) {
    if (!counted_any_) return;
    heap::Totals living;
    for (const auto& [pid, ledger] : living_) Add(Read(*ledger), living);
    // Peaks of different processes are from different moments, and do not add.
    peak_ = std::max(peak_, living.LiveBytes());
    heap::Totals all = ended_;
    Add(living, all);
    Emit(kValidityFigure, time, saturated_ ? 1 : 0, batch);
    if (saturated_) return;
    Emit("LiveRequestedBytes", time, living.LiveBytes(), batch);
    Emit("LiveBlocks", time, living.LiveBlocks(), batch);
    Emit("PeakRequestedBytes", time, peak_, batch);
    Emit("AllocatedBytes", time, all.allocated_bytes, batch);
    Emit("FreedBytes", time, all.freed_bytes, batch);
    Emit("AllocationCount", time, all.allocations, batch);
    Emit("FreeCount", time, all.frees, batch);
    Emit("FailureCount", time, all.failures, batch);
  }

  void Emit(std::string_view figure, std::int64_t time, std::uint64_t value, Batch& batch) {
    Trace& trace = subject_->trace;
    const auto [place, is_new] = series_.try_emplace(figure);
    Series& series = place->second;
    if (is_new) {
      series.track = trace.Series(subject_->process, std::string(kMemoryPrefix).append(kHeapDomain), figure);
      DescribeByName(trace, series.track);
    }
    if (trace.Info(series.track).behaviour == Behaviour::kCumulative) {
      if (is_new) batch.Add(CounterEvent(series.track, 0, 0));
      value = series.highest = std::max(series.highest, value);  // A size may be seen before it is put right.
    }
    batch.Add(CounterEvent(series.track, time, value));
  }

  struct ShimCheck {
    ino_t inode = 0;  // Of its program.
    bool suspect = false;
    bool settled = false;
  };
  struct Series {
    TrackId track{};
    std::uint64_t highest = 0;
  };

  const HeapShim& shim_;
  ProbeListener listener_{probe::Settings{}};
  std::optional<Subject> subject_;
  std::string program_;
  ProbeManifest* manifest_ = nullptr;
  std::map<int, MappedLedger> living_;
  std::map<int, ShimCheck> shim_checks_;
  heap::Totals ended_;
  std::map<std::string, std::string> unseen_;
  std::map<std::string_view, Series> series_;
  std::uint64_t peak_ = 0;
  std::int64_t next_look_ = 0;
  bool root_arrived_ = false;
  bool counted_any_ = false;
  bool saturated_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<HeapMeter> MakeHeapMeter(const HeapShim& shim) { return std::make_unique<ProcessTreeHeapMeter>(shim); }

}  // namespace ludus::trace
