#include <fmt/format.h>

#include "libtrace/symbols/demangle.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// The names that record --stacks gives to the functions of each language, wherever their symbols are kept.

namespace ludus::test {
namespace {

// A folder with the programs' sources in it.
class Sources : public Shell {
 public:
  Sources() { Output("cp '" + SourcePath("tests/targets/names") + "'/* ."); }

  // If the check fails, it says what is skipped.
  [[nodiscard]] bool Has(const std::string& check, const std::string& what) const {
    const bool has = Run(check).status == 0;
    if (!has) Skip("names that need " + what);
    return has;
  }
  [[nodiscard]] bool CanSample() const {
    return Has(
        "ludus-prof record -q --stacks true && ludus-prof summarize capture.sgpt --format json | "
        "jq -e '.runs[0].settings.stacks'",
        "the right to sample stacks");
  }

  // Prepares the program `app`, and samples it.
  [[nodiscard]] Json After(const std::string& steps) const {
    Output("set -e; " + steps + "; ludus-prof record -q --stacks ./app");
    return Summary("capture.sgpt");
  }

  // The folded stack with the most samples, and a space.
  [[nodiscard]] std::string HottestStack() const {
    return Output(
        "ludus-prof convert capture.sgpt --to folded 2>/dev/null | awk '$NF > most {most = $NF; $NF = \"\"; "
        "stack = $0} END {printf \"%s\", stack}'");
  }
};

std::string Hottest(const Json& summary) { return summary["functions"].At(0)["name"].String(); }

std::string Notice(const Json& summary, const std::string& module = "app") {
  const std::string name = "some names in " + module;
  return Contains(summary["unavailable"].Text(), name) ? summary["unavailable"].Named(name)["reason"].String() : "";
}

constexpr const char* kCompile = "rm -rf app* .debug; gcc -O1 -g hot.c -o app ";

TEST_CASE("Symbols are named as their source names them") {
  for (const auto& [symbol, name] : std::vector<std::pair<std::string, std::string>>{
           {"_ZNK4game5World4SizeEv", "game::World::Size"},
           {"_ZN4work4ColdIcEEiv.isra.0.cold", "work::Cold<char>"},
           {"_ZN12_GLOBAL__N_14StepEPFviE", "(anonymous namespace)::Step"},
           {"_ZZ4mainENKUlvE_clEv", "main::{lambda()#1}::operator()"},
           {"_ZlsIiER1SS1_T_", "operator<< <int>"},
           {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
           {"_ZN44_$LT$app..part..Body$u20$as$u20$app..Run$GT$3run17h0123456789abcdefE",
            "<app::part::Body as app::Run>::run"},
           {"_RNvNtCs1234_3app7physics4step", "app::physics::step"},
           {"_RINvCs1234_3app4stepmEB2_", "app::step::<u32>"},
           {"_D3app4stepFiZv", "app.step(int)"},
           {"memcpy@@GLIBC_2.14", "memcpy"},
           {"parse.part.0.cold", "parse"},
           {"main.coldStart", "main.coldStart"},
           {"main.part.func1", "main.part.func1"},
           {"_Reset", "_Reset"},
           {"_Znot", "_Znot"}}) {
    CHECK(trace::stacks::FunctionNameOf(symbol) == name);
  }
}

TEST_CASE("Debug information is read when it is compressed, split or linked") {
  const Sources shell;
  if (!shell.CanSample()) return;
  const std::string apart = "; objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink=app.debug app";
  for (const std::string& steps : Strings{
           "; objcopy --compress-debug-sections=zlib-gnu app",
           "; objcopy --compress-debug-sections=zstd app",
           "-gsplit-dwarf",
           "-Wl,--build-id=none" + apart,
           "; mkdir .debug; objcopy --only-keep-debug app .debug/app; objcopy -S --add-gnu-debuglink=.debug/app app",
       }) {
    CAPTURE(steps);
    const Json summary = shell.After(kCompile + steps);
    CHECK(Hottest(summary) == "Mix");
    CHECK(Notice(summary).empty());
  }
  if (!shell.Has("command -v dwz", "dwz")) return;
  const std::string share = "; cp app app2; dwz -m app.shared -M /nowhere/app.shared app app2";
  CHECK(Hottest(shell.After(kCompile + share + "; export LUDUS_PROF_DEBUG_PATH=$PWD")) == "Mix");
  const Json without = shell.After("true");
  CHECK((Hottest(without) == "Work" && Contains(Notice(without), "app.shared was not found")));
  const Json standard = shell.After(kCompile + share + " --dwarf-5");
  CHECK((Hottest(standard) == "Work" && Contains(Notice(standard), ".debug_sup")));
}

TEST_CASE("Debug information that cannot be read gets a notice, and never gives a wrong name") {
  const Sources shell;
  if (!shell.CanSample()) return;
  const std::string apart = "; objcopy --only-keep-debug app app.debug; objcopy -g --add-gnu-debuglink=app.debug app";
  for (const auto& [steps, notice] : std::vector<std::pair<std::string, std::string>>{
           {"-gsplit-dwarf; rm *.dwo", ".dwo, is missing"},
           {apart + "; rm app.debug", "app.debug was not found"},
           {"-Wl,--build-id=none" + apart + "; echo >>app.debug", "of another build"},
           {"; objcopy --update-section .debug_info=hot.c app", "debug information"},
       }) {
    CAPTURE(steps);
    const Json summary = shell.After(kCompile + steps);
    CHECK(Hottest(summary) == "Work");
    CAPTURE(Notice(summary));
    CHECK(Contains(Notice(summary), notice));
  }
  // Newer versions of libdw read a package.
  if (shell.Has("command -v dwp", "dwp, which Debian 13 has in binutils-gold")) {
    const Json packed = shell.After(kCompile + std::string("-gdwarf-4 -gsplit-dwarf; dwp -e app; rm *.dwo"));
    CHECK((Hottest(packed) == "Mix") != Contains(Notice(packed), "app.dwp"));
  }
}

TEST_CASE("MiniDebugInfo names a stripped program") {
  const Sources shell;
  if (!shell.CanSample()) return;
  const std::string pack = "; strip -g app; objcopy --only-keep-debug app app.mini; xz app.mini; ";
  const std::string add = "objcopy -S --add-section .gnu_debugdata=app.mini.xz app";
  CHECK(Hottest(shell.After(kCompile + pack + add)) == "Work");
  const Json damaged = shell.After(kCompile + pack + "truncate -s -40 app.mini.xz; " + add);
  CHECK((Hottest(damaged).starts_with("app+0x") && Contains(Notice(damaged), ".gnu_debugdata")));
}

TEST_CASE("A Go program has the same stacks whether it is stripped or not") {
  const Sources shell;
  const std::string go = "GOCACHE=$PWD/cache go ";
  if (!shell.CanSample() || !shell.Has(go + "version", "Go")) return;
  for (const std::string flags : {"", "-ldflags='-s -w'"}) {
    const Json mix = shell.After(fmt::format("{}build -o app {} hot.go", go, flags))["functions"].Named("main.mix");
    CHECK((mix["file"].String().ends_with("hot.go") && mix["line"].Int() == 6));
    CHECK(shell.HottestStack() == "runtime.goexit;runtime.main;main.main;main.(*World).Step;main.mix ");
  }
}

TEST_CASE("A map that is written at exit names generated code, and the lack of one is noted") {
  const Sources shell;
  if (!shell.CanSample()) return;
  shell.Output("gcc -O1 generated.c -o app && rm $(ludus-prof record -q --stacks sh -c './app; true')");
  const Json named = shell.Summary("capture.sgpt");
  CHECK((Hottest(named) == "long App.churn(long)" && !Contains(named["functions"].Text(), R"("name":"[jit]")")));
  CHECK(Notice(named, "[jit]").empty());
  shell.Output("ludus-prof record -q --stacks ./app without");
  const Json unnamed = shell.Summary("capture.sgpt");
  CHECK((Hottest(unnamed) == "[jit]" && Contains(Notice(unnamed, "[jit]"), "perf-PID.map")));
  shell.Output("rm $(ludus-prof record -q --stacks ./app other code)");
  CHECK(Contains(Notice(shell.Summary("capture.sgpt"), "[jit]"), "leaves out"));
}

TEST_CASE("Stacks pass through Python's trampolines, in a forked child too") {
  const Sources shell;
  const std::string python = "${LUDUS_TEST_PYTHON:-python3}";
  if (!shell.CanSample() ||
      !shell.Has(python + " -c 'import sys; sys.activate_stack_trampoline'", "Python 3.12 as $LUDUS_TEST_PYTHON"))
    return;
  shell.Write("app.py", R"(import os
def inner():
    for step in range(5_000_000): pass
def outer():
    os.wait() if os.fork() else inner()
    print(f"/tmp/perf-{os.getpid()}.map")
outer()
)");
  shell.Output("rm -f $(ludus-prof record -q --stacks " + python + " -X perf app.py)");
  CHECK_THAT(shell.HottestStack(), Catch::Matchers::Matches("_start;.*;py::<module>:.*;py::outer:.*;py::inner:.*"));
}

TEST_CASE("Functions of one name in different programs stay apart") {
  const Sources shell;
  if (!shell.CanSample()) return;
  shell.Output(
      "gcc -O1 hot.c -o app && cp app other && mkdir second && cp app second && "
      "ludus-prof record -q --stacks sh -c './app; ./other; second/app'");
  for (const std::string table : {"functions", "function_tree"}) {
    CHECK(shell.Output("ludus-prof summarize capture.sgpt --tree --format json | jq -r '." + table +
                       R"([] | select(.name == "Work").module' | sed 's|^/.*/second|second|' | sort -u)") ==
          "app\nother\nsecond/app\n");
  }
}

}  // namespace
}  // namespace ludus::test
