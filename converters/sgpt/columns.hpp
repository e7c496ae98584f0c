#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/model/trace.hpp"

// The payload of a data record: events grouped by track and split into columns.
//
// Each track is a walk through time. A step is an event, or the end of the innermost open span, and costs the time
// since the step before. So a parent's duration, which its children nearly imply, is never stored whole.

namespace ludus::trace::sgpt {

inline constexpr std::size_t kMostEventsInRecord = 1U << 16U;

enum Column : std::uint8_t {
  kTables,
  kSteps,
  kTimesAfterOpen,
  kTimesAfterOther,
  kValues,
  kIds,
  kRanks,
  kTextSizes,
  kText,
  kColumnCount
};

// What an event shares with others like it. A step names one, so the common event costs one number and its times.
struct Shape {
  enum Has : std::uint8_t { kHasValue = 1, kHasId = 2, kHasText = 4 };

  StringId name;
  StringId category;
  TrackId thread;
  Kind kind;
  NumberType value_type;
  char phase;
  std::uint8_t has;
  std::uint32_t flags;

  bool operator==(const Shape&) const = default;
};

// The batch's ids are those of `tables`, and its events are in time order.
std::string EncodeEvents(const Trace& tables, const Batch& batch);

// Fills a new Trace, and the batch with events in time order whose positions count from 0. Throws Undecodable.
void DecodeEvents(std::string_view payload, bool keep_text, Trace& tables, Batch& batch);

}  // namespace ludus::trace::sgpt
