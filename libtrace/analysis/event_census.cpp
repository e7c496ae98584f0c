#include "libtrace/analysis/event_census.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

namespace ludus::trace {
namespace {

std::string_view PluralOf(Kind kind) {
  switch (kind) {
    case Kind::kFrameMark:
    case Kind::kFrame: return "frames";
    case Kind::kUnfinished: return "unfinished spans";
    case Kind::kSpan: return "spans";
    case Kind::kInstant: return "instants";
    case Kind::kFlowStart:
    case Kind::kFlowStep:
    case Kind::kFlowEnd: return "flows";
    case Kind::kCounter: return "counter samples";
    case Kind::kSample: return "stack samples";
    case Kind::kLoss: return "reports of dropped events";
    case Kind::kGpuPass: return "unplaced GPU passes";
    default: return "other events";
  }
}

}  // namespace

EventCensus::Others EventCensus::AllBut(std::initializer_list<Kind> kept) const {
  Others others;
  std::vector<std::string_view> names;
  for (unsigned number = 0; number < kKindCount; ++number) {
    const auto kind = static_cast<Kind>(number);
    if (Count(kind) == 0 || kind == Kind::kMetadata || std::find(kept.begin(), kept.end(), kind) != kept.end())
      continue;
    others.count += Count(kind);
    if (names.empty() || names.back() != PluralOf(kind)) names.push_back(PluralOf(kind));
  }
  for (std::size_t index = 0; index < names.size(); ++index)
    others.what.append(index == 0 ? "" : index + 1 == names.size() ? " or " : ", ").append(names[index]);
  return others;
}

}  // namespace ludus::trace
