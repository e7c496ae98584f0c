#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Most of these programs write a trace with made-up times, so that the machine's noise has no say.

namespace ludus::test {
namespace {

// `commit NAME` commits all, and tags it. The game's Solver takes the sum of the files in costs/, times $FACTOR.
constexpr const char* kFunctions = R"sh(
  export HOME=$PWD GIT_CONFIG_NOSYSTEM=1 TMPDIR=$PWD/tmp OUTSIDE=$PWD
  commit() { git add -A && git commit -q --allow-empty -m "${2:-$1}" && git tag "$1"; }
  commits() { for name; do commit $name; done; }
  cost() { echo $2 >costs/$1; commit "$1" "${3:-$1}"; }
  game() {
    mkdir costs; echo 1000 >costs/base
    echo 'test ! -e broken && cat costs/* >built' >build.sh
    cat >game <<'END'
#!/bin/sh
sum=0; while read -r cost; do sum=$((sum + cost)); done <built
[ ! -e quirk ] || . ./quirk
echo '[{"ph":"X","name":"Solver","ts":0,"dur":'$((sum * ${FACTOR:-1}))'},
       {"ph":"X","name":"Audio","ts":900000,"dur":'$((${AUDIO:-500} * ${FACTOR:-1}))'}]' >"$1"
END
    chmod +x game
  }
  ARGUMENTS=(--runs 5 --warmup 0 --metric Solver --build 'sh build.sh' -- ./game {trace})
)sh";

class Project {
 public:
  // The script runs in a repository whose first commit, with the game, is tagged `good`.
  explicit Project(const std::string& history) {
    shell.Write("functions", kFunctions);
    shell.Write(".gitconfig",
                "[user]\nname = Ada\nemail = ada@example.org\n[init]\ndefaultBranch = main\n"
                "[protocol \"file\"]\nallow = always\n");
    shell.Output("mkdir tmp; . ./functions; git init -q repo");
    Do("game; commit good\n" + history);
  }

  Outcome Run(const std::string& script) const { return shell.Run(". ./functions; cd repo\n" + script); }
  std::string Do(const std::string& script) const { return shell.Output("set -e; . ./functions; cd repo\n" + script); }
  // `before` runs first, and may end in a variable for the command.
  Outcome Bisect(const std::string& arguments, const std::string& before = "") const {
    return Run(before + " ludus-prof bisect " + arguments + R"( "${ARGUMENTS[@]}")");
  }
  [[nodiscard]] Json Report(const std::string& arguments, int status, const std::string& before = "") const {
    const Outcome outcome = Bisect("--format json " + arguments, before);
    INFO(outcome.err);
    REQUIRE(outcome.status == status);
    CHECK(Do("ls -A ../tmp").empty());
    return Json::Parse(outcome.out);
  }
  [[nodiscard]] std::string Hash(const std::string& name) const {
    return Do("printf %s $(git rev-parse " + name + ")");
  }
  void CheckFinds(const std::string& name, const std::string& arguments, const std::string& before = "") const {
    CHECK(Report(arguments, 0, before)["first_bad"].String() == Hash(name));
  }

  Shell shell;
};

constexpr const char* kPlainHistory = "commits a b; cost slow 200; commits c d";

TEST_CASE("the commit is found, confirmed against its parent, and reported in every format") {
  const Project project("commits a b; cost slow 200 $'Cache <b>\\e[31m|paths'; commits c d");
  const Outcome outcome = project.Bisect(
      "good main --report json=../r.json --report html=../r.html --report markdown=../r.md --report csv=../r.csv "
      "--report junit=../r.xml --save ../runs");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const std::string slow = project.Hash("slow");
  CHECK(outcome.out.starts_with("first bad commit: " + slow.substr(0, 7) + " Cache <b>"));
  CHECK(Contains(outcome.out, "Solver adds 200 us"));
  CHECK(Contains(outcome.err, "halving  good     " + project.Hash("b").substr(0, 7) + " b: "));
  CHECK(!Contains(outcome.out + outcome.err + project.shell.Read("r.md") + project.shell.Read("r.xml"), "\x1b"));

  const Json report = Json::Parse(project.shell.Read("r.json"));
  CHECK(report["first_bad"].String() == slow);
  CHECK(report["candidates"].Size() == 0);
  CHECK(report["blame"].Text() == R"(["Solver"])");
  CHECK(report["metric"]["change"].Real() == Approx(0.2));
  CHECK(report["steps"].Column("verdict") == Strings{"bad", "good", "bad", "bad"});
  CHECK(report["steps"].Named("confirm", "purpose")["against"].String() == project.Hash("b"));
  CHECK(report["comparison"]["verdict"].String() == "regressed");
  CHECK((Contains(project.shell.Read("r.html"), slow) && !Contains(project.shell.Read("r.html"), "Cache <b>")));
  CHECK(project.shell.Read("r.csv").starts_with("commit,verdict,"));
  CHECK(Contains(project.shell.Read("r.xml"), slow));
  CHECK(Contains(project.Run("ludus-prof diff ../runs/base.sgpt ../runs/head.sgpt").out, "Solver adds 200 us"));
}

TEST_CASE("a compiled program's allocations are followed with one pair a step, and its function is blamed") {
  const Project project(R"sh(
    echo '#include <stdlib.h>
      void* volatile kept;
      void load(void) { for (int left = COUNT; left > 0; --left) free(kept = malloc(64)); }
      int main(void) { load(); }' >main.c
    echo 100 >count; commits start a b; echo 110 >count; commits slow c)sh");
  const Json report =
      project.Report("start main", 0, R"(ARGUMENTS=(--heap=stacks --heap-interval 1 --exact-only --warmup 0
    --prepare 'echo >>"$OUTSIDE/runs"' --shell --build 'cc -g -DCOUNT=$(cat count) main.c' -- exec ./a.out);)");
  CHECK(report["first_bad"].String() == project.Hash("slow"));
  CHECK(report["blame"].At(0).String() == "load");
  CHECK(report["comparison"]["allocators"].At(0)["file"].String() == "main.c");
  // Ten pairs each for the ends and to confirm, and one for each of two steps.
  CHECK(project.shell.Read("runs").size() == 2 * (10 + 1 + 1 + 10));
}

TEST_CASE("a machine that changes its speed from step to step misleads nothing") {
  const Project project(R"(echo 'FACTOR=$(($(wc -l <"$OUTSIDE/builds") % 3 * 4 + 1))' >quirk
    echo 'echo >>"$OUTSIDE/builds"' >>build.sh; commits start a b c; cost slow 100; commits d e f g h)");
  project.CheckFinds("slow", "start main");
}

TEST_CASE("commits that do not build, fail, crash or hang are skipped, and may leave several candidates") {
  const Project project(R"(commit a; touch broken; commit unbuilt; rm broken
    echo 'exit 7' >quirk; commit fails; echo 'kill -SEGV $$' >quirk; commit crashes
    echo 'sleep 600' >quirk; commit hangs; rm quirk; cost hidden 200)");
  const Json report = project.Report("a main --timeout 3s", 3);
  CHECK(report["first_bad"].IsNull());
  Strings candidates;
  for (const Json& commit : report["candidates"].Items()) candidates.push_back(commit.String());
  CHECK(candidates == Strings{project.Hash("unbuilt"), project.Hash("fails"), project.Hash("crashes"),
                              project.Hash("hangs"), project.Hash("hidden")});
  for (const auto& [name, reason] : {std::pair{"unbuilt", "build failed"},
                                     {"fails", "status 7"},
                                     {"crashes", "status 139"},
                                     {"hangs", "still running after 3"}}) {
    const Json& step = report["steps"].Named(project.Hash(name), "commit");
    CHECK(step["verdict"].String() == "skipped");
    CHECK(Contains(step["reason"].String(), reason));
  }
  project.Do("git checkout -q -b past unbuilt; rm broken; commit repaired; cost later-slow 200");
  project.CheckFinds("later-slow", "good past");
}

TEST_CASE("a merged branch is searched from where it forked, even before the good commit") {
  const Project project(R"(git checkout -q -b topic; commit t1; cost slow 200; commit t2
    git checkout -q main; cost fast -500; commit a; git merge -q --no-edit topic; git tag merge; commit b)");
  const Json report = project.Report("fast main", 0);
  CHECK(report["first_bad"].String() == project.Hash("slow"));
  CHECK(report["merges"].At(0).String() == project.Hash("merge"));

  project.CheckFinds("slow", "aside topic", "git checkout -q -b other good; commit aside;");
  CHECK(project.Report("fast t1", 3)["outcome"].String() == "good_is_faster");
}

TEST_CASE("a second slow commit, and a second metric, are pointed out") {
  const Project project("cost lesser 150; commit a; cost greater 250; commit b; echo AUDIO=600 >quirk; commit noisy");
  const Json report = project.Report("good main", 0);
  CHECK(report["first_bad"].String() == project.Hash("greater"));
  CHECK(report["rest"].At(0)["bad"].String() == project.Hash("a"));
  CHECK(Contains(report["advice"].Text(), "Audio"));
  project.CheckFinds("noisy", "good main", "ARGUMENTS[5]=Audio;");
}

TEST_CASE("a bad commit that is no slower is status 3") {
  const Project project(kPlainHistory);
  const Json report = project.Report("good b", 3);
  CHECK((report["first_bad"].IsNull() && report["blame"].Size() == 0 && report["steps"].Size() == 1));
  CHECK(Contains(project.Report("main good", 3)["advice"].Text(), "older commit first"));
}

TEST_CASE("the user's checkout, index, hooks and own bisection are untouched, even by a build that uses git") {
  const Project project(R"sh(echo 'git describe --tags >>"$OUTSIDE/versions"; git add -A; git tag built
      mkdir -p cache/in; chmod a-w cache' >>build.sh
    commits start a; cost slow 200; commits b c; git bisect start main start >/dev/null
    echo 5 >costs/staged; git add costs; echo 9 >>costs/base; git config core.splitIndex true
    for hook in post-checkout post-index-change reference-transaction; do
      printf '#!/bin/sh\ntouch "$OUTSIDE/hooked"\n' >.git/hooks/$hook; chmod +x .git/hooks/$hook
    done)sh");
  const std::string snapshot = "find . -type f | sort | xargs cksum; ls .. | grep hooked || true";
  const std::string before = project.Do(snapshot);
  project.CheckFinds("slow", "start main", "GIT_DIR=.git GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$PWD/.git/index");
  CHECK(project.Do(snapshot) == before);
  CHECK(project.shell.Read("versions").starts_with("start\nc\n"));
}

TEST_CASE("an interruption in a build or a run leaves no file and no process, and says how far it got") {
  const std::string stall =
      R"(setsid sleep 600 & echo $! $$ >"$OUTSIDE/pids"; mv "$OUTSIDE/pids" "$OUTSIDE/ready"; wait)";
  for (const auto& [file, kill] :
       {std::pair{"build.sh", "-INT -$!"}, {"quirk", "-INT -$!"}, {"build.sh", "-TERM $!"}}) {
    INFO(file << " " << kill);
    const Project project("echo '" + stall + "' >>" + file + "; commit stalls; git revert -n HEAD; cost slow 200");
    const Outcome outcome =
        project.Run(std::string(R"(set -m; ludus-prof bisect good main -o ../report "${ARGUMENTS[@]}" &
      until [ -e ../ready ] || ((SECONDS > 100)); do sleep 0.02; done; kill )") +
                    kill + "; wait $!");
    CHECK(outcome.status == 2);
    CHECK(Contains(outcome.err, "interrupted; to go on from here, bisect " + project.Hash("good").substr(0, 7)));
    CHECK(project.Do("find ../tmp -mindepth 1").empty());
    CHECK(project.Do("for pid in $(cat ../ready); do test ! -e /proc/$pid; done; test ! -e ../report").empty());
  }
}

TEST_CASE("commands run in the subfolder that the user is in, on paths of one length, and --prepare on both sides") {
  const Project project("mkdir sub; git mv costs build.sh game sub; cd sub; commits start a; cost slow 200; commit b");
  project.CheckFinds("slow", R"(start main --duet --prepare 'sh -c "touch prepared; pwd >>$OUTSIDE/folders"')",
                     R"(cd sub; TMPDIR=../../tmp; ARGUMENTS[7]+='; echo "test -e prepared || exit 9" >quirk';)");
  CHECK(project.Do("awk '{ print length }' ../folders | sort -u | wc -l; grep -vc '/sub$' ../folders || true") ==
        "1\n0\n");
}

TEST_CASE("a build may go beside its checkout") {
  const Project project(std::string("echo 'cat costs/* >../built; ln -s ../built .' >build.sh; commit start\n") +
                        kPlainHistory);
  project.CheckFinds("slow", "start main");
}

TEST_CASE("submodules are checked out at each commit's own version, from the user's clones") {
  const Project project(R"(git init -q ../engine; (cd ../engine; echo 0 >cost; commit e1; echo 200 >cost; commit e2)
    git submodule -q add ../engine 'third party/engine'; git -C third*/engine checkout -q e1
    echo 'cat third*/engine/cost >>built' >>build.sh; commits start a
    git -C third*/engine checkout -q e2; commits bump b; rm -rf ../engine)");
  project.CheckFinds("bump", "start main");
  const Outcome fresh = project.Bisect("start main", "git clone -q . ../fresh; cd ../fresh;");
  CHECK((fresh.status == 2 && Contains(fresh.err, "submodule third party/engine is left empty")));
}

TEST_CASE("shallow, partial, bare and sparse clones and linked worktrees all work") {
  const Project project(std::string(kPlainHistory) + "; git config uploadpack.allowFilter true");
  for (const std::string making :
       {"clone -q --depth 4 file://$PWD ../copy", "clone -q --filter=blob:none file://$PWD ../copy",
        "clone -q --bare . ../copy", "clone -q --sparse . ../copy", "worktree add -q --detach ../copy"}) {
    INFO(making);
    project.CheckFinds("slow", "HEAD~3 HEAD", "rm -rf ../copy; git " + making + "; cd ../copy;");
  }
  const Outcome cut = project.Bisect("HEAD~3 HEAD", "git clone -q --depth 1 file://$PWD ../cut; cd ../cut;");
  CHECK((cut.status == 2 && Contains(cut.err, "git fetch --unshallow")));
}

TEST_CASE("a path into the user's own checkout is refused for a binary, and gets a warning for a script") {
  const Project project(kPlainHistory);
  const Outcome binary = project.Run("cp /bin/true prog; ludus-prof bisect good main --build true -- $PWD/prog");
  CHECK((binary.status == 2 && Contains(binary.err, "write it as ./prog")));
  const Json report = project.Report("good main", 0, "ARGUMENTS[9]=$PWD/game;");
  CHECK(Contains(report["warnings"].Text(), "/repo/game is in your own checkout"));
}

TEST_CASE("a build's output is shown only when an end fails, and then only its last lines") {
  const Project project(
      "echo 'seq 2000000; test ! -e broken' >>build.sh; commit start; cost slow 200; touch broken; commit bad");
  const Outcome quiet = project.Bisect("start slow --quiet");
  CHECK((quiet.status == 0 && !Contains(quiet.err, "2000000") && !Contains(quiet.err, "against")));
  const Outcome failed = project.Bisect("start bad");
  CHECK((failed.status == 2 && failed.out.empty() && failed.err.size() < 20'000));
  CHECK(Contains(failed.err, "2000000\nludus-prof: the bad commit, bad, cannot be tested: the build failed"));
}

TEST_CASE("what cannot be bisected is status 2, with the cause") {
  const Project project(std::string(kPlainHistory) + "; git checkout -q --orphan lone; commit stranger");
  const std::pair<const char*, const char*> cases[] = {
      {"ludus-prof bisect good main -- ./game", "needs --build"},
      {"ludus-prof bisect good main --build true", "needs GOOD BAD"},
      {"ludus-prof bisect good nowhere --build true -- ./game", "'nowhere' is not a commit"},
      {"ludus-prof bisect good main:game --build true -- ./game", "is not a commit"},
      {"ludus-prof bisect good ^main --build true -- ./game", "is not a commit"},
      {"ludus-prof bisect d main --build true -- ./game", "the same commit"},
      {"ludus-prof bisect good stranger --build true -- ./game", "no common ancestor"},
      {"ludus-prof bisect good main --build true -- ./absent", "./absent"},
      {"ludus-prof bisect good main --runs 1 --metric Typo --build true -- true", "matches no metric"},
      {"ludus-prof bisect good main -o /nowhere/report --build true -- true", "/nowhere/report"},
      {"cd ../tmp; LC_ALL=C GIT_CEILING_DIRECTORIES=$HOME ludus-prof bisect a b --build true -- true",
       "not a git repository"},
      {"PATH=$(dirname \"$(command -v ludus-prof)\") ludus-prof bisect a b --build true -- true", "bisect needs git"},
  };
  for (const auto& [command, cause] : cases) {
    const Outcome outcome = project.Run(command);
    INFO(command << '\n' << outcome.err);
    CHECK((outcome.status == 2 && outcome.out.empty() && Contains(outcome.err, cause)));
  }
  CHECK(project.Do("ls -A ../tmp").empty());
}

}  // namespace
}  // namespace ludus::test
