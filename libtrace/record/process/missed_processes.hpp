#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "libtrace/model/run.hpp"

namespace ludus::trace {

// The processes that one kind of measurement has missed. The run lists the first few, and counts the rest by reason.
class MissedProcesses {
 public:
  // `what` begins each entry, as in "spans of process 7".
  MissedProcesses(Run& run, std::string what) : run_(run), what_(std::move(what)) {}

  // A process counts once, for its first reason. With a name it is listed by that, along with its namesakes.
  void Add(int pid, const std::string& reason, const std::string& name = {});
  void AddUnknown(std::uint64_t count, const std::string& reason);
  // Lists the rest.
  void Finish();

  [[nodiscard]] bool Has(int pid) const { return pids_.contains(pid); }
  [[nodiscard]] std::uint64_t count() const { return pids_.size() + unknown_; }

 private:
  Run& run_;
  std::string what_;
  std::set<int> pids_;
  std::uint64_t unknown_ = 0;
  std::set<std::string> listed_;
  std::map<std::string, std::uint64_t> unlisted_;  // By reason.
};

}  // namespace ludus::trace
