#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Programs with Tracy's macros, and fibers.

namespace ludus::test {
namespace {

constexpr double kMs = 1e6;
const std::string kFindFlags = R"sh(set -e; export PKG_CONFIG_PATH=$(dirname usr/lib*/pkgconfig/ludus-tracy.pc)
  flags="-Wall -Wextra -Wshadow -pedantic -Werror $(pkg-config --cflags ludus-tracy)"
  libs=$(pkg-config --libs ludus-tracy); )sh";

std::int64_t CountOf(const Json& summary, const std::string& span) {
  return summary["spans"].Named(span)["count"].Int();
}

Json ChromeEvents(const Shell& shell) {
  return shell.Parsed("ludus-prof convert capture.sgpt --to chrome-json")["traceEvents"];
}

// Spans as "name count", by name.
std::string Census(const Shell& shell, const std::string& command) {
  shell.Output("ludus-prof record -- " + command);
  const Json summary = shell.Summary("capture.sgpt --sort name");
  CHECK(summary["defects"].Size() == 0);
  std::string census;
  for (const Json& span : summary["spans"].Items())
    census += (census.empty() ? "" : "; ") + span["name"].String() + " " + span["count"].Text();
  return census;
}

void Install(const Shell& shell) {
  shell.Output(R"sh(build=$(dirname "$(which ludus-prof)")/..
    for part in probe tracy; do cmake --install "$build/libtrace/target/$part" --prefix "$PWD/usr" || exit; done)sh");
  shell.Output("cp -r '" + SourcePath("tests/targets/tracy") + "'/* .");
}

TEST_CASE("Every macro compiles without a warning, with and without TRACY_ENABLE, and records what it should") {
  if (kSanitized) return Skip("programs outside the build would need the sanitizers' runtime");
  const Shell shell;
  Install(shell);
  shell.Output(kFindFlags + R"sh(
    c++ -std=c++11 $flags -DTRACY_ENABLE every_macro.cpp usr/lib*/ludus-tracy/public/TracyClient.cpp $libs -o cpp
    cc -std=c99 $flags -DTRACY_ENABLE -DTRACY_ON_DEMAND -DTRACY_CALLSTACK=8 every_macro.c $libs -o c
    c++ -std=c++11 $flags every_macro.cpp -o cpp-off
    cc -std=c99 $flags every_macro.c -o c-off
    ./cpp; ./c; ./cpp-off; ./c-off
    ! echo '#include <tracy/TracyC.h>' | cc $(pkg-config --cflags ludus-probe) -E - >/dev/null 2>&1)sh");
  if (HasPeer("clang")) {
    shell.Output(kFindFlags + R"sh(for enable in -DTRACY_ENABLE -UTRACY_ENABLE; do
      clang++ -std=c++11 $flags $enable -DTRACY_FIBERS -DTRACY_CALLSTACK=8 -fsyntax-only every_macro.cpp
      clang -std=c99 $flags $enable -fPIC -fsyntax-only every_macro.c; done)sh");
  }
  const auto check_the_rest = [&](int messages) {
    const Json summary = shell.Summary("capture.sgpt");
    CHECK(summary["counters"].Named("plot")["unit"].String() == "%");
    CHECK(summary["counters"].Named("plot")["count"].Int() == 4);
    for (const char* pool : {"default", "pool"}) {
      CHECK(summary["memory"]["domains"].Named(pool)["peak_bytes"].Int() == 15);
      CHECK(summary["memory"]["domains"].Named(pool)["live_bytes"].Int() == 0);
    }
    const Strings names = ChromeEvents(shell).Column();
    CHECK(std::count(names.begin(), names.end(), "message") == messages);
  };
  CHECK(Census(shell, "./cpp") ==
        "Named 4; Scoped 4; Transient 2; lock: renamed 1; lock: shared 1; lock: std::mutex plain 1; lock: zone 1; "
        "zone 16; frame: part 1; section: level 1 1; section: menu 1");
  check_the_rest(10);
  CHECK(Census(shell, "./c") ==
        "Zones 4; lock: plain 1; lock: renamed 1; lock: shared 2; scripted 1; zone 6; frame: part 1");
  check_the_rest(8);
  CHECK(shell.Parsed("ludus-prof convert capture.sgpt --to chrome-json")["ludusSites"]["scripted"]["line"].Int() == 12);
}

TEST_CASE("A project gets the stand-in whichever way it asks for Tracy, and its libraries share one probe") {
  if (kSanitized) return Skip("programs outside the build would need the sanitizers' runtime");
  const Shell shell;
  Install(shell);
  shell.Output(R"sh(ln -s "$PWD"/usr/lib*/ludus-tracy project/submodule)sh");
  for (const std::string way : {"linked", "found", "fetched", "vendored"}) {
    CAPTURE(way);
    shell.Output("cmake -S project -B out -G Ninja -DCMAKE_PREFIX_PATH=$PWD/usr -DWAY=" + way +
                 " && cmake --build out >&2");
    CHECK(Census(shell, "out/program out/libplugin.so") == "main 1; plugin 1");
    CHECK(shell.Summary("capture.sgpt")["memory"]["domains"].Named("default")["live_bytes"].Int() == 2);
  }
}

TEST_CASE("A plug-in can be unloaded, and another that takes its place has its own zones") {
  if (kSanitized) return Skip("programs outside the build would need the sanitizers' runtime");
  const Shell shell;
  Install(shell);
  shell.Output(kFindFlags + R"sh(cc $flags -Wno-pedantic reloads.c -ldl -pthread -o host
    for name in one two; do
      cc $flags -DTRACY_ENABLE -DNAME="\"$name\"" -fPIC -c reloads.c
      cc -shared reloads.o $libs -o static-$name.so
      cc -shared reloads.o "$PWD"/usr/lib*/libludus-tracy-shared.so -Wl,-rpath,$(dirname "$PWD/$PKG_CONFIG_PATH") -o $name.so
    done)sh");
  CHECK(Census(shell, "./host ./static-one.so ./static-two.so") == "one 1; two 1");
  CHECK(Census(shell, "./host ./one.so ./two.so ./one.so") == "one 2; two 1");
}

TEST_CASE("An allocator that reports its blocks compiles without a warning, and works inside fork") {
  if (kSanitized) return Skip("programs outside the build would need the sanitizers' runtime");
  const Shell shell;
  Install(shell);
  shell.Output(kFindFlags + "cc -O2 $flags -DTRACY_ENABLE forks.c $libs -o forks");
  CHECK(shell.Run("timeout 30 ./forks").status == 0);
}

TEST_CASE("An end with no begin does not give another zone a false length") {
  const Shell shell;
  shell.Output("ludus-prof record --per-span cpu -- traced stray");
  const Json summary = shell.Summary("capture.sgpt --sort name");
  CHECK(summary["spans"].Column() == Strings{"Inner", "Later"});
  CHECK(summary["defects"].Column("code") == Strings{"unfinished"});
}

TEST_CASE("Frames, plots, locks, messages and memory of Tracy's macros are in the summary") {
  const Shell shell;
  shell.Output("ludus-prof record -- traced game");
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["frames"]["count"].Int() == 10);
  CHECK(CountOf(summary, "frame: Render") == 9);
  CHECK(CountOf(summary, "frame: Audio") == 10);
  CHECK(CountOf(summary, "section: Level 1") == 1);
  CHECK(CountOf(summary, "lock: assets") == 20);
  const Json& worst = summary["frames"]["worst"].At(0);
  CHECK(worst["index"].Int() == 6);
  CHECK(worst["spans"].At(0)["name"].String() == "lock: assets");
  CHECK(worst["spans"].At(0)["thread"].String() == "Game thread");
  CHECK(summary["counters"].Named("Textures")["min"].Int() == -3);
  CHECK(summary["counters"].Named("Textures")["unit"].String() == "bytes");
  CHECK(summary["counters"].Named("Load")["max"].Real() == 2.25);
  CHECK(summary["counters"].Named("Hash")["max"].Real() == Approx(0x1p64));
  CHECK(summary["counters"].Named("Frames/Render")["max"].Real() > 250 * kMs);
  const Json& domains = summary["memory"]["domains"];
  CHECK(domains.Named("default")["live_bytes"].Int() == 500);
  CHECK(domains.Named("default")["peak_bytes"].Int() == 600);
  CHECK(domains.Named("default")["rejected"].Int() == 1);
  CHECK(domains.Named("arena")["live_bytes"].Int() == 0);
  CHECK(domains.Named("arena")["peak_bytes"].Int() == 70);
  const Json chrome = shell.Parsed("ludus-prof convert capture.sgpt --to chrome-json");
  CHECK(chrome["appInfo"].At(0).String() == "build 42");
  CHECK(chrome["traceEvents"].Named("message")["cat"].String() == "warning");
  CHECK(chrome["traceEvents"].Named("message")["args"]["text"].String().starts_with("a \"quoted\" "));

  shell.Output("LUDUS_TRACY_FRAME=Render ludus-prof record -- traced game");
  CHECK(shell.Summary("capture.sgpt")["frames"]["count"].Int() == 9);
}

TEST_CASE("A zone takes a name and text that come long after it began, even if the program is then killed") {
  const Shell shell;
  for (const std::string options : {"", "--ring 10s"}) {
    CAPTURE(options);
    shell.Output("ludus-prof record " + options + " -- traced late");
    const Json arguments = ChromeEvents(shell).Named("Load castle")["args"];
    CHECK(arguments.Text() == R"({"site":"Load","text":"first\n3 files","value":[1,18446744073709551615]})");

    shell.Run("ludus-prof record " + options + " -- traced late 1");
    const Json summary = shell.Summary("capture.sgpt");
    CHECK(summary["runs"].At(0)["signal"].Int() == 9);
    CHECK(CountOf(summary, "Before") == 1000);
    CHECK(summary["unfinished"].Column() == Strings{"Load castle", "Read"});
    CHECK(ChromeEvents(shell).Named("Read")["args"]["text"].String() == "map.bin");
    CHECK(ChromeEvents(shell).Named("Load castle")["args"]["text"].String() == "first\n3 files");
  }
}

TEST_CASE("Names that are made at run time do not use up the names of a long run") {
  const Shell shell;
  shell.Output("ludus-prof record -- traced names 60000");
  const Json summary = shell.Summary("capture.sgpt --match 'part *' --match Serve --match Last --match 'request 7'");
  CHECK(summary["defects"].Size() == 0);
  CHECK(CountOf(summary, "part 2") == 20000);
  CHECK(CountOf(summary, "request 7") == 1);
  CHECK(CountOf(summary, "Serve") == 60000 - (16384 - 3));
  CHECK(CountOf(summary, "Last") == 1);
  CHECK(Contains(summary["unavailable"].Text(), "made at run time"));
  CHECK(Contains(shell.Output("ludus-prof convert capture.sgpt --match Serve --to chrome-json"), "request 59999"));
}

TEST_CASE("A job that resumes on another thread keeps its own time") {
  const Shell shell;
  for (const std::string mode : {"jobs", "native"}) {
    CAPTURE(mode);
    shell.Output("ludus-prof record --per-span cpu --waits -- traced " + mode);
    const Json summary = shell.Summary("capture.sgpt");
    CHECK(summary["defects"].Size() == 0);
    const Json& job = summary["spans"].Named("Short");
    CHECK(job["count"].Int() == 1);
    CHECK(job["total_ns"].Real() > 150 * kMs);
    CHECK(job["counts"]["cpu_ns"]["total"].Real() == Approx(20 * kMs).margin(9 * kMs));
    CHECK(summary["spans"].Named("Long")["counts"]["cpu_ns"]["total"].Real() == Approx(100 * kMs).margin(9 * kMs));
    CHECK(summary["spans"].Named("Worker")["counts"]["cpu_ns"]["total"].Real() < 9 * kMs);
    CHECK(summary["spans"].Column().back() == "[suspended]");
    CHECK(job["self_ns"].Int() < job["total_ns"].Int() - 129'000'000);
    if (mode == "native")
      CHECK(summary["spans"].Named("Block")["counts"]["cpu_ns"]["total"].Real() == Approx(20 * kMs).margin(9 * kMs));
    CHECK(CountOf(shell.Summary("capture.sgpt --thread 'long job'"), "Long") == 1);
    if (Contains(summary["unavailable"].Text(), "wait")) return Skip("context switches cannot be followed here");
    // Time that a hypervisor takes counts as running, so only what the fiber must have been blocked for is checked.
    CHECK(job["running_ns"].Real() > 19 * kMs);
    CHECK(job["blocked_ns"].Real() > 129 * kMs);
  }
}

TEST_CASE("A slow frame is put down to the fiber that its thread ran, and not to the suspension") {
  const Shell shell;
  shell.Output("ludus-prof record -- traced hitch");
  const Json worst = shell.Summary("capture.sgpt")["frames"]["worst"].At(0);
  CHECK(worst["index"].Int() == 3);
  CHECK(worst["spans"].At(0)["name"].String() == "Solve");
  CHECK(worst["spans"].At(0)["thread"].String() == "physics");
  CHECK(worst["outside_spans_ns"].Real() < 100 * kMs);
  CHECK_FALSE(Contains(worst["spans"].Text(), "[suspended]"));
}

TEST_CASE("Fibers that move between threads all the time have each span once, in its place") {
  const Shell shell;
  shell.Output("ludus-prof record -- traced scheduler 5000");
  const Json summary = shell.Summary("capture.sgpt --by path --sort name");
  CHECK(summary["defects"].Size() == 0);
  CHECK(summary["unfinished"].Size() == 0);
  REQUIRE(summary["spans"].Size() == 3);
  CHECK(summary["spans"].At(0)["count"].Int() == 5000);
  CHECK(summary["spans"].At(1)["count"].Int() == 100'000);
  CHECK(summary["spans"].At(2)["count"].Int() == 100'000);
  const Json texts = shell.Summary("capture.sgpt --thread 'the fiber numbered 77' --match Step --by arg:text");
  CHECK(texts["spans"].Column() == Strings{"the fiber numbered 77"});
  CHECK(shell.Summary("capture.sgpt --by thread")["spans"].Size() == 4096 + 2);

  // When the pool overflows, no span may pair with another's end.
  shell.Output("ludus-prof record --buffer 384KiB -- traced scheduler 5000");
  const Json lossy = shell.Summary("capture.sgpt");
  for (const std::string& defect : lossy["defects"].Column("code")) CHECK((defect == "loss" || defect == "unfinished"));
  CHECK_FALSE(Contains(shell.Output("ludus-prof convert capture.sgpt --to folded"), "Step;Step"));
}

TEST_CASE("Frees find the sizes of their blocks, from several threads at once") {
  const Shell shell;
  const Json expected = shell.Parsed("ludus-prof record -- traced blocks 200000");
  const Json domain = shell.Summary("capture.sgpt")["memory"]["domains"].Named("default");
  CHECK(domain["live_bytes"].Int() == expected.At(0).Int());
  CHECK(domain["live_blocks"].Int() == expected.At(1).Int());
  CHECK(domain["rejected"].Int() == 0);
}

}  // namespace
}  // namespace ludus::test
