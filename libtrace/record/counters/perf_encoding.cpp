#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/native_events.hpp"

// From the name of an event to a perf_event_attr for each kind of core.

namespace ludus::trace {
namespace {

using Encodings = std::vector<PerfEvent::Encoding>;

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
  std::string_view on_arm{};  // Its name in /sys, where that is the same for every Arm core.
};

constexpr std::array<GenericEvent, 24> kGenericEvents{{
    {"task-clock", Software(PERF_COUNT_SW_TASK_CLOCK), "time on a CPU"},
    {"cpu-clock", Software(PERF_COUNT_SW_CPU_CLOCK), "time on a CPU, by a timer of that CPU"},
    {"page-faults", Software(PERF_COUNT_SW_PAGE_FAULTS), "page faults of both kinds"},
    {"minor-faults", Software(PERF_COUNT_SW_PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", Software(PERF_COUNT_SW_PAGE_FAULTS_MAJ), "page faults that waited for storage"},
    {"context-switches", Software(PERF_COUNT_SW_CONTEXT_SWITCHES), "times that a thread left its CPU"},
    {"cpu-migrations", Software(PERF_COUNT_SW_CPU_MIGRATIONS), "times that a thread moved to another CPU"},
    {"cycles", Hardware(PERF_COUNT_HW_CPU_CYCLES), "core clock cycles", "cpu_cycles"},
    {"ref-cycles", Hardware(PERF_COUNT_HW_REF_CPU_CYCLES), "cycles of a clock that frequency scaling does not change"},
    {"bus-cycles", Hardware(PERF_COUNT_HW_BUS_CYCLES), "bus cycles", "bus_cycles"},
    {"instructions", Hardware(PERF_COUNT_HW_INSTRUCTIONS), "instructions retired", "inst_retired"},
    {"branches", Hardware(PERF_COUNT_HW_BRANCH_INSTRUCTIONS), "branch instructions retired", "br_retired"},
    {"branch-misses", Hardware(PERF_COUNT_HW_BRANCH_MISSES), "branches mispredicted", "br_mis_pred"},
    {"cache-references", Hardware(PERF_COUNT_HW_CACHE_REFERENCES), "cache accesses, usually of the last level",
     "l1d_cache"},
    {"cache-misses", Hardware(PERF_COUNT_HW_CACHE_MISSES), "cache misses, usually of the last level",
     "l1d_cache_refill"},
    {"stalled-cycles-frontend", Hardware(PERF_COUNT_HW_STALLED_CYCLES_FRONTEND), "cycles with no instruction to issue",
     "stall_frontend"},
    {"stalled-cycles-backend", Hardware(PERF_COUNT_HW_STALLED_CYCLES_BACKEND), "cycles waiting for execution or memory",
     "stall_backend"},
    {"L1-dcache-loads", Reads(PERF_COUNT_HW_CACHE_L1D), "first-level data cache reads", "l1d_cache"},
    {"L1-dcache-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_L1D), "first-level data cache read misses",
     "l1d_cache_refill"},
    {"L1-icache-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_L1I), "first-level instruction cache misses",
     "l1i_cache_refill"},
    {"LLC-loads", Reads(PERF_COUNT_HW_CACHE_LL), "last-level cache reads"},
    {"LLC-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_LL), "last-level cache read misses"},
    {"dTLB-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_DTLB), "data address translations missed"},
    {"iTLB-load-misses", ReadMisses(PERF_COUNT_HW_CACHE_ITLB), "instruction address translations missed"},
}};

constexpr std::string_view kModifiers = "ukhpPDIGH";

struct Spelling {
  std::string base;
  std::string modifiers{};
};

// "cycles:u:k", "cycles:upp" and "cpu/event=0x3c/u" all end in modifiers.
Spelling SplitModifiers(const std::string& name) {
  Spelling spelling{name};
  for (;;) {
    const std::size_t at = spelling.base.find_last_not_of(kModifiers);
    if (at == std::string::npos || at + 1 == spelling.base.size()) return spelling;
    const char separator = spelling.base[at];
    if (separator != ':' && separator != '/') return spelling;
    spelling.modifiers += spelling.base.substr(at + 1);
    spelling.base.resize(separator == '/' ? at + 1 : at);
  }
}

// `p` asks for samples at the very instruction, and so means nothing to a count.
void ApplyModifiers(std::string_view modifiers, perf_event_attr& attr) {
  const auto has = [&](char letter) { return modifiers.find(letter) != std::string_view::npos; };
  attr.size = sizeof attr;
  attr.precise_ip = 0;
  attr.exclude_hv = 0;  // Some PMUs refuse to make this distinction.
  if (has('u') || has('k') || has('h')) {
    attr.exclude_user = !has('u');
    attr.exclude_kernel = !has('k');
  }
  attr.exclude_guest = has('H') && !has('G');
  if (has('G') && !has('H')) attr.exclude_host = 1;
  if (has('I')) attr.exclude_idle = 1;
  if (has('D')) attr.pinned = 1;
}

bool IsGenericHardware(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
}

// A generic event names its PMU in the upper half of `config`. Arm's PMUs take that only since Linux 6.6, and so they
// are asked by their own name for the event.
Encodings OnEveryKind(const perf_event_attr& attr, std::string_view on_arm, PerfKernel& kernel) {
  if ((!IsGenericHardware(attr) && attr.type != PERF_TYPE_RAW) || kernel.CoreKinds().empty()) return {{attr}};
  Encodings encodings;
  for (const CoreKind& kind : kernel.CoreKinds()) {
    perf_event_attr own = attr;
    if (attr.type == PERF_TYPE_RAW) {
      own.type = kind.type;
    } else {
      own.config |= std::uint64_t{kind.type} << 32U;
    }
    encodings.push_back({on_arm.empty() ? own : EncodeTerms(kind.name, on_arm, kernel).value_or(own), &kind});
  }
  return encodings;
}

// Nothing unless the name is a generic one or a raw code.
std::optional<Encodings> EncodePlainName(std::string_view name, PerfKernel& kernel) {
  perf_event_attr attr{};
  if (const auto* generic = std::ranges::find(kGenericEvents, name, &GenericEvent::name);
      generic != kGenericEvents.end()) {
    attr.type = generic->code.type;
    attr.config = generic->code.config;
    return OnEveryKind(attr, generic->on_arm, kernel);
  }
  if (!name.starts_with('r')) return std::nullopt;
  name.remove_prefix(name.starts_with("r0x") ? 3 : 1);
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), attr.config, 16);
  if (error != std::errc{} || end != name.data() + name.size()) return std::nullopt;
  attr.type = PERF_TYPE_RAW;
  return OnEveryKind(attr, "", kernel);
}

// The kernel gives a raw code that names no PMU to the first that takes it.
const CoreKind* KindOf(const perf_event_attr& attr, PerfKernel& kernel) {
  const std::vector<CoreKind>& kinds = kernel.CoreKinds();
  const auto kind = std::ranges::find(kinds, attr.type, &CoreKind::type);
  return kind != kinds.end() ? &*kind : attr.type == PERF_TYPE_RAW && !kinds.empty() ? kinds.data() : nullptr;
}

// "cpu_core/cycles/" or "cpu/event=0xc0,umask=1/". None if this machine lacks that PMU.
Encodings EncodeOnPmu(const std::string& name, PerfKernel& kernel) {
  const std::string pmu = name.substr(0, name.find('/'));
  const std::string terms = name.substr(pmu.size() + 1, name.size() - pmu.size() - 2);
  if (const auto attr = EncodeTerms(pmu, terms, kernel)) return {{*attr, KindOf(*attr, kernel)}};
  if (!kernel.PmuFile(pmu, "type") && (pmu.starts_with("cpu") || pmu.starts_with("arm"))) return {};
  for (const PerfEvent::Encoding& plain : EncodePlainName(terms, kernel).value_or(Encodings{})) {
    if (plain.kind != nullptr ? plain.kind->name == pmu : pmu == "cpu") return {plain};
  }
  throw Error(fmt::format("cannot use the event '{}': {}/{} describes no such event or field", name, kPmuFolder, pmu));
}

// One code may mean different things to different kinds of core, so each kind must know the name itself.
Encodings EncodeNativeName(const std::string& name, const PfmEncoding& first, PerfKernel& kernel) {
  if (first.refusal == nullptr && IsGenericHardware(first.attr)) return OnEveryKind(first.attr, "", kernel);
  if (first.refusal == nullptr && KindOf(first.attr, kernel) == nullptr) return {{first.attr}};
  std::vector<perf_event_attr> known = EncodeForEachModel(name);
  if (first.refusal == nullptr) known.insert(known.begin(), first.attr);
  std::string in_sysfs = SplitModifiers(name).base;
  for (char& letter : in_sysfs) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  Encodings encodings;
  for (const CoreKind& kind : kernel.CoreKinds()) {
    const auto own = std::ranges::find(known, &kind, [&](const perf_event_attr& attr) { return KindOf(attr, kernel); });
    const bool is_listed = kernel.PmuFile(kind.name, "events/" + in_sysfs).has_value();
    if (const auto listed = is_listed ? EncodeTerms(kind.name, in_sysfs, kernel) : std::nullopt) {
      encodings.push_back({*listed, &kind});
    } else if (own != known.end()) {
      encodings.push_back({*own, &kind});
    }
  }
  return encodings;
}

// Empties the modifiers if they turn out to be a mask of libpfm4's, as in "L2_LINES_IN:I".
Encodings EncodeSpelling(const std::string& name, Spelling& spelling, PerfKernel& kernel) {
  if (std::ranges::count(spelling.base, '/') == 2 && spelling.base.ends_with('/'))
    return EncodeOnPmu(spelling.base, kernel);
  if (std::optional<Encodings> plain = EncodePlainName(spelling.base, kernel)) return std::move(*plain);
  const PfmEncoding bare = EncodeWithPfm(spelling.base);
  const PfmEncoding whole = EncodeWithPfm(name);
  const bool is_mask = whole.refusal == nullptr && (bare.refusal != nullptr || bare.attr.config != whole.attr.config);
  if (is_mask) spelling = {name};
  Encodings encodings = EncodeNativeName(spelling.base, is_mask ? whole : bare, kernel);
  if (!encodings.empty() || (bare.unknown_name && SomeProcessorHas(name))) return encodings;
  throw Error(fmt::format("cannot use the event '{}': {}; 'ludus-prof list events' shows the names", name,
                          bare.refusal != nullptr ? bare.refusal : "no kind of core here has it"));
}

}  // namespace

const std::vector<std::string>& DefaultEventNames() {
  // Four hardware events fit the counters of any current core without sharing.
  static const std::vector<std::string> names{"task-clock",   "page-faults", "context-switches", "cycles",
                                              "instructions", "branches",    "branch-misses"};
  return names;
}

PerfEvent ResolveEvent(const std::string& name, PerfKernel& kernel) {
  Spelling spelling = SplitModifiers(name);
  PerfEvent event{name, "count", EncodeSpelling(name, spelling, kernel)};
  event.asks_for_kernel = spelling.modifiers.find('k') != std::string::npos || name.find(":k") != std::string::npos;
  for (PerfEvent::Encoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    ApplyModifiers(spelling.modifiers, attr);
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK) event.unit = "ns";
  }
  return event;
}

std::vector<EventListing> KnownEvents(bool native) {
  std::vector<EventListing> events;
  events.reserve(kGenericEvents.size());
  for (const GenericEvent& event : kGenericEvents)
    events.push_back({std::string(event.name), "generic", std::string(event.description)});
  if (native) ListNativeEvents(events);
  return events;
}

}  // namespace ludus::trace
