#include "tests/support/typhon.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <random>
#include <set>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test::typhon {
namespace {

constexpr U64 kPastDoubles = (U64{1} << 53U) + 1;
constexpr I64 kMs = 1'000'000;

// Ticks of 2 ms, one every 10 ms, each in a block of its own with a span of 1 ms.
Capture Game(U32 ticks) {
  Capture game{.files = Bytes(1, U16{0}) + Str16("/_/src/Physics.cs"),
               .sites = Bytes(1, U16{0x8001}, U16{0}, 42, U8{10}) + Str8("Step")};
  for (U32 tick = 0; tick < ticks; ++tick) {
    Records gauges{Gauge(0x0203, 0, 10 * (tick + 1)), Gauge(0x0410, 1, kPastDoubles + 5 * tick)};
    if (tick == 0) gauges.push_back(Gauge(0x0200, 0, 400));
    Records& block = game.blocks.emplace_back(Tick(tick, 10 * kMs * tick, 2 * kMs, gauges));
    block.insert(block.begin() + 1, Span(10, 1, 10 * kMs * tick + 1, kMs, Bytes(U16{1}, U16{0}, U16{1}, 7)));
  }
  return game;
}

Json Events(const Shell& shell, const std::string& file) {
  return shell.Parsed("ludus-prof convert --to chrome-json " + file)["traceEvents"];
}

std::string TicksAndGauges(const Shell& shell, const std::string& file) {
  return shell.Output("ludus-prof convert --to chrome-json " + file + R"( | grep -E '"ph":"C"|"ludus.frame"' |)" +
                      R"( sed -E 's/"pid":[0-9]+,"tid":[0-9]+//')");
}

I64 Frames(const Json& summary) { return summary["frames"].IsNull() ? 0 : summary["frames"]["count"].Int(); }

std::string RecordFrom(const Engine& engine) { return "ludus-prof record --typhon " + engine.address(); }

TEST_CASE("both versions read alike from a file, a pipe and a saved stream") {
  const Shell shell;
  Capture game = Game(10);
  for (const U16 version : {U16{11}, U16{12}}) {
    game.version = version;
    shell.Write("file", game.File());
    shell.Write("stream", game.Stream() + StreamFrame(3, ""));
    for (const std::string input : {"file", "stream", "<(gzip <file)"}) {
      CAPTURE(version, input);
      const Json summary = shell.Summary(input);
      CHECK(summary["format"].String() == "typhon");
      CHECK(summary["defects"].Size() == 0);
      CHECK(Frames(summary) == 10);
      CHECK(summary["frames"]["max_ns"].Int() == 2 * kMs);
      CHECK(summary["spans"].Named("Physics")["total_ns"].Int() == 10 * kMs);
      CHECK(summary["counters"].Named("PageCacheDirtyUsedPages")["capacity"].Int() == 400);
      const Json& commits = summary["counters"].Named("TxChainCommitTotal");
      CHECK(commits["first"].Text() == "9007199254740993");
      CHECK(commits["rate_per_s"].Real() == 500);
      CHECK(commits["rate_per_frame"].Real() == 5);
      CHECK(Events(shell, input).Named("Physics")["args"].Text() ==
            R"({"system":"Physics","chunk":0,"chunks":1,"entities":7,"source":"src/Physics.cs:42","method":"Step"})");
    }
  }
  CHECK(Contains(shell.Output("ludus-prof summarize file"), "25.0%"));
  CHECK(shell.Summary("file --frames 5:7")["counters"].Named("PageCacheDirtyUsedPages")["capacity"].Int() == 400);
}

TEST_CASE("payloads become arguments, as far as they go") {
  const Shell shell;
  const Records records{Span(20, 1, 0, 9, Bytes(I64{77}, U8{2}, U8{1}) + "surplus", {.site = 5}),
                        Span(30, 1, 10, 1, Bytes(U16{1}, U8{1}, UINT64_MAX)),
                        Span(22, 1, 20, 1, Bytes(I64{3}, 1, U8{8}, U8{0})),
                        Span(246, 1, 30, 1, std::string("caf\xC3\0rest", 9)),
                        Record(8, 1, 40, Bytes(U8{2}, 6, I64{15})),
                        Record(9, 1, 50, Bytes(U8{1}, U16{99}, U64{64}, U64{128}))};
  shell.Write("in", Capture{.frequency = 1000, .blocks = {records}}.File());
  const Json events = Events(shell, "in");
  CHECK(events.Named("TransactionCommit")["args"].Text() == R"({"tsn":77,"conflict":true,"site":5})");
  CHECK(events.Named("TransactionCommit")["dur"].Int() == 9000);
  CHECK(events.Named("EcsSpawn")["args"].Text() == R"({"archetype":"Ship","entity":18446744073709551615})");
  CHECK(events.Named("TransactionCommitComponent")["args"].Text() == R"({"tsn":3,"component":"Hull"})");
  CHECK(events.Named("caf\xEF\xBF\xBD")["ts"].Int() == 30000);
  CHECK(events.Named("GcEnd")["args"].Text() == R"({"generation":2,"collection":6,"pause_ns":1500})");
  CHECK(events.Named("MemoryAllocEvent")["args"].Text() ==
        R"({"direction":"free","owner":99,"bytes":64,"total_bytes":128})");
}

TEST_CASE("spans nest by time on their own thread, and completions on none") {
  const Shell shell;
  const I64 late = INT64_MAX - 1000;  // Beyond 64-bit nanoseconds at this frequency.
  Capture capture{.frequency = 10'000'000};
  capture.blocks = {{ThreadInfo(1, late, 7, "first"), Span(52, 1, late + 10, 5, Bytes(3), {.id = 9}),
                     Span(40, 1, late + 50, 10, "", {.id = 3, .parent = 2}), Span(32, 1, late + 50, 10, "", {.id = 2})},
                    {Span(57, 1, late + 10, 45, "", {.id = 9}), ThreadInfo(1, late + 70, 7, "first"),
                     ThreadInfo(1, late + 80, 8, ""), Span(80, 1, late + 90, 1)}};
  capture.samples = Bytes(3, late + 20, U8{1}, U8{0}, 0, late + 95, U8{1}, U8{1}, 1, late, U8{0xFF}, U8{0}, 1) +
                    Bytes(2, U16{2}, U16{1}, U16{0}, U16{1}, U16{0}) + Bytes(2, U16{0}, U16{0}, 0) + Str8("Main") +
                    Bytes(U16{1}, U16{0}, 0) + Str8("Leaf");
  shell.Write("in", capture.File());
  const Json summary = shell.Summary("in");
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["spans"].Named("PageCacheDiskWriteCompleted")["self_ns"].Int() == 4500);
  CHECK(summary["spans"].Named("BTreeInsert")["self_ns"].Int() == 1000);
  CHECK(summary["spans"].Named("EcsQueryExecute")["self_ns"].Int() == 0);
  CHECK(summary["functions"].Named("Main")["total_samples"].Int() == 3);
  CHECK(summary["functions"].Named("Leaf")["self_samples"].Int() == 1);
  const Json threads = shell.Summary("in --by thread")["spans"];
  CHECK(threads.Named("first")["self_ns"].Int() == 1500);
  CHECK(threads.Named("worker 8")["self_ns"].Int() == 100);
  CHECK(shell.Summary("in --thread first")["functions"].Named("Main")["total_samples"].Int() == 1);
}

TEST_CASE("what a newer engine writes is kept or counted") {
  const Shell shell;
  const Records records{
      Record(11, 0, 0, std::string(40, 'x')), Record(11, 0, 1),
      Snapshot(2, 0, {Gauge(0x7F00, 2, static_cast<U64>(-5)), Gauge(0x0100, 9, 1), Gauge(0x0101, 1, 2)}),
      Span(40, 0, 3, 1)};
  shell.Write("in", Capture{.blocks = {records}}.File());
  const Outcome outcome = shell.Run("ludus-prof summarize in --format json");
  const Json summary = Json::Parse(outcome.out);
  CHECK(summary["spans"].Column() == Strings{"BTreeInsert"});
  CHECK(summary["counters"].Column() == Strings{"gauge-0x7F00"});
  CHECK(summary["counters"].At(0)["last"].Int() == -5);
  CHECK(Contains(outcome.err, "unknown kind 11 were skipped (2)"));
  CHECK(Contains(outcome.err, "unknown kind 9 (1)"));
}

TEST_CASE("what cannot be read is refused, with the reason") {
  const Shell shell;
  const auto refusal = [&](const std::string& bytes) {
    shell.Write("bad", bytes);
    const Outcome outcome = shell.Run("ludus-prof summarize bad");
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  CHECK(Contains(refusal(Capture{.version = 10}.File()), "bad: is a Typhon capture of version 10"));
  CHECK(Contains(refusal(Capture{.version = 13}.Stream()), "version 13"));
  CHECK(Contains(refusal(Capture{.frequency = 0}.File()), "0 steps a second"));
  CHECK(Contains(refusal(Capture{}.File().substr(0, 300)), "ends inside its header or its tables"));
  CHECK(Contains(refusal(Capture{}.Stream().substr(0, 300)), "ends inside its first frame"));
}

TEST_CASE("a cut or damaged file gives its whole blocks") {
  const Shell shell;
  const Capture game = Game(4);
  const std::string file = game.File();
  std::vector<std::size_t> ends{game.Head().size()};
  for (const Records& records : game.blocks) ends.push_back(ends.back() + Block(records).size());
  for (std::size_t size = ends[0]; size < file.size(); size += 7) {
    CAPTURE(size);
    shell.Write("cut", file.substr(0, size));
    const Json summary = shell.Summary("cut");
    CHECK(Frames(summary) == std::upper_bound(ends.begin(), ends.end(), size) - ends.begin() - 1);
    CHECK(summary["defects"].Column("code") == Strings{"truncated"});
  }
  for (const std::size_t field : {0, 5, 6, 8, 12}) {
    CAPTURE(field);
    std::string damaged = file;
    damaged[ends[1] + field] ^= 0x11;
    shell.Write("damaged", damaged);
    const Json summary = shell.Summary("damaged");
    CHECK(Frames(summary) == 3);
    CHECK(summary["defects"].Column("code") == Strings{"bad-record", "loss"});
    CHECK(summary["defects"].At(0)["offset"].Int() == static_cast<I64>(ends[1]));
  }
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string damaged = file;
    for (int byte = 0; byte < 3; ++byte)
      damaged[ends[0] + random() % (file.size() - ends[0])] = static_cast<char>(random());
    shell.Write("damaged", damaged);
    CAPTURE(round);
    CHECK(shell.Run("ludus-prof convert damaged | ludus-prof convert - --to typhon | ludus-prof summarize -").status ==
          0);
  }
}

TEST_CASE("missing ticks are loss, and never lengthen a frame") {
  const Shell shell;
  Capture game = Game(10);
  game.blocks[6].resize(1);                      // Only the start of tick 6,
  game.blocks[7].erase(game.blocks[7].begin());  // and only the rest of tick 7.
  game.blocks.erase(game.blocks.begin() + 2, game.blocks.begin() + 4);
  game.blocks[0].erase(game.blocks[0].begin());
  game.blocks.push_back({Record(0, 0, 100 * kMs)});
  shell.Write("in", game.File());
  const Json summary = shell.Summary("in");
  CHECK(Frames(summary) == 7);
  CHECK(summary["frames"]["mean_ns"].Int() == 2 * kMs);
  CHECK(summary["defects"].Column("code") == Strings{"loss"});
  CHECK(summary["defects"].At(0)["count"].Int() == 3);
  shell.Output("ludus-prof convert in -o back.typhon-trace");
  CHECK(TicksAndGauges(shell, "back.typhon-trace") == TicksAndGauges(shell, "in"));

  const std::string end = Record(1, 0, 10);
  shell.Write("tied", Capture{.blocks = {{Record(0, 0, 0), Record(0, 0, 10), Snapshot(10, UINT32_MAX, {}), end,
                                          Snapshot(30, 0, {}), Record(1, 0, 30)}}}
                          .File());
  const Json tied = shell.Summary("tied");
  CHECK(tied["defects"].Size() == 0);
  CHECK(tied["frames"]["worst"].At(0)["index"].Int() == I64{1} << 32U);
  CHECK(tied["frames"]["worst"].At(0)["duration_ns"].Int() == 20);
  CHECK(shell.Summary("<(ludus-prof convert tied --to chrome-json)")["frames"].Text() == tied["frames"].Text());
}

// The numbers of the frames, each with "?" if it has no duration, and then how many ticks were lost.
std::string TickReport(const Shell& shell, const std::string& file) {
  std::string report;
  I64 lost = 0;
  const Json events = Events(shell, file);
  for (const Json& event : events.Items()) {
    if (event["cat"].String() == "ludus.frame")
      report += event["ludus_frame"].Text() + (event["dur"].Int() == 0 ? "? " : " ");
  }
  const Json summary = shell.Summary(file);
  for (const Json& defect : summary["defects"].Items()) lost += defect["count"].Int();
  CHECK(summary["frames"]["max_ns"].Int() == 2 * kMs);
  return report + "lost " + std::to_string(lost);
}

TEST_CASE("whichever records of ticks are lost, no number or duration is false") {
  const Shell shell;
  // Records 3n, 3n + 1 and 3n + 2 are the start, end and snapshot of tick n.
  const std::vector<std::pair<std::set<U32>, std::string>> cases{{{4}, "0 2 3 4 lost 1"},
                                                                 {{3}, "0 1? 2 3 4 lost 0"},
                                                                 {{5}, "0 1 2 3 4 lost 0"},
                                                                 {{3, 4}, "0 2 3 4 lost 1"},
                                                                 {{4, 5}, "0 2 3 4 lost 1"},
                                                                 {{4, 6}, "0 2? 3 4 lost 1"},
                                                                 {{4, 5, 6}, "0 2? 3 4 lost 1"},
                                                                 {{1, 2, 3}, "1? 2 3 4 lost 1"},
                                                                 {{0, 1, 2}, "1? 2 3 4 lost 1"},
                                                                 {{12, 13, 14}, "0 1 2 3 lost 1"},
                                                                 {{2, 4, 5, 8, 11, 14}, "0 2 3 4 lost 1"}};
  for (const auto& [missing, expected] : cases) {
    CAPTURE(expected, *missing.begin(), missing.size());
    Capture capture;
    for (U32 index = 0; index < 15; ++index) {
      const Records tick = Tick(index / 3, 10 * kMs * (index / 3), 2 * kMs, {Gauge(0x0102, 0, 1)});
      if (!missing.contains(index)) capture.blocks.push_back({tick[index % 3]});
    }
    constexpr std::size_t kTicksCompletedAt = 191;
    shell.Write("in", capture.File().replace(kTicksCompletedAt, 4, Bytes(5)));
    CHECK(TickReport(shell, "in") == expected);
    shell.Output("ludus-prof convert in | ludus-prof convert - --to typhon >back");
    const std::string numbers = expected.substr(0, expected.find("lost"));
    CHECK(TickReport(shell, "back").starts_with(numbers + "lost"));
  }
}

TEST_CASE("ticks keep their numbers without gauges") {
  const Shell shell;
  Capture capture;
  for (U32 tick = 100; tick < 104; ++tick) capture.blocks.push_back(Tick(tick, 10 * kMs * tick, 2 * kMs, {}));
  capture.blocks[0].pop_back();
  shell.Write("in", capture.File());
  shell.Output("ludus-prof convert in | ludus-prof convert - --to typhon >back");
  for (const char* file : {"in", "back"}) CHECK(TickReport(shell, file) == "100 101 102 103 lost 0");
}

TEST_CASE("a cut keeps its capacities, and invents no loss") {
  const Shell shell;
  shell.Write("in", Game(10).File());
  for (const std::string cut : {"--frames 5:8", "--start 45ms --end 75ms", "--start 41ms --end 75ms"}) {
    for (const std::string via : {"sgpt", "chrome-json"}) {
      CAPTURE(cut, via);
      shell.Output(fmt::format("ludus-prof convert in {} --to {} | ludus-prof convert - --to typhon >cut", cut, via));
      CHECK(TickReport(shell, "cut") == "5 6 7 lost 0");
      CHECK(shell.Summary("cut")["counters"].Named("PageCacheDirtyUsedPages")["capacity"].Int() == 400);
    }
  }
}

TEST_CASE("a written file keeps its place on the wall clock") {
  const Shell shell;
  Capture game = Game(3);
  game.blocks.push_back({Span(40, 1, -2000 * kMs, 1)});
  const auto start_of = [&](const std::string& command) {
    shell.Write("in", game.File());
    shell.Output("ludus-prof " + command + " in --to typhon >out");
    return shell.Read("out").substr(31, 8);
  };
  CHECK(start_of("convert") == Bytes(I64{0}));
  game.started_unix_s = 1'790'000'000;
  for (const char* command : {"convert", "merge"})
    CHECK(start_of(command) == Bytes(I64{1'790'000'002} * 10'000'000 + 621'355'968'000'000'000));
}

TEST_CASE("ticks and gauges come back exactly through sgpt and Chrome JSON") {
  const Shell shell;
  std::mt19937_64 random(2);
  Capture capture{.version = 11};
  for (U32 tick = 0; tick < 3000; ++tick) {
    const Records gauges{Gauge(0x0100, 1, random()), Gauge(0x0102, 0, random()),
                         Gauge(0x0306, 1, UINT64_MAX - 3000 + tick), Gauge(0x7F00, 2, random()),
                         Gauge(0x7F01, 3, random())};
    capture.blocks.push_back(Tick(4'000'000'000 + tick, static_cast<I64>(kPastDoubles) + 1000 * tick,
                                  static_cast<I64>(random() % 1000), gauges));
  }
  shell.Write("in", capture.File());
  const std::string original = TicksAndGauges(shell, "in");
  CHECK(std::count(original.begin(), original.end(), '\n') == 3000 * 6);
  CHECK(Contains(original, "18446744073709551614"));
  for (const std::string via : {"sgpt", "chrome-json"}) {
    CAPTURE(via);
    CHECK(shell.Run("ludus-prof convert in --to " + via + " | ludus-prof convert - --to typhon >back").err.empty());
    CHECK((TicksAndGauges(shell, "back") == original));
    CHECK(shell.Read("back").substr(0, 6) == "TYTR" + Bytes(U16{11}));
    CHECK(shell.Summary("back")["counters"].Text() == shell.Summary("in")["counters"].Text());
  }
}

TEST_CASE("snapshots keep their numbers without their ticks") {
  const Shell shell;
  const Records gauges{Gauge(0x0102, 0, 1)};
  shell.Write("in", Capture{.blocks = {{Snapshot(1, 7, gauges), Snapshot(2, 12, gauges)}}}.File());
  shell.Output("ludus-prof convert in | ludus-prof convert - --to typhon >back");
  CHECK(shell.Summary("back")["defects"].Named("loss", "code")["count"].Int() == 4);
}

TEST_CASE("frame marks become ticks, and what is left out is said") {
  const Shell shell;
  shell.Write("in.json", R"([{"ph":"i","name":"FrameMark","ts":0},{"ph":"i","name":"FrameMark","ts":5},
    {"ph":"i","name":"FrameMark","ts":12},{"ph":"X","name":"a","ts":1,"dur":1},
    {"ph":"C","name":"fps","ts":1,"args":{"value":60}},{"ph":"C","name":"TxChainPoolSize","ts":6,"args":{"value":3}}])");
  const Outcome outcome = shell.Run("ludus-prof convert in.json -o out.typhon-trace");
  CHECK(Contains(outcome.err, "cannot hold spans"));
  CHECK(Contains(outcome.err, "not Typhon's gauges (1)"));
  const Json summary = shell.Summary("out.typhon-trace");
  CHECK(Frames(summary) == 2);
  CHECK(summary["frames"]["max_ns"].Int() == 7000);
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["counters"].Column() == Strings{"TxChainPoolSize"});
}

TEST_CASE("a live stream is recorded to any format") {
  const Shell shell;
  shell.Write("file", Game(50).File());
  for (const std::string name : {"live.sgpt", "live.json", "live.typhon-trace", "piped"}) {
    CAPTURE(name);
    const Engine engine(Game(50).Stream() + StreamFrame(9, "new") + StreamFrame(3, ""), Engine::Then::kFallSilent);
    CHECK(Contains(shell.Run(RecordFrom(engine) + (name == "piped" ? " -o - --to typhon | cat >" : " -o ") + name).err,
                   "50 ticks"));
    for (const char* table : {"spans", "frames", "counters", "defects"})
      CHECK(shell.Summary(name)[table].Text() == shell.Summary("file")[table].Text());
    CHECK(Events(shell, name).Named("Physics")["args"]["method"].String() == "Step");
  }
}

TEST_CASE("a recording keeps what came, however it ends") {
  const Shell shell;
  Capture late = Game(6);
  late.blocks.erase(late.blocks.begin());
  const std::string stream = late.Stream() + StreamFrame(2, Block(Tick(6, 60 * kMs, 1, {}))).substr(0, 30);
  for (const std::string output : {"", " -o - --to typhon | cat >lost", " --to typhon -o lost"}) {
    CAPTURE(output);
    const Engine engine(stream);
    const Outcome outcome = shell.Run(RecordFrom(engine) + output);
    CHECK(outcome.status == 0);
    CHECK(Contains(outcome.err, "the connection was lost"));
    const Json summary = shell.Summary(output.empty() ? "capture.sgpt" : "lost");
    CHECK(Frames(summary) == 5);
    Strings unavailable = summary["unavailable"].Column();
    std::sort(unavailable.begin(), unavailable.end());
    CHECK(unavailable == Strings{"PageCacheTotalPages", "the end of the capture"});
  }
  for (const std::string signal : {"INT", "TERM", "KILL"}) {
    CAPTURE(signal);
    const Engine engine(stream, Engine::Then::kFallSilent);
    const Outcome outcome = shell.Run(fmt::format(R"(set -m; {0} -o {1} &
      for try in $(seq 600); do ludus-prof summarize {1} 2>&1 | grep '5 frames' && break; sleep 0.05; done
      kill -{1} $!; wait $!)",
                                                  RecordFrom(engine), signal));
    CHECK(outcome.status == (signal == "KILL" ? 137 : 0));
    CHECK(Frames(shell.Summary(signal)) == 5);
  }
  const Engine engine(stream, Engine::Then::kFallSilent);
  CHECK(Contains(shell.Run(RecordFrom(engine) + " --duration 100ms").err, "the engine is still running"));
  CHECK(shell.Summary("capture.sgpt")["defects"].Size() == 0);
}

TEST_CASE("without an engine nothing is written") {
  const Shell shell;
  const auto failure = [&](const std::string& address) {
    const Outcome outcome = shell.Run("ludus-prof record --typhon " + address);
    CHECK(outcome.status == 125);
    return outcome.err;
  };
  CHECK(Contains(failure(Engine("").address()), "one client at a time"));
  CHECK(Contains(failure(Engine("SSH-2.0\r\n").address()), "not a Typhon engine"));
  CHECK(Contains(failure(Engine(Capture{.version = 13}.Stream()).address()), "version 13"));

  // The port is ours, and does not listen.
  const trace::Descriptor deaf(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in place{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof place;
  REQUIRE(bind(deaf.get(), reinterpret_cast<sockaddr*>(&place), size) == 0);
  REQUIRE(getsockname(deaf.get(), reinterpret_cast<sockaddr*>(&place), &size) == 0);
  const std::string address = "127.0.0.1:" + std::to_string(ntohs(place.sin_port));
  CHECK(Contains(failure(address), "cannot connect to " + address));
  for (const std::string& arguments :
       {address + " -- true", address + " --repeat 2", address + "00000", std::string(":")})
    CHECK(shell.Run("ludus-prof record --typhon " + arguments).status == 2);
  CHECK(shell.Files().empty());
}

TEST_CASE("the real engine's streams give their expected figures") {
  const std::optional<std::string> folder = SharedPath("traces/typhon");
  if (!folder) return;
  const Shell shell;
  for (const std::string name : {"/live-v11", "/live-v12", "/live-late"}) {
    CAPTURE(name);
    const Engine engine(ReadFile(*folder + name + ".bin"));
    CHECK(Contains(shell.Run(RecordFrom(engine)).err, "the engine shut down"));
    const Json summary = shell.Summary("capture.sgpt");
    const Json expected =
        shell.Parsed(R"(jq '{frames: .recordsByKind["1"], gauges: [.gauges[]], spans: (.systems as $s |
      [(.spans | del(.SchedulerChunk) | to_entries[]), (.chunksBySystem | to_entries[] | .key = $s[.key])])}' )" +
                     *folder + name + ".expected.json");
    CHECK(Frames(summary) == expected["frames"].Int());
    CHECK(summary["spans"].Size() == expected["spans"].Size());
    for (const Json& span : expected["spans"].Items()) {
      const Json& row = summary["spans"].Named(span["key"].String());
      CHECK(row["count"].Int() == span["value"]["count"].Int());
      CHECK(row["total_ns"].Text() == span["value"]["totalNs"].String());
    }
    CHECK(summary["counters"].Size() == expected["gauges"].Size());
    for (const Json& gauge : expected["gauges"].Items()) {
      const Json& row = summary["counters"].Named(gauge["name"].String());
      CHECK(row["count"].Int() == gauge["count"].Int());
      for (const char* key : {"first", "last", "min", "max"}) CHECK(row[key].Text() == gauge[key].String());
    }
  }
}

TEST_CASE("the real engine's files keep their ticks and gauges, and their payloads add up") {
  const std::optional<std::string> folder = SharedPath("traces/typhon");
  if (!folder) return;
  const Shell shell;
  for (const std::string name : {"/engine-v11", "/engine-v12", "/realistic", "/future"}) {
    CAPTURE(name);
    const std::string path = *folder + name + ".typhon-trace";
    shell.Output("ludus-prof convert " + path + " | ludus-prof convert - --to typhon >back");
    CHECK((TicksAndGauges(shell, "back") == TicksAndGauges(shell, path)));
    CHECK(shell.Output("ludus-prof convert --to chrome-json " + path +
                       " | jq '[.traceEvents[] | select(.args.chunks and .args.chunk) | .args.entities] | add'") ==
          shell.Output("jq -r '.payloadSums[\"10\"][3]' " + *folder + name + ".expected.json"));
  }
}

}  // namespace
}  // namespace ludus::test::typhon
