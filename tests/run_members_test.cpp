#include <string>

#include "converters/formats.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/io/private_folder.hpp"
#include "libtrace/model/baseline.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::trace;

namespace {

Run WrittenAndRead(const Run& run, const std::string& format) {
  const PrivateFolder folder;
  const std::string path = folder.path() + "/trace";
  Trace trace;
  trace.EnsureRun(0) = run;
  Output output(path);
  const auto writer = WritableFormat(format).open_writer(output, trace, {});
  writer->BeginRun(0);
  writer->EndRun(0);
  writer->Finish();
  output.Commit();
  TraceFile file(path, {});
  file.PumpInto({});
  return file.trace().runs.at(0);
}

}  // namespace

TEST_CASE("every format that holds events keeps the typed fields of a run") {
  Run run;
  run.missing_traces = {{"its own file", "not written"}};
  run.unavailable = {{"cycles", "no PMU"}, run.missing_traces[0]};
  run.collected_defects = {"truncated", "comma"};
  run.sites["Solve"] = {"solver.cpp", 12};
  run.memory_coverage = MemoryCoverage{{{"Mesh", 3}}, {{"textures", "they are the driver's"}}};
  run.gpu_timing = GpuTiming{R"({"droppedSamples":2,"invalidSamples":0})", {}};
  run.pairing = Pairing{Design::kDuet, "seed 1", 4, 3, 2};
  run.baseline =
      std::make_shared<Baseline>(Baseline{.frames = 9, .functions = {{"main", "game"}}, .paths = {{0, 1, 7}}});
  run.inputs = {{"outer", 5}};
  run.inputs[0].run.inputs = {{"inner", 6}};
  run.inputs[0].run.inputs[0].run.command = {"./game"};
  run.metadata["build"] = "17";

  const std::string format = GENERATE("sgpt", "chrome-json", "perfetto");
  INFO(format);
  const Run read = WrittenAndRead(run, format);
  CHECK((read.unavailable == run.unavailable && read.missing_traces == run.missing_traces));
  CHECK(read.collected_defects == run.collected_defects);
  CHECK((read.sites == run.sites && read.memory_coverage == run.memory_coverage));
  CHECK((read.gpu_timing && read.gpu_timing->untimed == decltype(GpuTiming::untimed){{"droppedSamples", 2}}));
  CHECK((read.pairing && read.pairing->design == Design::kDuet && read.pairing->pair == 4));
  CHECK((read.baseline && read.baseline->frames == 9 && read.baseline->paths.at(0).own_weight == 7));
  CHECK(InputsOf(read).at(0).origin == "outer: inner");
  CHECK(RecordingsIn(read).size() == 1);
  CHECK(read.metadata.at("build") == "17");
  CHECK_FALSE(read.metadata.contains("ludusProfMetrics"));
}

TEST_CASE("an engine's member is written back whole, unless its field was changed") {
  const std::string theirs = R"({"ludus-memory-gauges":{"excludedPaths":[{"name":"a","reason":"b"}]},"more":1})";
  Run run;
  run.metadata["metadata"] = theirs;
  Run read = WrittenAndRead(run, "sgpt");
  REQUIRE(read.memory_coverage.has_value());
  CHECK(WrittenAndRead(read, "sgpt").metadata.at("metadata") == theirs);
  read.memory_coverage = MemoryCoverage{{{"heap", 0}}, {}};
  CHECK((WrittenAndRead(read, "sgpt").memory_coverage == read.memory_coverage));
}

TEST_CASE("a missing trace is known in a capture of version 0.1.0, which had no mark for it") {
  Run run;
  ReadDescription(JsonView(R"({"unavailable":[{"name":"cycles"},{"name":"the trace {trace}"}]})"), run);
  REQUIRE(run.missing_traces.size() == 1);
  CHECK(run.missing_traces[0].name == "the trace {trace}");
}

TEST_CASE("a baseline of a newer version survives conversion, and only diff refuses it") {
  const Shell shell;
  shell.Write("new.json", R"({"traceEvents":[{"ph":"i","ts":1}],"ludusProfMetrics":{"version":99}})");
  shell.Output("ludus-prof convert new.json -o new.sgpt");
  CHECK(shell.Parsed("ludus-prof convert new.sgpt --to chrome-json")["ludusProfMetrics"]["version"].Int() == 99);
  const Outcome outcome = shell.Run("ludus-prof diff new.sgpt new.sgpt");
  CHECK(outcome.status == 2);
  CHECK(Contains(outcome.err, "new.sgpt: what it holds for diff is damaged or from a newer ludus-prof"));
}
