#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libtrace/model/json_view.hpp"

namespace ludus::trace {

// A CSV report is a list from the JSON report, so the two cannot disagree. `columns` is the header line, which names
// the keys to take. Null is an empty field.
std::string RenderCsv(const std::vector<JsonView>& objects, std::string_view columns);

}  // namespace ludus::trace
