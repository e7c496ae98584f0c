#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/record/signal_watch.hpp"

// Starting the programs of an experiment.

namespace ludus::cmd {

// Splits as a shell would, and expands nothing. Throws UsageError.
std::vector<std::string> SplitCommand(const std::string& line);

struct Job {
  std::vector<std::string> command;
  std::string log;  // The file for all its output.
  int status = 0;   // As a shell would give it.
  bool overdue = false;
  std::uint32_t threads = 0;  // The most in any of its descendants, if they were watched.
  std::vector<std::string> environment{};
};

// Leading NAME=value words go into the environment: starting `env` for them would be measured as part of the program.
Job MakeJob(std::vector<std::string> launcher, const std::vector<std::string>& words, std::string log);

struct Launch {
  bool on_one_cpu = false;
  bool watch_threads = false;
  std::int64_t deadline_ns = INT64_MAX;  // On the monotonic clock.
};

// Starts the jobs together and waits for all of them. Throws Error once they have ended, if we were told to stop.
void RunJobs(std::vector<Job>& jobs, const Launch& launch, trace::SignalWatch& signals);

// The end of what a job wrote, in lines that are safe to show.
std::vector<std::string> LastOutput(const Job& job);

}  // namespace ludus::cmd
