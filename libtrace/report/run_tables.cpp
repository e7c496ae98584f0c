#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/report/signal_names.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

std::string Outcome(const Run& run) {
  if (run.signal) {
    const std::optional<std::string_view> name = SignalName(*run.signal);
    return name ? fmt::format("killed by SIG{}", *name) : fmt::format("killed by signal {}", *run.signal);
  }
  if (run.exit_code) return fmt::format("exit status {}", *run.exit_code);
  return run.wall_ns ? "still running at the end" : "outcome unknown: the recording was cut short";
}

void AppendFigure(std::string& line, const std::vector<const Run*>& runs, std::string_view name,
                  std::optional<std::int64_t> Run::*figure, std::string (*format)(double)) {
  std::vector<double> values;
  for (const Run* run : runs) {
    if (const std::optional<std::int64_t>& value = run->*figure) values.push_back(static_cast<double>(*value));
  }
  if (values.empty()) return;
  std::sort(values.begin(), values.end());
  AppendItem(line,
             fmt::format("{} {}", name, format((values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2)));
  if (values.size() > 1) line += fmt::format(" ({} to {})", format(values.front()), format(values.back()));
}

std::string WindowsLine(const std::vector<const Run*>& windows) {
  std::map<std::string, std::size_t> triggers;
  for (const Run* window : windows) {
    if (const auto trigger = window->tags.find(kWindowTag); trigger != window->tags.end()) ++triggers[trigger->second];
  }
  std::string list;
  for (const auto& [trigger, count] : triggers) AppendItem(list, fmt::format("{}: {}", trigger, count));
  return fmt::format("{}; the figures cover only {} of the flight recorder ({})", Outcome(*windows.back()),
                     Plural(windows.size(), "window"), list);
}

void AppendCommand(std::vector<std::string>& lines, const std::vector<const Run*>& runs) {
  const Run& first = *runs.front();
  if (first.WasRecorded()) lines.push_back((first.label.empty() ? "" : first.label + ": ") + ForShell(first.command));
  if (!first.note.empty()) lines.push_back(first.note);

  if (first.tags.contains(kWindowTag)) return lines.push_back(WindowsLine(runs));
  std::string line;
  for (const auto& [key, value] : first.tags) AppendItem(line, fmt::format("{}={}", key, value));
  if (!line.empty()) lines.push_back(std::exchange(line, {}));
  if (!first.WasRecorded()) return;

  std::map<std::string, std::size_t> outcomes;
  for (const Run* run : runs) ++outcomes[Outcome(*run)];
  for (const auto& [outcome, count] : outcomes) {
    AppendItem(line, runs.size() == 1 ? outcome : fmt::format("{} in {}", outcome, Plural(count, "run")));
  }
  if (runs.size() > 1 && !first.WasSimulated()) lines.push_back(std::exchange(line, {}) + "; median and range:");
  AppendFigure(line, runs, "wall", &Run::wall_ns, FormatTime);
  AppendFigure(line, runs, "user", &Run::user_ns, FormatTime);
  AppendFigure(line, runs, "system", &Run::system_ns, FormatTime);
  AppendFigure(line, runs, "peak RSS", &Run::peak_rss_bytes, FormatSize);
  if (!line.empty()) lines.push_back(line);
}

}  // namespace

Table TabulateRuns(const Summary& summary) {
  TableOf table(summary.runs);
  table.Add("command", &Run::command);
  table.Add("label", &Run::label).NotInJson();  // CSV has it here, and JSON further on.
  table.Add("exit_code", &Run::exit_code).Add("signal", &Run::signal);
  table.Add("wall_ns", &Run::wall_ns).Add("user_ns", &Run::user_ns).Add("system_ns", &Run::system_ns);
  table.Add("peak_rss_bytes", &Run::peak_rss_bytes);
  table.Add("started_unix_ns", &Run::started_unix_ns).NotInCsv();
  table.Add("label", &Run::label).NotInCsv().Add("note", &Run::note).NotInCsv();
  for (const auto& [key, map] :
       {std::pair("machine", &Run::machine), std::pair("settings", &Run::settings), std::pair("tags", &Run::tags)}) {
    table.AddObject(key, [entries = map](JsonWriter& json, const Run& run) {
      for (const auto& [name, value] : run.*entries) json.Field(name, value);
    });
  }
  return table;
}

std::vector<std::string> RunLines(const Summary& summary) {
  std::map<std::string, std::size_t> group_of_command;
  std::vector<std::vector<const Run*>> groups;
  for (const Run& run : summary.runs) {
    const auto group = group_of_command.try_emplace(run.label + '\0' + ForShell(run.command), groups.size()).first;
    GrowTo(groups, group->second).push_back(&run);
  }
  std::vector<std::string> lines;
  for (const std::vector<const Run*>& runs : groups) AppendCommand(lines, runs);
  std::string derived;
  for (const DerivedFigure& figure : summary.derived) {
    AppendItem(derived, figure.is_share ? fmt::format("{} {:.2f}%", figure.name, 100 * figure.value)
                                        : fmt::format("{} {:.2f}", figure.name, figure.value));
  }
  if (!derived.empty()) lines.push_back(derived);
  return lines;
}

}  // namespace ludus::trace
