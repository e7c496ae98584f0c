#include "libtrace/experiment/experiment.hpp"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <random>
#include <set>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/experiment/supervisor.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/io/private_folder.hpp"
#include "libtrace/record/process/child.hpp"
#include "libtrace/record/process/exit_status.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 2> kSides{"base", "head"};
// A pair that is under way at --max-time may finish, unless it takes as long again, and at least this.
constexpr std::int64_t kLeastOvertimeNs = 5'000'000'000;

// The result is looked at after 10 pairs, and each time that their number has doubled.
constexpr std::uint32_t kFirstLook = 10;
constexpr std::uint32_t kMostLooks = 8;
constexpr std::uint32_t kMostPairs = kFirstLook << (kMostLooks - 1);
// Without --max-time, the runs end once they have reached both of these.
constexpr std::int64_t kUsualTimeNs = 60'000'000'000;
constexpr std::uint32_t kUsualPairs = 30;
// A few runs of a short command all meet the same moment of the machine, so a pass waits for one of these.
constexpr std::int64_t kLeastMeasuredNs = 1'000'000'000;
constexpr std::uint32_t kPlentyOfPairs = 300;
// A function is judged by its samples alone, so it needs more of them than a profile does.
constexpr std::uint64_t kSamplesPerSecond = 4000;
// A large program on a slow disk is moved less often, so that moving takes at most one part in so many of the time.
constexpr std::int64_t kTimeForOneMove = 5;

class Experiment {
 public:
  Experiment(const ExperimentOptions& options, const Rules& rules, const CaptureFiles& files,
             const ExperimentListener& listener, SignalWatch& signals)
      : options_(options),
        rules_(rules),
        files_(files),
        listener_(listener),
        signals_(signals),
        started_ns_(ClockNs()) {
    const std::uint64_t seed = options.seed.value_or(ClockNs(CLOCK_REALTIME));
    random_.seed(seed);
    pairing_ = {.design = options.duet ? Design::kDuet : Design::kInterleaved,
                .experiment = fmt::format("seed {} at {}", seed, ClockNs(CLOCK_REALTIME)),
                .looks = options.pairs || options.self_check || options.recording.simulate ? 1 : kMostLooks};
    MakeJobs();
    if (options.max_time_ns) {
      const std::int64_t limit = std::min(*options.max_time_ns, INT64_MAX / 4);
      deadline_ns_ = started_ns_ + limit + std::max(limit, kLeastOvertimeNs);
    }
    if (options.save.empty()) return;
    std::error_code error;
    std::filesystem::create_directories(options.save, error);
    if (error) throw SystemError("cannot make the folder " + options.save, error.value());
    for (const std::string_view side : kSides)
      saved_.emplace_back(fmt::format("{}/{}.sgpt", options.save, side), files);
  }

  Comparison Conduct() {
    // Simulated counts repeat, whatever the caches hold.
    const bool simulates = options_.recording.simulate;
    for (std::uint32_t round = 0; round < options_.warmup.value_or(simulates ? 0 : 1) && HasTime(); ++round) {
      listener_.on_pair(0);
      RunPair(round % 2, false);
    }
    bool regressed_before = false;
    for (std::size_t first = 0, next_look = kFirstLook;;) {
      listener_.on_pair(pairing_.pair + 1);
      // Each side goes first equally often, so that whatever going first costs cancels.
      first = pairing_.pair % 2 == 0 ? random_() % 2 : 1 - first;
      RunPair(first, true);
      const std::uint32_t pairs = ++pairing_.pair;
      const bool all_run = pairs == options_.pairs.value_or(simulates ? 1 : kMostPairs) ||
                           (options_.self_check && !options_.pairs && pairs >= kUsualPairs && MeasuredEnough());
      const bool last = all_run || !HasTime();
      const bool looks = pairing_.looks > 1 && pairs == next_look;
      if (looks) next_look *= 2;
      // After the first pair only to find a mistake in the rules early.
      if (!last && !looks && pairs > 1) continue;
      Comparison comparison = Compare(captures_[0], captures_[1], rules_, true);
      const Evidence evidence = EvidenceOfRegression(comparison);
      const bool confirmed = evidence == Evidence::kClear ? regressed_before : evidence != Evidence::kMarginal;
      regressed_before = looks && comparison.verdict == Verdict::kRegressed;
      const bool gate_is_settled =
          looks && confirmed && !WantsMoreRuns(comparison) &&
          (comparison.verdict >= Verdict::kInconclusive || rules_.exact_only || MeasuredEnough());
      const bool may_stop = options_.is_settled && !options_.pairs;
      const bool settled = may_stop ? options_.is_settled(comparison, gate_is_settled) : gate_is_settled;
      if (!last && !settled) continue;
      if (!all_run && !settled && (options_.max_time_ns || WantsMoreRuns(comparison)))
        comparison.warnings.push_back(fmt::format("--max-time ended the runs after {}", Plural(pairs, "pair")));
      for (SavedCapture& capture : saved_) capture.Commit();
      return comparison;
    }
  }

 private:
  void MakeJobs() {
    for (const Program& program : options_.programs) {
      // What prepares a run may be what makes its program.
      if (options_.prepare.empty() && program.folder.empty()) CheckRunnable(program.words.at(0));
    }
    for (int at_once = options_.duet ? 2 : 1; at_once > 0; --at_once)
      recorders_.emplace_back([this](std::size_t side, const Warner& warn) { return RecordOnce(side, warn); },
                              signals_);
    for (const Program& step : options_.prepare) {
      const auto work = [this, &step](std::size_t side, const Warner&) -> int {
        Become({step.text, step.words, step.variables, options_.programs.at(side).folder});
      };
      preparations_.emplace_back(work, signals_, Job::Cleanup::kWithTheJob);
    }
  }

  // The whole of a recorder's process.
  [[nodiscard]] int RecordOnce(std::size_t side, const Warner& warn) const {
    EnterSurroundings(options_.programs.at(side));
    RecordOptions recording = options_.recording;
    recording.command = options_.programs.at(side).words;
    recording.open_trace = files_.open;
    recording.stacks.in_duet = options_.duet;
    recording.process_wait = true;
    recording.warn = warn;
    // Reading a clock would add an uneven number of instructions to counts that are meant to repeat.
    recording.probe.quick_span_cpu = recording.probe.span_events.empty() && !rules_.exact_only;
    if (recording.stacks.unwinding != StackOptions::kNone && !recording.stacks.frequency)
      recording.stacks.frequency = kSamplesPerSecond;
    Trace trace;
    Recorder recorder(trace, std::move(recording));
    files_.record(recorder, trace, Recording(side), warn);
    return recorder.exit_status();
  }

  [[nodiscard]] bool HasTime() const {
    if (!options_.max_time_ns && (options_.pairs || pairing_.pair < kUsualPairs)) return true;
    return ClockNs() - started_ns_ + last_pair_ns_ <= options_.max_time_ns.value_or(kUsualTimeNs);
  }

  // The fastest run is the one that the neighbours lengthened least.
  [[nodiscard]] bool MeasuredEnough() const {
    std::int64_t fastest_ns = kLeastMeasuredNs;
    for (const RunMetrics& metrics : captures_[0]) fastest_ns = std::min(fastest_ns, metrics.run.wall_ns.value_or(0));
    return pairing_.pair >= kPlentyOfPairs || fastest_ns * pairing_.pair >= kLeastMeasuredNs;
  }

  [[nodiscard]] std::string Recording(std::size_t side) const {
    return fmt::format("{}/{}.sgpt", scratch_.path(), kSides.at(side));
  }

  void RunPair(std::size_t first, bool measured) {
    const std::int64_t begin = ClockNs();
    if (begin >= next_move_ns_) {
      MoveInMemory(code_, ClockNs());
      next_move_ns_ = begin + kTimeForOneMove * (ClockNs() - begin);
    }
    const std::vector<std::size_t> order{first, 1 - first};
    if (options_.duet) {
      Record(order);
    } else {
      for (const std::size_t side : order) Record({side});
    }
    // Reading waits until both have run, so that the two are as close in time as they can be.
    for (std::size_t side = 0; side < kSides.size(); ++side) {
      if (measured) Keep(side);
      unlink(Recording(side).c_str());
    }
    last_pair_ns_ = ClockNs() - begin;
  }

  [[nodiscard]] std::int64_t Deadline() const {
    if (!options_.longest_run_ns) return deadline_ns_;
    return std::min(deadline_ns_, ClockNs() + std::min(*options_.longest_run_ns, INT64_MAX / 4));
  }

  void Prepare(std::size_t side) {
    for (std::size_t step = 0; step < preparations_.size(); ++step) {
      Job& job = preparations_[step];
      RunTogether({{&job, side}}, {.deadline_ns = Deadline()}, signals_);
      if (job.outcome().status != 0 || job.outcome().overdue) Fail(job, side, "--prepare", options_.prepare[step]);
      WarnOfLeftovers(job, "--prepare", "they will be ended after the last run");
    }
  }

  void Record(const std::vector<std::size_t>& sides) {
    Prepare(sides.front());
    if (options_.programs.at(sides.back()).folder != options_.programs.at(sides.front()).folder) Prepare(sides.back());
    const bool is_first_pair = last_pair_ns_ == 0;
    std::vector<Assignment> assignments;
    assignments.reserve(sides.size());
    for (const std::size_t side : sides) assignments.push_back({&recorders_[assignments.size()], side});
    // A warning may say why the run will never end, as when --frame-limit waits for frames that do not come.
    const auto pass_on_warnings = [&](Job& job) {
      for (const std::string& warning : job.outcome().warnings) {
        if (is_first_pair && warnings_.insert(warning).second) listener_.on_warning(warning);
      }
    };
    RunTogether(assignments, {options_.duet, is_first_pair, Deadline(), pass_on_warnings}, signals_);
    for (const auto [job, side] : assignments) {
      const JobOutcome& outcome = job->outcome();
      if (outcome.overdue || outcome.error || (outcome.status != rules_.expected_status && !EndedAsAsked(side)))
        Fail(*job, side, fmt::format("the {}", kSides.at(side)), options_.programs.at(side));
      WarnOfLeftovers(*job, fmt::format("the {}", kSides.at(side)),
                      "they were ended, so make the command wait for any work that should be measured");
      pairing_.threads = std::max(pairing_.threads, outcome.threads);
      code_.at(side).insert(outcome.code.begin(), outcome.code.end());
      pass_on_warnings(*job);
    }
  }

  void WarnOfLeftovers(Job& job, const std::string& who, std::string_view fate) {
    if (!job.outcome().leftovers.empty() && warnings_.insert(who).second)
      listener_.on_warning(
          fmt::format("{} left processes in the background, {}; {}", who, job.outcome().leftovers, fate));
  }

  // A run that the recorder was told to cut short has not failed.
  [[nodiscard]] bool EndedAsAsked(std::size_t side) const {
    if (access(Recording(side).c_str(), R_OK) != 0) return false;
    const Capture capture = files_.measure(Recording(side), false);
    if (capture.empty()) return false;
    const Run& run = capture.front().run;
    // A shell script passes on the signal that ended it as its status.
    const std::int64_t signal = run.signal.value_or(run.exit_code.value_or(0) - kSignalStatusBase);
    if (signal != SIGTERM && signal != SIGKILL) return false;
    const RecordOptions& asked = options_.recording;
    return (asked.duration_ns && run.wall_ns >= asked.duration_ns) ||
           (asked.probe.frame_limit && capture.front().frames + 1 >= *asked.probe.frame_limit);
  }

  [[noreturn]] void Fail(Job& job, std::size_t side, const std::string& who, const Program& program) const {
    const JobOutcome& outcome = job.outcome();
    listener_.on_failure(job.output().LastLines(), outcome);
    scratch_.CheckSpace();
    std::string how = fmt::format("failed with exit status {}", outcome.status);
    if (outcome.overdue) {
      const auto limit_ns = static_cast<double>(options_.longest_run_ns.value_or(0));
      how = "was still running " +
            (ClockNs() >= deadline_ns_ ? "long after --max-time" : "after " + FormatTime(limit_ns));
    }
    throw RunFailed(side, who, how, program);
  }

  void Keep(std::size_t side) {
    Capture capture = files_.measure(Recording(side), true);
    if (capture.size() != 1)
      throw Error(fmt::format("the {} gave {}, not one", kSides.at(side), Plural(capture.size(), "run")));
    capture.front().run.pairing = pairing_;
    captures_.at(side).push_back(std::move(capture.front()));
    if (!saved_.empty()) saved_[side].Append(Recording(side), pairing_);
  }

  const ExperimentOptions& options_;
  const Rules& rules_;
  const CaptureFiles& files_;
  const ExperimentListener& listener_;
  SignalWatch& signals_;  // Outlives the folder, so that no signal leaves that behind.
  PrivateFolder scratch_;
  // By turn, not by side: a process tends to stay on one CPU, and a side would keep that CPU's luck for many pairs.
  std::deque<Job> recorders_;
  std::deque<Job> preparations_;
  std::array<Capture, 2> captures_;
  std::array<CodeFiles, 2> code_;
  std::deque<SavedCapture> saved_;
  std::set<std::string> warnings_;
  std::mt19937_64 random_;
  Pairing pairing_;
  std::int64_t started_ns_;
  std::int64_t deadline_ns_ = INT64_MAX;
  std::int64_t last_pair_ns_ = 0;
  std::int64_t next_move_ns_ = 0;
};

}  // namespace

Comparison RunExperiment(const ExperimentOptions& options, const Rules& rules, const CaptureFiles& files,
                         const ExperimentListener& listener, SignalWatch& signals) {
  return Experiment(options, rules, files, listener, signals).Conduct();
}

}  // namespace ludus::trace
