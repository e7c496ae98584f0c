// The rules by which Perfetto's importer gives events their values, times and threads.

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/perfetto_packets.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::test::packets;

namespace {

std::string Clear(int sequence, const std::string& more = "") { return Packet(Int(13, 1) + more, sequence); }

std::string ThreadOf(int uuid, int pid, int tid, const std::string& name, const std::string& more = "") {
  return Part(60, Int(1, uuid) + Part(4, Int(1, pid) + Int(2, tid) + Part(5, name)) + more);
}

std::string Process(int uuid, int pid, const std::string& name) {
  return Track(uuid, Part(3, Int(1, pid) + Part(6, name)));
}

std::string Legacy(char phase, const std::string& more = "") { return Part(6, Int(2, phase) + more); }

// The rows of a table, each as the jq expression spells it and followed by "; ".
std::string Rows(const std::string& bytes, const std::string& table, const std::string& row) {
  const Shell shell;
  shell.Write("in", bytes);
  return shell.Output(fmt::format(R"(ludus-prof convert in --to ndjson --table {} | jq -j '"{}; "')", table, row));
}

std::string Spans(const std::string& bytes) { return Rows(bytes, "spans", R"(\(.name) \(.thread) \(.duration_ns))"); }

}  // namespace

TEST_CASE("each sequence has its own total of an incremental counter, in the order of the file") {
  const std::string track = Track(9, Part(2, "sent") + Part(8, Int(5, 1) + Int(4, 10)));
  const auto step = [](int sequence, int time, int value, const std::string& more = "") {
    return Packet(more + At(time, Int(9, 4) + Int(11, 9) + Int(30, value)), sequence);
  };
  const std::string riding = Packet(At(5, Int(9, 3) + Int(31, 9) + Int(12, 4)), 2);
  const std::string steps = step(1, 2, 100) + step(2, 3, 7) + step(1, 1, 1) + riding + Clear(2) + step(2, 6, 3) +
                            step(1, 7, 1) + step(1, 8, 5, Int(42, 1));
  const std::string bytes = GENERATE(true, false) ? track + steps : steps + track;
  CHECK(Rows(bytes, "counters", R"(\(.integer_value))") == "1010; 1000; 70; 110; 30; 1020; 50; ");

  const std::string absolute = Track(9, Part(2, "level") + Part(8, Int(4, -2)));
  CHECK(Rows(step(1, 1, 4) + absolute + step(1, 2, 5), "counters", R"(\(.integer_value))") == "4; 5; ");
}

TEST_CASE("an event that names no track belongs to the thread of its sequence, or to the one that it names") {
  const std::string threads = Clear(1, ThreadOf(1, 7, 1, "main")) + Clear(2, ThreadOf(2, 7, 2, "io")) +
                              Clear(3, ThreadOf(3, 8, 8, "other")) + Clear(1);
  const auto span = [&](const std::string& begin, const std::string& end, const std::string& both) {
    return Spans(threads + Packet(At(1, Part(23, "a") + begin + both)) + Packet(At(4, end + both)));
  };
  const auto typed = [&](const std::string& both) { return span(Int(9, 1), Int(9, 2), both); };
  CHECK(span(Legacy('B'), Legacy('E'), "") == "a main 3; ");
  CHECK(span(Legacy('B'), Legacy('E'), Int(11, 0)) == "a main 3; ");
  CHECK(typed("") == "a main 3; ");
  CHECK(typed(Int(11, 0)) == "a async 3; ");
  CHECK(typed(Int(11, 0) + Part(6, Int(19, 2))) == "a io 3; ");
  CHECK(typed(Part(6, Int(18, 8))) == "a other 3; ");
  CHECK(typed(Int(11, 1) + Part(6, Int(18, 7) + Int(19, 2))) == "a main 3; ");
  CHECK(Spans(threads + Packet(At(1, Int(9, 3) + Part(23, "a") + Legacy('X', Int(3, 2))), 2)) == "a io 2000; ");
}

TEST_CASE("legacy events count their times from a thread's descriptor, and may name the thread") {
  const Shell shell;
  const auto event = [](int delta, const std::string& fields) { return Packet(Part(11, Int(1, delta) + fields)); };
  const std::string name = Part(23, "thread_name") + Legacy('M') + Part(4, Part(10, "name") + Part(6, "old"));
  const std::string bytes =
      Clear(1, Part(44, Int(1, 7) + Int(2, 9) + Int(6, 100) + Int(7, 50))) +
      Packet(Part(43, Int(1, 7) + Part(6, "game"))) + event(0, name) +
      event(5, Part(23, "a") + Legacy('B') + Int(2, 1)) +
      Packet(At(1, Int(16, 900) + Part(23, "apart") + Legacy('X', Int(3, 4) + Int(4, 3)) + Int(17, 60))) +
      event(7, Legacy('E') + Int(2, 2)) + event(1, Part(23, "all") + Legacy('I', Int(14, 1))) + Clear(1) +
      event(1, Legacy('I'));
  CHECK(Spans(bytes) == "a old 7000; apart old 4000; ");
  CHECK(DefectCodes(SummaryOf(shell, bytes)) == "bad-event");
  const Json out = shell.Parsed("ludus-prof convert in --to chrome-json");
  const auto times = [&](const char* span) {
    const Json& found = out["traceEvents"].Named(span);
    return fmt::format("{} {} {}", found["ts"].Int(), found["tts"].Int(), found["tdur"].Int());
  };
  CHECK(times("a") == "105 51 2");
  CHECK(times("apart") == "900 60 3");
  CHECK(out["traceEvents"].Named("all")["s"].String() == "g");
  CHECK(out["traceEvents"].Named("process_name")["args"]["name"].String() == "game");
}

TEST_CASE("an event whose interned data is missing keeps its place among the spans") {
  const Shell shell;
  const auto around = [](const std::string& inner) {
    return Thread(1, "main") + Packet(At(0, Begin(1, "frame"))) + inner + Packet(At(90, End(1)));
  };
  const std::string kept = Part(4, Part(10, "kept") + Int(4, 1));
  for (const std::string& lost : {Int(3, 5), Int(34, 5), Part(5, Int(1, 5)), Int(56, 5), Part(4, Int(1, 5) + Int(4, 2)),
                                  Part(4, Part(10, "text") + Int(17, 5)), Int(12, 5)}) {
    const Json summary = SummaryOf(shell, around(Slice(1, "draw", 10, 30, lost + kept)));
    CHECK(SpanFigures(summary) == "draw 1 20 20; frame 1 90 70");
    CHECK(DefectCodes(summary) == "bad-record");
    CHECK(Contains(shell.Output("ludus-prof convert in --to chrome-json"), R"("args":{"kept":1})"));
  }
  const std::string nameless = Packet(At(10, Int(9, 1) + Int(11, 1) + Int(10, 5)));
  for (const std::string& name : {std::string(), Int(10, 5), Part(23, "draw")})
    CHECK(Spans(around(nameless + Packet(At(30, End(1).append(name))))) == "[No name] main 20; frame main 90; ");
  CHECK(Spans(around(Packet(Part(11, Int(9, 3) + Int(11, 1))))) == "frame main 90; ");
  CHECK(Spans(around(Packet(At(30, End(1) + Part(23, "never begun"))))) == "frame main 90; ");
}

TEST_CASE("a second uuid for a tid or a pid starts a new thread or process") {
  const std::string first =
      Process(10, 7, "old") + Packet(ThreadOf(1, 7, 8, "first", Int(5, 10))) + Packet(At(0, Begin(1, "killed")));
  const auto spans = [](const std::string& bytes) {
    return Rows(bytes, "spans", R"(\(.name) \(.process) \(.thread) \(.tid) \(.self_ns))");
  };
  // The end is of a span that began before the trace did, and must not close the one that the first thread left open.
  const std::string events = Packet(At(5, End(2))) + Slice(2, "b", 6, 9) + Slice(1, "a", 1, 2);
  const std::string left = "killed old first 8 null; ";
  const std::string again = Packet(ThreadOf(1, 7, 8, "first", Int(5, 10)));
  const std::string of_new = Packet(ThreadOf(2, 7, 8, "second", Int(5, 20)));
  CHECK(spans(first + Packet(ThreadOf(2, 7, 8, "second")) + again + events) ==
        left + "a old first 8 1; b old second 8 3; ");
  for (const std::string& reuse : {Process(20, 7, "new") + of_new, of_new + Process(20, 7, "new")})
    CHECK(spans(fmt::format("{}{}{}{}", first, reuse, again, events)) == left + "a old first 8 1; b new second 8 3; ");
}

TEST_CASE("a call stack's weight is that of its sample") {
  const std::string sample = Int(9, 3) + Int(11, 1) + Part(55, Part(1, Part(1, "leaf")));
  constexpr std::uint64_t kEight = 0x4020'0000'0000'0000;
  const Json summary = SummaryOf(Shell(), Thread(1, "main") + Packet(At(1, sample + Fixed(57, kEight))));
  CHECK(summary["functions"].Named("leaf")["self_weight"].Int() == 8);
}
