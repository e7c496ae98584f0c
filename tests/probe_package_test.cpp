#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The probe as other projects get it: installed, from other languages, and under a real graphics API.

namespace ludus::test {
namespace {

TEST_CASE("Programs outside the checkout use the installed probe") {
  const Shell shell;
  const std::string manual = SourcePath("man/ludus-probe.3.md");
  const auto extract = [&](const std::string& language, const std::string& file) {
    shell.Output("sed -n '/^```" + language + "$/,/^```$/p' '" + manual + "' | grep -v '^```' >" + file);
  };
  shell.Output("cp '" + SourcePath("tests/outside") + "'/* .");
  extract("cpp", "example.cpp");
  extract("c", "example.c");
  extract("python", "example.py");
  shell.Output(R"sh(set -e
    build=$(dirname "$(which ludus-prof)")/..
    for part in libtrace/target/probe converters/probe_export; do cmake --install "$build/$part" --prefix "$PWD/usr"; done
    export LDFLAGS="${LDFLAGS-} $(sed -n 's/^CMAKE_EXE_LINKER_FLAGS:STRING=//p' "$build/CMakeCache.txt")"
    cmake -S . -B out -G Ninja -DCMAKE_PREFIX_PATH="$PWD/usr"; cmake --build out >&2
    export PKG_CONFIG_PATH=$(dirname usr/lib*/pkgconfig/ludus-probe.pc)
    c++ -Wall -Wextra -Werror example.cpp $(pkg-config --cflags --libs ludus-probe) -o packaged
    c++ -Wall -Wextra -Werror -DLUDUS_PROFILING_ENABLED=0 example.cpp $(pkg-config --cflags ludus-probe) -o disabled
    cc -Wall -Wextra -Werror -DLUDUS_PROFILING_ENABLED=0 example.c $(pkg-config --cflags ludus-probe) -o disabled-c
    cc -Wall -Wextra -Werror -std=c99 example.c $(pkg-config --cflags --libs ludus-probe) -o from-c)sh");
  const auto spans_of = [&](const std::string& command) {
    shell.Output("LD_LIBRARY_PATH=$(echo usr/lib*) ludus-prof record -- " + command);
    return shell.Summary("capture.sgpt --sort name")["spans"].Column();
  };
  CHECK(spans_of("out/example") == Strings{"Physics", "Update"});
  CHECK(spans_of("./packaged") == Strings{"Physics", "Update"});
  CHECK(spans_of("./disabled").empty());
  CHECK(spans_of("./from-c") == Strings{"Decode"});
  CHECK(spans_of("python3 example.py") == Strings{"ai.tick"});
  CHECK_FALSE(Contains(shell.Output("ldd usr/lib*/libludus-probe-ffi.so"), "c++"));

  const Json samples = shell.Parsed("out/self_capture");
  CHECK(samples["ludusGpuTiming"]["passSampleCount"].Int() == 1);
  CHECK(samples["traceEvents"].Named("Blur")["dur"].Real() == 0.05);
  CHECK(samples["traceEvents"].Named("GPU/Pass/Blur [4:0:Raster]/DurationNanoseconds")["args"]["value"].Int() == 50);
  const Json summary = shell.Summary("cpu.json");
  CHECK(summary["spans"].Named("Kept")["count"].Int() == 1);
  CHECK(summary["unfinished"].Column() == Strings{"Open"});
  CHECK(summary["defects"].Named("loss", "code")["count"].Int() == 1);
  CHECK(summary["gpu"]["passes"].Named("Shadows")["total_ns"].Int() == 4000);
  CHECK(summary["gpu"]["passes"].Named("Culling")["total_ns"].Int() == 500);
  CHECK_FALSE(Contains(shell.Read("cpu.json"), "Discarded"));
}

TEST_CASE("Vulkan's timestamp queries become GPU passes, at the level that is asked for") {
  const Shell shell;
  const int status = shell.Run("vulkan-compute").status;
  if (status == 77 || status == 127) return Skip("there is no Vulkan here");
  const auto chrome_at = [&](const std::string& level) {
    return shell.Output("ludus-prof record --level " + level +
                        " -- vulkan-compute && ludus-prof convert capture.sgpt --to chrome-json");
  };
  CHECK(Contains(chrome_at("workload"), R"("dispatch_count":1)"));
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["frames"]["count"].Int() == 20);
  CHECK(summary["gpu"]["frame_graphs"].Int() == 1);
  CHECK(summary["gpu"]["passes"].Named("Fine")["count"].Int() == 20);
  CHECK(summary["gpu"]["passes"].Named("Fine")["total_ns"].Int() > 0);
  const std::string timing = chrome_at("timing");
  CHECK(Contains(timing, "Fine"));
  CHECK_FALSE(Contains(timing, "dispatch_count"));
  CHECK_FALSE(Contains(timing, "graph_pass_id"));
  CHECK_FALSE(Contains(chrome_at("off"), "Fine"));
}

}  // namespace
}  // namespace ludus::test
