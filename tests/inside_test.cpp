#include <unistd.h>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// record --heap and --per-span, and what summarize and diff make of them.

using namespace ludus::test;

namespace {

struct Heap {
  std::int64_t allocations, allocated_bytes, frees, freed_bytes, live_blocks, live_bytes, failures, peak_bytes;

  // All but the peak, beyond what the runtime takes in any program.
  [[nodiscard]] std::string Beyond(const Heap& idle, std::int64_t times = 1) const {
    return fmt::format("{} of {} allocated, {} of {} freed, {} of {} live, {} failed",
                       allocations - times * idle.allocations, allocated_bytes - times * idle.allocated_bytes,
                       frees - times * idle.frees, freed_bytes - times * idle.freed_bytes,
                       live_blocks - idle.live_blocks, live_bytes - idle.live_bytes, failures - idle.failures);
  }
};

Heap HeapOf(const Shell& shell, const std::string& command, int status = 0) {
  const Outcome recorded = shell.Run("ludus-prof record --heap -- " + command);
  INFO(recorded.err);
  REQUIRE(recorded.status == status);
  const Json counters = shell.Summary("capture.sgpt")["counters"];
  const auto last = [&](const std::string& figure) { return counters.Named("Memory/heap." + figure)["last"].Int(); };
  return {last("AllocationCount"), last("AllocatedBytes"),     last("FreeCount"),    last("FreedBytes"),
          last("LiveBlocks"),      last("LiveRequestedBytes"), last("FailureCount"), last("PeakRequestedBytes")};
}

constexpr const char* kFamily = "21 of 3101187 allocated, 20 of 3101110 freed, 1 of 77 live, 3 failed";

// One frame: Outer, with the counts `outer` in all, around a span of that name with `inner`.
std::string CountedTrace(const std::string& outer, const std::string& name, const std::string& inner) {
  return fmt::format(
      R"([{{"ph":"X","name":"Outer","pid":1,"tid":1,"ts":0,"dur":90,"ludus_flags":64,"args":{{"counts":{{{}}}}}}},)"
      R"({{"ph":"X","name":"{}","pid":1,"tid":1,"ts":10,"dur":40,"ludus_flags":64,"args":{{"counts":{{{}}}}}}}])",
      outer, name, inner);
}

}  // namespace

TEST_CASE("the heap's figures are what the program asked for") {
  const Shell shell;
  const Heap idle = HeapOf(shell, "heap-target idle");
  const Heap family = HeapOf(shell, "heap-target family");
  CHECK(family.Beyond(idle) == kFamily);
  CHECK(family.peak_bytes - idle.live_bytes == 3'000'000);
  CHECK(Contains(shell.Summary("capture.sgpt")["memory"]["not_covered"].Text(), "mmap"));
  CHECK(Contains(shell.Run("ludus-prof record --heap -- heap-target family").err, "heap: allocations 2"));
  CHECK(Contains(shell.Output("ludus-prof summarize capture.sgpt"), "heap: allocations 2"));
  CHECK(Contains(shell.Run("ludus-prof record --heap --repeat 2 -- heap-target family").err, "over all runs, peak"));
  CHECK(HeapOf(shell, "heap-target crash", 137).Beyond(idle) == kFamily);
  CHECK(HeapOf(shell, "heap-target throw").failures == 1);
  // The block of 1000 went with the exec. Its copies in the children were never theirs to count.
  CHECK(HeapOf(shell, "heap-target spawn").Beyond(idle, 2) ==
        "3 of 1400 allocated, 2 of 400 freed, 0 of 0 live, 0 failed");

  const Heap idle_threads = HeapOf(shell, "heap-target idle-threads");
  const Heap threads = HeapOf(shell, "heap-target threads");
  CHECK(threads.Beyond(idle_threads) ==
        "808000 of 23204000 allocated, 808000 of 23204000 freed, 0 of 0 live, 0 failed");
  CHECK(threads.peak_bytes - idle_threads.peak_bytes <= 8 * 500'500);
  CHECK(threads.peak_bytes - idle_threads.peak_bytes >= 8 * (500'500 - 16'384));
}

TEST_CASE("the shim goes before whatever allocator and runtime are there") {
  const Shell shell;
  // C++ that is loaded privately, into a program that has none.
  shell.Write("late.cpp", R"(#include <new>
    extern "C" int late() { delete[] new char[1 << 26]; try { operator new(-1UL / 2); } catch (std::bad_alloc&) { return 0; } return 1; })");
  shell.Write("host.c", R"(#include <dlfcn.h>
    int main() { return ((int (*)())dlsym(dlopen("./late.so", RTLD_NOW), "late"))(); })");
  shell.Output("c++ -shared -fPIC late.cpp -o late.so && cc host.c -o host");
  CHECK(HeapOf(shell, "./host").peak_bytes > 1 << 26);

  if (kSanitized) return Skip("a sanitized recorder does not start with another allocator preloaded");
  const std::string jemalloc = shell.Output("cc -print-file-name=libjemalloc.so.2 | tr -d '\\n'");
  REQUIRE(jemalloc.starts_with('/'));
  setenv("LD_PRELOAD", jemalloc.c_str(), 1);
  const Heap idle = HeapOf(shell, "heap-target idle");
  const Heap family = HeapOf(shell, "heap-target family");
  const std::string preloaded = shell.Output("ludus-prof record --heap -- printenv LD_PRELOAD");
  unsetenv("LD_PRELOAD");
  CHECK(family.Beyond(idle) == kFamily);
  CHECK(preloaded.ends_with(":" + jemalloc + "\n"));
}

TEST_CASE("a heap that cannot be seen is unavailable, and not empty") {
  const Shell shell;
  shell.Write("plain.c", "#include <unistd.h>\nint main(int count) { return count > 1 ? sleep(1) : 0; }");
  shell.Write("own.c", "void* malloc(unsigned long size) { return 0; } void free(void* block) {}");
  shell.Output("cc -w -static plain.c -o static && cc -w plain.c own.c -o own");
  const auto reason_for = [&](const std::string& name, const std::string& command) {
    shell.Output("ludus-prof record --heap -- " + command);
    return shell.Summary("capture.sgpt")["unavailable"].Named("the heap of " + name)["reason"].String();
  };
  CHECK(Contains(reason_for("static", "sh -c './static slowly; true'"), "linked statically"));
  CHECK(Contains(reason_for("sleep", "env -i sleep 1.5"), "without our LD_PRELOAD"));
  CHECK(Contains(reason_for("static", "./static"), "linked statically"));
  CHECK(Contains(reason_for("own", "./own"), "malloc of its own"));
  CHECK(shell.Summary("capture.sgpt")["memory"].IsNull());
  CHECK(shell.Run("ludus-prof record --heap --pid $$").status == 2);
  if (getuid() != 0) return Skip("only root can make a set-user-ID program of another user");
  shell.Output("cc -w plain.c -o setuid && chown 1 setuid && chmod u+s setuid");
  const std::string is_honoured =
      "findmnt -n -o OPTIONS -T . | grep -qv nosuid && grep -q 'NoNewPrivs:.0' /proc/$$/status";
  if (shell.Run(is_honoured).status != 0) return Skip("set-user-ID has no effect here");
  CHECK(Contains(reason_for("setuid", "./setuid"), "set-user-ID"));
}

TEST_CASE("the shim is found from an install, wherever that is") {
  const Shell shell;
  shell.Output(R"sh(build=$(dirname "$(which ludus-prof)")/..
    cmake -DCMAKE_INSTALL_PREFIX="$PWD/a place" -DCMAKE_INSTALL_LOCAL_ONLY=1 -P "$build/cmd/cmake_install.cmake")sh");
  const std::string record = "'a place/bin/ludus-prof' record --heap -- heap-target family";
  const Outcome lacking = shell.Run(record);
  CHECK((lacking.status == 125 && Contains(lacking.err, "libludus-heap.so")));
  shell.Output(
      R"sh(cmake -DCMAKE_INSTALL_PREFIX="$PWD/a place" -P "$(dirname "$(which ludus-prof)")/../libtrace/target/heap/cmake_install.cmake")sh");
  shell.Output(record);
  CHECK(shell.Summary("capture.sgpt")["memory"]["domains"].Named("heap")["failures"].Int() == 3);
}

TEST_CASE("each span gets its own allocations and events") {
  if (kSanitized) return Skip("a sanitized program refuses the shim");
  const Shell shell;
  shell.Output("ludus-prof record --per-span heap,page-faults --per-span cpu,instructions -- probed costly 5");
  const Json summary = shell.Summary("capture.sgpt");
  const Json& outer = summary["spans"].Named("Outer")["counts"];
  const Json& inner = summary["spans"].Named("Inner")["counts"];
  CHECK(outer["allocations"].Text() == R"({"total":32,"self":2,"spans":2})");
  CHECK(outer["allocated_bytes"].Text() == R"({"total":500,"self":200,"spans":2})");
  CHECK(inner["allocated_bytes"].Text() == R"({"total":300,"self":300,"spans":6})");
  CHECK(inner["cpu_ns"]["self"].Int() > 0);
  for (const std::string event : {"page-faults", "instructions"})
    CHECK(inner.Has(event) != Contains(summary["unavailable"].Text(), event + " of spans"));
  if (inner.Has("page-faults")) {
    CHECK((inner["page-faults"]["self"].Int() >= 1200 && inner["page-faults"]["self"].Int() < 1230));
    CHECK(outer["page-faults"]["self"].Int() < 30);
  } else {
    Skip("page-faults cannot be counted here");
  }
  shell.Output("ludus-prof convert capture.sgpt -o capture.json");
  CHECK(shell.Summary("capture.json")["spans"].Text() == summary["spans"].Text());
  CHECK(shell.Summary("capture.sgpt --sort counts:allocations --top 1")["spans"].Column() == Strings{"Inner"});
  CHECK(
      Contains(shell.Output("ludus-prof summarize capture.sgpt --format csv"), ",total:allocations,self:allocations"));
  for (const std::string format : {"text", "markdown"})
    CHECK(Contains(shell.Output("ludus-prof summarize capture.sgpt --format " + format), " allocations "));

  const Outcome compared = shell.Run(
      "ludus-prof diff --format json --runs 1 --warmup 0 --per-span heap --run 'probed costly 5' 'probed costly 6'");
  CHECK(compared.status == 1);
  const Json metric = Json::Parse(compared.out)["metrics"].Named("Inner:allocations");
  CHECK((metric["base"].Int() == 30 && metric["head"].Int() == 36 && metric["verdict"].String() == "regressed"));
}

TEST_CASE("what spans cannot be measured by is said") {
  const Shell shell;
  const auto reason_for = [&](const std::string& name, const std::string& command) {
    shell.Output(command);
    return shell.Summary("capture.sgpt")["unavailable"].Named(name + " of spans")["reason"].String();
  };
  CHECK(Contains(reason_for("allocations", "ludus-prof record --per-span heap -- true"), "does not link the probe"));
  CHECK(Contains(
      reason_for("page-faults", "record-target deny-perf ludus-prof record --per-span page-faults -- probed costly"),
      "seccomp"));
  CHECK_FALSE(shell.Summary("capture.sgpt")["spans"].At(0).Has("counts"));
  CHECK(shell.Run("ludus-prof summarize capture.sgpt --sort counts:page-faults").status == 2);
  CHECK(shell.Run("ludus-prof record --per-span cycels -- true").status == 125);
  CHECK(shell.Run("ludus-prof record --per-span r1,r2,r3,r4,r5,r6,r7 -- true").status == 2);
}

TEST_CASE("diff gates a span's own counts") {
  const Shell shell;
  shell.Write("base.json", CountedTrace(R"("instructions":3000000)", "Inner", R"("instructions":2000000)"));
  shell.Output("ludus-prof convert --baseline base.json -o base.sgpt");
  const auto against = [&](const std::string& head, const std::string& options = "") {
    shell.Write("head.json", head);
    const Json report = Json::Parse(shell.Run("ludus-prof diff --format json base.sgpt head.json " + options).out);
    const Json& metrics = report["metrics"];
    return fmt::format("{} {} {}", metrics.Named("Outer:instructions")["verdict"].String(),
                       metrics.Named("Inner:instructions")["verdict"].String(), report["blame"].Text());
  };
  const std::string more = CountedTrace(R"("instructions":3040000)", "Inner", R"("instructions":2040000)");
  CHECK(against(more) == R"(unchanged regressed ["Inner"])");
  CHECK(against(more, "--threshold Inner=5%") == "unchanged unchanged []");
  CHECK(against(more, "--threshold '*:instructions=5%'") == "unchanged unchanged []");
  CHECK(against(CountedTrace(R"("instructions":3000000)", "Renamed", R"("instructions":2000000)")) ==
        "unchanged not_gated []");
  CHECK(against(CountedTrace("", "Inner", "")) == "inconclusive inconclusive []");

  shell.Write("gate.toml",
              "[[budget]]\nmatch = 'Inner:instructions'\nmax = 1999999\n[[budget]]\nmatch = 'In*'\nmax = '1s'");
  const Json budgets =
      Json::Parse(shell.Run("ludus-prof diff --format json --rules gate.toml base.json base.json").out)["budgets"];
  CHECK(budgets.Column("verdict") == Strings{"broken", "kept"});
}
