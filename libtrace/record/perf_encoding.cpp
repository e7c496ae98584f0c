#include <perfmon/pfmlib.h>
#include <strings.h>

#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/model/error.hpp"
#include "libtrace/record/perf_events.hpp"

// Names to perf_event_attr, through libpfm4.

namespace ludus::trace {
namespace {

// pfm_perf_encode_arg_t. libpfm4's header for it brings its own copy of the kernel's, which clashes with the real one.
struct EncodeRequest {
  perf_event_attr* attr;
  char** full_name = nullptr;
  std::size_t size = sizeof(EncodeRequest);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

struct GenericEvent {
  std::string_view name;
  std::string_view description;
};

constexpr std::array<GenericEvent, 24> kGenericEvents{{
    {"task-clock", "time on a CPU"},
    {"cpu-clock", "time on a CPU, by a timer of that CPU"},
    {"page-faults", "page faults of both kinds"},
    {"minor-faults", "page faults served from memory"},
    {"major-faults", "page faults that waited for storage"},
    {"context-switches", "times that a thread left its CPU"},
    {"cpu-migrations", "times that a thread moved to another CPU"},
    {"cycles", "core clock cycles"},
    {"ref-cycles", "cycles of a clock that frequency scaling does not change"},
    {"bus-cycles", "bus cycles"},
    {"instructions", "instructions retired"},
    {"branches", "branch instructions retired"},
    {"branch-misses", "branches mispredicted"},
    {"cache-references", "cache accesses, usually of the last level"},
    {"cache-misses", "cache misses, usually of the last level"},
    {"stalled-cycles-frontend", "cycles with no instruction to issue"},
    {"stalled-cycles-backend", "cycles waiting for execution or memory"},
    {"L1-dcache-loads", "first-level data cache reads"},
    {"L1-dcache-load-misses", "first-level data cache read misses"},
    {"L1-icache-load-misses", "first-level instruction cache misses"},
    {"LLC-loads", "last-level cache reads"},
    {"LLC-load-misses", "last-level cache read misses"},
    {"dTLB-load-misses", "data address translations missed"},
    {"iTLB-load-misses", "instruction address translations missed"},
}};

void Initialize() {
  static const int status = pfm_initialize();
  if (status != PFM_SUCCESS) throw Error(fmt::format("libpfm4 cannot start: {}", pfm_strerror(status)));
}

// Calls `visit` with each event of each processor model that libpfm4 knows, present or not.
template <class Visit>
void ForEachNativeEvent(Visit visit) {
  for (int model = PFM_PMU_NONE; model < PFM_PMU_MAX; ++model) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (pfm_get_pmu_info(static_cast<pfm_pmu_t>(model), &pmu) != PFM_SUCCESS || pmu.type != PFM_PMU_TYPE_CORE) continue;
    for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS) visit(pmu, event);
    }
  }
}

bool SomeProcessorHas(std::string name) {
  if (const std::size_t model_end = name.find("::"); model_end != std::string::npos) name.erase(0, model_end + 2);
  name = name.substr(0, name.find_first_of(":."));
  bool found = false;
  ForEachNativeEvent([&](const pfm_pmu_info_t&, const pfm_event_info_t& event) {
    found = found || strcasecmp(event.name, name.c_str()) == 0;
  });
  return found;
}

// On a processor with two kinds of core, a generic event must be opened once for each.
std::vector<perf_event_attr> ForEachKindOfCore(const perf_event_attr& attr) {
  std::vector<perf_event_attr> encodings;
  if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE) {
    for (const char* core : {"cpu_core", "cpu_atom"}) {
      const std::optional<std::string> type = ReadSmallFile(fmt::format("/sys/bus/event_source/devices/{}/type", core));
      if (type) encodings.emplace_back(attr).config |= std::strtoull(type->c_str(), nullptr, 10) << 32U;
    }
  }
  return encodings.empty() ? std::vector{attr} : encodings;
}

}  // namespace

const std::vector<std::string>& DefaultEventNames() {
  // Four hardware events fit the counters of any current core without sharing.
  static const std::vector<std::string> names{"task-clock",   "page-faults", "context-switches", "cycles",
                                              "instructions", "branches",    "branch-misses"};
  return names;
}

PerfEvent ResolveEvent(const std::string& name) {
  Initialize();
  perf_event_attr attr{};
  attr.size = sizeof attr;
  EncodeRequest request{&attr};
  const int status = pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
  if (status == PFM_ERR_NOTFOUND && SomeProcessorHas(name)) return {name, "count"};
  if (status != PFM_SUCCESS) {
    throw Error(fmt::format("cannot use the event '{}': {}; 'ludus-prof list events' shows the names", name,
                            pfm_strerror(status)));
  }
  attr.size = sizeof attr;
  attr.exclude_guest = attr.exclude_hv = 0;  // Some PMUs refuse to make these distinctions.
  const bool is_clock = attr.type == PERF_TYPE_SOFTWARE &&
                        (attr.config == PERF_COUNT_SW_TASK_CLOCK || attr.config == PERF_COUNT_SW_CPU_CLOCK);
  return {name, is_clock ? "ns" : "count", ForEachKindOfCore(attr)};
}

std::vector<EventListing> KnownEvents(bool native) {
  Initialize();
  std::vector<EventListing> events;
  events.reserve(kGenericEvents.size());
  for (const GenericEvent& event : kGenericEvents)
    events.push_back({std::string(event.name), "generic", std::string(event.description)});
  ForEachNativeEvent([&](const pfm_pmu_info_t& pmu, const pfm_event_info_t& event) {
    if (native && pmu.is_present != 0) events.push_back({event.name, pmu.name, event.desc});
  });
  return events;
}

}  // namespace ludus::trace
