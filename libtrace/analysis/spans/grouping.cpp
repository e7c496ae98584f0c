#include "libtrace/analysis/spans/grouping.hpp"

#include <array>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 7> kFieldNames{"name",    "thread", "category", "path",
                                                      "process", "module", "line"};
constexpr std::string_view kArgumentPrefix = "arg:";

// Every row spells out its whole path, so a report grows with the square of the depth. Deeper spans join the row of
// their ancestor at this depth.
constexpr std::uint32_t kDeepestPath = 2048;

}  // namespace

GroupBy GroupBy::Parse(std::string_view text) {
  if (text.size() > kArgumentPrefix.size() && text.starts_with(kArgumentPrefix)) {
    return {Field::kArgument, std::string(text.substr(kArgumentPrefix.size()))};
  }
  for (std::size_t index = 0; index < kFieldNames.size(); ++index) {
    if (text == kFieldNames[index]) return {static_cast<Field>(index), {}};
  }
  throw Error(
      fmt::format("cannot group by '{}'; use name, thread, process, category, path, module, line or arg:KEY", text));
}

std::string GroupBy::ToString() const {
  return field == Field::kArgument ? std::string(kArgumentPrefix) + argument
                                   : std::string(kFieldNames.at(Index(field)));
}

std::uint32_t Grouping::Intern(std::uint32_t parent, StringId name) {
  const PathTable::Path path{parent, PathTable::Step::kSpan, Index(name)};
  const bool pools = by_.field != GroupBy::Field::kPath && size() + 1 >= limit_.most && groups_.Find(path) == kNoGroup;
  const std::uint32_t group = groups_.Intern(pools ? PathTable::Path{kNoGroup, PathTable::Step::kRest} : path);
  limit_.Check(groups_.size());
  return group;
}

std::uint32_t Grouping::GroupOfOther(const Event& span, const Batch& batch, std::uint32_t parent) {
  if (by_.field == GroupBy::Field::kPath) {
    return parent != kNoGroup && groups_.Length(parent) == kDeepestPath ? parent : Intern(parent, span.name);
  }
  const auto labelled = [&](std::string_view label) { return Intern(kNoGroup, labels_.Intern(label)); };
  if (by_.field == GroupBy::Field::kArgument) {
    const JsonView value = FindMember(batch.ArgsOf(span), by_.argument);
    saw_unlabelled_ = saw_unlabelled_ || !value.Exists();
    if (!value.Exists()) return labelled(fmt::format("[No {}]", by_.argument));
    return labelled(value.Label().value_or(std::string(value.text())));
  }
  const bool by_track = by_.IsOfTracks();
  std::uint32_t& known = GrowTo(by_id_, by_track ? Index(span.track) : Index(span.category), kNoGroup);
  if (known != kNoGroup) return known;
  if (by_track) return known = labelled(by_.NameOf(span.track, trace_));
  saw_unlabelled_ = saw_unlabelled_ || span.category == StringId::kEmpty;
  return known = labelled(span.category == StringId::kEmpty ? "[No category]" : trace_.strings[span.category]);
}

std::uint32_t Grouping::GroupApart(const Event& span, std::uint32_t parent) {
  if (by_.field == GroupBy::Field::kPath) return Intern(parent, span.name);
  return Intern(kNoGroup, by_.field == GroupBy::Field::kName ? span.name : labels_.Intern(trace_.strings[span.name]));
}

std::string_view Grouping::LastName(std::uint32_t group) const {
  if (groups_[group].step == PathTable::Step::kRest) return kPooled;
  const bool of_trace = by_.field == GroupBy::Field::kName || by_.field == GroupBy::Field::kPath;
  return (of_trace ? trace_.strings : labels_)[StringId{groups_[group].id}];
}

std::string Grouping::Name(std::uint32_t group) const {
  std::vector<std::uint32_t> ancestors;
  for (std::uint32_t above = Parent(group); above != kNoGroup; above = Parent(above)) ancestors.push_back(above);
  std::string name;
  for (auto above = ancestors.rbegin(); above != ancestors.rend(); ++above)
    name.append(LastName(*above)).append(kPathSeparator);
  return name.append(LastName(group));
}

}  // namespace ludus::trace
