#include "converters/csv/csv.hpp"
#include "converters/table/table.hpp"
#include "libtrace/base/escape.hpp"

namespace ludus::trace::csv {
namespace {

std::string Heading(std::span<const std::string_view> columns) {
  std::string line;
  for (const std::string_view column : columns) line.append(line.empty() ? "" : ",").append(column);
  return line + '\n';
}

std::string Lead(std::string_view /*column*/, bool first) { return first ? "" : ","; }

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return table::OpenWriter({Heading, Lead, ForCsv, "", "\n"}, output, trace, options);
}

}  // namespace ludus::trace::csv
