// What threads waited for, and where.

#include <unistd.h>

#include <fmt/format.h>

#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/record/process/thread_tracks.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/events.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

constexpr std::int64_t kMillisecond = 1'000'000;

bool HasWaits(const Json& summary) {
  for (const Json& lack : summary["unavailable"].Items()) {
    const std::string& name = lack["name"].String();
    if (name != "stacks" && name != "waits in spans and frames") continue;
    Skip(name + ": " + lack["reason"].String());
    return false;
  }
  return true;
}

// Frame `index` of the capture, cut out with one neighbour, since a busy machine can make any other frame the worst.
Json FrameOf(const Shell& shell, int index) {
  const Json summary = shell.Summary(fmt::format("capture.sgpt --no-inline --frames {}:{}", index - 2, index + 1));
  for (const Json& frame : summary["frames"]["worst"].Items()) {
    if (frame["index"].Int() == index) return frame;
  }
  throw std::runtime_error("the frame is not there");
}

TEST_CASE("a lock, a sleep, a preemption, work outside spans and a leak each get their cause") {
  const Shell shell;
  const bool as_other = GENERATE(false, true);
  const std::string program = GENERATE("hitches", "hitches-debug");
  CAPTURE(as_other, program);
  shell.Output((as_other ? shell.AsOtherUser(program) : "") + "ludus-prof record --stacks --waits --heap=stacks -- " +
               program + " causes");
  CHECK(shell.Summary("capture.sgpt --weight leaked")["owners"].At(0)["name"].String() == "LeakTextures");
  const Json summary = shell.Summary("capture.sgpt");
  if (!HasWaits(summary)) return;

  for (const auto& [index, span, function] : {std::tuple(5, "Assets", "TakeAssets"), {10, "Stream", "WaitForDisk"}}) {
    const Json frame = FrameOf(shell, index);
    INFO(frame.Text());
    CHECK(frame["spans"].At(0)["name"].String() == span);
    CHECK(frame["blocked_ns"].Int() > 120 * kMillisecond);
    CHECK(frame["functions"].At(0)["name"].String() == function);
    CHECK(frame["functions"].At(0)["type"].String() == "blocked");
    CHECK(summary["spans"].Named(span)["self_blocked_ns"].Int() > 120 * kMillisecond);
  }
  const Json preempted = FrameOf(shell, 15);
  INFO(preempted.Text());
  CHECK(preempted["runnable_ns"].Int() > preempted["duration_ns"].Int() / 2);
  CHECK(preempted["spans"].Column().at(0) == "Simulate");
  const Json outside = FrameOf(shell, 20);
  CHECK(outside["outside_spans_ns"].Int() > 190 * kMillisecond);
  CHECK(outside["blocked_ns"].Int() < 50 * kMillisecond);
  CHECK(outside["functions"].At(0)["name"].String() == "CompileShaders");
  for (const Json& frame : summary["frames"]["worst"].Items()) {
    const std::int64_t sum = frame["running_ns"].Int() + frame["runnable_ns"].Int() + frame["blocked_ns"].Int();
    CHECK(std::abs(sum - frame["duration_ns"].Int()) <= frame["duration_ns"].Int() / 100);
  }
  CHECK(summary["threads"].Named("loader")["blocked_ns"].Int() > 120 * kMillisecond);
  const std::string text = shell.Output("COLUMNS=300 ludus-prof summarize capture.sgpt");
  for (const char* words : {"; blocked +", "sampled in TakeAssets", "sampled in WaitForDisk"})
    CHECK(Contains(text, words));
}

TEST_CASE("a sample from before a thread was renamed does not bring its old name back") {
  trace::Trace tables;
  tables.EnsureRun(0);
  trace::ThreadTracks threads(tables, tables.Process(0, "1"));
  threads.NameFromSample(1, 2, "game");
  threads.NameFromSample(1, 2, "worker");
  CHECK(tables.TrackName(threads.Of(1, 2)) == "worker");
  threads.Name(1, 2, "loader");
  threads.NameFromSample(1, 2, "game");
  CHECK(tables.TrackName(threads.Of(1, 2)) == "loader");
  threads.Name(1, 2, "streamer");
  CHECK(tables.TrackName(threads.Of(1, 2)) == "streamer");
}

TEST_CASE("the samples of very short waits add up to the time that was spent in them") {
  const Shell shell;
  shell.Write("naps.c", "#include <unistd.h>\nint main(void) { for (int n = 0; n < 3000; ++n) usleep(30); }\n");
  shell.Output("cc naps.c -o naps && ludus-prof record --stacks --waits -- ./naps");
  if (!HasWaits(shell.Summary("capture.sgpt"))) return;
  const Json summary = shell.Summary("capture.sgpt --weight blocked");
  std::int64_t sampled = 0;
  for (const Json& function : summary["functions"].Items()) sampled += function["self_weight"].Int();
  // A sample also holds the time from the wake-up until the thread ran.
  const Json& thread = summary["threads"].At(0);
  CHECK(sampled > thread["blocked_ns"].Int() * 95 / 100);
  CHECK(sampled < (thread["blocked_ns"].Int() + thread["runnable_ns"].Int()) * 105 / 100);
}

TEST_CASE("waits are on by default, keep through conversions, and are no spans of the program's") {
  const Shell shell;
  shell.Output("ludus-prof record -- sample-game --frames 20; ludus-prof record --no-waits -o off.sgpt -- sleep 0.02");
  CHECK(shell.Summary("off.sgpt")["threads"].Size() == 0);
  const Json summary = shell.Summary("capture.sgpt");
  if (!HasWaits(summary)) return;
  CHECK(summary["threads"].Size() > 1);
  CHECK(std::ranges::count(summary["spans"].Column(), "running") == 0);
  for (const std::string format : {"sgpt", "chrome-json", "perfetto"}) {
    CAPTURE(format);
    const Json again = shell.Summary("<(ludus-prof convert capture.sgpt --to " + format + ")");
    for (const char* key : {"spans", "threads", "processes"}) CHECK(again[key].Text() == summary[key].Text());
    CHECK(again["defects"].Size() == 0);
  }
}

TEST_CASE("a capture that is cut by frames keeps the threads' states, and can be read") {
  const Shell shell;
  shell.Output("ludus-prof record -- sample-game --frames 20 --threads 4");
  if (!HasWaits(shell.Summary("capture.sgpt"))) return;
  shell.Output("ludus-prof convert capture.sgpt --frames 5:15 -o cut.sgpt");
  const Json cut = shell.Summary("cut.sgpt");
  CHECK(cut["defects"].Size() == 0);
  CHECK(cut["threads"].Size() > 1);
  CHECK(cut["threads"].Text() == shell.Summary("capture.sgpt --frames 5:15")["threads"].Text());
}

TEST_CASE("where perf is denied, each thread still gets its totals") {
  const Shell shell;
  shell.Output("record-target deny-perf ludus-prof record --waits -- hitches causes");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(Contains(summary["unavailable"].Named("waits in spans and frames")["reason"].String(), "seccomp"));
  CHECK(summary["spans"].Named("Assets")["blocked_ns"].IsNull());
  CHECK(summary["frames"]["worst"].At(0)["blocked_ns"].IsNull());
  const Json& main = summary["threads"].At(0);
  CHECK(main["running_ns"].Int() > 240 * kMillisecond);
  CHECK(main["runnable_ns"].Int() > 50 * kMillisecond);
  CHECK(main["blocked_ns"].Int() > 300 * kMillisecond);
}

TEST_CASE("a program that was blocked before the recorder came has its wait and its stack") {
  const Shell shell;
  shell.Output(R"sh(sleep 30 & pid=$!; trap 'kill $pid' EXIT
    until [ "$(</proc/$pid/comm)" = sleep ]; do sleep 0.01; done
    ludus-prof record --pid $pid --waits --stacks --duration 300ms)sh");
  const Json summary = shell.Summary("capture.sgpt");
  if (!HasWaits(summary)) return;
  CHECK(summary["threads"].At(0)["blocked_ns"].Int() > 200 * kMillisecond);
  if (geteuid() != 0) return Skip("only root may read the stack of a process that is not its child");
  // Later versions of glibc make the system call in a helper of that function.
  const Json blocked = shell.Summary("capture.sgpt --weight blocked");
  CHECK(blocked["functions"].Named("clock_nanosleep")["total_weight"].Int() > 200 * kMillisecond);
}

TEST_CASE("a span's states are those of a count of every nanosecond") {
  using namespace trace;
  const unsigned seed = GENERATE(range(0U, 20U));
  Dice dice(seed);
  MadeTrace made;
  const TrackId thread = made.Thread("main");
  const TrackId lane = made.trace.InternTrack({.kind = TrackKind::kAsync,
                                               .parent = made.trace.ProcessOf(thread),
                                               .group = made.trace.strings.Intern(kThreadStatesCategory)});
  std::vector<std::size_t> states;
  while (states.size() < 3000) {
    const std::size_t state = dice.Below(3);
    const int length = 1 + dice.Below(40);
    TextEvent& span = made.Add(Kind::kSpan, kThreadStateNames.at(state), std::ssize(states), length);
    span.track = lane;
    span.thread = thread;
    span.id = 1;
    states.insert(states.end(), length, state);
  }
  std::map<std::string, SpanWaits> wanted;
  for (int begin = dice.Below(9); begin < 2900; begin += 70 + dice.Below(9)) {
    const int inner_begin = begin + dice.Below(30);
    const int inner_end = inner_begin + 1 + dice.Below(30);
    made.Add(Kind::kSpan, "Outer", begin, 70);
    made.Add(Kind::kSpan, "Inner", inner_begin, inner_end - inner_begin);
    for (int time = begin; time < begin + 70; ++time) {
      const bool is_inner = time >= inner_begin && time < inner_end;
      ++wanted["Outer"].total.ns.at(states.at(time));
      wanted["Inner"].total.ns.at(states.at(time)) += is_inner ? 1 : 0;
      ++wanted[is_inner ? "Inner" : "Outer"].self.ns.at(states.at(time));
    }
  }
  SortByTime(made.events);
  made.Number();
  made.ordered = true;
  made.batch_size = 1 + dice.Below(50);
  Summarizer summarizer(made.trace, {});
  Pump(made, made.trace, {&summarizer});
  const Summary summary = summarizer.Result();
  REQUIRE(summary.spans.size() == 2);
  for (const SpanRow& row : summary.spans) {
    CHECK(row.waits.value().total.ns == wanted[row.name].total.ns);
    CHECK(row.waits.value().self.ns == wanted[row.name].self.ns);
  }
}

}  // namespace
}  // namespace ludus::test
