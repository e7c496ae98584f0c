#pragma once

#include <string>
#include <vector>

#include "libtrace/gate/metric_table.hpp"
#include "libtrace/gate/rules.hpp"

namespace ludus::trace {

// Gives each metric the policy that suits what it is, and then what the rules say. Returns warnings.
std::vector<std::string> SetPolicies(MetricTable& table, const Capture& base, const Capture& head, Design design,
                                     const Rules& rules);

// "Memory/<domain>" for a figure that the program accounts itself, else empty.
std::string_view DomainOf(const Metric& metric);

}  // namespace ludus::trace
