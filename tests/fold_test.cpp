#include "libtrace/analysis/summarizer.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/events.hpp"
#include "tests/support/shell.hpp"

// The fold, and the parts that it stands on: the nester, the table of frames, and results that merge.

namespace ludus::test {
namespace {

using enum trace::Kind;
using trace::FrameBoundaries;
using Lines = std::vector<std::string>;

// Notes each span as "name<parent self", in the order of their opening.
struct NestingLog {
  using State = std::size_t;

  void Open(const trace::Event& span, const State* parent, std::uint32_t /*lane*/, State& state) {
    state = names.size();
    names.emplace_back(trace.strings[span.name]);
    parents.push_back(parent != nullptr ? names[*parent] : "");
    self.push_back(-1);
  }
  void Close(State state, std::int64_t self_ns) {
    REQUIRE(self[state] == -1);
    self[state] = self_ns;
  }

  const trace::Trace& trace;
  Lines names{}, parents{};
  std::vector<std::int64_t> self{};
};

NestingLog Nest(MadeTrace& made) {
  NestingLog log{made.trace};
  trace::Nester nester(made.trace, &made.trace.defects, log);
  for (const TextEvent& span : made.events) nester.Add(span);
  nester.Flush();
  return log;
}

Lines Nested(MadeTrace& made) {
  const NestingLog log = Nest(made);
  Lines lines;
  for (std::size_t index = 0; index < log.names.size(); ++index)
    lines.push_back(fmt::format("{}<{} {}", log.names[index], log.parents[index], log.self[index]));
  return lines;
}

TEST_CASE("a span's self time is what its children leave, on its own thread only") {
  MadeTrace made;
  made.Add(kSpan, "a", 0, 100);
  made.Add(kSpan, "b", 0, 30);
  made.Add(kSpan, "elsewhere", 5, 500).track = made.Thread("other");
  made.Add(kSpan, "c", 10, 20);
  made.Add(kSpan, "d", 30, 70);
  made.Add(kSpan, "empty", 100, 0);
  CHECK(Nested(made) == Lines{"a< 0", "b<a 10", "elsewhere< 500", "c<b 20", "d<a 70", "empty< 0"});
  CHECK(made.trace.defects.Empty());
}

TEST_CASE("a span that outlasts others takes the rest of their time, and is one defect") {
  MadeTrace made;
  made.Add(kSpan, "root", 0, 100);
  made.Add(kSpan, "a", 10, 30);
  made.Add(kSpan, "b", 20, 10);
  made.Add(kSpan, "late", 25, 35);
  CHECK(Nested(made) == Lines{"root< 50", "a<root 10", "b<a 5", "late<root 35"});
  REQUIRE(made.trace.defects.List().size() == 1);
  CHECK(made.trace.defects.List()[0].count == 1);
}

TEST_CASE("async spans nest only within their own operation") {
  MadeTrace made;
  const trace::TrackId async = made.trace.InternTrack({.kind = trace::TrackKind::kAsync});
  for (const auto& [name, time, id] : {std::tuple("a", 0, 1), {"b", 1, 2}, {"c", 2, 1}}) {
    TextEvent& span = made.Add(kSpan, name, time, 10 - 2 * time);
    span.track = async;
    span.id = id;
  }
  CHECK(Nested(made) == Lines{"a< 4", "b< 8", "c<a 6"});
}

TEST_CASE("every moment is self time of the span that opened last among those that cover it") {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    Dice dice(seed);
    MadeTrace made;
    const int threads = seed % 2 == 0 ? 2 : 300;
    constexpr int kLength = 12'000;
    for (int count = 0; count < 9000; ++count) {  // Enough for silent lanes to be swept.
      const trace::TrackId thread = made.Thread(std::to_string(dice.Below(threads)));
      made.Add(kSpan, "s", dice.Below(kLength), dice.Below(dice.OneIn(50) ? 400 : 12)).track = thread;
    }
    SortByTime(made.events);
    std::map<trace::TrackId, std::vector<int>> owners;
    for (std::size_t index = 0; index < made.events.size(); ++index) {
      const TextEvent& span = made.events[index];
      std::vector<int>& moments = owners.try_emplace(span.track, kLength + 400, -1).first->second;
      std::fill_n(moments.begin() + span.time, span.value, static_cast<int>(index));
    }
    std::vector<std::int64_t> wanted(made.events.size());
    for (const auto& [thread, moments] : owners) {
      for (const int owner : moments) {
        if (owner >= 0) ++wanted[owner];
      }
    }
    CHECK((Nest(made).self == wanted));
  }
}

// Two processes with frames and one without.
struct Framed {
  Framed() { frames.BeginRun(0); }

  void Add(trace::TrackId track, trace::Kind kind, std::int64_t time, std::int64_t duration = 0, unsigned flags = 0) {
    frames.Add({.time = time, .value = duration, .track = track, .kind = kind, .flags = flags});
  }
  [[nodiscard]] std::string Name(FrameBoundaries::Slot slot) const {
    if (slot == FrameBoundaries::kNoFrame) return "none";
    return fmt::format("{}#{}", trace.TrackName(frames[slot].process), frames[slot].index);
  }
  std::string At(trace::TrackId track, std::int64_t time) {
    return Name(frames.OfSpan({.time = time, .track = track}));
  }

  trace::Trace trace;
  trace::TrackId game = trace.Thread(trace.Process(0, "game"), "1");
  trace::TrackId tool = trace.Thread(trace.Process(0, "tool"), "1");
  trace::TrackId helper = trace.Thread(trace.Process(0, "helper"), "1");
  Lines over;
  FrameBoundaries frames{trace, [this](FrameBoundaries::Slot slot) {
                           const trace::FrameBounds& frame = frames[slot];
                           over.push_back(frame.whole ? fmt::format("{} {}", Name(slot), *frame.duration) : "no frame");
                         }};
};

TEST_CASE("a span finds its frame though later frames have already come") {
  Framed made;
  for (const std::int64_t time : {10, 20, 30}) made.Add(made.game, kFrameMark, time);
  CHECK(made.At(made.game, 9) == "none");
  CHECK(made.At(made.game, 10) == "game#0");
  CHECK(made.At(made.game, 19) == "game#0");
  CHECK(made.At(made.game, 20) == "game#1");
  CHECK(made.At(made.game, 35) == "game#2");
  made.Add(made.game, kFrameMark, 40);
  CHECK(made.At(made.game, 40) == "game#3");
}

TEST_CASE("a process follows the first one's frames until it has its own") {
  Framed made;
  made.Add(made.game, kFrameMark, 10);
  made.Add(made.tool, kFrameMark, 15);
  made.Add(made.game, kFrameMark, 20);
  CHECK(made.At(made.tool, 14) == "game#0");
  CHECK(made.At(made.tool, 15) == "tool#0");
  CHECK(made.At(made.tool, 25) == "tool#0");
  CHECK(made.At(made.helper, 25) == "game#1");
}

TEST_CASE("a span in the gap between two whole frames is in neither") {
  Framed made;
  made.Add(made.game, kFrame, 10, 5);
  made.Add(made.game, kFrame, 20, 5);
  CHECK(made.At(made.game, 15) == "game#0");
  CHECK(made.At(made.game, 16) == "none");
  CHECK(made.At(made.game, 20) == "game#1");
}

TEST_CASE("a frame is over only when no span can still begin in it") {
  Framed made;
  for (const std::int64_t time : {10, 20, 50}) made.Add(made.game, kFrameMark, time);
  made.frames.Settle(19);
  CHECK(made.over.empty());
  made.frames.Settle(20);
  CHECK(made.over == Lines{"game#0 10"});
  made.frames.EndRun();
  CHECK(made.over == Lines{"game#0 10", "game#1 30", "no frame"});
}

TEST_CASE("a GPU pass joins the frame that it names while that is still running") {
  Framed made;
  made.Add(made.game, kFrame, 0, 25, trace::kOfGpu);
  made.Add(made.game, kFrame, 10, 25, trace::kOfGpu);
  made.frames.Settle(12);
  CHECK(made.Name(made.frames.OfPass({.time = 12, .track = made.game}, 0)) == "game#0");
  CHECK(made.Name(made.frames.OfPass({.time = 13, .track = made.game}, std::nullopt)) == "game#1");
  made.Add(made.game, kFrame, 30, 25, trace::kOfGpu);
  CHECK(made.Name(made.frames.OfPass({.time = 31, .track = made.game}, 0)) == "game#2");
}

TEST_CASE("histograms that are merged equal one that got all the values") {
  Dice dice(7);
  for (const auto& [ours, theirs] : {std::pair(0, 5), {100, 156}, {100, 157}, {3, 9000}, {9000, 3}, {70'000, 70'000}}) {
    trace::Histogram whole;
    std::array<trace::Histogram, 2> parts;
    for (int count = 0; count < ours + theirs; ++count) {
      const std::int64_t value = dice.OneIn(2) ? 1000 : std::int64_t{dice.Below(5000)} << (count < ours ? 12U : 0U);
      whole.Add(value);
      parts.at(count < ours ? 0 : 1).Add(value);
    }
    parts[0].Merge(parts[1]);
    const auto figures = [](const trace::Histogram& histogram) {
      std::vector<std::int64_t> all{static_cast<std::int64_t>(histogram.count()), histogram.min(), histogram.Mean()};
      for (unsigned percent = 1; percent <= 100; ++percent) all.push_back(histogram.Percentile(percent));
      return all;
    };
    CHECK(figures(parts[0]) == figures(whole));
  }
}

TEST_CASE("past the limit on rows, new names are pooled and no time is lost") {
  MadeTrace made;
  std::int64_t time = 0;
  for (const char* name : {"a", "b", "c", "a", "d", "c"}) made.Add(kSpan, name, time += 10, 5);
  trace::Fold fold(made.trace, nullptr, {.totals = {{.group_limit = {3, "rows"}}}});
  Pump(made, made.trace, {&fold});
  Lines rows;
  for (std::uint32_t group = 0; group < fold.groups().size(); ++group)
    rows.push_back(fmt::format("{} {}", fold.groups().Name(group), fold.spans().TotalsOf(group).TotalNs()));
  CHECK(rows == Lines{"a 10", "b 5", "[Other] 15"});
  CHECK(fold.groups().HasPooled());
}

// Dozens of slices: frames of a few spans and of thousands, recursion, overlaps, and spans that outlast many frames.
void MakeLongTrace(MadeTrace& made) {
  Dice dice(11);
  constexpr int kLength = 2'000'000;
  for (int time = 5000; time < kLength; time += 1 + dice.Below(dice.OneIn(200) ? 200'000 : 3000))
    made.Add(kFrameMark, "FrameMark", time);
  for (int count = 0; count < 150'000; ++count) {
    const trace::TrackId thread = made.Thread(std::to_string(dice.Below(5)));
    const int duration = dice.Below(dice.OneIn(2000) ? 300'000 : 100);
    made.Add(kSpan, std::to_string(dice.Below(40)), dice.Below(kLength), duration).track = thread;
  }
  SortByTime(made.events);
  made.Number();
  made.ordered = true;
}

TEST_CASE("each frame gets all the spans that began in it, however long it is and they are") {
  MadeTrace made;
  MakeLongTrace(made);
  using Sums = std::map<std::string, std::pair<std::uint64_t, std::int64_t>>;
  std::vector<Sums> wanted;
  for (const TextEvent& event : made.events) {
    if (event.kind == kFrameMark) wanted.emplace_back();
    if (event.kind != kSpan || wanted.empty()) continue;
    auto& [count, total] = wanted.back()[std::string(made.trace.strings[event.name])];
    ++count;
    total += event.value;
  }
  wanted.pop_back();  // What follows the last mark is no frame.

  trace::SummaryOptions options;
  options.keep_frames = true;
  trace::Summarizer summarizer(made.trace, options);
  Pump(made, made.trace, {&summarizer});
  std::vector<Sums> got;
  summarizer.PerFrame(summarizer.Result()).log.ForEach([&](const trace::Frame& frame) {
    Sums& sums = got.emplace_back();
    for (const trace::Frame::Work& work : frame.work)
      sums[summarizer.groups().Name(work.group)] = {work.count, work.total_ns};
  });
  CHECK(got.size() > 300);
  CHECK((got == wanted));
}

TEST_CASE("a long trace has the same summary for any number of jobs, and in either order") {
  MadeTrace made;
  MakeLongTrace(made);
  std::string json = "[";
  for (const TextEvent& event : made.events) {
    json += fmt::format(R"({{"ph":"{}","name":"{}","pid":1,"tid":"{}","ts":{},"dur":{}}},)",
                        event.kind == kSpan ? "X" : "i", made.trace.strings[event.name],
                        made.trace.strings[made.trace.Key(event.track).label], event.time, event.value);
  }
  json.back() = ']';
  const Shell shell;
  shell.Write("trace.json", json);
  shell.Output("ludus-prof convert trace.json -o trace.sgpt");
  const auto defects = [&](const std::string& by) { return shell.Summary("trace.sgpt --by " + by)["defects"].Text(); };
  CHECK((Contains(defects("name"), "overlap") && defects("name") == defects("path")));
  for (const std::string by : {"name", "thread", "path"}) {
    // A cut needs time order, and this one keeps everything. Without it, .sgpt comes track by track.
    const auto summary = [&](const std::string& arguments) {
      return shell.Output(fmt::format(
          "ludus-prof summarize --format json --top 60 --by {} {} | jq -c '.spans, .frames'", by, arguments));
    };
    const std::string in_time_order = summary("-j1 --match '*' trace.sgpt");
    CHECK(Contains(in_time_order, "typical_ns"));
    for (const std::string arguments : {"-j1 trace.sgpt", "-j4 trace.sgpt", "-j3 - <trace.json"}) {
      INFO(by << " " << arguments);
      CHECK((summary(arguments) == in_time_order));
    }
  }
}

}  // namespace
}  // namespace ludus::test
