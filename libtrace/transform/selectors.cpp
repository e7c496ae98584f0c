#include "libtrace/transform/selectors.hpp"

#include <fmt/format.h>

#include "libtrace/base/glob.hpp"

namespace ludus::trace {
namespace {

template <class Decide>
bool Remembered(std::vector<std::optional<bool>>& answers, std::uint32_t index, Decide decide) {
  std::optional<bool>& answer = GrowTo(answers, index);
  if (!answer) answer = decide();
  return *answer;
}

}  // namespace

bool Globs::Match(std::string_view text) {
  bool any = false;
  for (std::size_t index = 0; index < patterns_.size(); ++index) {
    if (GlobMatches(patterns_[index], text)) used_[index] = any = true;
  }
  return any;
}

void Globs::ReportUnused(Trace& trace) const {
  for (std::size_t index = 0; index < patterns_.size(); ++index) {
    if (!used_[index]) trace.notices.try_emplace(fmt::format("{} '{}' matched nothing", option_, patterns_[index]));
  }
}

bool ThreadSelector::Selects(TrackId thread, const Trace& trace) {
  return Remembered(known_, Index(thread), [&] {
    const bool by_name = Match(trace.TrackName(thread));
    return Match(trace.strings[trace.Key(thread).label]) || by_name;
  });
}

bool NameSelector::Selects(const Event& event, const Trace& trace) {
  if (event.kind == Kind::kCounter)
    return Remembered(known_series_, Index(event.track), [&] { return Match(trace.TrackName(event.track)); });
  const bool matches = Remembered(known_names_, Index(event.name), [&] { return Match(trace.strings[event.name]); });
  if (!matches && event.kind != Kind::kSample) return false;
  const std::int64_t* const until = selected_until_.Find(Index(event.track));
  if (event.kind == Kind::kSpan || event.kind == Kind::kUnfinished) {
    const std::int64_t end = event.kind == Kind::kSpan ? event.End() : INT64_MAX;
    if (until == nullptr || end > *until) selected_until_[Index(event.track)] = end;
  }
  return matches || (until != nullptr && event.time < *until);
}

}  // namespace ludus::trace
