#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/json/view.hpp"

namespace ludus::trace {

// A column whose values lie deeper in the objects.
struct CsvColumn {
  std::string title;
  std::function<JsonView(JsonView object)> value_in;
};

// A CSV report is a list from the JSON report, so the two cannot disagree. `columns` is the header line, which names
// the keys to take. Null is an empty field.
std::string RenderCsv(const std::vector<JsonView>& objects, std::string_view columns,
                      const std::vector<CsvColumn>& more = {});

}  // namespace ludus::trace
