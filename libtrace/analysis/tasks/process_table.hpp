#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {

// One process; or without a pid, the CPU time of some that are not listed.
struct ProcessRow {
  std::string command;  // As a shell would take it.
  std::uint32_t run = 0;
  std::optional<std::int64_t> cpu_ns{};
  ProcessCounts counts{};
};

// The processes of a recording, in bounded memory.
class ProcessTable {
 public:
  static constexpr std::size_t kMostRows = 100'000;

  explicit ProcessTable(const Trace& trace) : trace_(trace) {}

  void Add(const Event& span, std::string_view text);
  // The most CPU time first, and those without a pid last. Beyond kMostRows, the rest are added up in one row.
  [[nodiscard]] std::vector<ProcessRow> Rows() const;

 private:
  const Trace& trace_;
  std::vector<ProcessRow> rows_;
  std::size_t command_bytes_ = 0;
};

}  // namespace ludus::trace
