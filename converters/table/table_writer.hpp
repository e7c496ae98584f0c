#pragma once

#include <initializer_list>

#include "converters/table/rows.hpp"
#include "libtrace/analysis/event_census.hpp"
#include "libtrace/io/background.hpp"

namespace ludus::trace::table {

struct Destination {
  const Dialect& dialect;
  Output& output;
  const Trace& trace;
  const WriteOptions& options;
};

// What the four tables share: their first columns, which say whose row it is, and the way out.
class TableWriter : public Sink {
 public:
  void Write(const Batch& batch) final;

 protected:
  // `columns` are those after the common ones.
  TableWriter(const Destination& to, std::initializer_list<std::string_view> columns);

  virtual void AddRows(const Batch& batch) = 0;

  // The common columns. The origin is that of an input of a merge, or empty.
  Rows& RunCells(std::string_view origin, std::uint32_t number, const Run& run);
  // Those, and then process and pid.
  Rows& ProcessCells(TrackId track);
  void EndRow() {
    rows_.EndRow();
    if (rows_.size() >= kChunkBytes) Send();
  }
  // For Finish.
  void EndTable(std::initializer_list<Kind> kinds_held);

  Rows& rows() { return rows_; }
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  static constexpr std::size_t kChunkBytes = 512U << 10U;

  void Send();

  Output& output_;
  const Trace& trace_;
  WriteOptions options_;
  Rows rows_;
  EventCensus census_;
  Batch in_both_forms_;
  Trace lifted_types_;  // Rows use only the measures that have the same id in every trace.
  std::string sending_;
  Background background_;  // Last, so that its thread stops before what it uses goes.
};

std::unique_ptr<Sink> OpenSpans(const Destination& to);
std::unique_ptr<Sink> OpenCounters(const Destination& to);
std::unique_ptr<Sink> OpenFrames(const Destination& to);
std::unique_ptr<Sink> OpenRuns(const Destination& to);

}  // namespace ludus::trace::table
