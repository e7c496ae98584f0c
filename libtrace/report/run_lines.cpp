#include "libtrace/report/run_lines.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {
namespace {

void AppendItem(std::string& list, std::string_view item) { list.append(list.empty() ? "" : ", ").append(item); }

std::string Outcome(const Run& run) {
  if (run.signal) {
    const char* name = sigabbrev_np(static_cast<int>(*run.signal));
    return name != nullptr ? fmt::format("killed by SIG{}", name) : fmt::format("killed by signal {}", *run.signal);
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

void AppendCommand(std::vector<std::string>& lines, const std::vector<const Run*>& runs) {
  const Run& first = *runs.front();
  lines.push_back((first.label.empty() ? "" : first.label + ": ") + ForShell(first.command));
  if (!first.note.empty()) lines.push_back(first.note);

  std::map<std::string, std::size_t> outcomes;
  for (const Run* run : runs) ++outcomes[Outcome(*run)];
  std::string line;
  for (const auto& [outcome, count] : outcomes) {
    AppendItem(line, runs.size() == 1 ? outcome : fmt::format("{} in {}", outcome, Plural(count, "run")));
  }
  if (runs.size() > 1) lines.push_back(std::exchange(line, {}) + "; median and range:");
  AppendFigure(line, runs, "wall", &Run::wall_ns, FormatTime);
  AppendFigure(line, runs, "user", &Run::user_ns, FormatTime);
  AppendFigure(line, runs, "system", &Run::system_ns, FormatTime);
  AppendFigure(line, runs, "peak RSS", &Run::peak_rss_bytes, FormatSize);
  if (!line.empty()) lines.push_back(line);
}

// Lists of the items that have equal keys, in the order of first appearance.
template <class Item, class KeyOf>
std::vector<std::vector<const Item*>> Grouped(const std::vector<Item>& items, KeyOf key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<const Item*>> groups;
  for (const Item& item : items)
    GrowTo(groups, places.try_emplace(key_of(item), groups.size()).first->second).push_back(&item);
  return groups;
}

}  // namespace

std::vector<std::string> RunLines(const Summary& summary) {
  std::vector<std::string> lines;
  for (const auto& runs :
       Grouped(summary.runs, [](const Run& run) { return run.label + '\0' + ForShell(run.command); })) {
    AppendCommand(lines, runs);
  }
  std::string derived;
  for (const DerivedFigure& figure : summary.derived) {
    AppendItem(derived, figure.is_share ? fmt::format("{} {:.2f}%", figure.name, 100 * figure.value)
                                        : fmt::format("{} {:.2f}", figure.name, figure.value));
  }
  if (!derived.empty()) lines.push_back(derived);
  return lines;
}

std::vector<std::string> UnavailableLines(const std::vector<Unavailable>& unavailable) {
  std::vector<std::string> lines;
  for (const auto& items : Grouped(unavailable, [](const Unavailable& item) { return item.reason; })) {
    std::string names;
    for (const Unavailable* item : items) AppendItem(names, item->name);
    lines.push_back(names + ": " + items.front()->reason);
  }
  return lines;
}

}  // namespace ludus::trace
