#include "converters/ndjson/ndjson.hpp"
#include "converters/table/table.hpp"

namespace ludus::trace::ndjson {
namespace {

std::string NoHeading(std::span<const std::string_view> /*columns*/) { return {}; }

std::string Lead(std::string_view column, bool first) { return (first ? "{" : ",") + Quoted(column) + ":"; }

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return table::OpenWriter({NoHeading, Lead, Quoted, "null", "}\n"}, output, trace, options);
}

}  // namespace ludus::trace::ndjson
