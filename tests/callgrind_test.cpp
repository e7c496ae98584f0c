// The reader of callgrind's files, on made-up ones. simulation_test.cpp has real ones.

#include <map>
#include <random>

#include <fmt/format.h>

#include "converters/callgrind/function_names.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

const std::string kFixture = "$FIXTURES/traces/two-callers.callgrind";

TEST_CASE("a function's cost is divided among its callers as the file says") {
  const Shell shell;
  const std::string saved = GENERATE("cat", "gzip", "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'", "tail -n +2");
  CAPTURE(saved);
  CHECK(shell.Output(saved + " <" + kFixture + " | ludus-prof convert - --to folded | LC_ALL=C sort") ==
        "main 20\nmain;Load 30\nmain;Load;memcpy 100\nmain;Step<float> 550\nmain;Step<float>;memcpy 300\n");
}

TEST_CASE("a torn or altered callgrind file is reported, and keeps what is whole") {
  const Shell shell;
  const Json torn = shell.Parsed("head -c -17 " + kFixture + " | ludus-prof summarize --format json -");
  CHECK(torn["defects"].Column("code") == Strings{"truncated"});
  CHECK(torn["counters"].Named("instructions")["increase"].Int() == 600);
  const Outcome altered = shell.Run("sed 's/^5 400/5 401/' " + kFixture + " | ludus-prof validate -");
  CHECK(altered.status == 1);
  CHECK(Contains(altered.out, "add up to 1001"));
  const Outcome newer = shell.Run("sed 's/^version: 1/version: 2/' " + kFixture + " | ludus-prof summarize -");
  CHECK(newer.status == 2);
  CHECK(Contains(newer.err, "only version 1"));
}

TEST_CASE("a function has the name that a sampled stack gives it") {
  using trace::callgrind::PlainName;
  CHECK(PlainName("World::Step(float) const'2") == "World::Step");
  CHECK(PlainName("void Sort<int, (Order)1>(int*, int*) [clone .isra.0]") == "Sort<int, (Order)1>");
  CHECK(PlainName("(anonymous namespace)::Load(char const*)") == "(anonymous namespace)::Load");
  CHECK(PlainName("operator new(unsigned long)") == "operator new");
  CHECK(PlainName("Less::operator()(int, int) const") == "Less::operator()");
  CHECK(PlainName("pthread_create@@GLIBC_2.34") == "pthread_create");
  CHECK(PlainName("(below main)") == "(below main)");
}

TEST_CASE("functions with no symbol are told apart by their modules") {
  const Shell shell;
  shell.Write("stripped", "events: Ir\nob=/lib/a.so\nfn=0x0000000000004a10\n0 7\nob=b\nfn=0x0000000000004a10\n0 5\n");
  CHECK(shell.Summary("stripped")["functions"].Column() == Strings{"a.so+0x4a10", "b+0x4a10"});
  CHECK(Contains(shell.Output("ludus-prof summarize stripped"), "12  instructions"));
}

TEST_CASE("a function regresses only if the total goes over the threshold too") {
  const Shell shell;
  const auto status_with = [&](const std::string& lookups, const std::string& options = "") {
    shell.Write("base", "events: Ir\nfn=Run\n1 96000000\nfn=Lookup\n2 4000000\n");
    shell.Write("head", "events: Ir\nfn=Run\n1 96000000\nfn=Lookup\n2 " + lookups + "\n");
    return shell.Run("ludus-prof diff --fail-inconclusive base head " + options).status;
  };
  CHECK(status_with("4700000") == 0);
  CHECK(status_with("4700000", "--threshold 0.5%") == 1);
  CHECK(status_with("5100000") == 1);
}

TEST_CASE("in any call graph, cycles included, every function keeps its own cost") {
  const Shell shell;
  std::mt19937 random(GENERATE(range(0U, 20U)));
  const auto functions = 2 + random() % 30;
  std::string file = "events: Ir\n";
  std::map<std::string, std::int64_t> own;
  for (unsigned function = 0; function < functions; ++function) {
    const std::int64_t cost = own[fmt::format("f{}", function)] = 1 + (random() >> (random() % 32));
    file += fmt::format("fn=f{}\n1 {}\n", function, cost);
    for (auto calls = random() % 4; calls > 0; --calls) {
      const auto callee = random() % functions;
      file += fmt::format("cfn=f{}\ncalls=1 1\n2 {}\n", callee, random());
    }
  }
  shell.Write("graph", file);
  const Json summary = shell.Summary("graph --top 0");
  for (const auto& [name, cost] : own) CHECK(summary["functions"].Named(name)["self_weight"].Int() == cost);
}

}  // namespace
}  // namespace ludus::test
