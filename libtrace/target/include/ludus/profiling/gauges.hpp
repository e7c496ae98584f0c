#pragma once

#include <string_view>

#include "ludus/profiling/config.hpp"

// Gauges are declared once, and sampled together: one record and one timestamp for a whole snapshot.

LUDUS_PROBE_BEGIN

using GaugeId = std::uint16_t;

enum class GaugeValueKind : std::uint8_t { kCount, kBytes, kNanoseconds, kSigned, kReal };
enum class GaugeBehaviour : std::uint8_t { kLevel, kCumulative, kCapacity };

struct GaugeDescriptor {
  GaugeId Id = 0;  // The program's own, and stable from one version of it to the next.
  std::string_view Name;
  GaugeValueKind Kind = GaugeValueKind::kCount;
  GaugeBehaviour Behaviour = GaugeBehaviour::kLevel;
  std::string_view BoundedBy{};  // The name of a capacity.
};

struct GaugeValue {
  GaugeValue() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  GaugeValue(GaugeId id, Number value) noexcept : Id(id), IsReal(std::is_floating_point_v<Number>) {
    if constexpr (std::is_floating_point_v<Number>) {
      const auto real = static_cast<double>(value);
      __builtin_memcpy(&Bits, &real, sizeof Bits);
    } else {
      Bits = static_cast<std::uint64_t>(value);
    }
  }

  std::uint32_t Id = 0;
  std::uint32_t IsReal = 0;
  std::uint64_t Bits = 0;
};

// False if the id or the name is another gauge's, or the registry is full.
LUDUS_PROBE_API bool DeclareGauge([[maybe_unused]] const GaugeDescriptor& gauge) noexcept LUDUS_PROBE_OR(false);
// A capacity that is fixed at start-up. Every capture gets it once, however late it begins.
LUDUS_PROBE_API bool DeclareCapacity([[maybe_unused]] GaugeId id, [[maybe_unused]] std::string_view name,
                                     [[maybe_unused]] GaugeValueKind kind,
                                     [[maybe_unused]] std::uint64_t capacity) noexcept LUDUS_PROBE_OR(false);
// False if nothing records, or the snapshot was dropped.
LUDUS_PROBE_API bool RecordGauges([[maybe_unused]] BorrowedView<const GaugeValue> values) noexcept
    LUDUS_PROBE_OR(false);

LUDUS_PROBE_END
