#include "libtrace/record/process/own_limits.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <array>

namespace ludus::trace {
namespace {

struct GivenLimit {
  decltype(RLIMIT_AS) resource;
  rlimit limit{};
};

// As they were at the first call.
const std::array<GivenLimit, 4>& GivenLimits() {
  static const auto given = [] {
    std::array<GivenLimit, 4> limits{{{RLIMIT_NOFILE}, {RLIMIT_AS}, {RLIMIT_DATA}, {RLIMIT_FSIZE}}};
    for (GivenLimit& each : limits) getrlimit(each.resource, &each.limit);
    return limits;
  }();
  return given;
}

}  // namespace

void RaiseOwnLimits() {
  for (const GivenLimit& given : GivenLimits()) {
    const rlimit raised{given.limit.rlim_max, given.limit.rlim_max};
    setrlimit(given.resource, &raised);
    // Otherwise malloc reserves 64 MiB for each thread.
    if (given.resource == RLIMIT_AS && raised.rlim_max != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
  }
}

void RestoreLimits() {
  for (const GivenLimit& given : GivenLimits()) setrlimit(given.resource, &given.limit);
}

std::uint64_t DescriptorLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

}  // namespace ludus::trace
