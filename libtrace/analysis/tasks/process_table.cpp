#include "libtrace/analysis/tasks/process_table.hpp"

#include <algorithm>
#include <span>

#include "libtrace/base/utf8.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kPooledProcesses = "[processes beyond the limit of this list]";
constexpr std::size_t kLongestCommand = 32U << 10U;
// Once the commands have taken this much memory, the later ones are kept short.
constexpr std::size_t kRoomForCommands = 64U << 20U;
constexpr std::size_t kShortCommand = 200;

void AddUp(const std::optional<std::int64_t>& part, std::optional<std::int64_t>& sum) {
  if (part) sum = static_cast<std::int64_t>(std::min<Int128>(Int128{sum.value_or(0)} + *part, INT64_MAX));
}

void RankAndPool(std::vector<ProcessRow>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const ProcessRow& row) {
    return std::pair(row.counts[ProcessCount::kPid].has_value(), row.cpu_ns);
  });
  if (rows.size() <= ProcessTable::kMostRows) return;
  ProcessRow pool{kPooledProcesses};
  for (const ProcessRow& row : std::span(rows).subspan(ProcessTable::kMostRows)) {
    AddUp(row.cpu_ns, pool.cpu_ns);
    for (const ProcessCount count : {ProcessCount::kUserTime, ProcessCount::kSystemTime})
      AddUp(row.counts[count], pool.counts[count]);
  }
  rows.resize(ProcessTable::kMostRows);
  rows.push_back(std::move(pool));
}

}  // namespace

void ProcessTable::Add(const Event& span, std::string_view text) {
  const std::string_view command =
      trace_.strings[span.name].substr(0, command_bytes_ < kRoomForCommands ? kLongestCommand : kShortCommand);
  command_bytes_ += command.size();
  ProcessRow& row = rows_.emplace_back(ProcessRow{ToValidUtf8(command), trace_.Key(span.track).run});
  for (const Measure& measure : Measures(text)) {
    const auto* const name = std::ranges::find(kProcessCountNames, trace_.measures[measure.id].name);
    const auto count = static_cast<ProcessCount>(name - kProcessCountNames.begin());
    if (measure.value < 0) continue;
    if (measure.id == MeasureId::kCpuTime) row.cpu_ns = measure.value;
    if (name != kProcessCountNames.end()) row.counts[count] = measure.value;
  }
  if (rows_.size() > 2 * kMostRows) RankAndPool(rows_);
}

std::vector<ProcessRow> ProcessTable::Rows() const {
  std::vector<ProcessRow> rows = rows_;
  RankAndPool(rows);
  return rows;
}

}  // namespace ludus::trace
