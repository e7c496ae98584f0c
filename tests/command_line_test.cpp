#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

// The first word of each line under a heading of a help text.
Strings Listed(const std::string& help, const std::string& heading) {
  Strings words;
  std::istringstream lines(help.substr(help.find(heading)));
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line) && !line.empty();)
    words.push_back(line.substr(2, line.find(' ', 2) - 2));
  return words;
}

std::string OnTerminal(const std::string& command) { return "TERM=xterm script -qec \"" + command + "\" /dev/null"; }

}  // namespace

TEST_CASE("every command's help ends with examples, and the manual has all its options") {
  const Shell shell;
  const Strings commands = Listed(shell.Output("ludus-prof --help"), "Commands:");
  REQUIRE(commands.size() >= 5);
  for (const std::string& command : commands) {
    const std::string help = shell.Output("ludus-prof " + command + " --help");
    INFO(help);
    CHECK(!Contains(help.substr(help.find("Examples:"), help.find_last_not_of('\n') - help.find("Examples:")), "\n\n"));
    const std::string manual =
        ReadFile(SourcePath("man/ludus-prof-" + command + ".1.md")) + ReadFile(SourcePath("man/ludus-prof.1.md")) +
        (command == "bisect" ? ReadFile(SourcePath("man/ludus-prof-diff.1.md")) : "") +
        (command == "diff" || command == "bisect" ? ReadFile(SourcePath("man/ludus-prof-record.1.md")) : "");
    for (std::size_t at = 0; (at = help.find("--", at + 2)) < help.find("Examples:");) {
      const std::string option = help.substr(at, help.find_first_not_of("-abcdefghijklmnopqrstuvwxyz", at) - at);
      if (!Contains(manual, option)) FAIL_CHECK("the manual lacks " << option);
    }
  }
}

TEST_CASE("a command's help lists the common options first, and each option once") {
  const std::string help = Shell().Output("ludus-prof diff --help");
  const Strings common = Listed(help, "Common options:");
  REQUIRE(common.size() >= 2);
  CHECK((common[0] == "--run" && common[1] == "--duet"));
  CHECK(help.find("\n  --") == help.find("\n  --run "));
  CHECK(help.find("\n  --duet ") == help.rfind("\n  --duet "));
  CHECK(Listed(help, "Rules:").front() == "--min-effect");
  CHECK(Listed(help, "Other options:").back() == "-h,--help");
}

TEST_CASE("wrong usage is status 2, with what was wrong") {
  const Shell shell;
  const std::pair<const char*, const char*> cases[] = {
      {"", "Usage"},
      {"summarise x", "no command 'summarise'"},
      {"summarize", "needs TRACE"},
      {"summarize a b", "one too many"},
      {"summarize a --colour", "no option --colour"},
      {"summarize a --start 5", "not a time"},
      {"summarize a --memory lots", "not a size"},
      {"summarize a --frames 5:5", "holds no frame"},
      {"summarize a --start 2s --end 1s", "must come after"},
      {"summarize a --jobs 0", "--jobs"},
      {"summarize a --by colour", "arg:KEY"},
      {"convert a --to yaml", "choose from sgpt"},
      {"summarize '[a,b]'", "[a,b]: cannot open"},
      {"convert a -o a.json --table runs", "needs --to csv"},
      {"convert a -o a.csv --table threads", "counters, frames or runs"},
      {"summarize $FIXTURES/traces/gpu-frames.json --from sgpt", "is not an .sgpt file"},
      {"summarize .", "is a folder"},
      {"list things", "events, formats or defects"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = shell.Run(std::string("ludus-prof ") + arguments);
    INFO(arguments << outcome.err);
    CHECK((outcome.status == 2 && outcome.out.empty() && Contains(outcome.err, cause)));
  }
}

TEST_CASE("validate gives each file a verdict, and the worst decides the status") {
  const Shell shell;
  const std::string validate = "cd $FIXTURES/traces; ludus-prof validate every-phase.json needs-every-repair.json";
  CHECK(shell.Run(validate).status == 1);
  const Outcome outcome = shell.Run(validate + " missing --format json");
  const Json files = Json::Parse(outcome.out)["files"];
  CHECK(outcome.status == 2);
  CHECK(files.Column("verdict") == Strings{"clean", "defects", "refused"});
  CHECK(files.At(1)["defects"].Column("code") ==
        Strings{"truncated", "comma", "non-finite", "bad-text", "unmatched-end", "unfinished"});
  const std::string text = ReadFile(SourcePath("fixtures/traces/needs-every-repair.json"));
  CHECK(text.substr(files.At(1)["defects"].Named("non-finite", "code")["offset"].Int(), 3) == "NaN");
  CHECK(text.substr(files.At(1)["defects"].Named("unmatched-end", "code")["offset"].Int(), 17) ==
        R"({"ph":"E","ts":5})");
  CHECK(Contains(shell.Run(validate + " --format csv").out, "needs-every-repair.json,chrome-json,defects,comma,3,"));
}

TEST_CASE("output appears whole or not at all, and never in place of an input") {
  const Shell shell;
  shell.Output(
      "cp $FIXTURES/traces/every-phase.json in.json; ln -s in.json link.json; echo '[{]' >bad.json; echo old "
      ">out.json");
  for (const char* command :
       {"ludus-prof convert bad.json -o out.json", "ludus-prof convert in.json -o link.json",
        "ludus-prof convert - -o in.json <in.json", "ludus-prof summarize in.json -o in.json",
        "ludus-prof convert in.json >>in.json", "ludus-prof convert in.json -o /dev/full",
        "ludus-prof summarize in.json >/dev/full", "ulimit -f 1; ludus-prof convert in.json -o out.json"}) {
    INFO(command);
    CHECK(shell.Run(command).status == 2);
  }
  shell.Run("mkfifo slow; ludus-prof convert slow -o out.json & exec 3>slow; kill -KILL $!; wait; rm slow");
  CHECK(shell.Read("out.json") == "old\n");
  CHECK(shell.Read("in.json") == ReadFile(SourcePath("fixtures/traces/every-phase.json")));
  CHECK(shell.Files() == Strings{"bad.json", "in.json", "link.json", "out.json"});
}

TEST_CASE("the output's name gives its format and compression") {
  const Shell shell;
  shell.Output(
      "for name in a.json a.json.gz a.json.zst a.bin; do ludus-prof convert $FIXTURES/traces/every-phase.json -o "
      "$name; done");
  CHECK(shell.Output("gzip -dc a.json.gz") == shell.Read("a.json"));
  CHECK(shell.Output("zstd -dc a.json.zst") == shell.Read("a.json"));
  CHECK(shell.Read("a.bin").starts_with("SGPT"));
}

TEST_CASE("a report whose name promises another format than text gets a warning") {
  const Shell shell;
  shell.Write("empty", "[]");
  CHECK(Contains(shell.Run("ludus-prof summarize empty -o a.html").err,
                 "a.html will hold plain text; add --format html"));
  for (const std::string command :
       {"summarize empty -o a.txt", "summarize empty -o a.md --format text", "validate empty -o a.html"})
    CHECK(shell.Run("ludus-prof " + command).err.empty());
}

TEST_CASE("a closed pipe ends every report quietly, and a missing temporary folder is named") {
  const Shell shell;
  shell.Output(R"(seq 100000 | sed 's/.*/{"ph":"X","name":"span &","ts":&,"dur":1}/' >many.json)");
  for (const std::string command :
       {"summarize many.json --top 0", "summarize many.json --format json", "summarize many.json --format csv",
        "convert many.json --to chrome-json", "validate many.json", "list events", "--help"}) {
    const Outcome outcome = shell.Run("ludus-prof " + command + " | head -1");
    INFO(command << outcome.err);
    CHECK((outcome.status == 0 && outcome.err.empty() && !outcome.out.empty()));
  }
  const Outcome outcome = shell.Run("TMPDIR=nowhere ludus-prof summarize many.json --memory 1M");
  CHECK((outcome.status == 2 && Contains(outcome.err, "temporary file in nowhere")));
}

TEST_CASE("colour and progress are for terminals, and binary is not") {
  const Shell shell;
  const std::string trace = " $FIXTURES/traces/every-phase.json";
  CHECK(Contains(shell.Output(OnTerminal("ludus-prof summarize" + trace)), "\x1b[1m"));
  CHECK(!Contains(shell.Output(OnTerminal("NO_COLOR=1 ludus-prof summarize" + trace)), "\x1b"));
  const Outcome binary = shell.Run(OnTerminal("ludus-prof convert" + trace));
  CHECK((binary.status == 2 && !Contains(binary.out, "SGPT")));

  shell.Write("slow", R"(echo [; for part in 1 2 3; do yes '{"ph":"i","ts":1},' | head -n 40000; sleep 0.7; done)");
  CHECK(Contains(shell.Output(OnTerminal("sh slow | ludus-prof validate -")), "-: read "));
  CHECK(shell.Run("sh slow | ludus-prof validate -").err.empty());
}
