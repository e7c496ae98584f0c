// What is written in Chrome JSON for Perfetto's sake, and what is reported because Perfetto would not show it.

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

// Converts in.json to out.json, and requires that converting it again changes nothing. Returns the warnings.
std::string Export(const Shell& shell, const std::string& json) {
  shell.Write("in.json", json);
  const Outcome outcome = shell.Run("ludus-prof convert in.json -o out.json");
  REQUIRE(outcome.status == 0);
  CHECK(Measurements(shell.Summary("out.json")) == Measurements(shell.Summary("in.json")));
  CHECK(shell.Output("ludus-prof convert out.json --to chrome-json") == shell.Read("out.json"));
  return outcome.err;
}

// The phases of the events that share an id and a category, which is all that Perfetto joins them by.
std::string PhasesById(const Shell& shell) {
  return shell.Output(
      R"(jq -j '.traceEvents | group_by([.id, .cat]) | map(map(.ph) | add) | sort | join(" ")' out.json)");
}

}  // namespace

TEST_CASE("legacy async spans are written as async spans, and their operations stay apart") {
  const Shell shell;
  CHECK(Export(shell, R"([
    {"ph":"S","name":"a","pid":1,"ts":1,"id":1}, {"ph":"S","name":"b","pid":1,"ts":2,"id":1},
    {"ph":"b","name":"a","pid":1,"ts":3,"id":1}, {"ph":"S","name":"a","pid":2,"ts":4,"id2":{"local":1}},
    {"ph":"T","name":"a","pid":2,"ts":5,"id":1}, {"ph":"p","name":"a","pid":1,"ts":6,"id":1},
    {"ph":"F","name":"a","pid":2,"ts":7,"id":1}, {"ph":"F","name":"b","pid":1,"ts":9,"id":1},
    {"ph":"e","name":"a","pid":1,"ts":12,"id":1}, {"ph":"F","name":"a","pid":2,"ts":20,"id2":{"local":1}}])")
            .empty());
  CHECK(PhasesById(shell) == "be be be bnne");
  CHECK(shell.Output("jq -j '.traceEvents[] | .ludus_ph // \"-\"' out.json") == "SS-STpFF-F");
}

TEST_CASE("a flow with a local id is written with a plain one that no other process has") {
  const Shell shell;
  CHECK(Export(shell, R"([
    {"ph":"s","name":"a","pid":1,"ts":1,"id2":{"local":1}}, {"ph":"s","name":"a","pid":2,"ts":2,"id2":{"local":1}},
    {"ph":"s","name":"a","pid":1,"ts":3,"id2":{"global":1}}, {"ph":"t","name":"a","pid":2,"ts":4,"id2":{"local":1}},
    {"ph":"f","name":"a","pid":1,"ts":5,"id2":{"local":1}}, {"ph":"f","name":"a","pid":2,"ts":6,"id":1}])")
            .empty());
  CHECK(PhasesById(shell) == "sf sf st");
  CHECK(!Contains(shell.Read("out.json"), "id2"));
}

TEST_CASE("spans too deep for Perfetto are counted") {
  const Shell shell;
  const int depth = GENERATE(512, 515);
  std::string json = R"([{"ph":"B","name":"open","pid":1,"tid":1,"ts":0})";
  for (int level = 0; level < depth; ++level) {
    if (level > 0)
      json += fmt::format(R"(,{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{},"dur":{}}})", level, 2000 - 2 * level);
    json += fmt::format(R"(,{{"ph":"b","name":"b","pid":1,"id":1,"ts":{}}},{{"ph":"e","pid":1,"id":1,"ts":{}}})", level,
                        2000 - level);
  }
  json += R"(,{"ph":"X","name":"later","pid":1,"tid":1,"ts":3000,"dur":1},
    {"ph":"b","name":"later","pid":1,"id":1,"ts":3000},{"ph":"e","pid":1,"id":1,"ts":3001}])";
  const std::string warnings = Export(shell, json);
  CHECK(Contains(warnings, "more than 512 deep") == (depth > 512));
  CHECK(Contains(warnings, "use --to perfetto (6)") == (depth > 512));
}

TEST_CASE("stack samples are reported, unless they are in a V8 profile, which Perfetto reads") {
  const Shell shell;
  CHECK(Contains(shell.Run("ludus-prof convert $FIXTURES/traces/every-phase.json -o out.json").err,
                 "stack samples in a form that Perfetto shows; for Perfetto, use --to perfetto (3)"));
  CHECK(!Contains(shell.Run("ludus-prof convert $FIXTURES/traces/v8-profile.json -o v8.json").err, "Perfetto"));
  CHECK(Contains(shell.Read("v8.json"), "ProfileChunk"));
}
