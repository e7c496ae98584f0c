#include <perfmon/pfmlib.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/shared_library.hpp"
#include "libtrace/record/counters/perf_events.hpp"

// Names to perf_event_attr, through libpfm4 for all but the generic ones.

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

struct EventCode {
  std::uint32_t type;
  std::uint64_t config;
};

constexpr EventCode Software(perf_sw_ids event) { return {PERF_TYPE_SOFTWARE, event}; }
constexpr EventCode Hardware(perf_hw_id event) { return {PERF_TYPE_HARDWARE, event}; }
constexpr EventCode Reads(perf_hw_cache_id cache) { return {PERF_TYPE_HW_CACHE, cache}; }
constexpr EventCode ReadMisses(perf_hw_cache_id cache) {
  return {PERF_TYPE_HW_CACHE, std::uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16U | Reads(cache).config};
}

struct GenericEvent {
  std::string_view name;
  EventCode code;
  std::string_view description;
};

constexpr std::array<GenericEvent, 24> kGenericEvents{{
    {"task-clock", Software(PERF_COUNT_SW_TASK_CLOCK), "time on a CPU"},
    {"cpu-clock", Software(PERF_COUNT_SW_CPU_CLOCK), "time on a CPU, by a timer of that CPU"},
    {"page-faults", Software(PERF_COUNT_SW_PAGE_FAULTS), "page faults of both kinds"},
    {"minor-faults", Software(PERF_COUNT_SW_PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", Software(PERF_COUNT_SW_PAGE_FAULTS_MAJ), "page faults that waited for storage"},
    {"context-switches", Software(PERF_COUNT_SW_CONTEXT_SWITCHES), "times that a thread left its CPU"},
    {"cpu-migrations", Software(PERF_COUNT_SW_CPU_MIGRATIONS), "times that a thread moved to another CPU"},
    {"cycles", Hardware(PERF_COUNT_HW_CPU_CYCLES), "core clock cycles"},
    {"ref-cycles", Hardware(PERF_COUNT_HW_REF_CPU_CYCLES), "cycles of a clock that frequency scaling does not change"},
    {"bus-cycles", Hardware(PERF_COUNT_HW_BUS_CYCLES), "bus cycles"},
    {"instructions", Hardware(PERF_COUNT_HW_INSTRUCTIONS), "instructions retired"},
    {"branches", Hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), "branch instructions retired"},
    {"branch-misses", Hardware(PERF_COUNT_HW_BRANCH_MISSES), "branches mispredicted"},
    {"cache-references", Hardware(PERF_COUNT_HW_CACHE_REFERENCES), "cache accesses, usually of the last level"},
    {"cache-misses", Hardware(PERF_COUNT_HW_CACHE_MISSES), "cache misses, usually of the last level"},
    {"stalled-cycles-frontend", Hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), "cycles with no instruction to issue"},
    {"stalled-cycles-backend", Hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND),
     "cycles waiting for execution or memory"},
    {"L1-dcache-loads", Reads(PERF_COUNT_HW_CACHE_L1D), "first-level data cache reads"},
    {"L1-dcache-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_L1D), "first-level data cache read misses"},
    {"L1-icache-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_L1I), "first-level instruction cache misses"},
    {"LLC-loads", Reads(PERF_COUNT_HW_CACHE_LL), "last-level cache reads"},
    {"LLC-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_LL), "last-level cache read misses"},
    {"dTLB-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_DTLB), "data address translations missed"},
    {"iTLB-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_ITLB), "instruction address translations missed"},
}};

// Its tables take longer to load than all the rest of a short recording, so the generic names do without it.
struct PfmLibrary {
  SharedLibrary library{"libpfm.so.4", "libpfm4"};
  LUDUS_LOAD_FUNCTION(library, pfm_initialize);
  LUDUS_LOAD_FUNCTION(library, pfm_strerror);
  LUDUS_LOAD_FUNCTION(library, pfm_get_pmu_info);
  LUDUS_LOAD_FUNCTION(library, pfm_get_event_next);
  LUDUS_LOAD_FUNCTION(library, pfm_get_event_info);
  LUDUS_LOAD_FUNCTION(library, pfm_get_os_event_encoding);
  int status = pfm_initialize();
};

const PfmLibrary& Pfm() {
  static const PfmLibrary pfm;
  if (pfm.status != PFM_SUCCESS) throw Error(fmt::format("libpfm4 cannot start: {}", pfm.pfm_strerror(pfm.status)));
  return pfm;
}

// Calls `visit` with each event of each processor model that libpfm4 knows, present or not.
template <class Visit>
void ForEachNativeEvent(Visit visit) {
  for (int model = PFM_PMU_NONE; model < PFM_PMU_MAX; ++model) {
    pfm_pmu_info_t pmu{};
    pmu.size = sizeof pmu;
    if (Pfm().pfm_get_pmu_info(static_cast<pfm_pmu_t>(model), &pmu) != PFM_SUCCESS || pmu.type != PFM_PMU_TYPE_CORE)
      continue;
    for (int index = pmu.first_event; index != -1; index = Pfm().pfm_get_event_next(index)) {
      pfm_event_info_t event{};
      event.size = sizeof event;
      if (Pfm().pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS) visit(pmu, event);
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

// False if only other processors have it.
bool Encode(const std::string& name, perf_event_attr& attr) {
  attr.size = sizeof attr;
  EncodeRequest request{&attr};
  const int status =
      Pfm().pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
  if (status == PFM_SUCCESS) return true;
  if (status == PFM_ERR_NOTFOUND && SomeProcessorHas(name)) return false;
  throw Error(fmt::format("cannot use the event '{}': {}; 'ludus-prof list events' shows the names", name,
                          Pfm().pfm_strerror(status)));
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
  perf_event_attr attr{};
  const auto* const generic = std::find_if(kGenericEvents.begin(), kGenericEvents.end(),
                                           [&](const GenericEvent& event) { return event.name == name; });
  if (generic != kGenericEvents.end()) {
    attr.type = generic->code.type;
    attr.config = generic->code.config;
  } else if (!Encode(name, attr)) {
    return {name, "count"};
  }
  attr.size = sizeof attr;
  attr.exclude_guest = attr.exclude_hv = 0;  // Some PMUs refuse to make these distinctions.
  const bool is_clock = attr.type == PERF_TYPE_SOFTWARE &&
                        (attr.config == PERF_COUNT_SW_TASK_CLOCK || attr.config == PERF_COUNT_SW_CPU_CLOCK);
  return {name, is_clock ? "ns" : "count", ForEachKindOfCore(attr)};
}

std::vector<EventListing> KnownEvents(bool native) {
  std::vector<EventListing> events;
  events.reserve(kGenericEvents.size());
  for (const GenericEvent& event : kGenericEvents)
    events.push_back({std::string(event.name), "generic", std::string(event.description)});
  if (!native) return events;
  ForEachNativeEvent([&](const pfm_pmu_info_t& pmu, const pfm_event_info_t& event) {
    if (pmu.is_present != 0) events.push_back({event.name, pmu.name, event.desc});
  });
  return events;
}

}  // namespace ludus::trace
