#pragma once

#include <optional>

#include "libtrace/analysis/timeline.hpp"
#include "libtrace/report/html_page.hpp"

namespace ludus::trace {

// What ran when: a lane of spans for each thread. Nothing if the trace has no spans.
std::optional<PageSection> ThreadsSection(const Timeline& timeline);

}  // namespace ludus::trace
