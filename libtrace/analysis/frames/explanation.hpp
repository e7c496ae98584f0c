#pragma once

#include <optional>

#include "libtrace/analysis/fold.hpp"
#include "libtrace/analysis/summary.hpp"

namespace ludus::trace {

// How one of the fold's worst frames differs from a typical one. It names the few spans that grew most on its own
// thread, and then on the others; or, given `most_spans`, that many of each, grown or not.
WorstFrame Explain(const Fold& fold, const Frame& frame, std::optional<std::size_t> most_spans = {});

}  // namespace ludus::trace
