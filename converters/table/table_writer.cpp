#include "converters/table/table_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace::table {
namespace {

// In the order of FlatTable.
constexpr std::array<std::string_view, 4> kTableNames{"spans", "counters", "frames", "runs"};
constexpr std::array kOpeners{OpenSpans, OpenCounters, OpenFrames, OpenRuns};

std::vector<std::string_view> AfterCommon(std::initializer_list<std::string_view> columns) {
  std::vector<std::string_view> all{"source", "run", "label", "started_unix_ns"};
  for (const std::string_view column : columns) all.push_back(column);
  return all;
}

}  // namespace

FlatTable Named(std::string_view name) {
  const auto* const found = std::find(kTableNames.begin(), kTableNames.end(), name);
  if (found != kTableNames.end()) return static_cast<FlatTable>(found - kTableNames.begin());
  throw Error(fmt::format("there is no table '{}'; use spans, counters, frames or runs", name));
}

std::unique_ptr<Sink> OpenWriter(const Dialect& dialect, Output& output, const Trace& trace,
                                 const WriteOptions& options) {
  return kOpeners.at(Index(options.table))({dialect, output, trace, options});
}

TableWriter::TableWriter(const Destination& to, std::initializer_list<std::string_view> columns)
    : output_(to.output),
      trace_(to.trace),
      options_(to.options),
      rows_(to.dialect, AfterCommon(columns)),
      background_(options_.resources.jobs) {}

void TableWriter::Write(const Batch& batch) {
  census_.Add(batch, trace());
  if (batch.text.empty()) return AddRows(batch);
  // A row shows measures as arguments, and finds its GPU frame by the typed ones. They may come in either form.
  SpellMeasures(in_both_forms_ = batch, trace_, true);
  LiftMeasures(in_both_forms_, lifted_types_, false);
  AddRows(in_both_forms_);
}

Rows& TableWriter::RunCells(std::string_view origin, std::uint32_t number, const Run& run) {
  const std::string& file = options_.source;
  rows_.Text(fmt::format("{}{}{}", file, file.empty() || origin.empty() ? "" : ": ", origin));
  return rows_.Integer(number).Text(run.label).Integer(run.started_unix_ns);
}

Rows& TableWriter::ProcessCells(TrackId track) {
  const TrackKey& key = trace_.Key(track);
  const TrackId process = trace_.ProcessOf(track);
  return RunCells(trace_.strings[key.origin], key.run, trace_.runs[key.run])
      .Text(trace_.strings[trace_.Info(process).name])
      .Text(trace_.strings[trace_.Key(process).label]);
}

void TableWriter::Send() {
  background_.Wait();
  rows_.Exchange(sending_);
  background_.Start([this] { output_.Write(sending_); });
}

void TableWriter::EndTable(std::initializer_list<Kind> kinds_held) {
  Send();
  background_.Wait();
  if (const auto [what, count] = census_.AllBut(kinds_held); count > 0)
    Lose(fmt::format("{} in its table of {}", what, kTableNames.at(Index(options_.table))), count);
}

}  // namespace ludus::trace::table
