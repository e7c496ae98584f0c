#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/trace.hpp"

// What the cuts by thread and by name choose. Each answer is remembered, and so is which globs have ever matched.

namespace ludus::trace {

class Globs {
 public:
  // `option` is how the user gave them.
  Globs(std::string_view option, std::vector<std::string> patterns)
      : option_(option), patterns_(std::move(patterns)), used_(patterns_.size()) {}

  [[nodiscard]] bool empty() const { return patterns_.empty(); }
  bool Match(std::string_view text);
  // Adds a notice for each glob that has not matched.
  void ReportUnused(Trace& trace) const;

 private:
  std::string_view option_;
  std::vector<std::string> patterns_;
  std::vector<bool> used_;
};

// By a thread's name or id.
class ThreadSelector : public Globs {
 public:
  using Globs::Globs;

  bool Selects(TrackId thread, const Trace& trace);

 private:
  std::vector<std::optional<bool>> known_;
};

// By the name of an event or a series. A stack sample goes with the spans that were open on its thread.
class NameSelector : public Globs {
 public:
  using Globs::Globs;

  // For events in time order.
  bool Selects(const Event& event, const Trace& trace);

 private:
  std::vector<std::optional<bool>> known_names_;
  std::vector<std::optional<bool>> known_series_;
  DenseMap<std::uint64_t, std::int64_t> selected_until_;  // By thread: the end of the spans that were selected.
};

}  // namespace ludus::trace
