#include "libtrace/record/heap/heap_meter.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <map>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/stack_names.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/record/heap/heap_stacks.hpp"
#include "libtrace/record/probes/decoding/probe_names.hpp"
#include "libtrace/record/probes/probe_listener.hpp"
#include "libtrace/record/process/preloading.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/target/shared/heap_layout.hpp"
#include "ludus/profiling/memory.hpp"

namespace ludus::trace {
namespace {

constexpr std::int64_t kLookForUnseenEveryNs = 100'000'000;
constexpr int kMostLedgersAtOnce = 256;

struct LedgerUnmapper {
  std::size_t size;
  void operator()(heap::Ledger* ledger) const { munmap(ledger, size); }
};
using MappedLedger = std::unique_ptr<heap::Ledger, LedgerUnmapper>;

// Null unless it is of the size that we know, and cannot shrink.
MappedLedger MapLedger(const Descriptor& file) {
  struct stat status {};
  const int seals = fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file.get(), &status) != 0) return nullptr;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size != sizeof(heap::Ledger) && size != sizeof(heap::LedgerWithCalls)) return nullptr;
  void* const memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  return {memory == MAP_FAILED ? nullptr : static_cast<heap::Ledger*>(memory), {size}};
}

const heap::LedgerWithCalls* WithCalls(const MappedLedger& ledger) {
  const bool has_calls = ledger.get_deleter().size == sizeof(heap::LedgerWithCalls);
  return has_calls ? reinterpret_cast<const heap::LedgerWithCalls*>(ledger.get()) : nullptr;
}

void Add(const heap::Totals& part, heap::Totals& sum) {
  sum = {sum.allocated_bytes + part.allocated_bytes, sum.freed_bytes + part.freed_bytes,
         sum.allocations + part.allocations, sum.frees + part.frees, sum.failures + part.failures};
}

// Null if nothing is known to be missing. A cause is given before its effects.
const char* WhyPartlySeen(const heap::Ledger& ledger) {
  if (ledger.Has(heap::kDeepBinding))
    return "a library that it loaded with RTLD_DEEPBIND or dlmopen allocates and frees unseen; load it plainly";
  if (ledger.Has(heap::kOwnEntryPoints))
    return "it calls an allocator's own functions, such as mallocx or __libc_malloc, which allocate and free unseen";
  if (ledger.Has(heap::kUnseenFree)) return "it frees blocks by some way other than free and delete, which is unseen";
  if (ledger.Has(heap::kUnseenAllocation)) return "it frees blocks whose allocation was unseen, and is not counted";
  if (ledger.Has(heap::kSaturated)) return "it had no memory left to note the size of a block; raise ulimit -v";
  return nullptr;
}

class ProcessTreeHeapMeter final : public HeapMeter {
 public:
  ProcessTreeHeapMeter(const PreloadedLibrary& shim, const HeapOptions& options) : shim_(shim), options_(options) {}

  [[nodiscard]] std::vector<std::string> Variables() const override {
    std::vector<std::string> variables = listener_.Variables(heap::kInvitationVariable);
    // It is always set, or the value of a recorder around this one would hold.
    variables.push_back(fmt::format("{}={}", heap::kIntervalVariable,
                                    options_.stacks ? std::to_string(options_.interval.value_or(0)) : ""));
    return variables;
  }

  void Start(const Subject& subject, const std::string& program, ProbeManifest& manifest) override {
    subject_ = std::make_unique<Subject>(subject);
    unseen_ = std::make_unique<MissedProcesses>(subject.run, "the heap");
    partly_seen_ = std::make_unique<MissedProcesses>(subject.run, "part of the heap");
    program_ = program;
    manifest_ = &manifest;
    manifest.accounts_heap = true;
    subject.run.settings["heap"] = "yes";
    next_look_ = ClockNs() + kLookForUnseenEveryNs / 10;
    if (!options_.stacks) return;
    subject.run.settings[kHeapIntervalSetting] = options_.interval ? std::to_string(*options_.interval) : "growing";
    try {
      stacks_.emplace(subject, options_.no_inline);
    } catch (const Error& error) {
      subject.run.unavailable.push_back({"stacks of the heap", error.what()});
    }
  }

  void Sample(std::int64_t time, Batch& batch) override {
    Drain(batch);
    Report(time, batch);
  }

  bool Drain(Batch& batch) override {
    if (stopped_) return stacks_ && stacks_->Drain(true, batch);
    const bool more = TakeArrivals();
    RetireEnded();
    if (ClockNs() >= next_look_) LookForUnseen();
    if (!stacks_) return more;
    for (const auto& [pid, process] : living_) {
      if (const heap::LedgerWithCalls* const shared = WithCalls(process.ledger)) stacks_->Follow(pid, shared->calls);
    }
    return stacks_->Drain(false, batch) || more;
  }

  void Stop() override {
    listener_.Close();
    while (TakeArrivals()) RetireEnded();
    RetireEnded();
    for (const auto& [pid, process] : living_) AddStacks(pid, process, HeapStacks::Live::kLeaked);
    stopped_ = true;
  }

  void Finish(std::int64_t time, Batch& batch) override {
    listener_.ReportFailures(*unseen_);
    if (!root_arrived_) {
      unseen_->Add(subject_->pid,
                   WhyNoPreload(program_).value_or("it never loaded the heap shim, or could not share memory with us"),
                   ToValidUtf8(program_.substr(program_.rfind('/') + 1)));
    }
    Report(time, batch);
    unseen_->Finish();
    partly_seen_->Finish();
    if (lock_failed_) {
      subject_->run.unavailable.push_back(
          {"a run as it would be without --heap",
           "mlockall failed, and the heap shim's tables count against its limit; raise ulimit -l"});
    }
    if (!counted_any_) return;
    manifest_->domains.try_emplace(std::string(kHeapDomain), 0);
    manifest_->excluded_paths.insert(
        {{"mmap and brk", "memory that is taken straight from the kernel"},
         {"a program's own allocator", "only what it takes from malloc is seen"},
         {"static and set-user-ID programs", "nothing can be preloaded into them, or after LD_PRELOAD is cleared"},
         {"everything else", "stacks, static data and the allocator's overhead"}});
  }

 private:
  struct Accounted {
    MappedLedger ledger;
    std::string name;
  };

  // True if more may be waiting.
  bool TakeArrivals() {
    for (int count = 0; count < kMostLedgersAtOnce; ++count) {
      const std::optional<ProbeListener::Arrival> arrival = listener_.NextArrival();
      if (!arrival) return false;
      Retire(arrival->pid, HeapStacks::Live::kReplaced);  // What it was before an exec.
      root_arrived_ = root_arrived_ || arrival->pid == subject_->pid;
      MappedLedger ledger = MapLedger(arrival->region);
      if (ledger != nullptr && ledger->bypassed == 0) {
        counted_any_ = true;
        living_[arrival->pid] = {std::move(ledger), arrival->name};
        continue;
      }
      unseen_->Add(arrival->pid,
                   ledger != nullptr ? "it has a malloc of its own built in; link the allocator as a shared library"
                   : arrival->region ? "the recorder could not map its accounts; raise ulimit -v"
                                     : kRecorderHasNoDescriptor,
                   arrival->name);
    }
    return true;
  }

  heap::Totals Read(int pid, const Accounted& process) {
    const heap::Ledger& ledger = *process.ledger;
    const heap::Totals totals = ledger.Sum();
    peak_ = std::max({peak_, ledger.peak_bytes.load(), totals.LiveBytes()});
    if (ledger.Has(heap::kSaturated)) validity_ = profiling::MemoryValidity::kSaturated;
    if (ledger.Has(heap::kUnseenFree)) validity_ = profiling::MemoryValidity::kAccountingError;
    lock_failed_ = lock_failed_ || ledger.Has(heap::kLockFailed);
    if (const char* const reason = WhyPartlySeen(ledger)) partly_seen_->Add(pid, reason, process.name);
    return totals;
  }

  void AddStacks(int pid, const Accounted& process, HeapStacks::Live live) {
    const heap::LedgerWithCalls* const shared = WithCalls(process.ledger);
    if (!stacks_ || shared == nullptr) return;
    const bool is_sound = !process.ledger->Has(heap::kUnseenFree) && !process.ledger->Has(heap::kSaturated);
    stacks_->Add(pid, *shared, is_sound ? live : HeapStacks::Live::kUnknown);
  }

  void Retire(int pid, HeapStacks::Live live) {
    const auto process = living_.extract(pid);
    if (!process) return;
    Add(Read(pid, process.mapped()), ended_);
    AddStacks(pid, process.mapped(), live);
  }

  // The program itself stays, so that the last reading tells what it never freed.
  void RetireEnded() {
    for (auto process = living_.begin(); process != living_.end();) {
      const int pid = process++->first;
      if (pid != subject_->pid && kill(pid, 0) != 0 && errno == ESRCH) Retire(pid, HeapStacks::Live::kLeaked);
    }
  }

  // A process that the shim is not in cannot tell us so. One that lives only briefly is missed.
  void LookForUnseen() {
    const std::int64_t began = ClockNs();
    std::map<int, ShimCheck> checks;
    for (const int pid : TreeOf(subject_->pid, subject_->orphans())) {
      const std::string program = fmt::format("/proc/{}/exe", pid);
      struct stat status {};
      if (stat(program.c_str(), &status) != 0 || (pid == subject_->pid && !root_arrived_)) continue;
      ShimCheck& check = checks[pid] =
          shim_checks_[pid].inode == status.st_ino ? shim_checks_[pid] : ShimCheck{status.st_ino};
      if (check.settled) continue;
      std::optional<std::string> reason = WhyNoPreload(program);
      check.settled = reason || !shim_.IsMissingFrom(pid);
      // At first sight it may only be starting.
      if (!check.settled && std::exchange(check.suspect, true)) {
        reason = kLostPreload;
        check.settled = true;
      }
      if (!reason) continue;
      Retire(pid, HeapStacks::Live::kReplaced);
      unseen_->Add(pid, *reason, NameOf(pid));
    }
    shim_checks_ = std::move(checks);
    next_look_ = ClockNs() + std::max(kLookForUnseenEveryNs, 20 * (ClockNs() - began));
  }

  void Report(std::int64_t time, Batch& batch) {
    if (!counted_any_) return;
    heap::Totals living;
    for (const auto& [pid, process] : living_) Add(Read(pid, process), living);
    // Peaks of different processes are from different moments, and do not add.
    peak_ = std::max(peak_, living.LiveBytes());
    heap::Totals all = ended_;
    Add(living, all);
    Emit(kValidityFigure, time, static_cast<std::uint64_t>(validity_), batch);
    if (validity_ != profiling::MemoryValidity::kValid) return;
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

  const PreloadedLibrary& shim_;
  HeapOptions options_;
  std::optional<HeapStacks> stacks_;
  ProbeListener listener_{probe::Settings{}};
  std::unique_ptr<Subject> subject_;
  std::string program_;
  ProbeManifest* manifest_ = nullptr;
  std::map<int, Accounted> living_;
  std::map<int, ShimCheck> shim_checks_;
  heap::Totals ended_;
  std::unique_ptr<MissedProcesses> unseen_;
  std::unique_ptr<MissedProcesses> partly_seen_;
  std::map<std::string_view, Series> series_;
  std::uint64_t peak_ = 0;
  std::int64_t next_look_ = 0;
  bool root_arrived_ = false;
  bool counted_any_ = false;
  profiling::MemoryValidity validity_ = profiling::MemoryValidity::kValid;
  bool lock_failed_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<HeapMeter> MakeHeapMeter(const PreloadedLibrary& shim, const HeapOptions& options) {
  return std::make_unique<ProcessTreeHeapMeter>(shim, options);
}

}  // namespace ludus::trace
