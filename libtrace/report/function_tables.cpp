#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/units.hpp"
#include "libtrace/model/weighting.hpp"
#include "libtrace/report/summary_tables.hpp"

namespace ludus::trace {
namespace {

constexpr std::uint32_t kDeepestFunctionIndent = 256;

// The source line, or else the module.
std::string Whereabouts(const FunctionRow& row) {
  if (row.file.empty()) return row.module;
  const std::string file = row.file.substr(row.file.find_last_of("/\\") + 1);
  return row.line > 0 ? fmt::format("{}:{}", file, row.line) : file;
}

std::vector<std::string> TypeNames(const FunctionFigures& functions) {
  std::vector<std::string> names;
  for (const MeasureType& type : functions.types) {
    const bool ambiguous = std::ranges::count(functions.types, type.name, &MeasureType::name) > 1;
    names.push_back(ambiguous ? type.name + '/' + type.unit : type.name);
  }
  return names;
}

bool IsWeighted(const FunctionFigures& functions) {
  const auto differs = [](const FunctionRow& row) { return row.self_weight != row.self_samples; };
  return functions.samples > 0 &&
         (!Weighting{}.IsLike({functions.type.name, functions.type.unit}) || functions.weight != functions.samples ||
          std::ranges::any_of(functions.rows, differs));
}

void Introduce(const FunctionFigures& functions, bool as_tree, Section& section) {
  section.title = functions.grouped_by.empty() ? "Functions" : "Samples by " + functions.grouped_by;
  if (!functions.simulated) section.title += ", in " + Plural(functions.samples, "stack sample");
  if (functions.simulated && functions.samples > 0) {
    section.lines.push_back(
        fmt::format("{}, simulated: {} in all", functions.type.name, FormatCount(functions.weight)));
    if (as_tree)
      section.notes.emplace_back("only direct callers were counted, so the shares of longer paths are estimates");
  } else if (IsWeighted(functions)) {
    section.lines.push_back(fmt::format("by weight of the type {}: {} in all", functions.type.name,
                                        FormatValue(Number::Nearest(functions.weight), functions.type.unit)));
  }
}

}  // namespace

Table TabulateStacks(const FunctionFigures& functions) {
  TableOf<FunctionFigures> table;
  table.is_record = true;
  if (functions.samples > 0) table.rows = {&functions};
  table.Add("samples", &FunctionFigures::samples).Add("cut_short", &FunctionFigures::cut_short);
  return table.Add("caller_unknown", &FunctionFigures::caller_unknown);
}

Table TabulateWeight(const FunctionFigures& functions) {
  TableOf<FunctionFigures> table;
  table.is_record = true;
  if (functions.samples > 0) table.rows = {&functions};
  table.Add("type", &FunctionFigures::type, &MeasureType::name).Add("unit", &FunctionFigures::type, &MeasureType::unit);
  return table.Add("types", TypeNames);
}

Table TabulateOwners(const Summary& summary) {
  const FunctionFigures& functions = summary.functions;
  TableOf table(functions.owners);
  if (summary.processes.size() > 1 && (functions.type.name == kPeakSamples || functions.type.name == kLeakedSamples))
    table.section.notes.emplace_back(
        "These add up the processes and runs, which need not have lived at the same time.");
  table.section.title = "Owners: the nearest functions outside the system's libraries";
  table.Add("name", &FunctionRow::name).Show(kLastPlace, "name");
  table.Add("weight", &FunctionRow::self_weight).Show(1, functions.type.name, functions.type.unit);
  table.Add("", [&](const FunctionRow& row) { return PercentOf(row.self_weight, functions.weight); });
  return table.Show(2, "share", kPercentUnit);
}

Table TabulateFunctions(const FunctionFigures& functions, bool as_tree) {
  const bool weighted = IsWeighted(functions);
  // A simulation's stacks are made to fit its counts, so their number says nothing.
  const bool sampled = !functions.simulated;
  const auto share = [&](Int128 weight) { return PercentOf(weight, functions.weight).value_or(0); };
  TableOf table(as_tree ? functions.tree : functions.rows);
  table.Add("name", &FunctionRow::name).Show(kLastPlace, "name").As([](const FunctionRow& row) {
    return std::string(std::size_t{2} * std::min(row.depth, kDeepestFunctionIndent), ' ') + row.name;
  });
  table.Add("", &FunctionRow::self_weight, share).Show(1, "self", kPercentUnit);
  table.Add("", &FunctionRow::total_weight, share).Show(2, "total", kPercentUnit);
  table.Add("self_samples", &FunctionRow::self_samples).Show(sampled && !as_tree ? 3 : 0, "samples").Droppable(1);
  table.Add("total_samples", &FunctionRow::total_samples).Show(sampled && as_tree ? 3 : 0, "samples").Droppable(1);
  table.Add("module", &FunctionRow::module, NullIfEmpty).Show(4, "where").Droppable(2);
  table.As([as_tree](const FunctionRow& row) { return as_tree ? "" : Whereabouts(row); });
  if (as_tree) {
    table.Add("depth", &FunctionRow::depth);
  } else {
    table.Add("file", &FunctionRow::file, NullIfEmpty);
    table.Add("line", [](const FunctionRow& row) { return row.line > 0 ? std::optional(row.line) : std::nullopt; });
  }
  // Where every sample weighs 1, the weights would only repeat the counts.
  for (const bool is_total : {false, true}) {
    table.Add(is_total ? "total_weight" : "self_weight",
              is_total ? &FunctionRow::total_weight : &FunctionRow::self_weight);
    table.Show(weighted && is_total == as_tree ? 3 : 0, sampled ? "weight" : functions.type.name, functions.type.unit);
    if (!weighted) table.NotInCsv();
  }

  Introduce(functions, as_tree, table.section);
  if (functions.types.size() > 1)
    table.section.notes.push_back(fmt::format("--weight chooses from: {}", fmt::join(TypeNames(functions), ", ")));
  table.Limit(SIZE_MAX, as_tree ? functions.tree_row_count : functions.row_count);
  const auto stacks = [&](std::uint64_t count) {
    return fmt::format("{} ({:.1f}%)", Plural(count, "stack"), PercentOf(count, functions.samples).value_or(0));
  };
  if (functions.cut_short > 0) {
    table.section.notes.push_back(
        "cut short, and missing from their outer callers' totals: " + stacks(functions.cut_short) +
        (functions.type.name == Weighting{}.type ? "; see --stack-size in ludus-prof-record(1)" : ""));
  }
  if (functions.caller_unknown > 0)
    table.section.notes.push_back("incomplete, since some code has no unwind information: " +
                                  stacks(functions.caller_unknown));
  return table;
}

}  // namespace ludus::trace
