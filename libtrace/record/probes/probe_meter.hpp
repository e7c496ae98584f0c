#pragma once

#include <memory>
#include <string>
#include <vector>

#include "libtrace/record/probes/probe_options.hpp"
#include "libtrace/record/process/meter.hpp"

namespace ludus::trace {

class ProbeManifest;

// The probes of a process and its descendants.
class ProbeMeter : public Meter {
 public:
  // Comes before the program does, which must have these NAME=VALUE in its environment.
  [[nodiscard]] virtual std::vector<std::string> Invite() = 0;
  // Once the run's base is set. Without an invitation it attaches, and throws Error if it is refused.
  virtual void Start(const Subject& subject) = 0;
  // Before Stop: the processes that go on when the recording ends.
  virtual void NoteSurvivors(const std::vector<int>& pids) = 0;

  // From Start on. Finish writes it to the run.
  [[nodiscard]] virtual ProbeManifest& Manifest() = 0;
  [[nodiscard]] virtual bool HasProbes() const = 0;
  [[nodiscard]] virtual bool ReachedFrameLimit() const = 0;
  [[nodiscard]] virtual bool HasSeenPresent() const = 0;
};

// The label is what a recording that is refused gets told.
std::unique_ptr<ProbeMeter> MakeProbeMeter(const ProbeOptions& options, const std::string& label);

}  // namespace ludus::trace
