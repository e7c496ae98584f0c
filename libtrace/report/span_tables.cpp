#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/span_counts.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

// What `record --per-span` counted. JSON has one object of all the counts, and the other formats have columns.
void AddCountColumns(const std::vector<std::string>& names, TableOf<SpanRow>& table) {
  table.AddObject("counts", [&names](JsonWriter& json, const SpanRow& row) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      const SpanCount& count = row.counts[index];
      const auto figures = [&] {
        json.Field("total", count.total).Field("self", count.self).Field("spans", count.spans);
      };
      count.spans > 0 ? json.Key(names[index]).Object(figures) : json.Key(names[index]).Null();
    }
  });
  table.OnlyIf([](const SpanRow& row) { return !row.counts.empty(); });
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    const auto count = [index](const SpanRow& row) {
      return row.counts[index].spans > 0 ? std::optional(row.counts[index]) : std::nullopt;
    };
    table.Add("total:" + name, count, &SpanCount::total).NotInJson();
    table.Add("self:" + name, count, &SpanCount::self).NotInJson().Show(9, name == kSpanCpuKey ? "cpu" : name);
    table.As([index, unit = UnitOfSpanCount(name)](const SpanRow& row) {
      const SpanCount& own = row.counts[index];
      return own.spans == 0 ? "-" : FormatValue(Number::Nearest(own.self), unit) + (own.spans < row.count ? "*" : "");
    });
  }
}

// People get a column for a kind of waiting only if it is a noticeable part of some span.
void AddWaitColumns(const Summary& summary, TableOf<SpanRow>& table) {
  if (summary.threads.empty()) return;
  for (const bool is_self : {false, true}) {
    for (std::size_t state = 0; state < kThreadStateNames.size(); ++state) {
      const auto time = [=](const SpanWaits& waits) { return (is_self ? waits.self : waits.total).ns.at(state); };
      const std::string name(kThreadStateNames.at(state));
      table.Add(fmt::format("{}{}_ns", is_self ? "self_" : "", name), &SpanRow::waits, time);
      const auto is_noticeable = [&](const SpanRow& row) {
        return row.waits && Int128{time(*row.waits)} * 100 > summary.all_self_ns;
      };
      if (!is_self || state == Index(ThreadState::kRunning) || std::ranges::none_of(summary.spans, is_noticeable))
        continue;
      table.Show(9, name, "ns").Droppable(1);
      table.section.notes.push_back(
          fmt::format("{}: the part of self time spent {}", name,
                      state == Index(ThreadState::kBlocked) ? "in a sleep, a lock or I/O" : "waiting for a CPU"));
    }
  }
}

}  // namespace

Table TabulateSpans(const Summary& summary) {
  TableOf table(summary.spans);
  table.Add("name", &SpanRow::name).Show(kLastPlace, "name");
  if (summary.tree)
    table.As([](const SpanRow& row) {
      return std::string(std::size_t{2} * row.depth, ' ') + row.name.substr(row.last_name_at);
    });
  table.Add("count", &SpanRow::count).Show(4, "count");
  table.Add("total_ns", &SpanRow::total_ns).Show(3, "total", "ns");
  table.Add("outer_ns", &SpanRow::outer_ns);
  table.Add("self_ns", &SpanRow::self_ns).Show(1, "self", "ns");
  table.Add("",
            [&](const SpanRow& row) { return PercentOf(row.self_ns, row.repeats_others ? 0 : summary.all_self_ns); });
  table.Show(2, "share", kPercentUnit);
  table.Add("min_ns", &SpanRow::spread, &Spread::min_ns);
  table.Add("max_ns", &SpanRow::spread, &Spread::max_ns).Show(8, "max", "ns").Droppable(2);
  table.Add("p50_ns", &SpanRow::spread, &Spread::p50_ns).Show(5, "p50", "ns").Droppable(1);
  table.Add("p95_ns", &SpanRow::spread, &Spread::p95_ns).Show(6, "p95", "ns").Droppable(4);
  table.Add("p99_ns", &SpanRow::spread, &Spread::p99_ns).Show(7, "p99", "ns").Droppable(3);
  if (summary.by.field == GroupBy::Field::kPath) table.Add("depth", &SpanRow::depth).NotInCsv();
  table.Add("clipped", &SpanRow::clipped_count).OnlyIf(&SpanRow::clipped_count).NotInCsv();
  AddCountColumns(summary.count_names, table);
  AddWaitColumns(summary, table);

  std::uint64_t clipped = 0;
  bool partly_counted = false;
  for (const SpanRow& row : summary.spans) {
    clipped += row.clipped_count;
    for (const SpanCount& count : row.counts) partly_counted |= count.spans > 0 && count.spans < row.count;
  }
  table.section.title =
      summary.by.OfSpans().field == GroupBy::Field::kName ? "Spans" : "Spans by " + summary.by.ToString();
  std::vector<std::string>& notes = table.section.notes;
  if (!summary.count_names.empty()) notes.emplace_back("counts are each span's own, without the spans inside it");
  if (partly_counted) notes.emplace_back("* not measured for every span of the row");
  table.Limit(SIZE_MAX, summary.span_group_count);
  if (summary.leaders > 0 && summary.spans.size() < summary.span_group_count)
    notes.push_back(fmt::format("the highest {} by each column are all here", summary.leaders));
  if (clipped > 0) notes.push_back("clipped by a cut, and left out of percentiles: " + Plural(clipped, "span"));
  return table;
}

Table TabulateUnfinished(const Summary& summary, std::size_t most_rows) {
  TableOf table(summary.unfinished);
  table.section.title = "Still open at the end";
  table.Add("name", &UnfinishedSpan::name).Show(kLastPlace, "name");
  table.Add("thread", &UnfinishedSpan::thread).Show(1, "thread");
  table.Add("begin_ns", &UnfinishedSpan::begin_ns);
  table.Add("", &UnfinishedSpan::at_least_ns).Show(2, "for at least", "ns").BlankIfNull();
  table.Limit(most_rows);
  return table;
}

}  // namespace ludus::trace
