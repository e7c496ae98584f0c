#pragma once

#include <cstdint>
#include <optional>

#include "libtrace/model/run.hpp"

namespace ludus::trace {

inline constexpr const char* kWhyNotFollowed =
    "the kernel stops counting and sampling a process that runs a set-ID or unreadable program, and may stop before it "
    "frees the memory of one that exits; record such a program as its owner";

// The share of a launched run's CPU time for which an event was enabled, if that is well short of all of it. Nothing
// else tells that the kernel took the event off a process. Many short processes alone cost about a seventh.
inline std::optional<double> ShareFollowedIfShort(std::uint64_t enabled_ns, const Run& run) {
  constexpr double kLeastShare = 2.0 / 3;
  constexpr double kBeforeExecNs = 5e6;
  const auto cpu_ns = static_cast<double>(run.user_ns.value_or(0) + run.system_ns.value_or(0));
  const auto followed_ns = static_cast<double>(enabled_ns);
  if (run.settings.contains("attached") || followed_ns + kBeforeExecNs >= kLeastShare * cpu_ns) return std::nullopt;
  return followed_ns / cpu_ns;
}

}  // namespace ludus::trace
