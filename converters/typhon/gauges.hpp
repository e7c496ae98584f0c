#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::typhon {

// How a value is stored in a snapshot. A percentage is 32 bits of hundredths.
enum class ValueKind : std::uint8_t { kNarrow, kWide, kSigned, kPercent };

struct Gauge {
  std::uint16_t id;
  std::string_view name;
  ValueKind kind;
  std::string_view unit;
  Behaviour behaviour = Behaviour::kLevel;
  std::uint16_t capacity = 0;  // The gauge that bounds this one, or 0.
};

// Null for an id that is newer than this table.
const Gauge* FindGauge(std::uint16_t id);
// Such an id is named by its number.
std::string GaugeName(std::uint16_t id);
std::optional<std::uint16_t> GaugeNamed(std::string_view name);
// All that is known of such a gauge's unit.
std::string_view UnitOfKind(ValueKind kind);

}  // namespace ludus::trace::typhon
