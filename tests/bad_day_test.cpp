#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// When the machine fails a command: a clear message, no part of an output, no temporary file and no orphan.

namespace ludus::test {
namespace {

// Every command that reads `input`, without its -o.
Strings ReadersOf(const std::string& input) {
  return {"convert " + input, "convert --baseline " + input, "merge small.json " + input, "summarize " + input,
          "stats " + input,   "validate " + input,           "diff small.json " + input};
}

Strings WritersOf(const Shell& shell, const std::string& input) {
  Strings commands = ReadersOf(input);
  commands.emplace_back("list defects");
  for (const std::string& format : shell.Parsed("ludus-prof list formats --format json")["formats"].Column()) {
    if (shell.Run("ludus-prof convert small.json --to " + format).status == 0)
      commands.push_back(std::string("convert --to ").append(format).append(" ").append(input));
  }
  return commands;
}

// A folder with small.json; large.json, which spills under --memory 64K; tmp/; and out/, which holds the file "old".
class Day : public Shell {
 public:
  Day() {
    Output(R"(spans() { seq -f '{"ph":"X","name":"a","ts":%.0f,"dur":0.5}' "$1"; }; spans 9 >small.json
      spans 90000 >large.json; mkdir out tmp; echo old >out/old)");
  }

  // Whatever it starts is in its session, which must then be empty.
  [[nodiscard]] Outcome Try(const std::string& script) const {
    return Run("export TMPDIR=$PWD/tmp; echo $$ >session\n" + script);
  }

  void CheckFails(const std::string& script, int status, const std::string& message) const {
    const Outcome outcome = Try(script);
    INFO(script << "\nexited with " << outcome.status << ":\n" << outcome.err);
    CHECK((outcome.status == status && Contains(outcome.err, message)));
    CheckTidy();
  }

  void CheckTidy() const {
    CHECK(Output(R"sh(alive() { sed -n "s/^[0-9]* (\(.*\)) [^Z] [0-9]* [0-9]* $(<session) .*/\1/p" /proc/[0-9]*/stat; }
      while [ -n "$(alive 2>/dev/null)" ] && ((SECONDS < 20)); do sleep 0.05; done
      alive 2>/dev/null; find out tmp -mindepth 1; cat out/old)sh") == "out/old\nold\n");
  }

  // The tool as someone other than root, who could not reach it where it was built.
  [[nodiscard]] std::string AsUser() const {
    Output("cp \"$(command -v ludus-prof)\" tool; chmod a+rx .. . tool; chmod -R a+rX .; chmod a+w tmp");
    return geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups ./tool " : "./tool ";
  }
};

// To validate, a file that it could not finish is a line of its report.
std::string Spilling(const std::string& command) {
  return "ludus-prof " + command + " --memory 64K " + (command.starts_with("validate") ? ">&2" : "-o out/old");
}

constexpr const char* kGate = "diff --run --runs 2 --warmup 0 'sample-game --frames 2' 'sample-game --frames 2'";

TEST_CASE("a full disk is named, and what was there stays") {
  const Day day;
  for (const std::string& command : WritersOf(day, "small.json")) {
    day.CheckFails("ludus-prof " + command + " >/dev/full", 2, "cannot write standard output: No space left");
    day.CheckFails("(ulimit -f 0; exec ludus-prof " + command + " -o out/old) 2>&1 | cat >&2", 2,
                   "cannot write out/old: File too large");
  }
  day.CheckFails("ludus-prof record -o /dev/full -- sleep 200", 125, "cannot write /dev/full: No space left");
  day.CheckFails("ludus-prof record -o - -- sh -c 'sleep 200 & sleep 200' >/dev/full", 125, "No space left");
  day.CheckFails(std::string("(ulimit -f 0; exec ludus-prof ") + kGate + ") 2>&1 | cat >&2", 2, "File too large");
}

TEST_CASE("a file system that really fills up is named") {
  const Day day;
  const auto on_small = [](const std::string& folder, const std::string& script) {
    return "unshare -Urm bash -c \"mount -t tmpfs -o size=16k none " + folder + " && " + script +
           "; status=\\$?; ls -A " + folder + " | grep -v filler >&2 && exit 99; exit \\$status\"";
  };
  if (day.Run(on_small("out", "true")).status != 0) return Skip("no file system can be mounted here");
  const auto on_full = [&](const std::string& folder, const std::string& script) {
    return on_small(folder, "head -c 16K /dev/zero >" + folder + "/filler && " + script);
  };
  day.CheckFails(on_small("out", "ludus-prof convert large.json -o out/new.json"), 2, "out/new.json: No space left");
  for (const std::string& command : ReadersOf("large.json"))
    day.CheckFails(on_small("tmp", Spilling(command)), 2, "set TMPDIR");
  // A recording stays, as far as it got.
  day.CheckFails(on_full("out", "ludus-prof record -o out/filler.sgpt -- sleep 200"), 125, "No space left");
  day.CheckFails(on_full("tmp", std::string("ludus-prof ") + kGate), 2, "No space left");
}

TEST_CASE("a folder that is read-only or missing is named before any work is done") {
  const Day day;
  const std::string tool = day.AsUser();
  day.Output("chmod a-w out; mkfifo -m 666 silent");
  Strings commands = ReadersOf("silent");
  commands.emplace_back("diff --run 'sleep 200' 'sleep 200'");
  for (const std::string& command : commands) {
    day.CheckFails(tool + command + " -o out/new", 2, "cannot write out/new: Permission denied");
    day.CheckFails(tool + command + " -o nowhere/new", 2, "cannot write nowhere/new: No such file");
  }
  day.CheckFails(tool + "record -o out/new -- sleep 200", 125, "cannot write out/new: Permission denied");
  day.CheckFails(tool + "record -o out/old -- sleep 200", 125, "Permission denied");
  day.CheckFails(tool + "diff --run true true --save out/runs", 2, "out/runs: Permission denied");
  day.CheckFails("chmod 0 large.json; " + tool + "summarize large.json", 2,
                 "large.json: cannot open: Permission denied");
  day.Output("chmod u+w out");
}

TEST_CASE("a missing temporary folder is named when it is needed, and only then") {
  const Day day;
  for (const std::string& command : ReadersOf("large.json"))
    day.CheckFails("TMPDIR=nowhere " + Spilling(command), 2, "in nowhere: No such file");
  day.CheckFails(std::string("TMPDIR=nowhere ludus-prof ") + kGate, 2, "set TMPDIR");
  day.CheckFails("TMPDIR=nowhere ludus-prof record -o - -- touch {trace}", 125, "set TMPDIR");
  for (const std::string& command : ReadersOf("small.json")) day.Output("TMPDIR=nowhere ludus-prof " + command);
  day.Output("TMPDIR=nowhere ludus-prof record -- true");
}

TEST_CASE("an interrupt in the middle is said, and leaves nothing") {
  const Day day;
  day.Output("mkfifo slow");
  int turn = 0;
  for (const std::string& command : ReadersOf("slow")) {
    const int signal = ++turn % 2 == 0 ? SIGTERM : SIGINT;
    day.CheckFails("set -m; ludus-prof " + command +
                       " --memory 64K -o out/old & exec 3>slow; cat large.json >&3; kill -" + std::to_string(signal) +
                       " $!; wait $!",
                   128 + signal, "interrupted; out/old was not written");
  }
  day.CheckFails("set -m; ludus-prof convert slow >/dev/null & exec 3>slow; kill -INT $!; wait $!", 130,
                 "interrupted; the output is not complete");
  CHECK(day.Try("nohup ludus-prof convert slow & exec 3>slow; kill -HUP $!; cat small.json >&3; exec 3>&-; wait $!")
            .status == 0);
}

TEST_CASE("Shade's reader does not outlive us") {
  const Day day;
  day.Write("shade.sgpt", "SGPT" + std::string(28, '\0') + "SRECMETA" + std::string(8, '\0'));
  day.Write("node", "#!/bin/sh\ntouch started; exec sleep 200\n");
  day.CheckFails(
      R"(chmod +x node; PATH=$PWD:$PATH ludus-prof summarize shade.sgpt --shade-package $FIXTURES/shade-package &
    until [ -e started ] || ((SECONDS > 60)); do sleep 0.01; done; kill $!; wait $!)",
      128 + SIGTERM, "interrupted");
}

TEST_CASE("a pipe that is already closed ends every command quietly") {
  const Day day;
  Strings commands = WritersOf(day, "small.json");
  commands.emplace_back("record -o - -- sh -c 'sleep 200 & sleep 200'");
  for (const std::string& command : commands) {
    const Outcome outcome = day.Try("exec 3> >(:); wait $!; ludus-prof " + command + " >&3");
    INFO(command << '\n' << outcome.err);
    // A program that was cut short must not seem to have succeeded.
    CHECK((outcome.status == (command.starts_with("record") ? 125 : 0) && !Contains(outcome.err, "pipe")));
    day.CheckTidy();
  }
}

TEST_CASE("a file that is still growing is read as far as it goes") {
  const Day day;
  day.Output(R"(ludus-prof record -o growing.sgpt -- probed serve 5 & recorder=$!
    { printf '{"traceEvents":['; until [ -e stop ]; do printf '{"ph":"X","name":"Nested",'; sleep 0.01; printf '"ts":1,"dur":1},'; done; } >growing.json &
    trap 'touch stop; wait' EXIT; set -e
    for file in growing.sgpt growing.json; do
      until ludus-prof summarize $file --format csv | grep -q Nested || ((SECONDS > 60)); do sleep 0.05; done
      ludus-prof summarize $file --format json >$file.first; ludus-prof convert $file -o $file.sgpt
    done)");
  for (const std::string file : {"growing.sgpt", "growing.json"}) {
    const auto count = [](const Json& summary) { return summary["spans"].Named("Nested")["count"].Int(); };
    const Json first = Json::Parse(day.Read(file + ".first"));
    CHECK(first["defects"].Named("truncated", "code")["count"].Int() == 1);
    CHECK(count(first) <= count(day.Summary(file + ".sgpt")));
    CHECK(count(day.Summary(file + ".sgpt")) <= count(day.Summary(file)));
  }
}

TEST_CASE("every command reads or refuses each hostile file, and what it writes is sound") {
  const Day day;
  const Strings commands = WritersOf(day, "hostile");
  for (const std::string& path : FilesIn(SourcePath("fixtures/hostile"))) {
    day.Write("hostile", ReadFile(path));
    for (const std::string& command : commands) {
      const Outcome outcome = day.Run("ludus-prof " + command);
      INFO(path << ": " << command << '\n' << outcome.err);
      CHECK(outcome.status <= 2);
      if (!command.starts_with("convert")) continue;
      const std::string defects = day.Run("ludus-prof " + command + " | ludus-prof validate -").out;
      CHECK((!Contains(defects, "bad-record") && !Contains(defects, "bad-event")));
    }
  }
  const std::string convert = "ludus-prof convert $FIXTURES/hostile/run-longer-than-64-bits.json --to ";
  CHECK(Contains(day.Run(convert + "chrome-json").err, "more than 292 years after the start of their run (2)"));
  CHECK(Contains(day.Run(convert + "typhon").err, "more than 73 years after the start of their run (2)"));
  // Three times the longest duration that there is.
  CHECK(Contains(day.Output("ludus-prof summarize --format csv $FIXTURES/hostile/frames-that-sum-past-64-bits.json"),
                 "a,3,27670116110564327421,"));
}

TEST_CASE("another user, another language and awkward paths give the same results") {
  const Day day;
  // A German locale has a decimal comma, and this one is not even UTF-8.
  const std::string german = "export LOCPATH=$PWD/locales LC_ALL=de_DE LANGUAGE=de; ";
  if (day.Run("mkdir locales; localedef -i de_DE -f ISO-8859-1 locales/de_DE; " + german + "env printf %.1f 1").out !=
      "1,0")
    Skip("the German locale needs Debian's package locales");
  day.Output(
      R"(mkdir -m 777 "d'été à 東京"; cp $FIXTURES/traces/every-phase.json small.json; cp small.json "d'été à 東京")");
  const std::string tool = day.AsUser();
  const std::string elsewhere = german + R"(cd "d'été à 東京"; cp -f ../tool .; export TMPDIR=$PWD; )" + tool;
  for (const std::string& command : WritersOf(day, "small.json")) {
    INFO(command);
    const Outcome plain = day.Run("ludus-prof " + command + " -o plain; status=$?; cat plain; exit $status");
    const Outcome awkward =
        day.Run(elsewhere + command + R"( -o "$PWD/résumé 1"; status=$?; cat résumé\ 1; exit $status)");
    CHECK((awkward.status == plain.status && !plain.out.empty() && awkward.out == plain.out));
  }
  day.Output(elsewhere + R"(record --interval 0.5ms -o "é 1.sgpt" -- cp small.json {trace} && )" + tool +
             R"(diff --run --runs 2 --save "mes essais" "cp small.json {trace}" "cp small.json {trace}"; [ $? != 2 ])");
  CHECK(day.Summary(R"("d'été à 東京/é 1.sgpt")")["spans"].Column() == day.Summary("small.json")["spans"].Column());
  day.CheckFails(german + "ludus-prof summarize 'déjà vu.json'", 2, "déjà vu.json: cannot open: No such file");
}

TEST_CASE("running out of memory is said plainly, and never taken for damage") {
  if (kSanitized) return Skip("a sanitized build cannot start under a limit on its address space");
  const Shell shell;
  // zstd takes the whole window that a stream asks for, here 128 MiB.
  shell.Output(R"(echo '[{"ph":"X","name":"a","ts":1,"dur":2}]' | zstd -q --long=27 > trace.json.zst)");
  shell.Output("ludus-prof validate trace.json.zst");
  const Outcome outcome = shell.Run("ulimit -v 100000; ludus-prof validate trace.json.zst");
  CHECK(outcome.status == 2);
  CHECK(outcome.err == "ludus-prof: out of memory; try a lower --memory or fewer --jobs\n");
}

}  // namespace
}  // namespace ludus::test
