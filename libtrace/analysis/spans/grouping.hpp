#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/analysis/path_table.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// What makes two spans, or two stack samples, the same row of a summary.
struct GroupBy {
  enum class Field { kName, kThread, kCategory, kPath, kProcess, kModule, kLine, kArgument };

  Field field = Field::kName;
  std::string argument;

  // From a field's name, such as "thread", or "arg:KEY". Throws Error.
  static GroupBy Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;
  // Spans have no module and no line, and then go by their names. Samples go by function unless GroupsSamples.
  [[nodiscard]] bool IsOnlyOfSamples() const { return field == Field::kModule || field == Field::kLine; }
  [[nodiscard]] bool IsOfTracks() const { return field == Field::kThread || field == Field::kProcess; }
  [[nodiscard]] bool GroupsSamples() const { return IsOnlyOfSamples() || IsOfTracks(); }
  [[nodiscard]] GroupBy OfSpans() const { return IsOnlyOfSamples() ? GroupBy{} : *this; }
  // For a grouping that IsOfTracks.
  [[nodiscard]] std::string NameOf(TrackId track, const Trace& trace) const {
    return trace.TrackName(field == Field::kProcess ? trace.ProcessOf(track) : track);
  }
};

// Numbers the groups that spans fall in, from 0 in the order of first appearance.
class Grouping {
 public:
  static constexpr std::uint32_t kNoGroup = PathTable::kNone;
  static constexpr std::string_view kPathSeparator = " > ";
  static constexpr std::string_view kPooled = "[Other]";

  Grouping(const Trace& trace, GroupBy by, Limit limit = kGroupLimit)
      : trace_(trace), by_(std::move(by)), limit_(limit) {}

  std::uint32_t GroupOf(const Event& span, const Batch& batch, std::uint32_t parent) {
    if (by_.field != GroupBy::Field::kName) return GroupOfOther(span, batch, parent);
    const std::uint32_t known = GrowTo(by_id_, Index(span.name), kNoGroup);
    return known != kNoGroup ? known : by_id_[Index(span.name)] = Intern(kNoGroup, span.name);
  }

  // A group named after the span, whatever the others are grouped by.
  std::uint32_t GroupApart(const Event& span, std::uint32_t parent);

  // For a path, all of it.
  [[nodiscard]] std::string Name(std::uint32_t group) const;
  [[nodiscard]] std::string_view LastName(std::uint32_t group) const;
  // Only paths have one.
  [[nodiscard]] std::uint32_t Parent(std::uint32_t group) const { return groups_[group].parent; }
  [[nodiscard]] std::uint32_t Depth(std::uint32_t group) const { return groups_.Length(group) - 1; }
  [[nodiscard]] std::uint32_t size() const { return groups_.size(); }
  // Past the limit, paths are refused. Any other spans whose group would be new share one called kPooled.
  [[nodiscard]] bool HasPooled() const { return groups_.Find({kNoGroup, PathTable::Step::kRest}) != kNoGroup; }
  // True if there are spans, and all lack the category or argument that they are grouped by.
  [[nodiscard]] bool NoSpanHasLabel() const { return size() == 1 && saw_unlabelled_; }
  [[nodiscard]] const GroupBy& by() const { return by_; }

 private:
  std::uint32_t GroupOfOther(const Event& span, const Batch& batch, std::uint32_t parent);
  // The name is the trace's for names and paths, else one of `labels_`.
  std::uint32_t Intern(std::uint32_t parent, StringId name);

  const Trace& trace_;
  GroupBy by_;
  Limit limit_;
  StringTable labels_;
  bool saw_unlabelled_ = false;
  PathTable groups_;
  std::vector<std::uint32_t> by_id_;  // By the id of the name, track or category.
};

}  // namespace ludus::trace
