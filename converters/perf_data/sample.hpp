#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "converters/perf_data/event_table.hpp"

namespace ludus::trace::perf_data {

// The fields of a sample that bear on its stack and weights. It points into the record.
struct Sample {
  static constexpr std::size_t kWordsInBranch = 3;  // From, to and flags.

  // The running totals of a group's events, which a sample has with the modifier :S.
  struct Counts {
    Words words{};
    std::size_t width = 1;     // Words in each, of which the first is the total.
    std::size_t id_place = 0;  // Zero if they have no ids.
  };

  unsigned mode = 0;  // PERF_RECORD_MISC_KERNEL or the like.
  std::optional<std::uint64_t> address{};
  int pid = -1, tid = -1;
  std::optional<std::uint64_t> time{};
  std::uint64_t period = 1;
  Counts counts{};
  Words chain{};
  Words branches{};
  std::uint64_t registers_abi = PERF_SAMPLE_REGS_ABI_NONE;
  Words registers{};
  std::string_view stack{};
};

// Nothing if the record does not hold what its event promises.
std::optional<Sample> ParseSample(const Record& record, const SampledEvent& event, bool has_branch_counters);

}  // namespace ludus::trace::perf_data
