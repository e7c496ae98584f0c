#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/limits.hpp"
#include "libtrace/model/event.hpp"
#include "libtrace/model/measures.hpp"

namespace ludus::trace {

inline constexpr Limit kSpanCountLimit{64, "kinds of count on spans"};

// What the spans of one group measured of one thing, such as instructions.
struct SpanCount {
  std::uint64_t spans = 0;  // Those that have the count.
  Int128 total = 0;
  Int128 self = 0;  // Less that of the spans inside which have it too.
};

// Totals, for each group of spans, of the counts that `record --per-span` gives them (span_counts.hpp).
class SpanCountTable {
 public:
  // For spans, as the Nester opens them. A clipped span's counts are not of its part, so they are left out.
  void Open(std::uint32_t group, const Event& span, const Measures& measures, const MeasureTypes& types,
            std::uint32_t lane);
  void EndRun() { lanes_.clear(); }

  // In the order in which they were met. CPU time is one of them.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  // One for each name.
  [[nodiscard]] std::vector<SpanCount> Of(std::uint32_t group) const;

 private:
  struct OpenSpan {
    std::int64_t end;
    std::uint32_t group;
  };
  // For each count, the open spans that have it.
  using Lane = std::vector<std::vector<OpenSpan>>;

  std::uint32_t AddType(MeasureId type, const std::string& name);

  std::vector<std::string> names_;
  std::vector<std::uint32_t> columns_;  // By the type of measure.
  std::vector<std::vector<SpanCount>> groups_;
  std::vector<Lane> lanes_;
};

}  // namespace ludus::trace
