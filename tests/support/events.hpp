#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "libtrace/model/measures.hpp"
#include "libtrace/model/stream.hpp"
#include "libtrace/model/trace.hpp"

// For tests that put events straight into a stage, and read what comes out.

namespace ludus::test {

struct TextEvent : trace::Event {
  std::string text{};
  std::uint32_t run = 0;
};
using Events = std::vector<TextEvent>;

// A trace that a test makes event by event, as a source.
class MadeTrace final : public trace::Source {
 public:
  // The event is on the thread "main", and can be changed until the next is added.
  TextEvent& Add(trace::Kind kind, std::string_view name, std::int64_t time, std::int64_t value = 0) {
    TextEvent& event = events.emplace_back();
    event.kind = kind;
    event.name = trace.strings.Intern(name);
    event.time = time;
    event.value = value;
    event.track = Thread("main");
    return event;
  }

  trace::TrackId Thread(std::string_view name, std::uint32_t run = 0) {
    trace.EnsureRun(run);
    return trace.Thread(trace.Process(run, "1"), name);
  }

  // Gives the events their positions in the file, which are `step` apart.
  void Number(std::uint64_t step = 1) {
    for (std::size_t index = 0; index < events.size(); ++index) events[index].position = step * (index + 1);
  }

  bool Next(trace::Batch& batch) override {
    batch.Clear();
    if (next_ == events.size()) return false;
    batch.run = events[next_].run;
    batch.ordered = ordered;
    for (; next_ < events.size() && events[next_].run == batch.run && batch.events.size() < batch_size; ++next_)
      batch.Add(events[next_], events[next_].text);
    return true;
  }

  // A line for each event, such as "span Update 10+5 on worker". It leaves out what is 0, and the thread "main".
  [[nodiscard]] std::vector<std::string> Describe(const Events& list) const {
    constexpr std::array<const char*, trace::kKindCount> kKinds{
        "mark", "frame", "unfinished", "span",   "begin", "end",      "instant", "counter",
        "flow", "step",  "flow-end",   "sample", "loss",  "metadata", "other",   "pass"};
    std::vector<std::string> lines;
    for (const TextEvent& event : list) {
      std::string line = fmt::format("{} {} {}", kKinds.at(Index(event.kind)), trace.strings[event.name], event.time);
      if (event.value != 0) line += fmt::format("+{}", event.value);
      if (event.id != 0) line += fmt::format(" id {}", event.id);
      if (event.category != trace::StringId::kEmpty) line += fmt::format(" in {}", trace.strings[event.category]);
      const trace::TrackKey& track = trace.Key(event.track);
      const std::string_view place = trace.strings[event.kind == trace::Kind::kCounter ? track.group : track.label];
      if (place != "main") line += fmt::format(" on {}", place);
      if (event.run != 0) line += fmt::format(" run {}", event.run);
      if (event.flags != 0) line += event.flags == trace::kClipped ? " clipped" : fmt::format(" flags {}", event.flags);
      const trace::Measures measures(event.text);
      for (const trace::Measure& measure : measures) line += fmt::format(" measure {}", measure.value);
      if (!measures.Rest().empty()) line += fmt::format(" {}", measures.Rest());
      lines.push_back(line);
    }
    return lines;
  }

  trace::Trace trace;
  Events events;
  std::size_t batch_size = 1000;
  bool ordered = false;

 private:
  std::size_t next_ = 0;
};

inline Events Drain(trace::Source& source) {
  Events events;
  for (trace::Batch batch; source.Next(batch);) {
    for (const trace::Event& event : batch.events)
      events.push_back({event, std::string(batch.TextOf(event)), batch.run});
  }
  return events;
}

// Time order, written apart from the code under test. Events that tie keep the order that they have.
inline void SortByTime(Events& events) {
  const auto key = [](const TextEvent& event) {
    using enum trace::Kind;
    const trace::Kind kind = event.kind;
    const int rank = kind == kFrameMark ? 0 : kind == kFrame ? 1 : kind == kUnfinished ? 2 : kind == kSpan ? 3 : 4;
    return std::tuple(event.run, event.time, rank, kind == kSpan || kind == kFrame ? -event.value : 0);
  };
  std::stable_sort(events.begin(), events.end(),
                   [&](const auto& first, const auto& second) { return key(first) < key(second); });
}

// Empty if the lists are equal. A failed comparison of whole lists would print thousands of lines.
inline std::string FirstDifference(const std::vector<std::string>& got, const std::vector<std::string>& wanted) {
  const auto [in_got, in_wanted] = std::mismatch(got.begin(), got.end(), wanted.begin(), wanted.end());
  if (in_got == got.end() && in_wanted == wanted.end()) return "";
  return fmt::format("line {} is '{}', not '{}'", in_got - got.begin(), in_got == got.end() ? "" : *in_got,
                     in_wanted == wanted.end() ? "" : *in_wanted);
}

// Draws the same numbers with any standard library, which its distributions do not.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int Below(int bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int odds) { return Below(odds) == 0; }

 private:
  std::mt19937 random_;
};

}  // namespace ludus::test
