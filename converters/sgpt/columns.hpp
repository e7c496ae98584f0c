#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "converters/sgpt/compressor.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/model/stream.hpp"

// The payload of a data record: events grouped by track and split into columns.
//
// Each track is a walk through time. A step is an event, or the end of the innermost open span, and costs the time
// since the step before. So a parent's duration, which its children nearly imply, is never stored whole. One more
// column says whose turn it is, so that a reader need not sort.

namespace ludus::trace::sgpt {

inline constexpr std::size_t kMostEventsInRecord = 1U << 16U;
inline constexpr char kEndOfText = '\n';

enum Column : std::uint8_t { kTables, kOrder, kSteps, kTimesAfterOpen, kTimesAfterOther, kValues, kIds, kColumnCount };

// What an event shares with others like it. A step names one, so the common event costs one number and its times.
struct Shape {
  enum Has : std::uint8_t { kHasValue = 1, kHasId = 2, kHasText = 4, kHasMeasures = 8 };

  StringId name;
  StringId category;
  TrackId thread;
  Kind kind;
  NumberType value_type;
  char phase;
  std::uint8_t has;
  std::uint32_t flags;

  bool operator==(const Shape&) const = default;
  [[nodiscard]] bool IsInterval() const { return kind == Kind::kSpan || kind == Kind::kFrame; }
  [[nodiscard]] bool HasExtra() const { return (has & (kHasId | kHasText | kHasMeasures)) != 0; }
};

// A record's events, in the small form in which they pass between threads. Ids are those of `tables`. The encoder takes
// rows in time order. The decoder leaves them track by track, and says in `sequence` how to hand them out.
struct EventRecord {
  struct Row {
    std::int64_t time;
    std::int64_t value;
    TrackId track;
    std::uint16_t shape;
    std::uint16_t extra;  // If the shape has one.
  };
  struct Extra {
    std::uint64_t id;
    std::uint32_t text_offset;
    std::uint32_t text_size;
  };

  [[nodiscard]] std::string_view TextOf(const Extra& extra) const {
    return {text.data() + extra.text_offset, extra.text_size};
  }
  // Gives the measures in every text the ids of the importer's other trace.
  void ImportTexts(Importer& importer) {
    const std::string own = std::exchange(text, {});
    for (Extra& extra : extras) {
      const std::string_view copy = importer.ImportText({own.data() + extra.text_offset, extra.text_size});
      extra.text_offset = static_cast<std::uint32_t>(text.size());
      extra.text_size = static_cast<std::uint32_t>(copy.size());
      text += copy;
    }
  }
  // Empties it, but keeps the room of its arrays.
  Trace& Reset() {
    shapes.clear();
    rows.clear();
    extras.clear();
    text.clear();
    return tables.emplace();
  }

  std::optional<Trace> tables;
  std::uint32_t run = 0;
  bool ordered = false;
  std::vector<Shape> shapes;
  std::vector<Row> rows;
  std::vector<Extra> extras;
  std::string text;
  std::vector<std::uint16_t> sequence;
  std::int64_t first_time = 0;
  std::int64_t last_time = 0;
};

std::string EncodeEvents(const EventRecord& record, Compressor& compressor);

// Without `keep_text`, only events that may spell measures get their text. Throws Undecodable.
void DecodeEvents(std::string_view payload, bool keep_text, Order order, EventRecord& record);

}  // namespace ludus::trace::sgpt
