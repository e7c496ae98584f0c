#include "libtrace/record/probes/probe_meter.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <list>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "libtrace/record/probes/frame_source.hpp"
#include "libtrace/record/probes/held_region.hpp"
#include "libtrace/record/probes/probe_listener.hpp"
#include "libtrace/record/probes/span_plan.hpp"
#include "libtrace/record/process/namespaces.hpp"
#include "libtrace/record/process/proc.hpp"

namespace ludus::trace {
namespace {

static_assert(ProbeOptions::kLeastBuffer == probe::kChunkBytes);
static_assert(ProbeOptions::kMostBuffer / probe::kChunkBytes == probe::kMostChunks);

// How often the recorder looks for probes in new descendants, and in programs that have been exec'd.
constexpr std::int64_t kSearchEveryNs = 100'000'000;
constexpr int kAboveAnyTid = 10'000'000;
// Those that have ended are read and let go before more are taken.
constexpr int kMostArrivalsAtOnce = 32;

class ProcessTreeProbeMeter final : public ProbeMeter {
 public:
  ProcessTreeProbeMeter(const ProbeOptions& options, const std::string& label)
      : options_(options),
        plan_(options),
        settings_{.chunks = static_cast<std::uint32_t>(options.buffer_bytes / probe::kChunkBytes),
                  .use_tsc = probe::IsTscTrustworthy() ? 1U : 0U,
                  .gpu_level = options.gpu_level,
                  .frame_limit = options.frame_limit.value_or(0)},
        holder_(probe::HolderFromNow(label, fmt::format("uid {} (pid {})", geteuid(), getpid()))) {
    plan_.Ask(settings_);
  }

  std::vector<std::string> Invite() override {
    return listener_.emplace(settings_).Variables(probe::Invitation::kVariable);
  }

  void Start(const Subject& subject) override {
    const bool use_tsc = settings_.use_tsc != 0;
    run_ = std::make_unique<ProbeRun>(ProbeRun{subject.trace, subject.trace.Key(subject.process).run,
                                               TickClock(probe::ReadClockPair(use_tsc)), true, use_tsc});
    run_->shared_track = [threads = subject.threads](int pid, int tid) { return threads->Of(pid, tid); };
    run_->follows_waits = options_.follows_waits;
    root_ = subject.pid;
    orphans_ = subject.orphans;
    missed_ = std::make_unique<MissedProcesses>(subject.run, "spans");
    for (const std::string& name : plan_.counts())
      run_->count_types.push_back(subject.trace.measures.Intern(MeasureKind::kCount, name, UnitOfSpanCount(name)));
    run_->unread_counts.resize(plan_.counts().size());
    plan_.Describe(subject.run);
    next_search_ = ClockNs() + kSearchEveryNs / 5;
    if (listener_) return;
    try {
      AttachTo(root_);
    } catch (const ForeignProbe& error) {
      missed_->Add(root_, error.what());
    } catch (const Error& error) {
      throw Error(fmt::format("cannot record process {}: {}", root_, error.what()));
    }
    Search();
    CheckAllAttached();
  }

  void NoteSurvivors(const std::vector<int>& pids) override { survivors_.insert(pids.begin(), pids.end()); }

  void Sample(std::int64_t /*time*/, Batch& /*batch*/) override {}

  bool Drain(Batch& batch) override {
    bool more = listener_ && TakeArrivals();
    if (!stopped_) {
      alive_until_ = ClockNs() - run_->run().base_ns;
      if (ClockNs() >= next_search_) Search();
    }
    for (auto probed = probes_.begin(); probed != probes_.end();) {
      // Looked at first, so that the drain which follows is the last that can find anything.
      if (probed->pid != root_ && kill(probed->pid, 0) != 0 && errno == ESRCH) Retire(*probed);
      const std::size_t first = batch.events.size();
      const bool waiting =
          options_.tallies_in_progress ? probed->reader->DrainWithTallies(batch) : probed->reader->Drain(batch);
      more = more || waiting;
      if (GivesFrames(*probed, batch, first) && IsAtFrameLimit(probed->held.region().header()))
        reached_frame_limit_ = true;
      if (waiting || !probed->retired) {
        ++probed;
        continue;
      }
      probed->reader->Finish(0, batch);
      probed = probes_.erase(probed);
    }
    return more;
  }

  void Stop() override {
    stopped_ = true;
    for (ConnectedProbe& probed : probes_) StopRecording(probed);
    listener_ ? listener_->Close() : CheckAllAttached();
  }

  void Finish(std::int64_t time, Batch& batch) override {
    for (ConnectedProbe& probed : probes_)
      probed.reader->Finish(probed.pid == root_ && !reached_frame_limit_ ? std::min(alive_until_, time) : 0, batch);
    probes_.clear();
    if (listener_) listener_->ReportFailures(*missed_);
    missed_->Finish();
    if (missed_->count() > 0)
      batch.Add(run_->Loss(root_, time, missed_->count(), "processes whose spans are missing, in whole or in part"));
    run_->DescribeShortfalls();
    Run& run = run_->run();
    run_->manifest.WriteTo(run);
    const bool linked = had_probes_ || missed_->count() > 0;
    plan_.Finish(linked, run_->unread_counts, run);
    if (!linked && options_.frame_limit && !options_.hook_frames) run.unavailable.push_back({"frames", kNoProbe});
  }

  [[nodiscard]] ProbeManifest& Manifest() override { return run_->manifest; }
  [[nodiscard]] bool HasProbes() const override { return !probes_.empty(); }
  [[nodiscard]] bool ReachedFrameLimit() const override { return reached_frame_limit_; }
  [[nodiscard]] bool HasSeenPresent() const override { return has_seen_present_; }

 private:
  struct ConnectedProbe {
    ConnectedProbe(Descriptor file, const probe::Holder& holder) : held(std::move(file), holder) {}

    HeldRegion held;
    std::unique_ptr<ProbeReader> reader;
    std::unique_ptr<FrameSource> frames;  // Only with hooks.
    int pid = 0;
    probe::Word image = 0;
    bool stopped = false;
    bool retired = false;  // Its process has ended, or has become another program.
  };

  // After it has added to the batch, from that index on. False if another probe gives its process's frames.
  bool GivesFrames(ConnectedProbe& probed, Batch& batch, std::size_t first) {
    if (!probed.frames) return true;
    probed.frames->Filter(batch, first, probed.stopped);
    has_seen_present_ = has_seen_present_ || probed.frames->HasPresented();
    if (probed.frames->IsOverruled()) probed.held.region().header().settings.frame_limit = 0;
    return !probed.frames->IsOverruled();
  }

  [[nodiscard]] const FrameSource* FrameSourceIn(int pid) const {
    const auto is_its = [&](const ConnectedProbe& probed) {
      return probed.pid == pid && probed.frames && !probed.retired;
    };
    const auto found = std::find_if(probes_.begin(), probes_.end(), is_its);
    return found != probes_.end() ? found->frames.get() : nullptr;
  }

  void StopRecording(ConnectedProbe& probed) {
    if (std::exchange(probed.stopped, true)) return;
    if (!probed.held.IsCapturing() && !IsAtFrameLimit(probed.held.region().header()))
      missed_->Add(probed.pid, "its probe stopped early: it took the recorder for dead, or its memory was overwritten");
    if (survivors_.contains(probed.pid))
      missed_->Add(probed.pid, "it outlived the command, and its later spans are missing; make the command wait");
    probed.held.Stop();
    probed.reader->Stop();
  }

  void Retire(ConnectedProbe& probed) {
    probed.retired = true;
    StopRecording(probed);
  }

  ConnectedProbe& Add(Descriptor file, int pid, const std::string& name) {
    ConnectedProbe& probed = probes_.emplace_back(std::move(file), holder_);
    if (listener_) {
      probed.held.Adopt();
    } else {
      probed.held.Start(settings_);
    }
    const probe::Region& region = probed.held.region();
    probed.pid = pid;
    if (options_.hook_frames)
      probed.frames = std::make_unique<FrameSource>(run_->trace, run_->run(), FrameSourceIn(pid));
    probed.reader = std::make_unique<ProbeReader>(
        *run_, ProbeReader::Origin{region, region.buffer, probed.held.capture(), pid, name, pid == root_});
    AllowForNamespaces(pid, probed.reader->process());
    had_probes_ = true;
    if (stopped_) StopRecording(probed);
    return probed;
  }

  // Stack samples have the recorder's thread numbers and times, and spans must have the same to be matched with them.
  void AllowForNamespaces(int pid, ProbedProcess& process) {
    process.clock_ahead_ns = MonotonicOffsetNs(std::to_string(pid)) - MonotonicOffsetNs("self");
    process.outer_tid = [&run = *run_, numbers = ThreadNumbers(pid)](int tid) mutable {
      if (const std::optional<int> outer = numbers.Outside(tid)) return *outer;
      const Unavailable notice{"stack samples inside the spans of some threads",
                               "they were in a pid namespace, and ended before their numbers outside it could be read"};
      std::vector<Unavailable>& notices = run.run().unavailable;
      if (run.run().settings.contains("stacks") && std::ranges::count(notices, notice) == 0) notices.push_back(notice);
      return kAboveAnyTid + tid % kAboveAnyTid;
    };
  }

  // True if more may be waiting.
  bool TakeArrivals() {
    for (int count = 0; count < kMostArrivalsAtOnce; ++count) {
      std::optional<ProbeListener::Arrival> arrival = listener_->NextArrival();
      if (!arrival) return false;
      for (ConnectedProbe& earlier : probes_) {
        if (earlier.pid == arrival->pid && earlier.image != arrival->image) Retire(earlier);
      }
      try {
        if (!arrival->region) throw Error(kRecorderHasNoDescriptor);
        if (struct stat status{}; fstat(arrival->region.get(), &status) == 0) tried_.insert(status.st_ino);
        Add(std::move(arrival->region), arrival->pid, arrival->name).image = arrival->image;
      } catch (const Error& error) {
        missed_->Add(arrival->pid, error.what());
      }
    }
    return true;
  }

  void AttachTo(int pid) {
    const std::vector<RegionFile> regions = FindRegionsOf(pid);
    for (ConnectedProbe& probed : probes_) {
      const auto is_same = [&](const RegionFile& region) { return region.inode == probed.image; };
      if (probed.pid == pid && !regions.empty() && std::none_of(regions.begin(), regions.end(), is_same))
        Retire(probed);
    }
    for (const RegionFile& region : regions) {
      // Closing a second descriptor of a region would end our lock on it.
      if (!tried_.insert(region.inode).second) continue;
      Descriptor file(open(region.path.c_str(), O_RDWR | O_CLOEXEC));
      if (!file) throw SystemError("cannot open its probe's memory", errno);
      if (!IsSealed(file)) {
        tried_.erase(region.inode);
        continue;
      }
      Add(std::move(file), pid, NameOf(pid)).image = region.inode;
    }
  }

  // Reading a process's mappings is too dear for every search, so this is done as a recording begins and ends.
  void CheckAllAttached() {
    for (const int pid : TreeOf(root_)) {
      const auto is_its = [&](const ConnectedProbe& probed) { return probed.pid == pid; };
      if (std::any_of(probes_.begin(), probes_.end(), is_its) || !MapsRegion(pid) || !FindRegionsOf(pid).empty())
        continue;
      missed_->Add(pid,
                   "its probe has no descriptor to attach by: the program closed it, or ulimit -f or a seccomp filter "
                   "kept it from making one; launch the program under the recorder");
    }
  }

  // A launched probe that did not understand its invitation, or never saw it, cannot tell us so.
  void CheckHasReported(int pid) {
    for (const RegionFile& region : FindRegionsOf(pid)) {
      if (tried_.contains(region.inode)) continue;
      const Descriptor file(open(region.path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
      if (struct stat status{}; fstat(file.get(), &status) != 0 || status.st_ino != region.inode) continue;
      if (!IsSealed(file)) continue;
      const MappedRegion mapped(file);
      if (mapped.IsBeingMade()) continue;
      mapped.CheckVersion();
      // It is on its way to us or to another recorder, or it has said why not.
      const probe::Header& header = mapped.region().header();
      if (probe::AwaitsHolder(header.expected_holder) || header.reported_failure != 0 ||
          probe::IsLockedByAnother(file.get())) {
        continue;
      }
      throw Error(
          fmt::format("its probe did not reach the recorder; let it keep the variable {} and its network namespace",
                      probe::Invitation::kVariable));
    }
  }

  void Search() {
    const std::int64_t began = ClockNs();
    for (const int pid : TreeOf(root_, orphans_())) {
      try {
        if (!listener_) {
          AttachTo(pid);
        } else if (!missed_->Has(pid)) {
          CheckHasReported(pid);
        }
      } catch (const Error& error) {
        missed_->Add(pid, error.what());
      }
    }
    // Launched probes come by themselves, so there the search is only for mistakes. It starts early for short runs.
    const std::int64_t every_ns = listener_ ? std::min(alive_until_ / 2, kSearchEveryNs) : kSearchEveryNs;
    next_search_ = ClockNs() + std::max(every_ns, 20 * (ClockNs() - began));
  }

  [[nodiscard]] bool IsAtFrameLimit(const probe::Header& header) const {
    const probe::Word limit = settings_.frame_limit;
    return limit > 0 && (header.frame_marks > limit || (header.frame_marks == 0 && header.gpu_frames >= limit));
  }

  ProbeOptions options_;
  SpanPlan plan_;
  probe::Settings settings_;
  probe::Holder holder_;
  std::optional<ProbeListener> listener_;
  std::unique_ptr<ProbeRun> run_;
  int root_ = 0;
  std::list<ConnectedProbe> probes_;
  std::set<std::uint64_t> tried_;
  std::int64_t next_search_ = 0;
  std::int64_t alive_until_ = 0;
  std::function<std::vector<int>()> orphans_;
  std::unique_ptr<MissedProcesses> missed_;
  std::set<int> survivors_;
  bool had_probes_ = false;
  bool has_seen_present_ = false;
  bool reached_frame_limit_ = false;
  bool stopped_ = false;
};

}  // namespace

std::unique_ptr<ProbeMeter> MakeProbeMeter(const ProbeOptions& options, const std::string& label) {
  return std::make_unique<ProcessTreeProbeMeter>(options, label);
}

}  // namespace ludus::trace
