#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "converters/format.hpp"

// Flat tables, in any syntax that has a line for a row. man/ludus-prof-tables.7.md gives their columns.

namespace ludus::trace::table {

// Numbers and truth values are written as in JSON.
struct Dialect {
  std::string (*heading)(std::span<const std::string_view> columns);
  // What stands before a column's value.
  std::string (*lead)(std::string_view column, bool first);
  std::string (*text)(std::string_view text);
  std::string_view null;
  std::string_view row_end;
};

// Throws Error.
FlatTable Named(std::string_view name);

std::unique_ptr<Sink> OpenWriter(const Dialect& dialect, Output& output, const Trace& trace,
                                 const WriteOptions& options);

}  // namespace ludus::trace::table
