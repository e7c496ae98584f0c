#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "libtrace/history/history.hpp"

namespace ludus::test {

// A history with the gated CPU times of spans named "0", "1" and so on. The caller adds their observations.
inline trace::History EmptyHistory(std::size_t points, std::size_t spans) {
  trace::History history{.points = std::vector<trace::Point>(points), .series = {}, .unreadable = {}, .warnings = {}};
  for (std::size_t span = 0; span < spans; ++span) {
    history.series.push_back({{.kind = trace::MetricKind::kSpanCpu,
                               .name = std::to_string(span),
                               .unit = "ns",
                               .role = trace::MetricRole::kPart}});
    history.series.back().metric.policy = {trace::Direction::kMoreIsWorse, trace::Standing::kRequired};
  }
  return history;
}

}  // namespace ludus::test
