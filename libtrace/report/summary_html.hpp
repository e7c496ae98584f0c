#pragma once

#include <string>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// The summary's document, after charts from its fold, which must have a timeline and call trees.
std::string SummaryHtml(const Summary& summary, std::size_t most_rows, const Fold& fold);

}  // namespace ludus::trace
