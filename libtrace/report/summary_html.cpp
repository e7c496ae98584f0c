#include "libtrace/report/summary_html.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/flame_chart.hpp"
#include "libtrace/report/summary_report.hpp"
#include "libtrace/report/summary_tables.hpp"
#include "libtrace/report/threads_chart.hpp"
#include "libtrace/report/timeline_chart.hpp"

namespace ludus::trace {
namespace {

std::vector<Page::Tile> FrameTiles(const std::optional<FrameFigures>& frames) {
  if (!frames || !frames->times) return {};
  const auto time = [](std::int64_t nanoseconds) { return FormatTime(static_cast<double>(nanoseconds)); };
  const Spread& spread = frames->times->spread;
  return {
      {"Frames", FormatCount(frames->count)},   {"Median frame", time(spread.p50_ns)},
      {"95th percentile", time(spread.p95_ns)}, {"99th percentile", time(spread.p99_ns)},
      {"Slowest", time(spread.max_ns)},         {"Over " + time(frames->budget_ns), FormatCount(frames->over_budget)}};
}

void AddFlame(std::string title, const CallTree& tree, Page& page) {
  if (tree.Total() <= 0) return;
  Section& section = page.sections.emplace_back(FlameSection(std::move(title), tree)).section;
  if (std::any_of(tree.calls.begin(), tree.calls.end(),
                  [](const CallTree::Call& call) { return call.name == CallPaths::kOther; })) {
    section.notes.push_back(fmt::format("To bound memory, the paths that came after the first {} are pooled as {}.",
                                        FormatCount(CallTreeOptions{}.most_paths), CallPaths::kOther));
  }
}

}  // namespace

std::string SummaryHtml(const Summary& summary, std::size_t most_rows, const Fold& fold) {
  const CallTreeBuilder& calls = fold.call_trees();
  Document document = SummaryDocument(summary, most_rows);
  Page page{.command = "summarize",
            .opening = document.front(),
            .tiles = FrameTiles(summary.frames),
            .full_list = "--format json lists all"};
  if (std::optional<PageSection> part = TimelineSection(fold, summary)) page.sections.push_back(std::move(*part));
  if (std::optional<PageSection> part = ThreadsSection(fold.timeline())) page.sections.push_back(std::move(*part));
  AddFlame("Flame graph", calls.OfSpans(), page);
  const CallTree samples = calls.OfSamples();
  AddFlame("Flame graph of functions", MergeByFunction(samples), page);

  for (auto section = document.begin() + 1; section != document.end(); ++section) {
    PageSection& part = page.sections.emplace_back(PageSection{std::move(*section)});
    if (part.section.title != kGpuTitle) continue;
    part.section.table.columns.back().wraps = false;
    AddGpuChart(fold.timeline(), summary, part);
  }
  if (page.sections.empty()) page.opening.lines.emplace_back("It has no spans, frames, samples or counters.");
  return RenderHtml(page);
}

}  // namespace ludus::trace
