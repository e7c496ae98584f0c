#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/transform/cuts.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/events.hpp"

// The cutter, and the cut to a window within it.

namespace ludus::test {
namespace {

using enum trace::Kind;
using Lines = std::vector<std::string>;

Lines Cut(MadeTrace& made, const trace::Cuts& cuts) {
  made.ordered = true;
  made.Number();
  trace::Cutter cutter(made, made.trace, cuts);
  return made.Describe(Drain(cutter));
}

trace::Cuts Window(std::optional<std::int64_t> start, std::optional<std::int64_t> end) {
  trace::Cuts cuts;
  cuts.window = {start, end};
  return cuts;
}

void AddReading(MadeTrace& made, std::string_view series, std::int64_t time, std::int64_t value) {
  const trace::TrackId track = made.trace.Series(made.trace.Process(0, "1"), series);
  if (series == "capacity") made.trace.Info(track).behaviour = trace::Behaviour::kCapacity;
  made.Add(kCounter, "c", time, value).track = track;
}

TEST_CASE("a window counts from the first event, and clips the spans that cross its edges") {
  MadeTrace made;
  made.Add(kSpan, "around", 100, 100);
  made.Add(kSpan, "ends at the start", 100, 10);
  made.Add(kSpan, "into", 105, 8);
  made.Add(kSpan, "exact", 110, 10);
  made.Add(kSpan, "out of", 115, 10);
  made.Add(kFrameMark, "closes", 120);
  made.Add(kSpan, "begins at the end", 120, 1);
  CHECK(Cut(made, Window(10, 20)) == Lines{"span around 110+10 clipped", "span exact 110+10", "span into 110+3 clipped",
                                           "span out of 115+5 clipped", "mark closes 120 id 1"});
}

TEST_CASE("a window keeps what still holds from before it, and only whole frames") {
  MadeTrace made;
  made.Add(kUnfinished, "open", 0, 15);
  AddReading(made, "capacity", 1, 64);
  AddReading(made, "level", 2, 3);
  for (const int time : {5, 12, 19}) made.Add(kFrame, "f", time, 7);
  CHECK(Cut(made, Window(10, 20)) ==
        Lines{"unfinished open 10+5 clipped", "counter c 10+64 on capacity", "frame f 12+7 id 2"});
}

TEST_CASE("each run has its own window, and a window may reach past 64 bits") {
  MadeTrace made;
  made.Add(kSpan, "a", 0, 10);
  TextEvent& second = made.Add(kSpan, "b", INT64_MAX - 10, 10);
  second.track = made.Thread("main", second.run = 1);
  CHECK(Cut(made, Window(4, 1000)) == Lines{"span a 4+6 clipped", "span b 9223372036854775801+6 run 1 clipped"});
}

TEST_CASE("spans of one name can replace the frames, and a capacity waits for the chosen frames") {
  MadeTrace made;
  for (const int time : {0, 10, 20}) {
    made.Add(kFrameMark, "replaced", time);
    made.Add(kSpan, "tick", time, 8);
    AddReading(made, time == 0 ? "capacity" : "level", time + 1, 5);
  }
  trace::Cuts cuts;
  cuts.frame_span = "tick";
  cuts.first_frame = 1;
  cuts.end_frame = 2;
  CHECK(Cut(made, cuts) ==
        Lines{"frame tick 10+8 id 2", "span tick 10+8", "counter c 11+5 on level", "counter c 11+5 on capacity"});
}

TEST_CASE("spans that begin together are limited only where a cut must sort them") {
  const auto kept_from = [](std::int64_t start) {
    MadeTrace made;
    made.Add(kInstant, "first", 0, 0);
    for (std::size_t span = 0; span <= trace::kTiedSpanLimit.most; ++span) made.Add(kSpan, "tick", 10, 0);
    made.ordered = true;
    made.Number();
    trace::Cutter cutter(made, made.trace, Window(start, std::nullopt));
    std::size_t kept = 0;
    for (trace::Batch batch; cutter.Next(batch);) kept += batch.events.size();
    return kept;
  };
  CHECK(kept_from(5) == trace::kTiedSpanLimit.most + 1);
  CHECK_THROWS_AS(kept_from(10), trace::Error);
}

TEST_CASE("a cut by frames refuses a trace that has none") {
  trace::Cuts by_number;
  by_number.first_frame = 1;
  trace::Cuts by_span;
  by_span.frame_span = "no such span";
  for (const trace::Cuts& cuts : {by_number, by_span}) {
    MadeTrace made;
    made.Add(kSpan, "a", 0, 1);
    CHECK_THROWS_AS(Cut(made, cuts), trace::Error);
  }
}

// Times are few, so that many events lie exactly on an edge.
void AddRandomEvents(MadeTrace& made, Dice& dice) {
  const trace::Kind frame = dice.OneIn(2) ? kFrameMark : kFrame;
  for (int time = 100 + dice.Below(4); time < 140; time += 6) made.Add(frame, "f", time, frame == kFrame ? 6 : 0);
  for (int count = 0; count < 100; ++count) {
    const trace::Kind kind =
        dice.OneIn(40) ? kUnfinished
                       : std::array{kSpan, kSpan, kSpan, kSample, kInstant, kCounter, kLoss}.at(dice.Below(7));
    const std::string name = std::array{"a1", "a2", "b"}.at(dice.Below(3));
    const int time = 100 + dice.Below(40);
    if (kind == kCounter) {
      AddReading(made, name, time, count);
      continue;
    }
    TextEvent& event =
        made.Add(kind, kind == kSample ? "" : name, time, kind == kSpan || kind == kUnfinished ? dice.Below(12) : 0);
    event.track = made.Thread(std::array{"main", "worker1", "worker2"}.at(dice.Below(3)));
    event.text = fmt::format(R"("number":{})", count);
  }
  SortByTime(made.events);
}

trace::Cuts RandomCuts(Dice& dice) {
  trace::Cuts cuts;
  if (dice.OneIn(2)) cuts.window.start = dice.Below(30);
  if (dice.OneIn(2)) cuts.window.end = cuts.window.start.value_or(0) + 1 + dice.Below(20);
  if (dice.OneIn(4)) cuts.first_frame = dice.Below(4);
  if (dice.OneIn(4)) cuts.end_frame = cuts.first_frame.value_or(0) + 1 + dice.Below(3);
  if (dice.OneIn(3)) cuts.threads = {"worker*"};
  if (dice.OneIn(3)) cuts.names = {"a*"};
  if (dice.OneIn(3)) cuts.min_duration = dice.Below(6);
  return cuts;
}

// The three functions below follow the manual's rules, one cut at a time.

Events InFrames(const Events& events, const trace::Cuts& cuts) {
  Events kept;
  std::uint64_t frames_begun = 0;
  for (TextEvent event : events) {
    if (event.kind == kFrameMark || event.kind == kFrame) event.id = ++frames_begun;
    const bool inside =
        frames_begun > cuts.first_frame.value_or(0) && frames_begun <= cuts.end_frame.value_or(UINT64_MAX);
    const bool closes_last = event.kind == kFrameMark && frames_begun - 1 == cuts.end_frame;
    if (!cuts.ByFrame() || inside || closes_last) kept.push_back(event);
  }
  return kept;
}

Events Chosen(const Events& events, const trace::Cuts& cuts, const trace::Trace& trace) {
  Events kept;
  for (const TextEvent& event : events) {
    const auto holds_event = [&](const TextEvent& span) {
      return span.track == event.track && (span.kind == kUnfinished || (span.kind == kSpan && event.time < span.End()));
    };
    const bool is_series = event.kind == kCounter;
    const trace::TrackKey& track = trace.Key(event.track);
    const bool matches = event.kind == kSample ? std::any_of(kept.begin(), kept.end(), holds_event)
                                               : trace.strings[is_series ? track.group : event.name].starts_with('a');
    const bool on_thread = is_series || trace.strings[track.label].starts_with("worker");
    const bool always = event.kind == kFrameMark || event.kind == kFrame || event.kind == kLoss;
    if (always || ((cuts.names.empty() || matches) && (cuts.threads.empty() || on_thread) &&
                   (event.kind != kSpan || event.value >= cuts.min_duration)))
      kept.push_back(event);
  }
  return kept;
}

Events InWindow(Events events, std::int64_t start, std::int64_t end) {
  for (TextEvent& event : events) {
    if (event.time >= start || !(event.kind == kUnfinished || (event.kind == kSpan && event.End() > start))) continue;
    event.value = std::max<std::int64_t>(event.time + event.value - start, 0);
    event.time = start;
    event.flags = trace::kClipped;
  }
  SortByTime(events);
  std::erase_if(events, [&](const TextEvent& event) {
    return event.time < start || (event.kind == kFrameMark ? event.time > end : event.time >= end) ||
           (event.kind == kFrame && event.End() > end);
  });
  for (TextEvent& event : events) {
    if (event.End() <= end) continue;
    event.value = end - event.time;
    event.flags = trace::kClipped;
  }
  return events;
}

TEST_CASE("random cuts of random events keep what a naive model says") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    MadeTrace made;
    AddRandomEvents(made, dice);
    made.batch_size = 1 + dice.Below(40);
    const trace::Cuts cuts = RandomCuts(dice);
    const std::int64_t first = made.events.front().time;
    const Events expected = InWindow(Chosen(InFrames(made.events, cuts), cuts, made.trace),
                                     first + cuts.window.start.value_or(0), first + cuts.window.end.value_or(1000));
    const std::string difference = FirstDifference(Cut(made, cuts), made.Describe(expected));
    INFO(difference);
    CHECK(difference.empty());
  }
}

// A capture whose events are out of order cannot be read.
TEST_CASE("random cuts leave events in order, with threads' states, metadata and frames made of spans") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    MadeTrace made;
    for (const char* name : {"main", "worker1", "worker2"}) {
      const trace::TrackId thread = made.Thread(name);
      const trace::TrackId lane = made.trace.InternTrack({.kind = trace::TrackKind::kAsync,
                                                          .parent = made.trace.ProcessOf(thread),
                                                          .group = made.trace.strings.Intern(name)});
      made.trace.Info(lane).role = trace::Role::kThreadStates;
      for (std::int64_t time = 100; time < 140; time = made.events.back().End()) {
        TextEvent& state = made.Add(kSpan, "running", time, 1 + dice.Below(20));
        state.track = lane;
        state.thread = thread;
      }
    }
    for (int count = 0; count < 10; ++count) made.Add(kMetadata, "about", 100 + dice.Below(40));
    AddRandomEvents(made, dice);
    made.batch_size = 1 + dice.Below(40);
    made.ordered = true;
    made.Number();
    trace::Cuts cuts = RandomCuts(dice);
    if (dice.OneIn(3)) cuts.frame_span = "a1";
    trace::Cutter cutter(made, made.trace, cuts);
    Events kept = Drain(cutter);
    for (TextEvent& event : kept) event.position = 0;
    CHECK(std::is_sorted(kept.begin(), kept.end(), trace::InTimeOrder));
  }
}

}  // namespace
}  // namespace ludus::test
