#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/number.hpp"
#include "libtrace/model/ids.hpp"

namespace ludus::trace {

// What a span is called that came with no name.
inline constexpr std::string_view kNoName = "[No name]";

// The numbers are stored in .sgpt files: append, never renumber.
enum class Kind : std::uint8_t {
  kFrameMark,   // The boundary between two frames. id: one more than the number of the frame that it begins, or 0.
  kFrame,       // A whole frame, such as a tick. value: duration; id: likewise.
  kUnfinished,  // A span that never ended. value: how long it is known to have lasted, or 0.
  kSpan,        // value: duration.
  kBegin,       // Halves of a span. Sources may give them; sinks that ask for order never see them.
  kEnd,
  kInstant,
  kCounter,  // value: the bits of a Number. The track is the series.
  kFlowStart,
  kFlowStep,
  kFlowEnd,
  kSample,    // value: a StackId. Its weights are measures. With kNoDuration it has no time.
  kLoss,      // value: how many things the producer dropped; name: what they were.
  kMetadata,  // About a track, not about a moment.
  kOther,     // Carried along for the format that it came from.
  kGpuPass,   // A GPU pass with no place on the timeline. value: duration. One with a place is a kSpan.
};
inline constexpr unsigned kKindCount = 16;

// The bits are stored in .sgpt files too. The high 16 are private to the pairer.
enum Flag : unsigned {
  kClipped = 1U << 0U,           // Shortened by a cut, so the duration is no measurement.
  kEstimated = 1U << 1U,         // Scaled up from a multiplexed counter.
  kNoDuration = 1U << 2U,        // Happened, but was not timed: its time only gives it a place in the order.
  kFlowIn = 1U << 3U,            // The flow `id` arrives at this span.
  kFlowOut = 1U << 4U,           // The flow `id` leaves this span.
  kListed = 1U << 5U,            // A sample that its file kept apart from the events.
  kMeasuresInText = 1U << 6U,    // Its measures are spelt as arguments, so a reader that skips text keeps this.
  kLocalId = 1U << 7U,           // A flow whose id means something only within its process.
  kBindsToNext = 1U << 8U,       // A flow's end that belongs to the span after it, not the one around it.
  kAbandons = 1U << 9U,          // An end that the producer added for a span that was still open.
  kRenames = 1U << 10U,          // An end whose `category` is the name that its span was given after it began.
  kOfGpu = 1U << 11U,            // A frame, or an instant, that stands for a GPU frame.
  kEssential = kMeasuresInText,  // The name that it was released under.
};

// Whether a reader that skips text must keep that of such an event. Any sample's fields may spell its weights.
inline bool MaySpellMeasures(Kind kind, unsigned flags) {
  return kind == Kind::kSample || (flags & kMeasuresInText) != 0;
}

// One row of a trace: a cache line, with no pointers.
struct Event {
  std::int64_t time = 0;  // Nanoseconds after the run's base_ns.
  std::int64_t value = 0;
  std::uint64_t position = 0;  // Rises through the source; breaks ties, and locates defects.
  std::uint64_t id = 0;        // Of a flow, a frame, or the operation on an async track.
  TrackId track{};
  TrackId thread{};  // Who wrote it, where the track is not a thread.
  StringId name{};
  StringId category{};
  std::uint32_t text_offset = 0;
  std::uint32_t text_size = 0;
  Kind kind = Kind::kOther;
  NumberType value_type{};
  char phase = 0;  // Chrome's letter, where `kind` does not determine it.
  unsigned flags = 0;

  [[nodiscard]] bool Has(unsigned flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool HasTime() const { return kind != Kind::kMetadata; }
  [[nodiscard]] bool IsInterval() const { return kind == Kind::kSpan || kind == Kind::kFrame; }
  [[nodiscard]] std::int64_t End() const { return IsInterval() ? time + value : time; }
  [[nodiscard]] TrackId Writer() const { return thread == TrackId::kNone ? track : thread; }
  [[nodiscard]] Number Value() const { return {static_cast<std::uint64_t>(value), value_type}; }
  [[nodiscard]] StackId Stack() const { return static_cast<StackId>(value); }
  void SetValue(Number number) {
    value = static_cast<std::int64_t>(number.bits);
    value_type = number.type;
  }
};
static_assert(sizeof(Event) == 64);

inline bool IsTimelessSample(const Event& event) { return event.kind == Kind::kSample && event.Has(kNoDuration); }

// Claims the memory of a later event in an array, which another core probably read last.
inline void PrefetchToWrite(const Event* event, std::size_t ahead) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(event) + ahead * sizeof(Event);
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(address));  // The builtin only reads, unless the whole build targets a newer processor.
#else
  __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
}

// Time order: at one time, frames come first, then spans from the outermost in, then the rest as they were written.
inline bool InTimeOrder(const Event& first, const Event& second) {
  if (first.time != second.time) return first.time < second.time;
  const auto rank = [](const Event& event) { return event.kind < Kind::kBegin ? event.kind : Kind::kBegin; };
  if (rank(first) != rank(second)) return rank(first) < rank(second);
  if (first.IsInterval() && first.value != second.value) return first.value > second.value;
  return first.position < second.position;
}

// An event's text is up to three lists of JSON members (`"a":1,"b":2`, valid and without white space), joined by a
// control character, which JSON cannot hold raw. Its measures (measures.hpp) may come before them, and Split
// leaves those out. Stages that only move events treat it all as one string.
struct EventText {
  static constexpr char kSeparator = '\x1f';

  std::string_view args{};
  std::string_view fields{};      // What the source format said that the model has no place for.
  std::string_view end_fields{};  // The same, from the end of a span that came in halves.

  static EventText Split(std::string_view text);
  [[nodiscard]] std::string Join() const;
};

// What one thread changes with every event must not share a cache line with what another thread uses.
inline constexpr std::size_t kCacheLine = 64;

// A few thousand events of one run, and the text that they refer to.
struct alignas(kCacheLine) Batch {
  std::vector<Event> events;
  std::string text;
  std::uint32_t run = 0;
  bool ordered = false;  // The whole run is paired and in time order.
  // Only under Order::kPerTrack, where the batch may not be in time order: no later batch has an earlier span or frame.
  std::optional<std::int64_t> earliest_to_come{};

  void Add(const Event& event, std::string_view event_text = {}) { SetText(events.emplace_back(event), event_text); }
  // Hot loops build an event where it will stay: copying one whose fields were just stored stalls the processor.
  void SetText(Event& event, std::string_view event_text) {
    event.text_offset = static_cast<std::uint32_t>(text.size());
    event.text_size = static_cast<std::uint32_t>(event_text.size());
    if (!event_text.empty()) text.append(event_text);
  }
  [[nodiscard]] std::string_view TextOf(const Event& event) const {
    return {text.data() + event.text_offset, event.text_size};
  }
  [[nodiscard]] std::string_view ArgsOf(const Event& event) const { return EventText::Split(TextOf(event)).args; }
  [[nodiscard]] std::size_t Bytes() const { return events.size() * sizeof(Event) + text.size(); }
  // Small enough to stay in a core's cache from one stage to the next.
  [[nodiscard]] bool Full() const { return Bytes() >= (256U << 10U); }
  void Clear() {
    events.clear();
    text.clear();
  }
};

}  // namespace ludus::trace
