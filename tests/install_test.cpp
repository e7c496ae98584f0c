#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// ludus-prof as its users get it: from an installed tree or a Debian package, with no build folder on the path.

namespace ludus::test {
namespace {

constexpr const char* kFindBuild = R"sh(set -e
  build=$(dirname "$(which ludus-prof)")/..
  cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
)sh";

void CheckToolIn(const Shell& shell, const std::string& prefix) {
  const std::string path = "set -e; export PATH=\"$PWD/" + prefix + "/bin:/usr/bin:/bin\"; unset MANPATH; ";
  shell.Output(path + "ludus-prof record --heap --repeat 3 -- sort /etc/passwd");
  const Json summary = shell.Parsed(path + "ludus-prof summarize --format json capture.sgpt");
  CHECK(summary["counters"].Named("Memory/heap.AllocationCount")["max"].Int() > 0);
  const Json comparison = shell.Parsed(path + "ludus-prof diff --format json capture.sgpt capture.sgpt");
  CHECK(comparison["metrics"].Size() > 0);
  CHECK(shell.Output(path + "man -w ludus-prof").starts_with(shell.Output("printf %s \"$(pwd -P)\"/" + prefix)));
  CHECK(Contains(shell.Output(path + "man -P cat ludus-prof"), "EXIT STATUS"));
}

TEST_CASE("an installed tree can be moved, and its library builds the manual's program") {
  const Shell shell;
  shell.Output(kFindBuild + std::string(R"sh(cmake --install "$build" --prefix "$PWD/first"; mv first usr)sh"));
  CheckToolIn(shell, "usr");
  CHECK(shell.Output("ls usr/include") == "ludus\nludus-prof\n");

  const auto extract = [&](const std::string& language, const std::string& file) {
    shell.Output("sed -n '/^```" + language + "$/,/^```$/p' '" + SourcePath("man/ludus-trace.3.md") +
                 "' | grep -v '^```' >" + file);
  };
  extract("cmake", "CMakeLists.txt");
  extract("cpp", "example.cpp");
  shell.Output(kFindBuild + std::string(R"sh(
    echo '#include <converters/formats.hpp>' >>example.cpp
    cmake -S . -B out -G Ninja -DCMAKE_PREFIX_PATH="$PWD/usr;$(cached CMAKE_PREFIX_PATH)" \
      -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER)" -DCMAKE_EXE_LINKER_FLAGS="$(cached CMAKE_EXE_LINKER_FLAGS)"
    cmake --build out >&2)sh"));
  CHECK(shell.Output("out/example $FIXTURES/traces/incremental-state.pftrace") ==
        "Update 2 15000\nLoad 1 7000\nPhysics 2 5000\n");
}

TEST_CASE("the examples in the manual of version 0.1 build, and give the answers that they gave then") {
  const Shell shell;
  shell.Output(kFindBuild + std::string(R"sh(
    cmake --install "$build" --prefix "$PWD/usr"
    cp -r $FIXTURES/frozen/programs-0.1 old
    cmake -S old -B out -G Ninja -DCMAKE_PREFIX_PATH="$PWD/usr;$(cached CMAKE_PREFIX_PATH)" \
      -DCMAKE_CXX_COMPILER="$(cached CMAKE_CXX_COMPILER)" -DCMAKE_EXE_LINKER_FLAGS="$(cached CMAKE_EXE_LINKER_FLAGS)"
    cmake --build out >&2
    cp $FIXTURES/frozen/v1.sgpt capture.sgpt
    { out/trace_example capture.sgpt
      for task in long arguments convert; do out/trace_reader $task; done
      out/trace_example capture.pftrace; } >answers.txt)sh"));
  CHECK(shell.Run("diff old/answers-for-v1.txt answers.txt 2>&1").out.empty());

  // A capture of today stores its measures as columns, and such a program still finds them among the arguments.
  shell.Output("cc -fno-builtin old/probe_layout.c -o game -ldl && ludus-prof record --per-span cpu,heap -- ./game");
  CHECK(shell.Output("out/trace_reader arguments | sort -u") ==
        R"(Shadows work {"dispatch_count":0,"indirect_dispatch_count":0,"draw_count":5,"indirect_draw_count":0,)"
        R"("vertex_count":300,"index_count":0,"instance_count":0}
Update counts {"allocations":1,"allocated_bytes":100}
Update cpu_ns 500
)");
  CHECK(shell.Run("rm capture.sgpt; out/trace_reader long").status == 2);

  const auto recorded = [&](const std::string& command) {
    return shell.Output("LD_LIBRARY_PATH=$(echo usr/lib*) ludus-prof record -o - -- " + command +
                        " | ludus-prof summarize - --sort name --format json"
                        " | jq -c '[(.spans[] | .name, .count), .frames.count, .memory.domains[0].peak_bytes]'");
  };
  CHECK(recorded("out/probe_example") == "[\"Physics\",100,\"Update\",100,99,1024]\n");
  CHECK(recorded("out/probe_example_c") == "[\"Decode\",1,null,null]\n");
  CHECK(recorded("python3 old/probe_example.py") == "[\"ai.tick\",1,null,null]\n");
}

TEST_CASE("the Debian package holds a working tool, and depends on every library that it may load") {
  const Shell shell;
  shell.Output(kFindBuild + std::string(R"sh(
    cpack --config "$build/CPackConfig.cmake" -B "$PWD" -D CPACK_DEBIAN_COMPRESSION_TYPE=gzip >&2
    dpkg-deb --extract ludus-prof_*.deb root)sh"));
  CheckToolIn(shell, "root/usr");
  CHECK(
      shell
          .Run("cd root/usr; ls share/zsh/vendor-completions/_ludus-prof share/bash-completion/completions/ludus-prof "
               "include/ludus/probe.h && find . -name libludus-trace.a | grep -q .")
          .status == 0);

  const std::string depends = " " + shell.Output("dpkg-deb --field ludus-prof_*.deb Depends | tr ',\\n' ' '");
  CHECK(Contains(depends, " libc6 "));
  shell.Output("grep -rhoP '^ *SharedLibrary \\w+\\{\"[^\"]*\", \"\\K[^\"]*' '" + SourcePath("libtrace") + "' '" +
               SourcePath("converters") + "' >loaded");
  shell.Write("depends", depends);
  CHECK(
      shell.Output("for package in $(cat loaded); do grep -qF \" $package \" depends || echo $package; done").empty());
}

// Types each line and a tab at a real prompt, and gives the lines as the shell completed them.
std::string Completed(const Shell& shell, const std::string& start, const std::string& setup, const Strings& lines) {
  std::string typed = setup + "\n";
  for (const std::string& line : lines) typed += "ludus-prof " + line + "\t\x01" + "echo >>completed \n";
  shell.Write("typed", typed + "exit\n");
  return shell.Output("rm -f completed; HOME=$PWD TERM=xterm INPUTRC=/dev/null timeout 100 script -qc '" + start +
                      "' /dev/null <typed >&2; sed 's/^ludus-prof //' completed");
}

TEST_CASE("bash and zsh complete commands, options, values and files") {
  const Shell shell;
  shell.Write("unique.sgpt", "");
  shell.Output("mkdir functions; ludus-prof completions zsh >functions/_ludus-prof");
  const Strings lines{"summ",
                      "summarize --min-d",
                      "summarize uni",
                      "convert x --to perf",
                      "convert --to=chr",
                      "diff --format ju",
                      "summarize --by thr",
                      "list def",
                      "record -o uni",
                      "record --label x cpac",
                      "record -- cpac",
                      "record cat uni"};
  const std::string expected =
      "summarize\nsummarize --min-duration\nsummarize unique.sgpt\nconvert x --to perfetto\nconvert --to=chrome-json\n"
      "diff --format junit\nsummarize --by thread\nlist defects\nrecord -o unique.sgpt\nrecord --label x cpack\n"
      "record -- cpack\nrecord cat unique.sgpt\n";
  CHECK(Completed(shell, "bash --norc -i", "source <(ludus-prof completions bash)", lines) == expected);
  CHECK(Completed(shell, "zsh -f -i", "bindkey -e; fpath+=(\"$PWD/functions\"); autoload compinit; compinit -uD",
                  lines) == expected);
  CHECK(shell.Run("ludus-prof completions fish").status == 2);
}

}  // namespace
}  // namespace ludus::test
