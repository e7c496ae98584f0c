#include "converters/perf_data/event_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace::perf_data {
namespace {

constexpr std::uint64_t kKnownSampleFields = (1U << 25U) - 1;
constexpr std::uint64_t kKnownReadFields = (1U << 5U) - 1;
constexpr std::size_t kLongestEventName = 200;

std::size_t WordsFor(const SampledEvent& event, std::uint64_t fields) {
  return std::popcount(event.attr.sample_type & fields);
}

// For a file that was cut off before its names.
std::string NameByNumber(const perf_event_attr& attr) {
  constexpr std::array kHardware{"cycles",   "instructions",  "cache-references", "cache-misses",
                                 "branches", "branch-misses", "bus-cycles"};
  constexpr std::array kSoftware{"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                 "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                 "emulation-faults", "dummy"};
  if (attr.type == PERF_TYPE_HARDWARE && attr.config < kHardware.size()) return kHardware.at(attr.config);
  if (attr.type == PERF_TYPE_SOFTWARE && attr.config < kSoftware.size()) return kSoftware.at(attr.config);
  return fmt::format("event-{}-{:#x}", attr.type, attr.config);
}

std::string FullName(const SampledEvent& event) {
  return event.name.empty() ? NameByNumber(event.attr) : ToValidUtf8(event.name.substr(0, kLongestEventName));
}

// Without what only says how it was sampled: "cycles:ppp" and "cycles/period=1000/u" are both cycles.
std::string ShortName(const SampledEvent& event) {
  constexpr std::array<std::string_view, 5> kTerms{"period=", "freq=", "call-graph=", "stack-size=", "max-stack="};
  std::string name = FullName(event);
  if (const std::size_t slash = name.find('/', 1); slash != std::string::npos) {
    const std::string_view terms = std::string_view(name).substr(slash + 1);
    // A PMU's name is followed by what to count, which may also come after such a term.
    const bool is_generic = event.attr.type < PERF_TYPE_RAW &&
                            std::ranges::any_of(kTerms, [&](std::string_view term) { return terms.starts_with(term); });
    if (is_generic) return name.substr(0, slash);
    return name.rfind('/') > slash ? name.substr(0, name.rfind('/') + 1) : name;
  }
  const std::size_t colon = name.rfind(':');
  const bool has_modifiers = colon != std::string::npos && colon > 0 &&
                             name.find_first_not_of("ukhIGHpPSDWebR", colon + 1) == std::string::npos &&
                             (event.attr.type != PERF_TYPE_TRACEPOINT || name.find(':') < colon);
  return has_modifiers ? name.substr(0, colon) : name;
}

bool CountsNanoseconds(const SampledEvent& event) {
  const bool is_clock = event.attr.config == PERF_COUNT_SW_CPU_CLOCK || event.attr.config == PERF_COUNT_SW_TASK_CLOCK;
  return event.attr.type == PERF_TYPE_SOFTWARE && (is_clock || event.name.starts_with("offcpu-time"));
}

}  // namespace

StackKind SampledEvent::stacks() const {
  if (Has(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) return StackKind::kDwarf;
  if (Has(PERF_SAMPLE_BRANCH_STACK) && (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0)
    return StackKind::kBranches;
  return Has(PERF_SAMPLE_CALLCHAIN) ? StackKind::kChain : StackKind::kNone;
}

void EventTable::Add(std::string_view attr, Words ids) {
  kSampledEventLimit.Check(events_.size() + 1);
  kEventIdLimit.Check(by_id_.size() + ids.size());
  SampledEvent& event = events_.emplace_back();
  attr.copy(reinterpret_cast<char*>(&event.attr), sizeof event.attr);
  if (event.attr.sample_type > kKnownSampleFields || event.attr.read_format > kKnownReadFields) {
    throw Error(fmt::format(
        "has samples with fields that this version does not know (sample_type {:#x}, read_format {:#x}); record with "
        "fewer options",
        event.attr.sample_type, event.attr.read_format));
  }
  has_branch_counters_ |= (event.attr.branch_sample_type & kBranchCounters) != 0;
  for (std::size_t index = 0; index < ids.size(); ++index) by_id_[ids[index]] = &event;
}

void EventTable::InternTypes(MeasureTypes& types) {
  std::map<std::string, unsigned> short_names, given;
  for (const SampledEvent& event : events_) ++short_names[ShortName(event)];
  for (SampledEvent& event : events_) {
    std::string name = ShortName(event);
    if (short_names[name] > 1) name = FullName(event);
    if (const unsigned uses = ++given[name]; uses > 1) name += fmt::format("#{}", uses);
    if (event.type == MeasureId::kNone)
      event.type = types.Intern(MeasureKind::kWeight, name, CountsNanoseconds(event) ? "ns" : "count");
  }
}

SampledEvent* EventTable::WithId(std::uint64_t id) {
  if (events_.empty()) return nullptr;
  if (events_.size() == 1 || id == 0) return &events_.front();
  SampledEvent* const* const found = by_id_.Find(id);
  return found != nullptr ? *found : nullptr;
}

// perf sees to it that the id has one place in the records of all events.
SampledEvent* EventTable::OfSample(const Record& sample) {
  if (events_.size() < 2) return WithId(0);
  const SampledEvent& first = events_.front();
  const Words words(sample.bytes.substr(sizeof(perf_event_header)));
  const bool comes_first = first.Has(PERF_SAMPLE_IDENTIFIER);
  if (!comes_first && !first.Has(PERF_SAMPLE_ID)) return nullptr;
  const std::size_t place =
      comes_first ? 0 : WordsFor(first, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
  return place < words.size() ? WithId(words[place]) : nullptr;
}

std::uint64_t EventTable::TimeOf(const Record& record) {
  const Words words(record.bytes.substr(sizeof(perf_event_header)));
  if (events_.empty() || events_.front().attr.sample_id_all == 0 || words.size() == 0) return 0;
  const bool is_sample = record.header().type == PERF_RECORD_SAMPLE;
  // Without an identifier, all events' records end alike.
  const std::uint64_t id = events_.front().Has(PERF_SAMPLE_IDENTIFIER) ? words[words.size() - 1] : 0;
  const SampledEvent* const event = is_sample ? OfSample(record) : WithId(id);
  if (event == nullptr || !event->Has(PERF_SAMPLE_TIME)) return 0;
  const std::size_t before = WordsFor(*event, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID);
  const std::size_t after =
      WordsFor(*event, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
  if ((is_sample ? before : after) >= words.size()) return 0;
  return words[is_sample ? before : words.size() - 1 - after];
}

}  // namespace ludus::trace::perf_data
