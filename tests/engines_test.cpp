#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The APIs that other engines document, over the probe: Ludus's names, Zero's profiler and Shade's session.

namespace ludus::test {
namespace {

// Installs the probe under usr/, copies the programs beside it, and gives what a script starts with to use them.
std::string Install(const Shell& shell) {
  shell.Output("cp '" + SourcePath("tests/targets/engines") + R"sh('/* . && build=$(dirname "$(which ludus-prof)")/.. &&
    for part in libtrace/target/probe converters/probe_export; do cmake --install "$build/$part" --prefix "$PWD/usr"; done)sh");
  return R"sh(set -e; lib=$(dirname "$(find "$PWD/usr" -name libludus-probe.a)"); export PKG_CONFIG_PATH=$lib/pkgconfig
    LDFLAGS="${LDFLAGS-} $(sed -n 's/^CMAKE_EXE_LINKER_FLAGS:STRING=//p' "$(dirname "$(which ludus-prof)")/../CMakeCache.txt")"
    strict='-Wall -Wextra -Wpedantic -Wshadow -Werror'
    )sh";
}

void ExtractExample(const Shell& shell, const std::string& page, const std::string& language, const std::string& file) {
  shell.Output("sed -n '/^```" + language + "$/,/^```$/{p;/^```$/q}' '" + SourcePath("man/" + page) +
               "' | grep -v '^```' >" + file);
}

bool CanLoadModules() {
  if (kSanitized) Skip("the Lua module and the FFI library, which a sanitized build does not have");
  return !kSanitized;
}

TEST_CASE("Every function of the Ludus engine's API works under the engine's names") {
  const Shell shell;
  const Json second = shell.Parsed("ludus-engine");
  CHECK(second["traceEvents"].Named("Kept")["ph"].String() == "X");
  CHECK(second["traceEvents"].Named("Blur")["dur"].Real() == 0.05);
  CHECK(second["ludusGpuTiming"]["droppedSamples"].Int() == 2);
  shell.Write("second.json", second.Text());
  CHECK(shell.Summary("second.json")["gpu"]["frames"].Int() == 2);  // One FrameId, on two devices.

  const Json summary = shell.Summary("all.json --sort name");
  CHECK(summary["spans"].Column() == Strings{"Bare", "Draw", "In quotes", "Lit", "Upload", "UseMacros"});
  CHECK(summary["spans"].Named("Upload")["count"].Int() == 2);
  CHECK(summary["frames"]["count"].Int() == 1);
  CHECK(summary["defects"].Size() == 0);
  const Json file = shell.Parsed("cat all.json");
  const Json& events = file["traceEvents"];
  CHECK(events.Named("Draw")["cat"].String() == "render");
  CHECK(events.Named("Lit")["cat"].String() == "render");
  CHECK(events.Named("Moment")["ph"].String() == "i");
  CHECK(events.Named("Triangles")["args"]["value"].Int() == 1200);
  CHECK(events.Named("Memory/meshes")["args"]["LiveRequestedBytes"].Int() == 640);
  CHECK(events.Named("Memory/meshes")["args"]["RejectedCount"].Int() == 0);
  CHECK(file["metadata"]["ludus-memory-gauges"]["includedDomains"].Column() == Strings{"meshes"});
  CHECK(Contains(file["ludusSites"]["Draw"].Text(), "ludus_engine.cpp"));
  CHECK(shell.Output(R"(jq -j '.traceEvents[] | select(.cat == "flow") | .name + ":" + .ph + " "' all.json)") ==
        "HandOff:s HandOff:f Job:s Job:f ");
  CHECK(Contains(file.Text(), R"("name":"Loader")"));
}

TEST_CASE("The same code runs with profiling compiled out") {
  const Shell shell;
  CHECK(shell.Output("ludus-engine-disabled").empty());
  CHECK(shell.Files().empty());
}

TEST_CASE("SerializePerfettoTrace needs no folder, and writes no file of any kind") {
  const Shell shell;
  shell.Output("(ulimit -f 0; TMPDIR=/no/such/folder ludus-engine 128) | cat >large.json");
  const Json summary = shell.Summary("large.json");
  CHECK(summary["spans"].Named("Outer")["count"].Int() == 100'000);
  CHECK(summary["spans"].Named("Inner")["count"].Int() == 100'000);
}

TEST_CASE("A capture that overflows advises more chunks, and not an option of record") {
  const Shell shell;
  shell.Output("ludus-engine 1 >small.json");
  const std::string summary = shell.Summary("small.json").Text();
  CHECK(Contains(summary, "ask BeginCapture for more chunks"));
  CHECK(!Contains(summary, "--buffer"));
}

TEST_CASE("The engine's own containers are used where they are on the include path") {
  const Shell shell;
  shell.Output("mkdir -p engine/ludus/foundation/containers");
  shell.Write("engine/ludus/foundation/containers/array.hpp", R"(#pragma once
    namespace ludus::foundation {
    template <class Item> struct Array {
      Item items[4096]; unsigned long used = 0;
      bool TryResize(unsigned long count) { return (used = count) <= 4096; }
      Item* GetData() { return items; }
    };
    })");
  shell.Write("own.cpp", R"(#include <cstdio>
    #include <ludus/foundation/profiling/perfetto_export.hpp>
    int main() {
      ludus::foundation::Array<ludus::foundation::uint8> bytes;
      const ludus::foundation::profiling::GpuTraceSample sample{1, 2, 77, 1, 1};
      if (!ludus::foundation::profiling::SerializePerfettoTrace(bytes, {&sample, 1})) return 1;
      std::fwrite(bytes.items, 1, bytes.used, stdout);
    })");
  const Json trace = shell.Parsed(Install(shell) + R"sh(
    ${CXX:-c++} -std=c++17 $strict own.cpp $(pkg-config --cflags --libs ludus-probe-export) -Iengine $LDFLAGS -o own; ./own)sh");
  CHECK(trace["traceEvents"].Named("GPU/FrameDurationNanoseconds")["args"]["value"].Int() == 77);
}

TEST_CASE("A session ends at its frame limit, and keeps what its level says") {
  const Shell shell;
  shell.Output("self-profiled limit >session.sgpt && ludus-prof validate session.sgpt");
  const Json summary = shell.Summary("session.sgpt");
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["runs"].At(0)["note"].String() == "boss fight");
  CHECK(summary["frames"]["count"].Int() == 30);
  CHECK(summary["gpu"]["frame_graphs"].Int() == 2);
  CHECK(summary["gpu"]["passes"].Named("Shadows")["total_ns"].Int() == 60'000);
  CHECK_FALSE(Contains(shell.Output("ludus-prof convert session.sgpt --to chrome-json"), "draw_count"));
}

TEST_CASE("A session past its byte budget warns once and goes on") {
  const Shell shell;
  const Outcome outcome = shell.Run("self-profiled budget >session.sgpt");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK(Contains(outcome.err, "frames at level workload"));
  CHECK(shell.Summary("session.sgpt")["frames"]["count"].Int() == 20);
}

TEST_CASE("A session outlasts its pool, and a fork") {
  const Shell shell;
  shell.Output("self-profiled threads >session.sgpt");
  const Json summary = shell.Summary("session.sgpt");
  CHECK(summary["spans"].Named("Job")["count"].Int() == 800);
  CHECK(summary["defects"].Size() == 0);
}

TEST_CASE("The profiler gives live figures, and splits a capture's time among callers") {
  const Json summary = Shell().Parsed("self-profiled profile");
  CHECK(summary["owner"].String() == "editor");
  CHECK(summary["frame_count"].Int() == 3);
  CHECK(summary["lost"].Int() == 0);
  const auto block_ms = [&](const char* name) { return summary["blocks"].Named(name)["total_ms"].Real(); };
  const Json& mod = summary["callers"].Named("mod", "caller");
  const Json& library = summary["callers"].Named("library", "caller");
  CHECK(summary["callers"].Size() == 2);
  CHECK(library["total_ms"].Real() == block_ms("library.call"));
  CHECK(std::abs(mod["total_ms"].Real() + library["total_ms"].Real() - block_ms("mod.tick")) < 1e-9);
  CHECK(std::abs(mod["share"].Real() + library["share"].Real() - 1) < 1e-9);
  REQUIRE(summary["frames"].Size() == 3);
  for (const Json& frame : summary["frames"].Items()) {
    const Json& split = frame["agent_by_caller"];
    CHECK(split["library"].Real() >= 0.2);
    CHECK(split["library"].Real() + split["mod"].Real() <= frame["duration_ms"].Real());
  }
}

TEST_CASE("C99 has macros, GPU frames, captures, sessions and the profiler, or none of them") {
  const Shell shell;
  const std::string installed = Install(shell);
  shell.Output(installed + R"sh(
    cc -std=c99 $strict -DLUDUS_PROFILING_ENABLED=0 from_c.c $(pkg-config --cflags ludus-probe) -pthread -o off; ./off
    test ! -e macros.json
    cc -std=c99 $strict -c from_c.c $(pkg-config --cflags ludus-probe)
    ${CXX:-cc} from_c.o $(pkg-config --libs ludus-probe-export) $LDFLAGS -o on; ./on
    # A linker may take any file of the archive, so none may need a library that the package does not name.
    ${CXX:-cc} from_c.o -Wl,--whole-archive $lib/libludus-probe-export.a -Wl,--no-whole-archive \
      $(pkg-config --libs ludus-probe-export) $LDFLAGS -o whole)sh");
  const Json macros = shell.Summary("macros.json --sort name");
  CHECK(macros["spans"].Column() == Strings{"Odd", "Spawn", "Step", "Work"});
  CHECK(macros["spans"].Named("Step")["count"].Int() == 400);
  CHECK(macros["spans"].Named("Odd")["count"].Int() == 200);
  CHECK(macros["defects"].Size() == 0);
  CHECK(shell.Parsed("cat macros.json")["traceEvents"].Named("Evaluated")["args"]["value"].Int() == 1);
  CHECK(shell.Summary("memory.json")["gpu"]["passes"].Named("Shadows")["total_ns"].Int() == 2000);
  const Json session = shell.Summary("session.sgpt");
  CHECK(session["gpu"]["passes"].Named("Untimed")["count"].Int() == 3);
  CHECK(session["gpu"]["frame_graphs"].Int() == 1);
  CHECK(Contains(shell.Output("ludus-prof convert session.sgpt --to chrome-json"), R"("draw_count":5)"));
  CHECK(shell.Parsed("cat hold.json")["label"].String() == "from-c");
  CHECK(shell.Parsed("cat last.json")["blocks"].Named("Step")["count"].Int() == 100);
  CHECK(shell.Read("from-c.json") == shell.Read("last.json") + "\n");

  if (!CanLoadModules()) return;
  shell.Output(installed + R"sh(rm session.sgpt
    cc from_c.o -L$lib -lludus-probe-export-ffi -lludus-probe-ffi -pthread $LDFLAGS -o loaded
    LD_LIBRARY_PATH=$lib ./loaded; ludus-prof validate session.sgpt)sh");
}

void CheckUsage(const Json& result) {
  CHECK(result["summary"]["label"].String() == "stutter");
  CHECK(result["summary"]["frames"].Size() == 20);
  CHECK(result["summary"]["blocks"].Named("schedule.update")["count"].Int() == 20);
  CHECK(result["stats"].Text() == R"([{"name":"schedule.update","count":20}])");
  CHECK(result["submissions"].Int() == 40);
}

void CheckScripts(const std::string& lua, const std::string& version) {
  if (!HasPeer(lua)) return;
  INFO(lua);
  const Shell shell;
  const std::string installed = Install(shell) + "export LUA_CPATH=$lib/lua/" + version + "/?.so; ";
  const Json alone = shell.Parsed(installed + lua + " usage.lua");
  CheckUsage(alone);
  CHECK(alone["summary"]["callers"].Named("lua", "caller")["share"].Real() == 1);

  const Json recorded = shell.Parsed(installed + "ludus-prof record --label nightly -- " + lua + " usage.lua");
  CHECK(recorded["summary"].IsNull());
  CHECK(recorded["holder"].Has("held_seconds"));
  CHECK(recorded["holder"]["label"].String() == "nightly");
  CHECK(recorded["stats"].Text() == alone["stats"].Text());
  CHECK(shell.Summary("capture.sgpt --by arg:caller")["spans"].Named("lua")["count"].Int() == 22);

  const Json summary = shell.Parsed(installed + lua + " calls.lua");
  CHECK(summary["owner"].String() == "first");
  CHECK(summary["frames"].At(0)["agent_by_caller"].Has("second"));
  CHECK(summary["unfinished"].Column() == Strings{"open"});
  CHECK(shell.Parsed(R"(cat '.._"odd".json')").Text() == summary.Text());

  ExtractExample(shell, "ludus-profiler.3.md", "lua", "example.lua");
  CHECK(Contains(shell.Output(installed + lua + " example.lua"), R"("frame_count":60)"));
}

TEST_CASE("Zero's scripts run on LuaJIT and on Lua 5.4") {
  if (!CanLoadModules()) return;
  CheckScripts("luajit", "5.1");
  CheckScripts("lua5.4", "5.4");
}

TEST_CASE("A script sees the frames and spans of the program that it runs in") {
  if (!CanLoadModules()) return;
  const Shell shell;
  if (shell.Run("pkg-config lua5.4").status != 0) return Skip("a host of Lua, since liblua5.4-dev is not installed");
  CheckUsage(shell.Parsed(Install(shell) + R"sh(
    cc -std=c99 $strict lua_host.c $(pkg-config --cflags --libs ludus-probe lua5.4) -Wl,--gc-sections -s -o host
    LUA_CPATH=$lib/lua/5.4/?.so ./host usage.lua)sh"));
}

TEST_CASE("The manual's examples of the engines' APIs build as C++17 and run") {
  const Shell shell;
  ExtractExample(shell, "ludus-foundation.3.md", "cpp", "foundation.cpp");
  ExtractExample(shell, "ludus-session.3.md", "cpp", "session.cpp");
  shell.Output(Install(shell) + R"sh(for name in foundation session; do
    ${CXX:-c++} -std=c++17 $strict $name.cpp $(pkg-config --cflags --libs ludus-probe-export) $LDFLAGS -o $name; ./$name; done
    ${CXX:-c++} -std=c++17 $strict -DLUDUS_PROFILING_ENABLED=0 -include ludus/profiler.hpp session.cpp $(pkg-config --cflags ludus-probe) -o off)sh");
  CHECK(shell.Summary("trace.json")["spans"].Named("Physics")["count"].Int() == 100);
  CHECK(shell.Summary("fight.sgpt")["gpu"]["passes"].Named("Shadows")["count"].Int() == 600);
}

}  // namespace
}  // namespace ludus::test
