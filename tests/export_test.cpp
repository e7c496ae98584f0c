#include <map>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "libtrace/analysis/fold.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/text.hpp"

using namespace ludus::test;
using namespace ludus::trace;

namespace {

// "depth name self total; ..."
std::string Outline(const CallTree& tree) {
  std::string text;
  for (const auto [node, depth] : DepthFirst(tree)) {
    text += fmt::format("{} {} {} {}; ", depth, tree.CallOf(node).name, tree.nodes[node].self, tree.nodes[node].total);
  }
  return text;
}

struct Scene {
  Trace trace;
  Batch batch;
  TrackId thread = trace.Thread(trace.Process(0, "1"), "2");

  Scene& Span(const std::string& name, std::int64_t time, std::int64_t duration) {
    batch.Add(
        {.time = time, .value = duration, .track = thread, .name = trace.strings.Intern(name), .kind = Kind::kSpan});
    return *this;
  }
  StackId Call(StackId caller, const std::string& name, std::uint32_t line = 0) {
    return trace.InternStack({.caller = caller, .function = trace.strings.Intern(name), .line = line});
  }
  void Sample(StackId stack) { batch.Add({.value = Index(stack), .track = thread, .kind = Kind::kSample}); }
  [[nodiscard]] CallTree Tree(CallTreeOptions options = {}) const {
    Fold fold(trace, nullptr, {.call_trees = options});
    fold.BeginRun(0);
    fold.Write(batch);
    fold.EndRun(0);
    return fold.call_trees().Result();
  }
};

using Weights = std::map<std::string, std::int64_t>;

// Without the rows that have none.
Weights WeightsOf(const Json& rows, const std::string& key) {
  Weights weights;
  for (const Json& row : rows.Items()) {
    if (row[key].Int() != 0) weights[row["name"].String()] += row[key].Int();
  }
  return weights;
}

// Spans that nest and overlap at random on three threads, with thousands of paths; and stack samples if asked.
std::string RandomTrace(unsigned seed, bool sampled) {
  constexpr unsigned kStacks = 3000;
  const Strings names{"Update", "std::map<int, Ship>::at(int const&)", "draw()", "é, \"quoted\"", "walk", "hash", "AI"};
  std::mt19937 random(seed);
  std::string json = R"({"traceEvents":[)";
  for (int time = 0; time < 12'000; ++time) {
    json += fmt::format(R"({{"ph":"X","name":{},"tid":{},)", Quoted(names[random() % names.size()]), 1 + time % 3);
    json += fmt::format(R"("ts":{},"dur":{}.007,"args":{{"cpu_ns":{}}}}},)", time,
                        time < 3 ? 20'000 : 400 - time % 400 - time % 7 / 6, time);
    if (sampled)
      json += fmt::format(R"({{"ph":"P","ts":{},"tid":{},"sf":{}}},)", time, 1 + time % 2, random() % kStacks);
  }
  json += R"({}],"stackFrames":{"0":{"name":"main"})";
  for (unsigned stack = 1; stack < kStacks; ++stack) {
    json += fmt::format(R"(,"{}":{{"name":{},)", stack, Quoted(names[random() % names.size()]));
    json += fmt::format(R"("parent":{}}})", random() % stack);
  }
  return json + "}}";
}

// Writes spans.SUFFIX and samples.SUFFIX with so little memory that their trees come in pieces.
struct Profiles {
  Shell shell;
  Weights self_ns, self_samples, total_samples;

  explicit Profiles(const std::string& suffix) {
    shell.Write("spans.json", RandomTrace(1, false));
    shell.Write("samples.json", RandomTrace(2, true));
    shell.Output("for name in spans samples; do ludus-prof convert $name.json --memory 1M -o $name" + suffix +
                 "; done");
    self_ns = WeightsOf(shell.Summary("spans.json")["spans"], "self_ns");
    const Json functions = shell.Summary("samples.json")["functions"];
    self_samples = WeightsOf(functions, "self_samples");
    total_samples = WeightsOf(functions, "total_samples");
    REQUIRE((self_ns.size() == 7 && total_samples.size() == 8));
  }
};

Weights FoldedLeaves(const std::string& text) {
  Weights weights;
  for (const std::string& line : LinesOf(text)) {
    const std::size_t begin = line.rfind(';') + 1;
    const std::size_t end = line.rfind(' ');
    weights[line.substr(begin, end - begin)] += std::stoll(line.substr(end));
  }
  return weights;
}

// The flat and cumulative columns of pprof -top.
std::pair<Weights, Weights> PprofTop(const Shell& shell, const std::string& arguments) {
  const std::string text =
      shell.Output("HOME=$PWD go tool pprof -top -nodefraction=0 " + arguments + " | sed '1,/flat%/d'");
  std::pair<Weights, Weights> columns;
  for (const std::string& line : LinesOf(text)) {
    std::string flat;
    std::string share;
    std::string cumulative;
    std::string name;
    std::istringstream fields(line);
    std::getline(fields >> flat >> share >> share >> cumulative >> share >> std::ws, name);
    if (flat != "0") columns.first[name] = std::stoll(flat);
    columns.second[name] = std::stoll(cumulative);
  }
  return columns;
}

// The example in the manual of tables that holds this text.
std::string ManualExample(const std::string& part) {
  const std::string page = ReadFile(SourcePath("man/ludus-prof-tables.7.md"));
  const std::size_t begin = page.find('\n', page.rfind("```sql", page.find(part)));
  return page.substr(begin, page.find("```", begin) - begin);
}

// The columns that the manual lists after a heading, as a CSV heading.
std::string ManualColumns(const std::string& heading) {
  const std::string page = ReadFile(SourcePath("man/ludus-prof-tables.7.md"));
  const std::size_t begin = page.find(heading + "\n");
  std::string columns;
  for (const std::string& line : LinesOf(page.substr(begin, page.find("\n#", begin) - begin))) {
    if (line.starts_with("| `")) columns += (columns.empty() ? "" : ",") + line.substr(3, line.find('`', 3) - 3);
  }
  return columns;
}

Json Query(const Shell& shell, const std::string& sql) {
  shell.Write("query.sql", sql);
  return shell.Parsed("HOME=$PWD duckdb -json -bail < query.sql");
}

}  // namespace

TEST_CASE("a call tree is of samples where there are any, else of spans by self time") {
  Scene scene;
  scene.Span("frame", 0, 100).Span("draw", 10, 20).Span("step", 30, 60).Span("draw", 40, 5).Span("frame", 100, 1);
  CHECK(Outline(scene.Tree()) == "0 frame 21 101; 1 step 55 60; 2 draw 5 5; 1 draw 20 20; ");
  CHECK(Outline(scene.Tree({.by_thread = true, .most_paths = 4})) ==
        "0 1/2 0 101; 1 frame 21 101; 2 [Other] 60 60; 2 draw 20 20; ");

  const StackId main = scene.Call({}, "main");
  for (const StackId stack : {scene.Call(main, "walk", 7), scene.Call(main, "walk", 8), StackId::kNone})
    scene.Sample(stack);
  const CallTree tree = scene.Tree();
  CHECK(tree.unit == CallTree::Unit::kSamples);
  CHECK(Outline(tree) == "0 main 0 2; 1 walk 1 1; 1 walk 1 1; 0 [Unknown] 1 1; ");
  CHECK(Outline(MergeByName({&tree, &tree})) == "0 main 0 4; 1 walk 4 4; 0 [Unknown] 2 2; ");
}

TEST_CASE("two call trees are given the same nodes") {
  const auto [base, head] =
      AlignByName(Scene().Span("a", 0, 9).Span("old", 1, 2).Tree(), Scene().Span("a", 0, 8).Span("new", 1, 3).Tree());
  CHECK(Outline(base) == "0 a 7 9; 1 old 2 2; 1 new 0 0; ");
  CHECK(Outline(head) == "0 a 5 8; 1 new 3 3; 1 old 0 0; ");
  CHECK(base.CallOf(3).name == head.CallOf(3).name);
}

TEST_CASE("a call tree may be deeper than any stack") {
  constexpr std::uint32_t kDepth = 300'000;
  Scene scene;
  StackId stack{};
  for (std::uint32_t depth = 0; depth < kDepth; ++depth) stack = scene.Call(stack, "recurse");
  scene.Sample(stack);
  const CallTree tree = scene.Tree({.most_paths = SIZE_MAX});
  CHECK(DepthFirst(MergeByName({&tree})).back().depth == kDepth - 1);
  CHECK((tree.Total() == 1));
}

TEST_CASE("folded stacks add up to the summary, in one piece or in many") {
  const Profiles profiles(".folded");
  const Shell& shell = profiles.shell;
  CHECK(FoldedLeaves(shell.Read("spans.folded")) == profiles.self_ns);
  CHECK(FoldedLeaves(shell.Read("samples.folded")) == profiles.self_samples);
  const std::string by_path =
      R"( | awk '{ weight = $NF; $NF = ""; sum[$0] += weight } END { for (path in sum) print path, sum[path] }' | sort | cksum)";
  for (const std::string name : {"spans", "samples"}) {
    const std::string whole = "ludus-prof convert - --to folded < " + name + ".json";
    CHECK(LinesOf(shell.Output(whole)).size() < LinesOf(shell.Read(name + ".folded")).size());
    CHECK(shell.Output(whole + by_path) == shell.Output(fmt::format("cat {}.folded{}", name, by_path)));
  }
}

TEST_CASE("no name and no depth can corrupt folded stacks") {
  const Shell shell;
  shell.Write("names", R"([{"ph":"X","name":"# a;b\nc","ts":0,"dur":3},{"ph":"X","name":"Level 2","ts":1,"dur":1},
    {"ph":"C","name":"c","ts":1,"args":{"value":1}},{"ph":"i","name":"i","ts":1}])");
  const Outcome outcome = shell.Run("ludus-prof convert names --to folded");
  CHECK(outcome.out == "#_a:b\\nc 2000\n#_a:b\\nc;Level_2 1000\n");
  CHECK(Contains(outcome.err, "they were changed (2)"));
  CHECK(Contains(outcome.err, "folded cannot hold instants or counter samples (2)"));

  std::string deep = "[";
  for (int depth = 0; depth < 5000; ++depth)
    deep += fmt::format(R"({{"ph":"X","name":"{}","ts":{},"dur":{}}},)", depth % 3, depth, 2 * (5000 - depth));
  shell.Write("deep", deep);
  const Outcome moved = shell.Run("ludus-prof convert deep --to folded");
  CHECK(Contains(moved.err, "more than 2048 deep"));
  CHECK(LinesOf(moved.out).size() == 2050);
  CHECK(FoldedLeaves(moved.out) == WeightsOf(shell.Summary("deep")["spans"], "self_ns"));
}

TEST_CASE("pprof reads the totals of the summary") {
  if (!HasPeer("go")) return;
  const Profiles profiles(".pb.gz");
  const Shell& shell = profiles.shell;
  CHECK(PprofTop(shell, "-unit=ns spans.pb.gz").first == profiles.self_ns);
  CHECK(PprofTop(shell, "samples.pb.gz") == std::pair(profiles.self_samples, profiles.total_samples));
  shell.Output("ludus-prof merge spans.json --to pprof | tee piped | gzip -t");
  CHECK(PprofTop(shell, "-unit=ns -tagfocus=thread=0/2 piped").first ==
        WeightsOf(shell.Summary("spans.json --thread 2")["spans"], "self_ns"));
}

TEST_CASE("speedscope reads the totals of the summary") {
  if (!HasPeer("chromium") || !HasPeer("playwright-core") || !HasPeer("speedscope")) return;
  const Profiles profiles(".speedscope.json");
  const Shell& shell = profiles.shell;
  shell.Write("read.js", ReadFile(SourcePath("tests/peers/read_speedscope.js")));
  const Json read = shell.Parsed(
      "ludus-prof convert spans.json -o spans.folded && echo [] | ludus-prof convert - -o none.speedscope.json && "
      "node read.js \"$(command -v chromium)\" {spans,samples,none}.speedscope.json spans.folded");
  CHECK(read.At(0)["unit"].String() == "nanoseconds");
  CHECK(read.At(0)["profiles"].Size() == 3);
  CHECK(WeightsOf(read.At(0)["frames"], "self") == profiles.self_ns);
  CHECK(WeightsOf(read.At(1)["frames"], "self") == profiles.self_samples);
  CHECK(WeightsOf(read.At(1)["frames"], "total") == profiles.total_samples);
  CHECK(read.At(2)["frames"].Size() == 0);
  CHECK(WeightsOf(read.At(3)["frames"], "self") == profiles.self_ns);
}

TEST_CASE("tables have the manual's columns, exact integers and no false zeros") {
  const Shell shell;
  shell.Write("in", R"([{"ph":"i","name":"FrameMark","ts":1},{"ph":"i","name":"FrameMark","ts":9},
    {"ph":"X","name":"=1+1","cat":"a,\"b\"\nc","ts":0,"dur":5},{"ph":"X","name":"in","ts":2,"dur":1,"args":{"n":1}},
    {"ph":"B","name":"open","ts":10},{"ph":"C","name":"c","ts":3,"args":{"value":18446744073709551615}},
    {"ph":"C","name":"c","ts":4,"args":{"value":-0.5}}])");
  const std::map<std::string, std::string> tables{
      {"spans",
       "in,0,,,,0,0/0,0,1,in,,0,'=1+1,1,0,2000,1000,1000,complete,\"{\"\"n\"\":1}\"\n"
       "in,0,,,,0,0/0,0,2,open,,,,,1,10000,,,unfinished,\n"
       "in,0,,,,0,0/0,0,0,'=1+1,\"a,\"\"b\"\"\nc\",,,0,,0,5000,4000,complete,\n"},
      {"counters",
       "in,0,,,,0,c,,level,0,3000,18446744073709551615.0,18446744073709551615,false\n"
       "in,0,,,,0,c,,level,0,4000,-0.5,,false\n"},
      {"frames", "in,0,,,,0,0,1000,8000\n"},
      {"runs", "in,0,,,,,,,,,,,0,10000,0,,,\n"}};
  for (const auto& [table, rows] : tables) {
    const std::string heading = ManualColumns("# COLUMNS") + "," + ManualColumns("## " + table) + "\n";
    const std::string convert = "ludus-prof convert in --table " + table;
    CHECK(shell.Output(convert + " --to csv | sort") ==
          shell.Output(fmt::format("sort <<'END'\n{}{}END", heading, rows)));
    CHECK(shell.Output(convert + " --to ndjson | jq -r 'keys_unsorted | join(\",\")' | uniq") == heading);
  }
  const Outcome clipped = shell.Run("ludus-prof convert - --to ndjson --end 1500ns < in");
  const Json row = Json::Parse(clipped.out);
  CHECK((row["source"].IsNull() && row["name"].String() == "=1+1" && row["status"].String() == "clipped"));

  const Outcome refused = shell.Run("ludus-prof record -o x.csv -- touch ran");
  CHECK((refused.status == 2 && Contains(refused.err, "convert capture.sgpt -o capture.csv")));
  CHECK(shell.Files() == Strings{"in"});
}

TEST_CASE("the rows of a merge say which input they are from") {
  const Shell shell;
  shell.Output(
      "for name in a b; do ludus-prof record -q --label $name -o $name -- sample-game --frames 2; done && "
      "ludus-prof merge a b -o both");
  const auto keys = [&](const std::string& command) {
    return shell.Output("ludus-prof " + command + " --to csv | tail -n +2 | cut -d, -f1-3 | sort -u | xargs -d '\\n'");
  };
  CHECK(keys("merge --as-runs a b") == "a,0,a b,1,b\n");
  CHECK(keys("convert both") == "both: a,0, both: b,0,\n");
  CHECK(keys("convert both --table runs") == "both: a,0,a both: b,0,b\n");
  CHECK(keys("merge --as-runs both b --table runs") == "b,1,b both: a,0,a both: b,0,b\n");
}

TEST_CASE("DuckDB reads the totals of the summary, and runs the manual's query") {
  if (!HasPeer("duckdb")) return;
  const Shell shell;
  shell.Write("random", RandomTrace(3, true));
  shell.Output(
      "mkdir fleet && for label in 1234567 beef123; do "
      "ludus-prof record -q --label $label --repeat 3 --per-span cpu -- sample-game --frames 3 && cp capture.sgpt "
      "$label "
      "&& for format in csv ndjson; do ludus-prof convert capture.sgpt -o fleet/$label.$format.gz; done; done");
  const Json random = shell.Summary("random");
  const Json game = shell.Summary("beef123");
  for (const std::string format : {"csv", "ndjson"}) {
    const auto from = [&](const std::string& input, const std::string& table, const std::string& select) {
      shell.Output(fmt::format("ludus-prof convert {} --table {} -o t.{}", input, table, format));
      return Query(shell, fmt::format("CREATE VIEW t AS FROM 't.{}'; SELECT {};", format, select));
    };
    const Json spans = from("random", "spans",
                            "t.name, count(*) AS count, sum(t.duration_ns)::BIGINT AS total_ns, "
                            "sum(t.self_ns)::BIGINT AS self_ns, sum((t.args ->> 'cpu_ns')::BIGINT)::BIGINT AS cpu_ns, "
                            "count_if(t.depth != coalesce(p.depth + 1, 0) OR t.parent != p.name)::BIGINT AS misplaced "
                            "FROM t LEFT JOIN t p ON t.parent_id = p.id GROUP BY t.name");
    for (const char* key : {"count", "total_ns", "self_ns"})
      CHECK(WeightsOf(spans, key) == WeightsOf(random["spans"], key));
    CHECK(WeightsOf(spans, "misplaced").empty());
    std::int64_t cpu_ns = 0;
    for (const Json& row : spans.Items()) cpu_ns += row["cpu_ns"].Int();
    CHECK(cpu_ns == 11'999 * 12'000 / 2);
    CHECK(WeightsOf(from("beef123", "counters", "name, count(*) AS count FROM t GROUP BY name"), "count") ==
          WeightsOf(game["counters"], "count"));
    const Json frames = from("beef123", "frames", "count(*) AS count, max(duration_ns) AS max_ns FROM t");
    for (const char* key : {"count", "max_ns"}) CHECK(frames.At(0)[key].Int() == game["frames"][key].Int());
    const Json runs = from("beef123", "runs", "* FROM t ORDER BY run");
    for (const char* key : {"wall_ns", "started_unix_ns"})
      CHECK(runs.At(2)[key].Int() == game["runs"].At(2)[key].Int());

    const std::string view = ManualExample("FROM read_" + format);
    CHECK(WeightsOf(
              Query(shell,
                    view + "SELECT name, sum(self_ns)::BIGINT AS ns FROM spans WHERE label = 'beef123' GROUP BY name"),
              "ns") == WeightsOf(game["spans"], "self_ns"));
    const Json measured =
        Query(shell, view + "SELECT count(*) AS spans, count((args ->> 'cpu_ns')::BIGINT) AS with_cpu FROM spans");
    CHECK(measured.At(0)["with_cpu"].Int() == measured.At(0)["spans"].Int());
    const Json trend = Query(shell, view + ManualExample("WITH per_run"));
    REQUIRE(trend.Size() == 2 * game["spans"].Size());
    CHECK((trend.At(0)["label"].String() == "1234567" && trend.At(0)["change_percent"].IsNull()));
    CHECK((trend.At(1)["runs"].Int() == 3 && trend.At(1)["median_ms"].Real() > 0 &&
           !trend.At(1)["change_percent"].IsNull()));
  }
}
