#include "cmd/diff_experiment.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "cmd/diff_captures.hpp"
#include "cmd/diff_processes.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/io/private_folder.hpp"
#include "libtrace/record/child.hpp"
#include "libtrace/record/exit_status.hpp"
#include "libtrace/record/meter.hpp"

namespace ludus::cmd {
namespace {

constexpr std::array<std::string_view, 2> kSides{"base", "head"};
constexpr std::string_view kWarningPrefix = "ludus-prof: warning: ";
// A pair that is under way at --max-time may finish, unless it takes as long again, and at least this.
constexpr std::int64_t kLeastOvertimeNs = 5'000'000'000;

class Experiment {
 public:
  Experiment(const ExperimentOptions& options, const Reading& reading)
      : options_(options), reading_(reading), started_ns_(trace::ClockNs()) {
    const std::uint64_t seed = options.seed.value_or(trace::ClockNs(CLOCK_REALTIME));
    random_.seed(seed);
    pairing_ = {.design = options.duet ? trace::Design::kDuet : trace::Design::kInterleaved,
                .experiment = fmt::format("seed {} at {}", seed, trace::ClockNs(CLOCK_REALTIME)),
                .looks = static_cast<std::uint32_t>(options.looks.size())};
    for (std::size_t side = 0; side < kSides.size(); ++side) commands_.at(side) = Words(options.commands.at(side));
    for (const std::string& line : options.prepare) preparations_.push_back(Words(line));
    if (options.max_time_ns) {
      const std::int64_t limit = std::min(*options.max_time_ns, INT64_MAX / 4);
      deadline_ns_ = started_ns_ + limit + std::max(limit, kLeastOvertimeNs);
    }
    if (options.save.empty()) return;
    std::error_code error;
    std::filesystem::create_directories(options.save, error);
    if (error) throw trace::SystemError("cannot make the folder " + options.save, error.value());
    for (const std::string_view side : kSides)
      saved_.push_back(std::make_unique<SavedCapture>(fmt::format("{}/{}.sgpt", options.save, side)));
  }

  trace::Comparison Run(const trace::Rules& rules) {
    for (std::uint32_t round = 0; round < options_.warmup && HasTime(); ++round) {
      ShowProgress([] { return "warming up"; });
      RunPair(round % 2, false);
    }
    for (std::size_t first = 0;;) {
      ShowProgress([&] { return fmt::format("pair {} of at most {}", pairing_.pair + 1, options_.looks.back()); });
      // Each side goes first equally often, so that whatever going first costs cancels.
      first = pairing_.pair % 2 == 0 ? random_() % 2 : 1 - first;
      RunPair(first, true);
      const std::uint32_t pairs = ++pairing_.pair;
      const bool last = pairs == options_.looks.back() || !HasTime();
      const bool looks = last || std::count(options_.looks.begin(), options_.looks.end(), pairs) > 0;
      // After the first pair only to find a mistake in the rules early.
      if (!looks && pairs > 1) continue;
      trace::Comparison comparison = trace::Compare(captures_[0], captures_[1], rules, true);
      if (!last && (!looks || comparison.verdict == trace::Verdict::kInconclusive)) continue;
      if (std::count(options_.looks.begin(), options_.looks.end(), pairs) == 0)
        comparison.warnings.push_back(fmt::format("--max-time ended the runs after {}", trace::Plural(pairs, "pair")));
      for (const auto& capture : saved_) capture->Commit();
      return comparison;
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> Words(const std::string& line) const {
    if (options_.shell) return {"/bin/sh", "-c", line};
    std::vector<std::string> words = SplitCommand(line);
    // What prepares a run may be what makes its program.
    if (options_.prepare.empty()) trace::CheckRunnable(MakeJob({}, words, "").command[0]);
    return words;
  }

  [[nodiscard]] bool HasTime() const {
    return trace::ClockNs() - started_ns_ + last_pair_ns_ <= options_.max_time_ns.value_or(INT64_MAX);
  }

  [[nodiscard]] std::string Recording(std::size_t side) const {
    return fmt::format("{}/{}.sgpt", scratch_.path(), kSides.at(side));
  }

  void RunPair(std::size_t first, bool measured) {
    const std::int64_t begin = trace::ClockNs();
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
    last_pair_ns_ = trace::ClockNs() - begin;
  }

  void Record(const std::vector<std::size_t>& sides) {
    for (std::size_t step = 0; step < preparations_.size(); ++step) {
      std::vector<Job> jobs{MakeJob({}, preparations_[step], scratch_.path() + "/prepare.log")};
      RunJobs(jobs, {.deadline_ns = deadline_ns_}, signals_);
      if (jobs[0].status != 0 || jobs[0].overdue) Fail(jobs[0], "--prepare", options_.prepare[step]);
    }
    std::vector<Job> jobs;
    for (const std::size_t side : sides) {
      std::vector<std::string> command{"/proc/self/exe", "record", "--quiet", "--output", Recording(side)};
      command.insert(command.end(), options_.for_record.begin(), options_.for_record.end());
      command.emplace_back("--");
      jobs.push_back(MakeJob(std::move(command), commands_.at(side), Recording(side) + ".log"));
    }
    RunJobs(jobs, {options_.duet, options_.duet && last_pair_ns_ == 0, deadline_ns_}, signals_);
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      const Job& job = jobs[index];
      if (job.overdue || (job.status != 0 && !EndedAsAsked(job, sides[index])))
        Fail(job, fmt::format("the {}", kSides.at(sides[index])), options_.commands.at(sides[index]));
      pairing_.threads = std::max(pairing_.threads, job.threads);
      for (const std::string& line : LastOutput(job)) {
        if (line.starts_with(kWarningPrefix) && last_pair_ns_ == 0 && warnings_.insert(line).second) Say(line + '\n');
      }
    }
  }

  // A run that the recorder was told to cut short has not failed.
  [[nodiscard]] bool EndedAsAsked(const Job& job, std::size_t side) const {
    if (job.status == kRecorderFailed || access(Recording(side).c_str(), R_OK) != 0) return false;
    const trace::Capture capture = MeasureFile(Recording(side), Reading(), false);
    if (capture.empty()) return false;
    const trace::Run& run = capture.front().run;
    // A shell script passes on the signal that ended it as its status.
    const std::int64_t signal = run.signal.value_or(run.exit_code.value_or(0) - trace::kSignalStatusBase);
    if (signal != SIGTERM && signal != SIGKILL) return false;
    return (options_.duration_ns && run.wall_ns >= options_.duration_ns) ||
           (options_.frame_limit && capture.front().frames + 1 >= *options_.frame_limit);
  }

  [[noreturn]] void Fail(const Job& job, std::string_view who, const std::string& command) const {
    for (const std::string& line : LastOutput(job)) Say(line + '\n');
    scratch_.CheckSpace();  // Without any, the job could not even say what went wrong.
    throw trace::Error(job.overdue ? fmt::format("{} was still running long after --max-time: {}", who, command)
                                   : fmt::format("{} failed with exit status {}: {}", who, job.status, command));
  }

  void Keep(std::size_t side) {
    trace::Capture capture = MeasureFile(Recording(side), reading_, false);
    if (capture.size() != 1)
      throw trace::Error(fmt::format("the {} gave {}, not one", kSides.at(side), trace::Plural(capture.size(), "run")));
    capture.front().run.pairing = pairing_;
    captures_.at(side).push_back(std::move(capture.front()));
    if (!saved_.empty()) saved_[side]->Append(Recording(side), pairing_);
  }

  const ExperimentOptions& options_;
  const Reading& reading_;
  trace::SignalWatch signals_;  // Outlives the folder, so that no signal leaves that behind.
  trace::PrivateFolder scratch_;
  std::array<std::vector<std::string>, 2> commands_;
  std::vector<std::vector<std::string>> preparations_;
  std::array<trace::Capture, 2> captures_;
  std::vector<std::unique_ptr<SavedCapture>> saved_;
  std::set<std::string> warnings_;
  std::mt19937_64 random_;
  trace::Pairing pairing_;
  std::int64_t started_ns_;
  std::int64_t deadline_ns_ = INT64_MAX;
  std::int64_t last_pair_ns_ = 0;
};

}  // namespace

trace::Comparison RunExperiment(const ExperimentOptions& options, const Reading& reading, const trace::Rules& rules) {
  return Experiment(options, reading).Run(rules);
}

}  // namespace ludus::cmd
