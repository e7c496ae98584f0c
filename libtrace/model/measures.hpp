#pragma once

#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/limits.hpp"

// A measure is a number that we measured of an event, with a type. An event's measures are packed into the front of
// its text, so whatever moves events moves them too, and a batch is all that is needed to read them.
//
// Other formats, and programs that use the library, see measures as arguments: see measure_arguments.hpp.

namespace ludus::trace {

inline constexpr Limit kMeasureTypeLimit{1024, "kinds of count, GPU work and sample weight"};

// The numbers of these two enums are stored in .sgpt files: append, never renumber.
enum class MeasureKind : std::uint8_t {
  kCpuTime,    // Of a span, its children included.
  kCount,      // Likewise: instructions, allocations or anything else that `record --per-span` counts.
  kPassFrame,  // The number of the GPU frame that a pass belongs to.
  kGpuFrame,   // The number of the GPU frame that the event stands for.
  kGraph,      // The hash of a GPU frame's graph.
  kWork,       // What a GPU pass did, such as draw calls.
  kWeight,     // Of a stack sample, which may have several. Its type is the sample type.
};

// An index into a trace's MeasureTypes. Every trace has these; further counts, work and weights follow them.
enum class MeasureId : std::uint16_t { kNone, kCpuTime, kPassFrame, kGpuFrame, kGraph, kCpuSamples, kFirstOther };

struct Measure {
  MeasureKind kind;
  MeasureId id;
  std::int64_t value;  // A weight is never negative. The kinds about GPUs use all 64 bits, unsigned.
};

// What a stack sample with no weight counts as.
inline constexpr Measure kOneCpuSample{MeasureKind::kWeight, MeasureId::kCpuSamples, 1};

struct MeasureType {
  MeasureKind kind = MeasureKind::kWeight;
  std::string name{};
  std::string unit{};  // "ns", "bytes", "count", or what an imported profile says.

  bool operator==(const MeasureType&) const = default;
};

class MeasureTypes {
 public:
  MeasureTypes();

  MeasureId Intern(MeasureKind kind, std::string_view name, std::string_view unit);
  [[nodiscard]] const MeasureType& operator[](MeasureId id) const { return types_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(types_.size()); }

 private:
  std::vector<MeasureType> types_;
};

// The measures of an event, as a range: `for (const Measure& measure : Measures(batch.TextOf(event)))`.
//
// They are packed as kStart, which JSON cannot hold raw; two varints for each, its id and kind and then its value; and
// kEnd. Most take two or three bytes, which matters when events are sorted through a file.
class Measures {
 public:
  static constexpr char kStart = '\x1e';
  static constexpr char kEnd = 0;
  static constexpr std::size_t kLongestMeasure = 12;

  class Iterator {
   public:
    explicit Iterator(const char* at) : at_(at) { ++*this; }

    const Measure& operator*() const { return measure_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return measure_.id == MeasureId::kNone; }
    [[gnu::always_inline]] Iterator& operator++() {
      const std::uint64_t tag = Take();
      measure_ = {static_cast<MeasureKind>(tag & kKindMask), static_cast<MeasureId>(tag >> kKindBits),
                  tag == 0 ? 0 : static_cast<std::int64_t>(Take())};
      return *this;
    }

   private:
    friend class Measures;

    [[gnu::always_inline]] std::uint64_t Take() {
      std::uint64_t value = 0;
      for (unsigned shift = 0;; shift += 7) {
        const auto byte = static_cast<std::uint8_t>(*at_++);
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return value;
      }
    }

    const char* at_;
    Measure measure_{};
  };

  explicit Measures(std::string_view event_text) : text_(event_text) {}

  [[nodiscard]] bool empty() const { return !text_.starts_with(kStart); }
  [[nodiscard]] Iterator begin() const { return Iterator(empty() ? &kEnd : text_.data() + 1); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }

  [[nodiscard]] std::optional<std::int64_t> Find(MeasureId id) const {
    for (const Measure& measure : *this) {
      if (measure.id == id) return measure.value;
    }
    return std::nullopt;
  }
  [[nodiscard]] std::vector<Measure> List() const;
  // The event's text without them.
  [[nodiscard]] std::string_view Rest() const;

  // Writes one measure of those between kStart and kEnd, and returns where it ends.
  [[gnu::always_inline]] static char* Put(char* at, const Measure& measure) {
    const auto put = [&](std::uint64_t value) {
      for (; value >= 0x80; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
      *at++ = static_cast<char>(value);
    };
    put(static_cast<std::uint64_t>(measure.id) << kKindBits | static_cast<std::uint64_t>(measure.kind));
    put(static_cast<std::uint64_t>(measure.value));
    return at;
  }

 private:
  static constexpr unsigned kKindBits = 3;
  static constexpr unsigned kKindMask = (1U << kKindBits) - 1;

  std::string_view text_;
};

// Appends an event's whole text: these measures, if there are any, and then the rest, which must not lie in `out`.
void AppendEventText(std::string& out, std::span<const Measure> measures, std::string_view rest);
std::string WithMeasures(std::span<const Measure> measures, std::string_view rest);

// Passes each weight of a stack sample to `use`.
template <class Use>
void ForEachWeight(std::string_view sample_text, Use use) {
  const Measures weights(sample_text);
  if (weights.empty()) use(kOneCpuSample);
  for (const Measure& weight : weights) use(weight);
}

}  // namespace ludus::trace
