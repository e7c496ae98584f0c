#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <regex>
#include <sstream>

#include <fmt/format.h>

#include "converters/trace_file.hpp"
#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Whatever a recording misses is counted or listed, with its true cause.

namespace ludus::test {
namespace {

// A capture, by process.
struct Account {
  explicit Account(const Shell& shell) {
    trace::TraceFile file(shell.Path("capture.sgpt"), {});
    trace::Trace& tables = file.trace();
    for (trace::Batch batch; file.Next(batch);) {
      for (const trace::Event& event : batch.events) {
        if (event.kind != trace::Kind::kSpan && event.kind != trace::Kind::kLoss) continue;
        const std::string pid(tables.strings[tables.Key(tables.ProcessOf(event.track)).label]);
        const std::string name(tables.strings[event.name]);
        if (event.kind == trace::Kind::kSpan) {
          ++spans;
          events_of[pid] += 2;
        } else if (name.starts_with("processes whose spans")) {
          missed_processes += event.value;
        } else {
          lost[name] += event.value;
          events_of[pid] += event.value;
        }
      }
    }
    for (const trace::Unavailable& item : tables.runs.at(0).unavailable)
      notices += item.name + ": " + item.reason + "\n";
  }

  [[nodiscard]] std::int64_t LostTo(const std::string& cause) const {
    std::int64_t count = 0;
    for (const auto& [what, events] : lost) count += Contains(what, cause) ? events : 0;
    return count;
  }
  [[nodiscard]] bool Says(const std::string& pattern) const { return std::regex_search(notices, std::regex(pattern)); }

  std::int64_t spans = 0;
  std::int64_t missed_processes = 0;
  std::map<std::string, std::int64_t> events_of;  // Recorded or reported lost; two for a span.
  std::map<std::string, std::int64_t> lost;
  std::string notices;
};

Account Recorded(const Shell& shell, const std::string& script) {
  shell.Output(script);
  return Account(shell);
}

TEST_CASE("Under any limits and stalls, a process's spans add up or it is listed") {
  const Shell shell;
  std::map<std::string, int> outcomes;
  for (int seed = 1; seed <= 24; ++seed) {
    const std::array<const char*, 3> buffers{"96K", "500K", "64M"};
    std::istringstream made(
        shell.Output(fmt::format("ulimit -n {}; ludus-prof record --buffer {} -- strained chaos={} | cat",
                                 seed % 2 == 0 ? 40 : 1000, buffers.at(seed % 3), seed)));
    Account account(shell);
    CAPTURE(seed, account.notices);
    std::int64_t listed = 0;
    std::int64_t unlisted = 0;
    std::string pid;
    for (std::int64_t spans = 0; made >> pid >> spans;) {
      const bool is_listed = Contains(account.notices, "spans of process " + pid + ":");
      CHECK(account.events_of[pid] <= 2 * spans);
      listed += is_listed ? 1 : 0;
      unlisted += !is_listed && account.events_of[pid] != 2 * spans ? 1 : 0;
      ++outcomes[is_listed ? "listed" : "counted"];
    }
    // Beyond the first eight, missed processes are only counted.
    CHECK(listed + unlisted == account.missed_processes);
    CHECK((unlisted == 0 || listed == 8));
    outcomes["with drops"] += account.lost.empty() ? 0 : 1;
  }
  for (const char* outcome : {"listed", "counted", "with drops"}) CHECK(outcomes[outcome] > 5);
}

TEST_CASE("A probe fits its region to the limits of its process, or says which is too low") {
  const Shell shell;
  const auto under = [&](const std::string& limit) {
    return Recorded(shell, "ludus-prof record -- prlimit " + limit + " strained spans=2000");
  };
  for (const char* limit : {"--fsize=16000000", "--as=20000000"}) {
    const Account account = under(limit);
    CHECK((account.spans == 2000 && !account.Says("spans of")));
  }
  const Account small_files = under("--fsize=1000000");
  CHECK((small_files.missed_processes == 1 && small_files.Says("spans of process.*ulimit -f")));
  CHECK(shell.Summary("capture.sgpt")["defects"].Column("code") == Strings{"loss"});
  CHECK(Recorded(shell, "ludus-prof record -- env -u LUDUS_PROBE_RECORDER_BOARD prlimit --fsize=0 strained spans=1")
            .Says("spans of process.*ulimit -f"));
  CHECK(
      Recorded(shell, "ludus-prof record -- env -u LUDUS_PROBE_RECORDER_BOARD prlimit --nofile=4 strained spans=1 3<&-")
          .Says("spans of process.*ulimit -n"));
  CHECK(Recorded(shell, "ludus-prof record --heap -- prlimit --fsize=1000 true").Says("heap of process.*ulimit -f"));

  const Account no_files = Recorded(shell, "ludus-prof record -- strained limit-files=3 forks=20");
  CHECK(no_files.missed_processes == 20);
  CHECK(no_files.Says("spans of 12 more processes.*ulimit -n"));
}

TEST_CASE("Drops are counted under their true cause") {
  const Shell shell;
  const auto stalled = [&](const std::string& before) {
    return Recorded(shell, "ludus-prof record -- " + before + " stop-recorder spans=300000 resume-recorder");
  };
  CHECK(stalled("strained close-files").spans == 300'000);  // The buffer grows even without its descriptor.
  for (const auto& [before, cause] : {std::pair("strained limit-growth=100000", "no more memory"),
                                      std::pair("prlimit --fsize=12000000 strained", "ulimit -f or -v made smaller")}) {
    const Account account = stalled(before);
    CHECK(account.LostTo(cause) > 0);
    CHECK(2 * account.spans + account.LostTo(cause) == 600'000);
  }
  CHECK(Recorded(shell, "ludus-prof record -- probed nest 3000").LostTo("nested too deeply") == 2 * (3000 - 2048));
  CHECK(Recorded(shell, "ludus-prof record -- strained names=33000 forks=1").Says("names of some events"));
}

TEST_CASE("More workers than descriptors are all recorded, and keep the limit that they were given") {
  const Shell shell;
  const Account account = Recorded(shell, "ulimit -n 48; ludus-prof record -- strained workers=100");
  CHECK((account.spans == 1000 && !account.Says("(spans|memory) of")));
  CHECK(shell.Summary("capture.sgpt")["counters"].Named("Memory/process.AnonymousBytes")["max"].Int() >= 100 << 20);
  CHECK(shell.Output("ulimit -Sn 50; ludus-prof record --repeat 2 -- sh -c 'ulimit -Sn'") == "50\n50\n");
  CHECK(shell.Output("ulimit -Sf 0; ludus-prof record -q -- sh -c 'ulimit -Sf' | (ulimit -Sf hard; cat)") == "0\n");
}

TEST_CASE("Forks that pile up while the recorder is stopped are recorded or counted") {
  const Shell shell;
  // The kernel lets a user other than root have only as many descriptors on their way as it may have open.
  const Account account =
      Recorded(shell,
               "ludus-prof record -- strained stop-recorder forks=5 resume-recorder exec "
               "sh -c 'kill -STOP $PPID; strained become-user=65534 limit-files=30 forks=80; kill -CONT $PPID'");
  CHECK(account.missed_processes > 0);
  CHECK(account.spans + account.missed_processes == 85);
  CHECK(account.Says("more processes: the recorder was held up"));
}

TEST_CASE("A command that leaves processes running is said to") {
  const Shell shell;
  const Account account = Recorded(shell,
                                   "trap 'touch go' EXIT; ludus-prof record -- sh -c "
                                   "'strained spans=5 say-ready await-go & until [ -e ready ]; do sleep 0.01; done'");
  CHECK((account.spans == 5 && account.missed_processes == 1));
  CHECK(account.Says("spans of process.*outlived"));
  CHECK(account.Says("rest of the work of 1 process:"));
  CHECK_FALSE(Recorded(shell, "ludus-prof record -- sh -c 'strained spans=5 & wait'").Says("rest of|spans of"));
}

TEST_CASE("Descendants that were told to end are recorded while they shut down, and others are listed") {
  const Shell shell;
  shell.Write("slow", "trap 'sleep 0.2; exec strained spans=7' TERM; touch ready; sleep 60 & wait\n");
  const Account ended = Recorded(shell, "ludus-prof record --duration 1s -- sh -c 'sh slow; true' || test $? = 143");
  CHECK((ended.spans == 7 && !ended.Says("rest of|spans of")));
  const Account left = Recorded(shell,
                                "rm ready; trap 'touch go' EXIT; "
                                "ludus-prof record -- sh -c 'strained spans=5 say-ready await-go; true' & "
                                "until [ -e ready ]; do sleep 0.01; done; kill $!; wait $! || test $? = 143");
  CHECK((left.missed_processes == 1 && left.Says("spans of process.*outlived")));
}

TEST_CASE("Counters that the kernel takes off an unreadable program are said to be short") {
  const Shell shell;
  const std::string record = "strained become-user=65534 exec ./ludus-prof record -o - -- sh -c ";
  shell.Output("cp $(command -v ludus-prof) .; cp $(command -v dash) busy; chmod 755 .; chmod 111 busy");
  const std::string loop = " -c \"i=0; while [ \\$((i += 1)) -lt 100000 ]; do :; done\"; true' >capture.sgpt";
  const Account readable = Recorded(shell, record + "'dash" + loop);
  if (readable.Says("task-clock:")) return Skip("this user may not count events");
  CHECK_FALSE(readable.Says("of the CPU time"));
  CHECK(Recorded(shell, record + "'./busy" + loop).Says("counts and stack samples of .* of the CPU time.*unreadable"));
}

TEST_CASE("A probe that cannot be attached to is listed") {
  const Shell shell;
  for (const char* target : {"strained close-files", "prlimit --fsize=1000000 strained"}) {
    CHECK(Recorded(shell, fmt::format("rm -f ready go; trap 'touch go; wait' EXIT; {} say-ready await-go & "
                                      "until [ -e ready ]; do sleep 0.01; done; "
                                      "ludus-prof record --pid $! --duration 10ms",
                                      target))
              .Says("spans of process.*no descriptor"));
  }
}

TEST_CASE("Near the limit on tracks threads share them, and at the limit their events are counted") {
  constexpr std::size_t kSize = probe::Region::SizeFor(1);
  void* const memory = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const probe::Region region(memory, 1);
  trace::Trace tables;
  tables.EnsureRun(0);
  trace::ProbeRun run{tables, 0, trace::TickClock({}), false};
  run.most_tracks = 800;
  trace::ProbeReader reader(run, {region, region.buffer, 1, 7, "probed", true});
  const auto fill_to = [&](std::size_t count) {
    while (tables.TrackCount() <= count) tables.Process(0, std::to_string(100 + tables.TrackCount()));
  };
  // A new thread with one span.
  const auto read = [&](std::uint32_t bucket, int tid) {
    probe::Chunk& chunk = region.buffer.chunks[0];
    chunk.capture = 1;
    chunk.sequence = region.header().claims++;
    chunk.bucket = bucket;
    chunk.tid = tid;
    region.buffer.words[0] = std::bit_cast<probe::Word>(probe::Head{probe::RecordType::kBegin, 2, 5});
    region.buffer.words[2] = std::bit_cast<probe::Word>(probe::Head{probe::RecordType::kEnd, 2, 5});
    chunk.committed = 4;
    chunk.state = probe::ChunkState::kFull;
    trace::Batch batch;
    reader.Drain(batch);
    REQUIRE(batch.events.size() == 1);
    return batch.events[0];
  };

  CHECK(read(0, 8).track != read(0, 9).track);
  fill_to(600);
  const trace::Event merged = read(0, 10);
  CHECK(merged.kind == trace::Kind::kSpan);
  fill_to(700);
  CHECK(read(0, 11).track == merged.track);
  const trace::Event lost = read(1, 12);
  CHECK((lost.kind == trace::Kind::kLoss && lost.value == 2));
  CHECK(Contains(std::string(tables.strings[lost.name]), "that a capture can hold"));
  run.DescribeShortfalls();
  CHECK(tables.runs[0].unavailable.at(0).name == "the identity of 2 threads");
  munmap(memory, kSize);
}

TEST_CASE("Memory that cannot be read is listed, and not summed as nothing") {
  const Shell shell;
  const std::string as_user = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";
  // A program that may be run but not read is one that its user may not look into.
  const Account account =
      Recorded(shell, "cp \"$(command -v ludus-prof)\" tool; cp \"$(command -v sleep)\" hidden; chmod 111 hidden; " +
                          as_user + "./tool record --pss -o - -- sh -c './hidden 0.5; true' >capture.sgpt");
  CHECK(account.Says("proportional memory of process.*Permission denied"));
}

TEST_CASE("Blocks that come or go unseen are said to") {
  const Shell shell;
  shell.Write("plugin.c", R"(#include <stdlib.h>
    void consume(void* block) { free(block); }
    void* produce(void) { return malloc(50 << 20); })");
  shell.Write("host.c", R"(#include <dlfcn.h>
    #include <stdlib.h>
    int main(int count, char** words) {
      char how = words[1][0];
      void* plugin = dlopen("plugin.so", RTLD_NOW | (how == 'c' || how == 'p' ? RTLD_DEEPBIND : 0));
      void (*consume)(void*) = dlsym(plugin, "consume");
      if (how == 'p') return !((void* (*)(void))dlsym(plugin, "produce"))();
      if (how == 'i') free(((void* (*)(size_t))dlsym(RTLD_DEFAULT, "__libc_malloc"))(50 << 20));
      for (int round = 0; round < 3000; ++round) {
        void* scratch = malloc(2000 + 64 * (round * 37 % 64));
        consume(malloc(100000));
        free(scratch);
      }
    })");
  shell.Write("own.c", "void* __libc_malloc(unsigned long); int main() { return !__libc_malloc(50 << 20); }");
  // The plugin is found by the host's own search path, which the shim must leave in force.
  shell.Output(R"(mkdir lib; cc -shared -fPIC plugin.c -o lib/plugin.so; cc own.c -o own
    cc -D_GNU_SOURCE host.c -o host -Wl,--enable-new-dtags,-rpath,'$ORIGIN/lib')");
  const auto heap_of = [&](const std::string& command) {
    return Recorded(shell, "ludus-prof record --heap -- " + command);
  };
  const auto validity = [&] {
    return shell.Summary("capture.sgpt")["memory"]["domains"].Named("heap")["validity"].String();
  };

  for (const char* ordinary :
       {"./host usual", "heap-target family", "heap-target threads", "heap-target spawn",
        "python3 -c 'import ssl, threading; threading.Thread().start()'", "bash -c 'ls | sort'"}) {
    const Account account = heap_of(ordinary);
    CAPTURE(ordinary, account.notices);
    CHECK((!account.Says("heap of") && validity() == "valid"));
  }
  CHECK(heap_of("./host consume").Says("part of the heap of host.*RTLD_DEEPBIND"));
  CHECK(validity() == "accounting_error");
  CHECK(heap_of("./host produce").Says("part of the heap of host.*RTLD_DEEPBIND"));
  CHECK(heap_of("./host indirect").Says("part of the heap of host.*allocation was unseen"));
  shell.Write("closes.c", R"(#include <dlfcn.h>
    int main() { return dlclose(dlopen("./own.so", RTLD_NOW)); })");
  shell.Output(
      "cc -no-pie own.c -o fixed; cc -fno-plt own.c -o direct; cc -shared own.c -o own.so; cc closes.c -o closes");
  for (const std::string program : {"own", "fixed", "direct", "closes"})
    CHECK(heap_of("./" + program).Says("part of the heap of " + program + ".*__libc_malloc"));
}

}  // namespace
}  // namespace ludus::test
