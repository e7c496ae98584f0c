#include <algorithm>
#include <array>
#include <map>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/text.hpp"
#include "tests/support/typhon.hpp"

// Runs every command that the README, the manual and --help show. ludus-prof-architecture(7) says how.

namespace ludus::test {
namespace {

// These build the project or change the machine.
constexpr std::array kCannotRunInATest{
    "tests/run", ".ci/run", "tests/bench/run", "tests/fuzz/run", "tests/pmu/run", "tests/peers/install", "sudo "};

// Commands that follow one another, and share a folder.
using Block = Strings;

std::size_t IndentOf(const std::string& line) { return std::min(line.find_first_not_of(' '), line.size()); }

void AddLine(Block& block, const std::string& line) {
  const std::string text = line.substr(IndentOf(line));
  if (!block.empty() && (block.back().ends_with('\\') || block.back().ends_with('|'))) {
    block.back() += '\n' + text;
  } else if (!text.empty() && !text.starts_with('#')) {
    block.push_back(text);
  }
}

Block StepsOfWorkflow(const Strings& lines) {
  Block steps;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const std::size_t key = line->find("run: ");
    if (key == std::string::npos) continue;
    const std::string value = line->substr(key + 5);
    std::string& step = steps.emplace_back(value.size() > 1 ? value : "");
    for (; line + 1 != lines.end() && IndentOf(line[1]) > key; ++line) step += line[1] + (value == "|" ? '\n' : ' ');
  }
  return steps;
}

std::vector<Block> BlocksOfPage(const std::string& page) {
  std::vector<Block> blocks;
  const Strings lines = LinesOf(page);
  std::string heading;
  for (auto line = lines.begin(); line != lines.end();) {
    const auto first = line++;
    Block block;
    if (first->starts_with("# ")) heading = *first;
    if (first->starts_with("```")) {
      const auto end = std::find(line, lines.end(), "```");
      REQUIRE(end != lines.end());
      if (*first == "```yaml") block = StepsOfWorkflow({line, end});
      for (; *first == "```sh" && line != end; ++line) AddLine(block, *line);
      line = end + 1;
    } else if (first->empty() && heading != "# SYNOPSIS") {
      for (; line != lines.end() && IndentOf(*line) >= 4; ++line) AddLine(block, *line);
    }
    if (!block.empty()) blocks.push_back(block);
  }
  return blocks;
}

// A fenced block whose first line is a comment that holds only a file name is that file.
std::map<std::string, std::string> FilesOfPage(const std::string& page) {
  std::map<std::string, std::string> files;
  const Strings lines = LinesOf(page);
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (!line->starts_with("```")) continue;
    const auto end = std::find(++line, lines.end(), "```");
    REQUIRE(end != lines.end());
    const std::string name = line->substr(line->find(' ') + 1);
    const bool is_file =
        (line->starts_with("// ") || line->starts_with("# ")) && Contains(name, ".") && !Contains(name, " ");
    for (; line != end; ++line) {
      if (is_file) files[name] += *line + '\n';
    }
  }
  return files;
}

Block BlockOfHelp(const std::string& help) {
  Block block;
  for (const std::string& line : LinesOf(help.substr(help.find('\n', help.find("Examples:"))))) {
    if (IndentOf(line) > 0) AddLine(block, line);
  }
  return block;
}

// False if the command does not have the option.
bool SetOption(std::string& command, const std::string& option, const std::string& value) {
  const std::size_t at = command.find(option + ' ');
  if (at == std::string::npos) return false;
  const std::size_t start = at + option.size() + 1;
  command.replace(start, command.find(' ', start) - start, value);
  return true;
}

// On a busy machine a comparison could go on for a minute.
std::string WithFewRuns(std::string command) {
  for (const std::string mode : {"diff --run ", "diff --self-check ", "ludus-prof bisect "}) {
    if (Contains(command, mode) && !Contains(command, "--runs "))
      command.insert(command.find(mode) + mode.size(), "--runs 5 ");
  }
  return command;
}

void CheckOutcome(const std::string& origin, const std::string& command, const Outcome& outcome) {
  INFO(origin << ": " << command << "\nexited with " << outcome.status << ":\n" << outcome.err);
  const bool is_verdict = Contains(command, " diff ") && (outcome.status == 1 || outcome.status == 3);
  const bool finds_no_commit = Contains(command, " bisect ") && outcome.status == 3;
  CHECK((outcome.status == 0 || is_verdict || finds_no_commit));
}

bool IsGuide(const std::string& page) { return Contains(page.substr(page.rfind('/')), "-guide-"); }

// A conversion to Typhon's format would drop the spans.
typhon::Capture ServerCapture() {
  constexpr typhon::U8 kNamedSpan = 246;
  typhon::Records records = typhon::Tick(1, 0, 1000, {});
  for (const char* marker : {"LevelLoaded", "load_level"}) records.push_back(typhon::Span(kNamedSpan, 1, 5, 1, marker));
  return {.blocks = {records}};
}

class Examples {
 public:
  Examples() {
    stock_.Write("markers.json",
                 R"([{"ph":"X","dur":1,"name":"LevelLoaded","ts":0},{"ph":"X","dur":1,"name":"load_level","ts":0}])");
    stock_.Write("made.typhon-trace", ServerCapture().File());
    stock_.Write("page", ReadFile(SourcePath("man/ludus-prof-diff.1.md")));
    stock_.Output(R"(sed -n '/^```toml$/,/^```$/{/^```/!p}' page >rules.toml
      ludus-prof record -o game.sgpt -- sh -c 'sample-game --frames 112 --threads 0; cp markers.json "$0"' {trace})");
  }

  void Run(const std::string& origin, const Block& block) {
    const Shell shell;
    shell.Write("Makefile", "all:\n");
    // The real game would take minutes over all the runs of a comparison.
    shell.Output(R"sh(mkdir base head .bin; echo 'project(game NONE)' | tee {base,head}/CMakeLists.txt
      printf '#!/bin/sh\nexec "%s" "$@" --frames 3\n' "$(command -v sample-game)" >.bin/sample-game; chmod +x .bin/*)sh");
    for (const std::string& command : block) {
      const auto is_it = [&](const char* start) { return command.starts_with(start); };
      if (std::any_of(kCannotRunInATest.begin(), kCannotRunInATest.end(), is_it)) {
        Skip("the examples that need sudo, or that run the tests themselves, are left out");
        continue;
      }
      CheckOutcome(origin, command, RunOne(shell, WithFewRuns(command)));
      ++count_;
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  [[nodiscard]] Outcome RunOne(const Shell& shell, std::string command) const {
    shell.Write(".command", command);
    shell.Output("'" + SourcePath("tests/support/provide") + "' '" + stock_.Path("") + "' \"$(<.command)\"");
    SetOption(command, "ls -R", ".");  // Not all of /usr is everyone's to read.
    std::optional<typhon::Engine> engine;
    if (Contains(command, "--typhon ")) {
      engine.emplace(ServerCapture().Stream() + typhon::StreamFrame(3, ""));
      SetOption(command, "--typhon", engine->address());
    }
    std::string setting =
        "export PATH=$PWD/.bin:$PATH GITHUB_STEP_SUMMARY=summary.md GITHUB_PATH=paths RUNNER_TEMP=$PWD\n";
    if (Contains(command, "$TARBALL")) {
      setting += R"sh(set -e; mkdir -p .top/bin; ln -s "$(command -v ludus-prof)" .top/bin; tar -czf .tarball .top
        TARBALL=file:///proc/$$/cwd/.tarball; trap '"$(<paths)/ludus-prof" --version' EXIT
      )sh";
    }
    // The program ends soon after it is attached to, and so ends the recording.
    if (SetOption(command, "--pid", "$pid")) {
      setting += R"(rm -f ready active stop; probed serve 1 & pid=$!
        { until [ -e active -o -e stop ]; do sleep 0.02; done; sleep 0.1; touch stop; } &
        trap 'touch stop; wait' EXIT; until [ -e ready ] || ((SECONDS > 60)); do sleep 0.01; done
      )";
    }
    return shell.Run(setting + command);
  }

  Shell stock_;
  std::size_t count_ = 0;
};

TEST_CASE("commands are found in every form that the pages use") {
  CHECK(BlocksOfPage("# SYNOPSIS\n\n    a [b]\n\n# USE\n\n    c \\\n      d\n    e\n\n```text\n\n    f\n```\n"
                     "```sh\n# g\nh\n```\n```yaml\n- run: >\n    i\n    j\n- run: k l\n```\n") ==
        std::vector<Block>{{"c \\\nd", "e"}, {"h"}, {"    i     j ", "k l"}});
}

TEST_CASE("a guide's files are the blocks that start with their name") {
  CHECK(FilesOfPage("```c\n// a.c\nb\n```\n# c.d\n```text\n# e f.g\n```\n```python\n# h.py\n```\n") ==
        std::map<std::string, std::string>{{"a.c", "// a.c\nb\n"}, {"h.py", "# h.py\n"}});
}

// Nothing is provided here: a reader has only the built programs, the installed probe and what the page shows.
TEST_CASE("every guide can be followed from an empty folder") {
  const Shell prefix;
  const std::string setting = prefix.Output(R"sh(build=$(dirname "$(command -v ludus-prof)")/..
    for part in probe tracy; do cmake --install "$build/libtrace/target/$part" --prefix "$PWD" >&2 || exit; done
    printf 'export HOME=$PWD PKG_CONFIG_PATH=%q\n' "$PWD"/lib*/pkgconfig)sh");
  std::size_t guides = 0;
  for (const std::string& path : FilesIn(SourcePath("man"))) {
    if (!IsGuide(path)) continue;
    const std::string page = ReadFile(path);
    ++guides;
    if (Contains(page, "    perf record ") && prefix.Run("perf record -N true").status != 0) {
      Skip("the guide that runs perf: it cannot record here");
      continue;
    }
    const Shell shell;
    for (const auto& [name, text] : FilesOfPage(page)) shell.Write(name, text);
    const std::vector<Block> blocks = BlocksOfPage(page);
    CHECK(!blocks.empty());
    for (const Block& block : blocks) {
      for (const std::string& command : block) CheckOutcome(path, command, shell.Run(setting + WithFewRuns(command)));
    }
  }
  CHECK(guides >= 7);
}

TEST_CASE("the manual's workflow passes actionlint") {
  if (!HasPeer("actionlint")) return;
  const Shell shell;
  shell.Write("page", ReadFile(SourcePath("man/ludus-prof-gate.7.md")));
  const Outcome linted = shell.Run(R"(sed -n '/^```yaml$/,/^```$/{/^```/!p}' page | actionlint -)");
  INFO(linted.out << linted.err);
  CHECK(linted.status == 0);
}

TEST_CASE("every command that is shown runs") {
  Examples examples;
  Strings pages = FilesIn(SourcePath("man"));
  pages.push_back(SourcePath("README.md"));
  const Shell shell;
  for (const std::string& page : pages) {
    if (!page.ends_with(".md") || IsGuide(page)) continue;
    for (const Block& block : BlocksOfPage(ReadFile(page))) examples.Run(page, block);
  }
  Strings helps =
      LinesOf(shell.Output(R"(ludus-prof --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/ludus-prof \1/p')"));
  REQUIRE(helps.size() >= 8);
  helps.insert(helps.end(), {"ludus-prof", "sample-game"});
  for (const std::string& help : helps) examples.Run(help + " --help", BlockOfHelp(shell.Output(help + " --help")));
  CHECK(examples.count() >= 60);
}

}  // namespace
}  // namespace ludus::test
