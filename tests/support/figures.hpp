#pragma once

#include <string>

#include "tests/support/json.hpp"

// Parts of a summary on one line, so that a test shows its input beside the whole answer.

namespace ludus::test {

// "name count total self; ..." in the order of the names.
std::string SpanFigures(const Json& summary);
// "code code ..." in alphabetical order.
std::string DefectCodes(const Json& summary);
// What no conversion may change.
std::string Measurements(const Json& summary);

}  // namespace ludus::test
