#pragma once

#include <string>

#include "libtrace/bisect/search/bisection.hpp"
#include "libtrace/report/report.hpp"

namespace ludus::trace {

// Text and CSV leave the warnings to standard error. Every other format includes them.
std::string RenderBisection(const Bisection& bisection, const ReportStyle& style);

// One line, for while the search goes on.
std::string Describe(const BisectStep& step, const Bisection& bisection);

}  // namespace ludus::trace
