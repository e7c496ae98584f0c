#include <bit>
#include <map>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/perfetto_packets.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::test::packets;

namespace {

// What Perfetto would show: "name count total" from protoc's listing, each end closing its track's latest begin.
std::string SliceTotals(const std::string& listing) {
  std::map<std::string, std::string> names;
  std::map<std::string, std::vector<std::pair<std::string, std::int64_t>>> open;
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> totals;
  std::map<std::string, std::string> fields;
  std::string path;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.ends_with(" {")) {
      path += "/" + line.substr(0, line.size() - 2);
      REQUIRE(path != "/1/11/11000");  // Perfetto calls an unknown field in an event an error.
    } else if (line != "}") {
      fields[path + "/" + line.substr(0, line.find(':'))] = line.substr(line.find(':') + 2);
    } else {
      if (path == "/1/12/2") names[fields["/1/12/2/1"]] = fields["/1/12/2/2"];
      path.resize(path.rfind('/'));
    }
    if (!path.empty()) continue;
    REQUIRE(!fields.contains("/1/11/11000"));
    auto& stack = open[fields["/1/11/11"]];
    if (fields["/1/11/9"] == "1") stack.emplace_back(names.at(fields["/1/11/10"]), std::stoll(fields["/1/8"]));
    REQUIRE(stack.size() < 512);
    if (fields["/1/11/9"] == "2") {
      REQUIRE(!stack.empty());
      ++totals[stack.back().first].first;
      totals[stack.back().first].second += std::stoll(fields["/1/8"]) - stack.back().second;
      stack.pop_back();
    }
    fields.clear();
  }
  std::string text;
  for (const auto& [name, total] : totals) text += fmt::format("{} {} {}\n", name, total.first, total.second);
  return text;
}

// Spans that nest, overlap, tie and never end, on threads and async ids.
std::string TangledTrace(unsigned seed, int count) {
  std::mt19937 random(seed);
  std::string json = "[";
  for (int index = 0, time = -50; index < count; ++index, time += static_cast<int>(random() % 3)) {
    const std::string head =
        fmt::format(R"({{"name":"s{}","tid":{},"id":{},)", random() % 5, random() % 3, random() % 9);
    const int duration = static_cast<int>(random() % 9);
    const auto choice = random() % 100;
    if (choice < 70) {
      json += head + fmt::format(R"("ph":"X","ts":{},"dur":{}}},)", time, duration);
    } else if (choice < 98) {
      json += head + fmt::format(R"("ph":"b","ts":{}}},{}"ph":"e","ts":{}}},)", time, head, time + duration);
    } else {
      json += head + fmt::format(R"("ph":"{}","ts":{}}},)", choice == 98 ? 'B' : 'b', time);
    }
  }
  return json + "{}]";
}

// Spans 1,100 deep: on a thread, inside 600 that never end, and in one async operation.
std::string DeepTrace() {
  std::string json = "[";
  for (int depth = 0; depth < 1100; ++depth) {
    json += fmt::format(R"({{"ph":"X","name":"call","tid":1,"ts":{0},"dur":{1}}},
      {{"ph":"{3}","name":"inside","tid":2,"ts":{0},"dur":{1}}},
      {{"ph":"b","name":"step","id":1,"ts":{0}}},{{"ph":"e","name":"step","id":1,"ts":{2}}},)",
                        depth, 5000 - 2 * depth, 5000 - depth, depth < 600 ? 'B' : 'X');
  }
  return json + "{}]";
}

void CheckRoundTrip(const Shell& shell, const std::string& path) {
  INFO(path);
  shell.Output("ludus-prof convert -o out.pftrace " + path);
  CHECK(Measurements(shell.Summary("out.pftrace")) == Measurements(shell.Summary(path)));
  const auto whole_summary = [&](const std::string& file, const char* by) {
    return shell.Output(
        fmt::format("ludus-prof summarize {} --by {} --format json | jq -S 'del(.format, .defects)'", file, by));
  };
  for (const char* by : {"path", "thread"}) CHECK((whole_summary("out.pftrace", by) == whole_summary(path, by)));
}

}  // namespace

TEST_CASE("a trace has the same summary after it has been through Perfetto's format") {
  const Shell shell;
  for (const std::string& path : FilesIn(SourcePath("fixtures/traces"))) CheckRoundTrip(shell, "'" + path + "'");
  shell.Write("tangled.json", TangledTrace(1, 30000));
  CheckRoundTrip(shell, "tangled.json");
  shell.Write("deep.json", DeepTrace());
  CheckRoundTrip(shell, "deep.json");
  shell.Output("ludus-prof record --repeat 2 -o runs.sgpt -- true");
  CheckRoundTrip(shell, "runs.sgpt");
  shell.Output("ludus-prof merge \"$FIXTURES\"/traces/{ludus-export,gpu-frames}.json -o merged.sgpt");
  CheckRoundTrip(shell, "merged.sgpt");

  const std::optional<std::string> real = SharedPath("traces/chrome-real");
  for (const std::string& path : real ? FilesIn(*real) : Strings{}) {
    if (Contains(path.substr(real->size()), ".json") && !path.ends_with("expected.json"))
      CheckRoundTrip(shell, "'" + path + "'");
  }
}

TEST_CASE("arguments and integers come back exactly") {
  const Shell shell;
  const std::string args =
      R"({"a":[1,-2,[],{},null,true,0.5,"é\n"],"b":{"c":18446744073709551615,"":123456789012345678901234567890},"d":)" +
      std::string(200, '[') + std::string(200, ']') + "}";
  shell.Write("in.json", R"([{"ph":"X","name":"a","ts":1,"dur":2,"tts":5,"args":)" + args + R"(},
    {"ph":"C","name":"big","ts":1,"args":{"u":18446744073709551615,"s":-9007199254740993,"r":0.1}}])");
  const Outcome written = shell.Run("ludus-prof convert in.json -o out.pftrace");
  CHECK(Contains(written.err, "integers past 2^53 in its viewer, which rounds them; the file has them exactly (2)"));
  const std::string back = shell.Output("ludus-prof convert out.pftrace --to chrome-json");
  CHECK(back == shell.Output("ludus-prof convert in.json --to chrome-json"));
  CHECK(Contains(back, args));
}

TEST_CASE("protoc reads the output, and its slices add up to our totals") {
  if (!HasPeer("protoc")) return;
  const Shell shell;
  shell.Write("in.json", GENERATE(true, false) ? TangledTrace(2, 3000) : DeepTrace());
  std::map<std::string, std::string> rows;
  const Json summary = shell.Summary("in.json");
  for (const Json& span : summary["spans"].Items())
    rows[span["name"].Text()] =
        fmt::format("{} {} {}\n", span["name"].Text(), span["count"].Int(), span["total_ns"].Int());
  std::string expected;
  for (const auto& [name, row] : rows) expected += row;
  CHECK(SliceTotals(shell.Output("ludus-prof convert in.json --to perfetto | protoc --decode_raw")) == expected);

  const std::string listing = shell.Output(
      "ludus-prof convert \"$FIXTURES/traces/ludus-export.json\" --to perfetto | protoc --decode_raw | tr -s ' \n' ' "
      "'");
  CHECK(Contains(listing, R"(.AllocatedBytes" 8 { 3: 3 })"));
}

TEST_CASE("each line of a function has an address of its own, by which Perfetto tells frames apart") {
  if (!HasPeer("protoc")) return;
  const Shell shell;
  shell.Write("in.json", R"({"traceEvents":[{"ph":"P","ts":1,"sf":3}],"stackFrames":{
    "1":{"name":"f","category":"game","file":"a.c","line":1},
    "2":{"name":"f","category":"game","file":"a.c","line":2,"parent":1},
    "3":{"name":"f","category":"game","file":"b.c","line":2,"parent":2}}})");
  CHECK(shell.Output("ludus-prof convert in.json --to perfetto | protoc --decode_raw | "
                     "sed -n '/^    6 {/,/^    }/p' | grep ' 4: ' | sort -u | wc -l") == "3\n");
}

TEST_CASE("the file that version 0.1 wrote, with our own field inside its events, opens whole") {
  const Shell shell;
  const std::string old = "$FIXTURES/frozen/v1.pftrace";
  CHECK(Measurements(shell.Summary(old)) == Measurements(shell.Summary("$FIXTURES/frozen/v1.sgpt")));
  shell.Output("ludus-prof convert $FIXTURES/frozen/v1.sgpt -o new.pftrace");
  CHECK(shell.Output("ludus-prof convert --to chrome-json " + old) ==
        shell.Output("ludus-prof convert --to chrome-json new.pftrace"));
}

TEST_CASE("the fixture's clocks, interning, defaults, counters and compression are followed") {
  const Shell shell;
  const Json summary = shell.Summary("\"$FIXTURES/traces/incremental-state.pftrace\"");
  CHECK(summary["format"].String() == "perfetto");
  CHECK(SpanFigures(summary) == "Load 1 7000 7000; Physics 2 5000 5000; Update 2 20000 15000");
  CHECK(DefectCodes(summary).empty());
  const Json& heap = summary["counters"].Named("Heap");
  CHECK(fmt::format("{} {} {}", heap["unit"].String(), heap["first"].Int(), heap["max"].Int()) == "bytes 4096 6144");
  CHECK(heap["last"].Int() == 1024);
}

TEST_CASE("clocks are converted through the snapshots that join them") {
  const Shell shell;
  const std::string snapshots = Packet(Part(6, Clock(6, 1000) + Clock(3, 100) + Clock(1, 5'000'000))) +
                                Packet(Part(6, Clock(6, 3000) + Clock(3, 200))) +
                                Packet(Part(6, Clock(3, 0) + Clock(200, 50)));
  const Json summary = SummaryOf(shell, snapshots + Thread(1, "main") + Packet(Int(58, 200) + At(160, Begin(1, "a"))) +
                                            Packet(Int(58, 3) + At(250, End(1))) + Packet(At(9000, Begin(1, "open"))) +
                                            Packet(Int(58, 5) + At(1, Int(9, 3) + Int(11, 1))));
  CHECK(SpanFigures(summary) == "a 1 2040 2040");
  CHECK(summary["unfinished"].At(0)["begin_ns"].Int() == 9000);
  CHECK(DefectCodes(summary) == "bad-event unfinished");
  CHECK(Contains(shell.Output("ludus-prof convert in --to chrome-json"), R"("clock_to_unix_ns":4999000)"));
}

TEST_CASE("descriptors may come late or never, and flows run in the direction of time") {
  const Shell shell;
  const std::string sample = Int(9, 4) + Int(11, 3) + Int(30, 5);
  const std::string bytes = Slice(1, "take", 50, 60, Fixed(47, 9)) + Slice(2, "give", 10, 20, Fixed(47, 9)) +
                            Slice(4, "stray", 0, 5) + Packet(At(1, sample)) + Thread(1, "late") +
                            Slice(1, "then", 60, 61) + Track(2, Part(2, "queue") + Int(5, 1)) + Packet(At(2, sample)) +
                            Track(3, Part(2, "jobs") + Part(8, Int(4, 10) + Int(5, 1) + Part(6, "jobs")));
  const Json summary = SummaryOf(shell, bytes, "--by thread");
  CHECK(SpanFigures(summary) == "async 1 5 5; late 2 11 11; queue 1 10 10");
  CHECK(summary["counters"].Named("jobs")["last"].Int() == 100);
  CHECK(
      shell.Output(
          R"(ludus-prof convert in --to chrome-json | jq -j '.traceEvents[] | select(.name == "flow") | .ph, .ts * 1000')") ==
      "s10t50");
}

TEST_CASE("annotations, stacks and legacy events are read") {
  const Shell shell;
  const auto note = [](const std::string& name, const std::string& value) { return Part(4, Part(10, name) + value); };
  const std::string notes =
      note("p", Int(7, 255)) + note("j", Part(9, "{ \"k\": [1] }")) + note("x", Part(9, "{")) +
      note("d", Part(11, Part(10, "l") + Part(12, Fixed(5, std::bit_cast<std::uint64_t>(1.5))) + Part(12, Int(2, 1)))) +
      note("n", Part(8, Int(1, 1) + Part(2, "k") + Part(3, Part(8, "v"))));
  const auto legacy = [](int time, char phase, const std::string& more) {
    return Packet(At(time, Int(11, 1) + Part(23, "old") + Part(6, Int(2, phase) + more)));
  };
  const std::string stack = Part(55, Part(1, Part(1, "main")) + Part(1, Part(1, "leaf")));
  const Json summary = SummaryOf(shell, Thread(1, "main") + Slice(1, "a", 0, 9, notes) + legacy(10, 'X', Int(3, 2)) +
                                            legacy(11, 'b', Int(6, 1)) + legacy(14, 'e', Int(6, 1)) +
                                            Packet(At(3, Int(9, 3) + Int(11, 1) + stack)));
  CHECK(SpanFigures(summary) == "a 1 9 9; old 2 2003 2003");
  CHECK(summary["functions"].Named("leaf")["self_samples"].Int() == 1);
  CHECK(Contains(shell.Output("ludus-prof convert in --to chrome-json"),
                 R"({"p":"0xff","j":{"k":[1]},"x":"{","d":{"l":[1.5,true]},"n":{"k":"v"}})"));
}

TEST_CASE("after lost packets no end is taken for another's, and state is trusted again once it is cleared") {
  const Shell shell;
  const std::string needs = Int(13, 2);
  const std::string before =
      Thread(1, "main") + Packet(Int(13, 1)) + Slice(1, "whole", 0, 1) + Packet(At(2, Begin(1, "cut")));
  const std::string after = Packet(needs + At(5, Begin(1, "unsure"))) + Packet(Int(13, 1)) +
                            Packet(needs + At(8, End(1))) + Slice(1, "later", 9, 12);
  const Json dropped = SummaryOf(shell, before + Packet(Int(42, 1)) + after);
  CHECK(SpanFigures(dropped) == "later 1 3 3; whole 1 1 1");
  CHECK(DefectCodes(dropped) == "loss unfinished unmatched-end");
  const std::string restart = Packet(Int(42, 1) + Int(87, 1) + Int(13, 1));
  CHECK(DefectCodes(SummaryOf(shell, before + restart + Slice(1, "later", 9, 12))) == "unfinished");

  for (const std::string& damage :
       {std::string("junk\n\xff"), std::string("\n\xff\x7f"), Packet(Part(50, "not zlib"))}) {
    const Json damaged = SummaryOf(shell, fmt::format("{}{}{}", before, damage, after));
    CHECK(SpanFigures(damaged) == SpanFigures(dropped));
    CHECK(damaged["defects"].Named("bad-record", "code")["offset"].Int() == static_cast<std::int64_t>(before.size()));
  }
  const Json torn = SummaryOf(shell, before + after.substr(0, 5));
  CHECK(DefectCodes(torn) == "truncated unfinished");
  CHECK(torn["defects"].Named("truncated", "code")["offset"].Int() == static_cast<std::int64_t>(before.size() + 5));
}

TEST_CASE("whatever is done to a Perfetto trace, it is refused or converts to a sound one") {
  const Shell shell;
  const Strings originals{ReadFile(SourcePath("fixtures/traces/incremental-state.pftrace")),
                          shell.Output("ludus-prof convert \"$FIXTURES/traces/every-phase.json\" --to perfetto")};
  std::mt19937 random(1);
  for (int trial = 0; trial < 150; ++trial) {
    std::string bytes = originals[trial % 2];
    bytes[random() % bytes.size()] = static_cast<char>(random() % (trial % 3 == 0 ? 256 : 16));
    if (trial % 5 == 0) bytes.resize(random() % bytes.size());
    shell.Write("in", bytes);
    const Outcome outcome =
        shell.Run("ludus-prof convert in -o out.sgpt || exit; ludus-prof summarize out.sgpt 2>&1 || exit 9");
    INFO("trial " << trial << outcome.err << outcome.out);
    REQUIRE((outcome.status == 0 || outcome.status == 2));
    REQUIRE(!Contains(outcome.out, "bad-record"));
  }
}

TEST_CASE("expansion and nesting are limited, and text that starts with a line feed is not taken for a packet") {
  const Shell shell;
  shell.Write("bomb", Part(1, Part(133, shell.Output("head -c 140M /dev/zero | zstd -1"))));
  CHECK(Contains(shell.Run("ludus-prof summarize bomb").err, "bytes in one compressed packet"));
  std::string nested;
  for (int depth = 0; depth < 200; ++depth) nested = Part(12, nested);
  shell.Write("deep", Thread(1, "main") + Slice(1, "a", 0, 1, Part(4, nested)));
  CHECK(Contains(shell.Run("ludus-prof summarize deep").err, "more than 100 levels of nesting"));

  shell.Write("packets", Thread(1, "main") + Slice(1, "a", 0, 1));
  const std::string packed = Part(1, Part(133, shell.Output("zstd -c packets")));
  CHECK(SpanFigures(SummaryOf(shell, packed)) == "a 1 1 1");
  shell.Write("packets", packed);
  CHECK(DefectCodes(SummaryOf(shell, Thread(1, "main") + Part(1, Part(133, shell.Output("zstd -c packets"))))) ==
        "bad-record");
  CHECK(SummaryOf(shell, "\n{\"traceEvents\":[{\"ph\":\"i\",\"ts\":1}]}")["format"].String() == "chrome-json");
}

TEST_CASE("a trace from Chromium itself is read") {
  if (!HasPeer("chromium")) return;
  const Shell shell;
  shell.Write("index.html", R"(<script>
    for (let count = 0; count < 7; ++count) performance.measure("probe", {start: count * 3 + 1, duration: 2});
  </script>)");
  shell.Output(R"(
    python3 -u -m http.server 0 --bind 127.0.0.1 >server.log 2>&1 &
    trap "kill $!" EXIT
    until address=$(grep -o 'http://127[0-9.:]*' server.log); do kill -0 $! || exit; sleep 0.05; done
    flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --user-data-dir=profile)
    ((EUID)) || flags+=(--no-sandbox)
    HOME=$PWD timeout 200 chromium "${flags[@]}" --trace-startup=toplevel,blink.user_timing --trace-startup-duration=0 \
      --trace-startup-format=proto --trace-startup-file="$PWD/real.pftrace" --dump-dom "$address")");
  const Json summary = shell.Summary("real.pftrace");
  const Json& probe = summary["spans"].Named("probe");
  CHECK(probe["count"].Int() == 7);
  // The page's clock is coarsened, by a tenth of a millisecond.
  CHECK(std::abs(probe["total_ns"].Int() - 14'000'000) <= 1'400'000);
  CHECK(summary["spans"].Named("ThreadControllerImpl::RunTask")["count"].Int() > 100);
  CHECK(!Contains(DefectCodes(summary), "bad-"));
  CHECK(shell.Summary("real.pftrace --by thread")["spans"].Named("CrRendererMain")["count"].Int() > 0);
}
