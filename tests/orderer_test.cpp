#include "libtrace/order/orderer.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/events.hpp"

// The sorter and the pairer, through the orderer that joins them.

namespace ludus::test {
namespace {

using enum trace::Kind;
using Lines = std::vector<std::string>;

Lines Ordered(MadeTrace& made, trace::Resources resources = {}, std::uint64_t position_step = 1) {
  made.Number(position_step);
  trace::Orderer orderer(made, made.trace, resources);
  return made.Describe(Drain(orderer));
}

std::uint64_t CountOf(const MadeTrace& made, trace::Defect defect) {
  for (const trace::DefectTally& tally : made.trace.defects.List()) {
    if (tally.info.code == CodeOf(defect)) return tally.count;
  }
  return 0;
}

trace::TrackId AsyncTrack(MadeTrace& made) {
  return made.trace.InternTrack({.kind = trace::TrackKind::kAsync, .label = made.trace.strings.Intern("async")});
}

std::string CpuTime(std::int64_t ns) {
  return trace::WithMeasures(std::array{trace::Measure{trace::MeasureKind::kCpuTime, trace::MeasureId::kCpuTime, ns}},
                             "");
}

TEST_CASE("at one time, frames come first, then spans from the outermost in, then the rest as written") {
  MadeTrace made;
  made.Add(kInstant, "later", 6);
  made.Add(kInstant, "first", 5);
  made.Add(kSpan, "child", 5, 1);
  made.Add(kInstant, "second", 5);
  made.Add(kSpan, "parent", 5, 9);
  made.Add(kSpan, "twin", 5, 9);
  made.Add(kFrameMark, "f", 5);
  made.Add(kInstant, "earliest", INT64_MIN);
  CHECK(Ordered(made) == Lines{"instant earliest -9223372036854775808", "mark f 5 id 1", "span parent 5+9",
                               "span twin 5+9", "span child 5+1", "instant first 5", "instant second 5",
                               "instant later 6"});
}

TEST_CASE("an end closes the latest begin of its name, or the latest of all if it has no name") {
  MadeTrace made;
  made.Add(kBegin, "a", 0);
  made.Add(kBegin, "a", 1);
  made.Add(kBegin, "b", 2);
  made.Add(kEnd, "a", 3);
  made.Add(kEnd, "never begun", 4);
  made.Add(kEnd, "a", 4).track = made.Thread("other");
  made.Add(kEnd, "", 5);
  CHECK(Ordered(made) == Lines{"unfinished a 0", "span a 1+2", "span b 2+3"});
  CHECK(CountOf(made, trace::Defect::kUnmatchedEnd) == 2);
  CHECK(CountOf(made, trace::Defect::kUnfinished) == 1);
}

TEST_CASE("a span has the arguments of both its halves, unless its end abandons it") {
  MadeTrace made;
  made.Add(kBegin, "whole", 0).text = R"("a":1,"b":1)";
  made.Add(kEnd, "whole", 2).text = R"("b":2)";
  made.Add(kBegin, "abandoned", 3).text = R"("a":3)";
  TextEvent& end = made.Add(kEnd, "any name", 7);
  end.flags = trace::kAbandons;
  end.text = R"("b":4)";
  CHECK(Ordered(made) == Lines{R"(span whole 0+2 "a":1,"b":2)", R"(unfinished abandoned 3+4 "a":3)"});
}

TEST_CASE("a span too long for 64 bits is unfinished") {
  MadeTrace made;
  made.Add(kBegin, "a", -2);
  made.Add(kEnd, "a", INT64_MAX);
  CHECK(Ordered(made) == Lines{"unfinished a -2"});
}

TEST_CASE("halves that prove to be out of order are paired again") {
  MadeTrace made;
  made.Add(kBegin, "a", 0);
  made.Add(kEnd, "a", 9);
  made.Add(kEnd, "b", 12);
  made.Add(kEnd, "a", 4);
  made.Add(kBegin, "a", 6);
  made.Add(kBegin, "b", 10);
  CHECK(Ordered(made) == Lines{"span a 0+4", "span a 6+3", "span b 10+2"});
  CHECK(made.trace.defects.Empty());
}

TEST_CASE("spans are paired within their run, and each run counts its own frames") {
  MadeTrace made;
  made.Add(kFrameMark, "f", 10);
  made.Add(kBegin, "a", 10);
  for (const trace::Kind kind : {kEnd, kFrameMark}) {
    TextEvent& event = made.Add(kind, "a", 1);
    event.track = made.Thread("main", event.run = 1);
  }
  CHECK(Ordered(made) == Lines{"mark f 10 id 1", "unfinished a 10", "mark a 1 id 1 run 1"});
}

std::string RandomText(bool of_end, int number, Dice& dice) {
  if (!of_end && dice.OneIn(500)) return fmt::format(R"("long":"{}")", std::string(40'000, 'x'));
  const std::string measures = of_end && dice.OneIn(6) ? CpuTime(number) : "";
  return dice.OneIn(6) ? fmt::format(R"({}"{}":{})", measures, of_end ? "end" : "begin", number) : measures;
}

// Three threads and three async operations, with many ties and some of every fault. In some traces, hundreds of begins
// pile up before their ends come, in any order.
void AddRandomEvents(MadeTrace& made, Dice& dice, int count) {
  const int percent_begins = dice.OneIn(3) ? 95 : 50;
  const int time_step = dice.OneIn(4) ? 1 << 28 : 1;
  std::int64_t time = -100;
  for (int index = 0; index < count; ++index, time += std::int64_t{time_step} * dice.Below(3)) {
    const bool begins = dice.Below(100) < (index < count / 2 ? percent_begins : 100 - percent_begins);
    const trace::Kind kind = dice.OneIn(5) ? std::array{kSpan, kSpan, kInstant, kFrameMark}.at(dice.Below(4))
                             : begins      ? kBegin
                                           : kEnd;
    const std::string name = kind == kEnd && dice.OneIn(2) ? "" : fmt::format("n{}", dice.Below(4));
    TextEvent& event = made.Add(kind, name, time, kind == kSpan ? dice.Below(9) : 0);
    const int lane = dice.Below(kind == kFrameMark ? 3 : 6);
    event.track = lane < 3 ? made.Thread(std::to_string(lane)) : AsyncTrack(made);
    if (lane >= 3) event.id = lane == 3 ? 0 : lane == 4 ? 7 : UINT64_MAX;
    if (dice.OneIn(4)) event.category = made.trace.strings.Intern(fmt::format("c{}", dice.Below(2)));
    if (kind == kEnd && dice.OneIn(30)) event.flags = trace::kAbandons;
    event.text = RandomText(kind == kEnd, index, dice);
  }
}

void Disorder(Events& events, Dice& dice) {
  const auto any = [&] { return events.begin() + dice.Below(static_cast<int>(events.size())); };
  switch (dice.Below(5)) {
    case 0: return;
    case 1: return std::iter_swap(any(), events.end() - 1);  // Only the last event shows that a track is disordered.
    case 2: return std::reverse(events.begin(), events.end());
    case 3: std::rotate(events.begin(), any(), events.end()); return;
    default:
      for (TextEvent& event : events) std::swap(event, *any());
  }
}

struct Expected {
  Events events;
  std::uint64_t unmatched_ends = 0;
  std::uint64_t unfinished = 0;
};

// Takes the events in time order, and for each end searches back through them all.
Expected PairNaively(Events events) {
  std::vector<TextEvent*> by_time;
  for (TextEvent& event : events) by_time.push_back(&event);
  std::stable_sort(by_time.begin(), by_time.end(),
                   [](auto* first, auto* second) { return first->time < second->time; });
  Expected expected;
  for (auto place = by_time.begin(); place != by_time.end(); ++place) {
    const TextEvent& end = **place;
    if (end.kind != kEnd) continue;
    const bool abandons = end.Has(trace::kAbandons);
    const auto found = std::find_if(std::reverse_iterator(place), by_time.rend(), [&](const TextEvent* other) {
      return other->kind == kBegin && other->track == end.track && other->id == end.id &&
             (abandons || end.name == trace::StringId::kEmpty || other->name == end.name);
    });
    if (found == by_time.rend()) {
      ++expected.unmatched_ends;
      continue;
    }
    TextEvent& span = **found;
    span.kind = abandons ? kUnfinished : kSpan;
    span.value = end.time - span.time;
    if (abandons) continue;
    const trace::Measures measures(end.text);
    const char* comma = span.text.empty() || measures.Rest().empty() ? "" : ",";
    span.text = trace::WithMeasures(measures.List(), fmt::format("{}{}{}", span.text, comma, measures.Rest()));
  }
  for (TextEvent& event : events) {
    if (event.kind == kBegin) event.kind = kUnfinished;
    if (event.kind == kUnfinished) ++expected.unfinished;
    if (event.kind != kEnd) expected.events.push_back(event);
  }
  SortByTime(expected.events);
  std::uint64_t frames = 0;
  for (TextEvent& event : expected.events) {
    if (event.kind == kFrameMark) event.id = ++frames;
  }
  return expected;
}

TEST_CASE("random events in any order, with any memory, come out as a naive model says") {
  // The least memory spills every few events, and merges in several passes.
  constexpr std::array<std::size_t, 4> kMemories{1 << 10, 64 << 10, 1 << 20, 64 << 20};
  for (unsigned seed = 0; seed < 100; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    MadeTrace made;
    AddRandomEvents(made, dice, seed < 40 ? 2500 : 60);
    Disorder(made.events, dice);
    made.batch_size = 1 + dice.Below(300);
    const Expected expected = PairNaively(made.events);
    const trace::Resources resources{dice.OneIn(2) ? 1U : 3U, kMemories.at(seed % kMemories.size())};
    const Lines got = Ordered(made, resources, dice.OneIn(3) ? 5000 : 1);
    const std::string difference = FirstDifference(got, made.Describe(expected.events));
    INFO(difference);
    CHECK(difference.empty());
    CHECK(CountOf(made, trace::Defect::kUnmatchedEnd) == expected.unmatched_ends);
    CHECK(CountOf(made, trace::Defect::kUnfinished) == expected.unfinished);
  }
}

TEST_CASE("order per track gives the same events, with each track's spans in order and after their frames") {
  // Puts together what must be in order among itself. Instants need no order, so they get that of the file.
  const auto regroup = [](Events events) {
    const auto group = [](const TextEvent& event) {
      const bool is_span = event.kind == kSpan || event.kind == kUnfinished;
      return std::pair(is_span ? Index(event.track) : 0, event.kind == kInstant ? event.position : 0);
    };
    std::stable_sort(events.begin(), events.end(),
                     [&](const auto& first, const auto& second) { return group(first) < group(second); });
    return events;
  };
  for (unsigned seed = 0; seed < 20; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    MadeTrace made;
    AddRandomEvents(made, dice, 1500);
    Disorder(made.events, dice);
    made.Number();
    trace::Orderer orderer(made, made.trace, {1, seed % 2 == 0 ? 4U << 10U : 64U << 20U}, trace::Order::kPerTrack);
    const Events got = Drain(orderer);
    const std::string difference =
        FirstDifference(made.Describe(regroup(got)), made.Describe(regroup(PairNaively(made.events).events)));
    INFO(difference);
    CHECK(difference.empty());
    std::int64_t latest_span = INT64_MIN;
    int late_frames = 0;
    for (const TextEvent& event : got) {
      if (event.kind == kSpan) latest_span = std::max(latest_span, event.time);
      if (event.kind == kFrameMark && event.time < latest_span) ++late_frames;
    }
    CHECK(late_frames == 0);
  }
}

}  // namespace
}  // namespace ludus::test
