#pragma once

#include <string_view>

#include "libtrace/gate/metric.hpp"

namespace ludus::trace {

struct MetricTable;

// "Memory/<domain>" for a figure that the program accounts itself, else empty.
std::string_view DomainOf(const Metric& metric);

// Whether the program spends nearly all its time in sleeps, locks and I/O.
bool MostlyWaits(const MetricTable& table);

}  // namespace ludus::trace
