#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/report/signal_names.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

auto CountOf(ProcessCount count) {
  return [count](const ProcessRow& row) { return row.counts[count]; };
}

bool IsLowerBound(const ProcessRow& row) { return row.counts[ProcessCount::kSeenToEnd] == 0; }

std::string StatusText(const ProcessRow& row) {
  if (const std::optional<std::int64_t> code = row.counts[ProcessCount::kExitCode]) return std::to_string(*code);
  const std::int64_t signal = row.counts[ProcessCount::kSignal].value_or(0);
  const std::optional<std::string_view> name = SignalName(signal);
  return signal == 0 ? "-" : name ? std::string(*name) : fmt::format("signal {}", signal);
}

// A compiler's command line is mostly options and folders, and a narrow table would show nothing else.
std::string ShortCommand(const ProcessRow& row) {
  constexpr std::size_t kLongest = 60;
  if (row.command.size() <= kLongest || !row.counts[ProcessCount::kPid]) return row.command;
  std::string text;
  for (const std::string& word : FromShell(row.command)) {
    if (word.starts_with('-')) continue;
    const bool is_path = word.find(' ') == std::string::npos && !word.ends_with('/');
    text.append(text.empty() ? "" : " ").append(is_path ? word.substr(word.rfind('/') + 1) : word);
  }
  return text + " ...";
}

}  // namespace

Table TabulateThreads(const Summary& summary, std::size_t most_rows) {
  TableOf table(summary.threads);
  table.section.title = "Thread states";
  table.Add("name", &ThreadRow::name).Show(kLastPlace, "name");
  table.Add("tid", &ThreadRow::tid).Show(4, "tid", kIndexUnit).Droppable(1);
  table.Add("running_ns", &ThreadRow::times, &StateTimes::Running).Show(1, "running", "ns");
  table.Add("runnable_ns", &ThreadRow::times, &StateTimes::Runnable).Show(2, "runnable", "ns");
  table.Add("blocked_ns", &ThreadRow::times, &StateTimes::Blocked).Show(3, "blocked", "ns");
  table.Add("pid", &ThreadRow::pid).Add("run", &ThreadRow::run);
  if (!table.rows.empty())
    table.section.notes.emplace_back("runnable: waiting for a CPU; blocked: in a sleep, a lock or I/O");
  table.Limit(most_rows);
  return table;
}

Table TabulateProcesses(const Summary& summary) {
  TableOf table(summary.processes);
  table.section.title = "Processes";
  table.Add("pid", CountOf(ProcessCount::kPid)).Show(7, "pid", kIndexUnit).Droppable(3);
  table.Add("command", [](const ProcessRow& row) {
    return row.counts[ProcessCount::kPid] ? FromShell(row.command) : std::vector{row.command};
  });
  table.Add("", ShortCommand).Show(kLastPlace, "command");
  table.Add("exit_code", CountOf(ProcessCount::kExitCode)).Show(6, "status").As(StatusText);
  table.Add("signal", CountOf(ProcessCount::kSignal));
  table.Add("wall_ns", CountOf(ProcessCount::kWallTime)).Show(2, "wall", "ns");
  table.Add("cpu_ns", &ProcessRow::cpu_ns).Show(1, "cpu", "ns");
  table.Add("user_ns", CountOf(ProcessCount::kUserTime)).Add("system_ns", CountOf(ProcessCount::kSystemTime));
  const auto add_bytes = [&](ProcessCount count, int place, const char* title) {
    table.Add(std::string(kProcessCountNames.at(Index(count))), CountOf(count)).Show(place, title, "bytes");
    table.Droppable(count == ProcessCount::kPeakResident ? 1 : 2).As([count](const ProcessRow& row) {
      const std::optional<std::int64_t> bytes = row.counts[count];
      return bytes ? FormatSize(static_cast<double>(*bytes)) + (IsLowerBound(row) ? "*" : "") : "-";
    });
  };
  add_bytes(ProcessCount::kPeakResident, 3, "peak RSS");
  add_bytes(ProcessCount::kRead, 4, "read");
  add_bytes(ProcessCount::kWritten, 5, "written");
  table.Add("seen_to_end", CountOf(ProcessCount::kSeenToEnd), [](std::int64_t seen) { return seen != 0; });
  return table.Add("parent_pid", CountOf(ProcessCount::kParentPid)).Add("run", &ProcessRow::run);
}

// The heading of a summary already says all about a lone process.
Table TabulateProcessesForPeople(const Summary& summary, std::size_t most_rows) {
  if (summary.processes.size() <= std::max<std::size_t>(summary.runs.size(), 1)) return {};
  Table table = TabulateProcesses(summary);
  table.Limit(most_rows);
  Int128 unlisted_ns = 0;
  bool any_bound = false;
  bool any_short = false;
  for (std::size_t place = 0; place < summary.processes.size(); ++place) {
    const ProcessRow& row = summary.processes[place];
    if (place < most_rows) any_bound |= IsLowerBound(row);
    if (place < most_rows) any_short |= ShortCommand(row) != row.command;
    if (place >= most_rows && !row.counts[ProcessCount::kPid]) unlisted_ns += row.cpu_ns.value_or(0);
  }
  if (any_short) table.section.notes.emplace_back("... options and folders are left out; --format json has them");
  if (any_bound) table.section.notes.emplace_back("* at least: the process was last read before its end");
  if (unlisted_ns > 0) {
    table.section.notes.push_back(
        fmt::format("CPU time that no listed process accounts for: {}", FormatTime(static_cast<double>(unlisted_ns))));
  }
  return table;
}

}  // namespace ludus::trace
