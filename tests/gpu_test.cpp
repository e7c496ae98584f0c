#include <fmt/format.h>

#include "converters/sgpt/container.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
namespace sgpt = ludus::trace::sgpt;

namespace {

void WriteFrames(const Shell& shell, int step_ns, bool graph_changes, const char* duration = "100") {
  std::string json = R"({"frames":[)";
  for (int frame = 0; frame < 600; ++frame) {
    json += fmt::format(
        R"({}{{"spans":[{{"label":"sky","kind":"render","t_begin_ns":{},"duration_ns":{},"work":{{"draw_count":2}}}}],)"
        R"("topology":{{"graph-marker":{}}}}})",
        frame == 0 ? "" : ",", frame * step_ns, duration, graph_changes ? frame : 0);
  }
  shell.Write("gpu.json", json + "]}");
}

std::size_t Occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

// With checksums that are wrong by our reckoning, since that reckoning is only inferred.
std::string ShadeFile(const Strings& records) {
  std::string file = sgpt::Header{.closed = true}.Encode();
  for (const std::string& record : records)
    file += sgpt::EncodeRecord(record.substr(0, 4), record.substr(4)).replace(12, 4, "sum!");
  return file;
}

constexpr const char* kPackage = " --shade-package $FIXTURES/shade-package";

}  // namespace

TEST_CASE("passes that overlap do not nest, and passes with no time still count") {
  const Shell shell;
  const Json summary = shell.Summary("$FIXTURES/traces/gpu-frames.json");
  CHECK(summary["format"].String() == "shade-json");
  CHECK(SpanFigures(summary) == "cull 2 1000 1000; depth 2 500 500");
  CHECK(DefectCodes(summary).empty());
  CHECK(summary["frames"]["max_ns"].Int() == 800);
  const Json& gpu = summary["gpu"];
  CHECK(gpu["busy_ns"].Int() == 400 + 800);
  CHECK(gpu["frame_graphs"].Int() == 1);
  CHECK(gpu["passes"].Named("cull")["per_frame_ns"].Int() == 500);
  CHECK(gpu["passes"].Named("depth")["work_per_frame"].Text() == R"({"draw_count":40})");
  CHECK(gpu["passes"].Named("blit")["total_ns"].IsNull());
  CHECK(gpu["passes"].Named("blit")["work"]["draw_count"].Int() == 1);
  CHECK(summary["unavailable"].Column() == Strings{"GPU pass times"});
}

TEST_CASE("a frame graph is stored once, and one that keeps changing is warned of") {
  const Shell shell;
  WriteFrames(shell, 1000, false);
  CHECK(Occurrences(shell.Output("ludus-prof convert gpu.json | tee gpu.sgpt"), "SRECtopo") == 1);
  CHECK(Occurrences(shell.Output("ludus-prof convert gpu.sgpt --to chrome-json | tee out.json"), "graph-marker") == 1);
  CHECK(Occurrences(shell.Output("ludus-prof convert out.json"), "SRECtopo") == 1);
  CHECK(shell.Run("ludus-prof summarize gpu.sgpt").err.empty());
  WriteFrames(shell, 1000, true);
  CHECK(Contains(shell.Run("ludus-prof summarize gpu.json").err, "600 distinct frame graphs in 600 frames"));
}

TEST_CASE("frames whose times restart, or that have none, are still frames") {
  const Shell shell;
  WriteFrames(shell, 0, false);
  CHECK(shell.Summary("gpu.json")["gpu"]["busy_ns"].Int() == 60000);
  WriteFrames(shell, 0, false, "null");
  for (const char* input : {"gpu.json", "<(ludus-prof convert gpu.json --to chrome-json)"}) {
    const Json summary = shell.Summary(input);
    CHECK(summary["frames"]["count"].Int() == 600);
    CHECK(summary["frames"]["mean_ns"].IsNull());
    CHECK(summary["gpu"]["busy_ns"].IsNull());
    CHECK(summary["gpu"]["passes"].At(0)["work"]["draw_count"].Int() == 1200);
  }
  const Json cut = shell.Summary("<(head -c 1000 gpu.json)");
  CHECK(cut["frames"]["count"].Int() == 7);
  CHECK(DefectCodes(cut) == "truncated");
}

TEST_CASE("passes stay with their frame, and averages are over what was measured") {
  const Shell shell;
  const auto pass = [](const char* label, const char* begin, const char* duration) {
    return fmt::format(R"({{"label":"{}","t_begin_ns":{},"duration_ns":{},"frame":"theirs"}})", label, begin, duration);
  };
  // One frame with no times, two that overlap, and one after the clock has restarted.
  shell.Write("gpu.json",
              fmt::format(R"({{"frames":[{{"spans":[{}]}},{{"spans":[{},{}]}},{{"spans":[{}]}},{{"spans":[{}]}}]}})",
                          pass("a", "null", "null"), pass("a", "9000", "100"), pass("late", "9900", "30"),
                          pass("a", "9800", "100"), pass("a", "9000", "100")));
  const Json summary = shell.Summary("gpu.json");
  CHECK(summary["gpu"]["passes"].Named("a")["per_frame_ns"].Int() == 100);
  CHECK(summary["gpu"]["busy_ns"].Int() == 330);
  CHECK(shell.Output("ludus-prof summarize gpu.json --per-frame --format csv") ==
        "run,index,begin_ns,duration_ns,self_ns:a,self_ns:late\n0,0,,,0,0\n0,1,9000,930,100,30\n0,2,9800,100,100,0\n0,"
        "3,9931,100,100,0\n");
  CHECK(SpanFigures(shell.Summary("gpu.json --frames 1")) == "a 1 100 100; late 1 30 30");
  CHECK(Contains(shell.Output("ludus-prof convert gpu.json --to chrome-json"), R"("shade_frame":"theirs")"));
  CHECK(shell.Summary("$FIXTURES/traces/gpu-frames.json --start 200ns")["gpu"]["passes"]
            .Named("cull")["per_frame_ns"]
            .Int() == 600);
}

TEST_CASE("each level drops what is above it") {
  const Shell shell;
  const Strings levels{"timing", "structure", "workload", "verbose"};
  const Strings first_kept{"query_set_id", R"("passes":["cull")", "draw_count", "stencil"};
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const std::string json = shell.Output("ludus-prof convert $FIXTURES/traces/gpu-frames.json --level " +
                                          levels[level] + " | ludus-prof convert - --to chrome-json | tee out.json");
    for (std::size_t part = 0; part < levels.size(); ++part) CHECK(Contains(json, first_kept[part]) == (part <= level));
    CHECK(SpanFigures(shell.Summary("out.json")) == "cull 2 1000 1000; depth 2 500 500");
  }
}

TEST_CASE("a file that Shade wrote is unverified until the user names the package") {
  const Shell shell;
  shell.Write("shade.sgpt", ShadeFile({"META?", "FRAM\x10", "FRAM\x20"}));
  const Outcome validated = shell.Run("ludus-prof validate --format json shade.sgpt");
  const Json file = Json::Parse(validated.out)["files"].At(0);
  CHECK(validated.status == 3);
  CHECK(file["verdict"].String() == "unverified");
  CHECK(Contains(file["reason"].String(), "version 2, closed; 2 FRAM, 1 META"));
  const Outcome refused = shell.Run("cp -r $FIXTURES/shade-package/* .; ludus-prof summarize shade.sgpt");
  CHECK((refused.status == 2 && Contains(refused.err, "--shade-package")));

  const Json summary = shell.Summary(std::string("shade.sgpt") + kPackage);
  CHECK(SpanFigures(summary) == "sky 2 48 48");
  CHECK(summary["gpu"]["frame_graphs"].Int() == 1);
  const Json cut =
      shell.Parsed("head -c -1 shade.sgpt | gzip | LUDUS_PROF_SHADE_PACKAGE=. ludus-prof summarize --format json -");
  CHECK(SpanFigures(cut) == "sky 1 16 16");
  CHECK(DefectCodes(cut) == "truncated");
}

TEST_CASE("a bridge that cannot work says why") {
  const Shell shell;
  shell.Write("shade.sgpt", ShadeFile({"META?", "BOOM?"}));
  const std::pair<std::string, const char*> cases[] = {
      {"ludus-prof summarize shade.sgpt --shade-package nowhere", "nowhere is not Shade's package"},
      {std::string("tool=$(command -v ludus-prof); PATH=/nowhere \"$tool\" summarize shade.sgpt") + kPackage,
       "needs Node"},
      {std::string("ludus-prof convert shade.sgpt -o out.sgpt") + kPackage, "unreadable record"},
  };
  for (const auto& [command, cause] : cases) {
    const Outcome outcome = shell.Run(command);
    INFO(outcome.err);
    CHECK((outcome.status == 2 && Contains(outcome.err, cause)));
  }
  CHECK(shell.Files() == Strings{"shade.sgpt"});
}
