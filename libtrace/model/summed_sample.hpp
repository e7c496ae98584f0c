#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "libtrace/json/view.hpp"
#include "libtrace/model/event.hpp"

// Many profiles keep only the sum of the samples of each stack. Such a sum is one event with no time, whose weight is
// the sum, and whose field says how many samples went into it. That number tells the gate how much is chance.

namespace ludus::trace {

inline constexpr std::string_view kSummedSamplesField = "ludus_samples";

// How many samples a sample event stands for.
inline std::int64_t SamplesIn(const Event& sample, std::string_view text) {
  if (!IsTimelessSample(sample)) return 1;
  const JsonView count = FindMember(EventText::Split(text).fields, kSummedSamplesField);
  return std::max<std::int64_t>(count.Integer().value_or(1), 1);
}

}  // namespace ludus::trace
