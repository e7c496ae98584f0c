#pragma once

#include <cstdint>
#include <string_view>

namespace ludus::trace::typhon {

// The record kinds that mean more than a span or an instant of their name.
enum RecordKind : std::uint8_t {
  kTickStart = 0,
  kTickEnd = 1,
  kSchedulerChunk = 10,
  kFirstIoCompletion = 56,
  kLastIoCompletion = 58,
  kSnapshot = 76,
  kThreadInfo = 77,
  kNamedSpan = 246,
};

// Nothing in a record says whether it is a span, so one of a kind that is not listed cannot be read.
enum class Shape : std::uint8_t { kUnknown, kInstant, kSpan };

struct KindInfo {
  Shape shape = Shape::kUnknown;
  std::string_view name;
};

const KindInfo& InfoOfKind(std::uint8_t kind);
// The part of the engine that a kind's name points to.
std::string_view CategoryOfKind(std::uint8_t kind);

}  // namespace ludus::trace::typhon
