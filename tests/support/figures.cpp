#include "tests/support/figures.hpp"

#include <algorithm>

namespace ludus::test {
namespace {

std::string Sorted(std::vector<std::string> items, const std::string& separator) {
  std::sort(items.begin(), items.end());
  std::string joined;
  for (const std::string& item : items) joined.append(joined.empty() ? "" : separator).append(item);
  return joined;
}

}  // namespace

std::string SpanFigures(const Json& summary) {
  std::vector<std::string> rows;
  for (const Json& span : summary["spans"].Items()) {
    std::string& row = rows.emplace_back(span["name"].String());
    for (const char* key : {"count", "total_ns", "self_ns"}) row.append(" ").append(span[key].Text());
  }
  return Sorted(rows, "; ");
}

std::string DefectCodes(const Json& summary) { return Sorted(summary["defects"].Column("code"), " "); }

std::string Measurements(const Json& summary) {
  std::string all;
  for (const char* key : {"runs", "spans", "frames", "gpu", "memory", "counters", "functions", "unavailable"}) {
    all.append(summary[key].Text()).append("\n");
  }
  return all + Sorted(summary["unfinished"].Column(), " ");
}

}  // namespace ludus::test
