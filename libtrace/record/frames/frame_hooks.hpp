#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libtrace/record/probes/probe_meter.hpp"
#include "libtrace/record/process/preloading.hpp"

namespace ludus::trace {

// The recorder's side of `record --hook-frames`. The frames themselves come through a probe, like any others.
class FrameHooks {
 public:
  // `warn` may be empty. Throws Error.
  explicit FrameHooks(std::function<void(const std::string&)> warn);

  [[nodiscard]] const PreloadedLibrary& library() const { return library_; }
  // NAME=VALUE that the program needs, besides those that preload the library.
  [[nodiscard]] std::vector<std::string> Variables() const;

  // A meter that says so if the run presents nothing. It must come after `probes`. `program` is the path of what is
  // run.
  std::unique_ptr<Meter> Watch(const Subject& subject, const ProbeMeter& probes, const std::string& program);

 private:
  class Watcher;

  PreloadedLibrary library_;
  std::function<void(const std::string&)> warn_;  // Emptied once used: one warning is enough for all runs.
};

}  // namespace ludus::trace
