#include "libtrace/report/function_sections.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/units.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kGainsShown = 10;
constexpr std::size_t kCallersShown = 3;
constexpr std::uint32_t kDeepestFunctionIndent = 256;

std::optional<std::string_view> IfKnown(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

void WriteSamples(JsonWriter& json, const FunctionRow& row) {
  json.Field("name", row.name).Field("self_samples", row.self_samples).Field("total_samples", row.total_samples);
  json.Field("module", IfKnown(row.module));
}

// The source line, or else the module.
std::string Whereabouts(const FunctionRow& row) {
  if (row.file.empty()) return row.module;
  const std::string file = row.file.substr(row.file.find_last_of("/\\") + 1);
  return row.line > 0 ? fmt::format("{}:{}", file, row.line) : file;
}

std::string Callers(const FunctionGain& gain) {
  std::string text;
  for (std::size_t index = 0; index < std::min(gain.callers.size(), kCallersShown); ++index)
    text.append(" < ").append(gain.callers[index]);
  return text;
}

}  // namespace

Section FunctionSection(const FunctionFigures& functions) {
  Section section{fmt::format("Functions, in {}", Plural(functions.samples, "stack sample"))};
  section.table.columns = {
      {"self"}, {"total"}, {"samples", Column::kRight, 1}, {"where", Column::kLeft, 2}, {"name", Column::kLeft}};
  const auto share = [&](std::uint64_t samples) {
    return fmt::format("{:.1f}%", 100 * static_cast<double>(samples) / static_cast<double>(functions.samples));
  };
  const bool as_tree = !functions.tree.empty();
  for (const FunctionRow& row : as_tree ? functions.tree : functions.rows) {
    section.table.rows.push_back(
        {share(row.self_samples), share(row.total_samples), FormatCount(as_tree ? row.total_samples : row.self_samples),
         as_tree ? "" : Whereabouts(row),
         std::string(std::size_t{2} * std::min(row.depth, kDeepestFunctionIndent), ' ') + row.name});
  }
  NoteHiddenRows(section, as_tree ? functions.tree_row_count : functions.row_count);
  if (functions.cut_short > 0) {
    section.notes.push_back(fmt::format(
        "cut short, and missing from their outer callers' totals: {} ({}); see --stack-size in ludus-prof-record(1)",
        Plural(functions.cut_short, "stack"), share(functions.cut_short)));
  }
  if (functions.caller_unknown > 0) {
    section.notes.push_back(fmt::format("not followed to the end, for want of unwind information: {} ({})",
                                        Plural(functions.caller_unknown, "stack"), share(functions.caller_unknown)));
  }
  return section;
}

void WriteFunctions(JsonWriter& json, const FunctionFigures& functions) {
  if (functions.samples == 0) {
    json.Key("stacks").Null();
  } else {
    json.Key("stacks").Object([&] {
      json.Field("samples", functions.samples).Field("cut_short", functions.cut_short);
      json.Field("caller_unknown", functions.caller_unknown);
    });
  }
  json.Objects("functions", functions.rows, [&](const FunctionRow& row) {
    WriteSamples(json, row);
    json.Field("file", IfKnown(row.file)).Field("line", row.line > 0 ? std::optional(row.line) : std::nullopt);
  });
  json.Objects("function_tree", functions.tree, [&](const FunctionRow& row) {
    WriteSamples(json, row);
    json.Field("depth", row.depth);
  });
}

Section GainSection(const std::vector<FunctionGain>& gains) {
  Section section{"Functions that gained, in self samples a run"};
  section.table.columns = {{"base", Column::kRight, 1},
                           {"head", Column::kRight, 1},
                           {"gained"},
                           {"function < callers", Column::kLeft, 0, true}};
  for (std::size_t index = 0; index < std::min(gains.size(), kGainsShown); ++index) {
    const FunctionGain& gain = gains[index];
    section.table.rows.push_back({FormatAmount(gain.base_samples), FormatAmount(gain.head_samples),
                                  "+" + FormatAmount(gain.Gained()), gain.name + Callers(gain)});
  }
  if (gains.size() > kGainsShown)
    section.notes.push_back(fmt::format("and {} more; --format json lists them", gains.size() - kGainsShown));
  return section;
}

void WriteGains(JsonWriter& json, const std::vector<FunctionGain>& gains) {
  json.Objects("functions", gains, [&](const FunctionGain& gain) {
    json.Field("name", gain.name).Field("module", IfKnown(gain.module));
    json.Field("base_samples", gain.base_samples).Field("head_samples", gain.head_samples);
    json.Field("gained_samples", gain.Gained()).Field("callers", gain.callers);
  });
}

}  // namespace ludus::trace
