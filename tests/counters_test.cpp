#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <map>
#include <random>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/record/counters/counter_meter.hpp"
#include "libtrace/record/counters/scaled_count.hpp"
#include "libtrace/record/probes/span_plan.hpp"
#include "libtrace/record/stacks/stack_events.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

// Counting and sampling on machines that are not at hand, and in namespaces.

namespace ludus::test {
namespace {

using namespace trace;

constexpr std::uint32_t kBig = 4;
constexpr std::uint32_t kLittle = 10;

std::uint32_t PmuOf(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_HARDWARE ? static_cast<std::uint32_t>(attr.config >> 32U) : attr.type;
}

class Machine : public PerfKernel {
 public:
  void AddPmu(const std::string& name, const std::map<std::string, std::string>& contents) {
    pmus_.push_back(name);
    for (const auto& [file, text] : contents) files[fmt::format("{}/{}/{}", kPmuFolder, name, file)] = text + "\n";
  }

  void MakeHybrid(const std::string& big_cpus = "0-3", const std::string& little_cpus = "4-7") {
    AddPmu("cpu_atom", {{"type", "10"}, {"cpus", little_cpus}});
    AddPmu("uncore_imc", {{"type", "12"}, {"cpumask", "0"}});
    AddPmu("cpu_core", {{"type", "4"},
                        {"cpus", big_cpus},
                        {"format/event", "config:0-7,32-35"},
                        {"format/umask", "config:8-15"},
                        {"format/inv", "config:23"},
                        {"events/slots", "event=0x00,umask=0x4"}});
  }

  int Open(perf_event_attr* attr, int thread, int cpu) override {
    errno = attr == nullptr ? EFAULT : refusal(*attr, thread);
    if (errno != 0) return -1;
    perf_event_attr stand_in = *attr;
    if (stand_in.type != PERF_TYPE_SOFTWARE) stand_in.config = PERF_COUNT_SW_DUMMY;
    stand_in.type = PERF_TYPE_SOFTWARE;
    stand_in.exclude_kernel = 1;
    const int event = has_rings ? PerfKernel::Open(&stand_in, thread, cpu) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    opened[event] = *attr;
    cpus_asked.push_back(cpu);
    return event;
  }

  bool Read(int event, std::span<std::uint64_t> words) override {
    const CounterReading now = reading(opened.at(event));
    std::ranges::copy(std::array{now.count, now.enabled_ns, now.running_ns}, words.begin());
    return true;
  }

  std::optional<std::string> File(const std::string& path) override {
    return files.contains(path) ? std::optional(files[path]) : std::nullopt;
  }
  std::vector<std::string> PmuNames() override { return pmus_; }

  std::map<std::string, std::string> files;
  std::function<int(const perf_event_attr&, int thread)> refusal = [](const perf_event_attr&, int) { return 0; };
  std::function<CounterReading(const perf_event_attr&)> reading;
  bool has_rings = false;  // Its events are then real ones that never fire.
  std::map<int, perf_event_attr> opened;
  std::vector<int> cpus_asked;

 private:
  std::vector<std::string> pmus_;
};

struct Recording {
  Trace trace;
  Run& run = trace.EnsureRun(0);
  Subject subject{trace, run, trace.Process(0, "1"), getpid()};

  Batch Count(const std::string& event, Machine& machine) const {
    Batch batch;
    MakeCounterMeter(subject, {ResolveEvent(event, machine)}, false, machine)->Finish(1, batch);
    return batch;
  }
};

// Such as "4:0xc0 10:0xc0".
std::string Codes(const std::string& name, Machine& machine) {
  std::string codes;
  for (const auto& [attr, kind] : ResolveEvent(name, machine).encodings)
    codes += fmt::format("{}{}:{:#x}", codes.empty() ? "" : " ", attr.type, attr.config);
  return codes;
}

bool CanOpenEvents() {
  const OpenedEvent opened = OpenEvent(ResolveEvent("task-clock"), 0, true);
  if (opened.descriptors.empty()) Skip("perf events are refused here");
  return !opened.descriptors.empty();
}

TEST_CASE("An event is encoded for every kind of core") {
  Machine plain;
  plain.AddPmu("armv8_pmuv3", {{"type", "8"}, {"cpus", "0-7"}});
  CHECK(Codes("instructions", plain) == "0:0x1");
  CHECK(Codes("cpu_core/cycles/", plain).empty());

  Machine intel;
  intel.MakeHybrid();
  intel.AddPmu("cpu_lowpower", {{"type", "11"}, {"cpus", "8,9"}});
  intel.AddPmu("cpu_switched_off", {{"type", "13"}, {"cpus", ""}});
  CHECK(Codes("instructions", intel) == "0:0x400000001 0:0xa00000001 0:0xb00000001");
  CHECK(Codes("cpu-cycles", intel) == "0:0x400000000 0:0xa00000000 0:0xb00000000");
  CHECK(Codes("r00c0:u", intel) == "4:0xc0 10:0xc0 11:0xc0");
  CHECK(Codes("page-faults", intel) == "1:0x2");
  CHECK(Codes("cpu_atom/instructions/u", intel) == "0:0xa00000001");
  CHECK(Codes("cpu_core/event=0x1c0,umask=2,inv/", intel) == "4:0x1008002c0");
  CHECK(Codes("slots", intel) == "4:0x400");
  for (const char* wrong : {"cpu_core/umask=256/", "cpu_core/colour=1/", "cpu_core//", "gpu/busy/", "cycles:z"})
    CHECK_THROWS_AS(ResolveEvent(wrong, intel), Error);

  Machine arm;
  for (const auto& [name, type] : {std::pair("armv8_cortex_a55", "8"), {"armv8_cortex_a76", "9"}}) {
    arm.AddPmu(
        name, {{"type", type}, {"cpus", type}, {"format/event", "config:0-15"}, {"events/inst_retired", "event=0x08"}});
  }
  CHECK(Codes("instructions", arm) == "8:0x8 9:0x8");
  CHECK(Codes("INST_RETIRED:u", arm) == "8:0x8 9:0x8");
}

TEST_CASE("Modifiers are spelt as for perf") {
  Machine machine;
  const auto levels = [&](const std::string& name) {
    const perf_event_attr attr = ResolveEvent(name, machine).encodings.at(0).attr;
    CHECK(attr.precise_ip == 0);
    return std::string(attr.exclude_user != 0 ? "" : "u") + (attr.exclude_kernel != 0 ? "" : "k");
  };
  for (const char* name : {"instructions", "instructions:uk", "instructions:u:k", "cycles:pp", "faults:ku", "r8:P"})
    CHECK(levels(name) == "uk");
  for (const char* name : {"cycles:u", "cycles:upp", "cycles:pp:u", "faults:uD", "faults:u=1"})
    CHECK(levels(name) == "u");
  CHECK(levels("cycles:kH") == "k");
  CHECK(Contains(OpenEvent(ResolveEvent("cs:u", machine), 0, true, machine).reason, "only inside the kernel"));

  const Shell shell;
  shell.Output("ludus-prof record -q -e task-clock:uk,cpu_none/event=1,umask=2/u,cs:u true");
  const Strings absent = shell.Summary("capture.sgpt")["unavailable"].Column();
  CHECK(std::ranges::count(absent, "cpu_none/event=1,umask=2/u") + std::ranges::count(absent, "cs:u") == 2);
}

TEST_CASE("Kinds of core that are read one after another give an exact count, however the thread moves") {
  std::mt19937 random(14);
  std::array<CounterReading, 3> kinds{};
  const auto run_a_while = [&] {
    const std::uint64_t ns = random() % 2'000'000;
    CounterReading& current = kinds.at(random() % kinds.size());
    current.count += 3 * ns;
    current.running_ns += ns;
    for (CounterReading& kind : kinds) kind.enabled_ns += ns;
  };
  JoinedReading joined;
  ScaledCount count;
  for (int round = 0; round < 200; ++round) {
    std::array<CounterReading, 3> read{};
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      run_a_while();
      read.at(kind) = kinds.at(kind);
    }
    count.Update(joined.Of(read));
    REQUIRE(!count.IsScaled());
  }
  count.Finish(joined.Of(kinds));
  CHECK(count.estimate() == 3 * kinds[0].enabled_ns);
}

TEST_CASE("Taking turns is scaled for, and time on a kind of core that lacks the event is not") {
  Machine machine;
  machine.MakeHybrid();
  machine.reading = [](const perf_event_attr&) { return CounterReading{500, 40'000'000, 10'000'000}; };
  const Event shared = Recording().Count("instructions", machine).events.back();
  CHECK((shared.value == 2000 && shared.flags == kEstimated));

  machine.refusal = [](const perf_event_attr& attr, int) { return PmuOf(attr) == kLittle ? ENOENT : 0; };
  Recording partial;
  const Event part = partial.Count("instructions", machine).events.back();
  CHECK((part.value == 500 && part.flags == kEstimated));
  CHECK(partial.run.unavailable.at(0).name == "instructions on cpu_atom cores");
  CHECK(Contains(partial.run.unavailable.at(0).reason, "25.0%"));

  machine.reading = [](const perf_event_attr&) { return CounterReading{0, 40'000'000, 0}; };
  Recording none;
  CHECK(none.Count("instructions", machine).events.empty());
  CHECK(Contains(none.run.unavailable.at(0).reason, "cpu_atom cores do not count it"));
}

TEST_CASE("Spans are counted on every kind of core, or not at all") {
  Machine machine;
  machine.MakeHybrid("1000", std::to_string(sched_getcpu()));
  ProbeOptions options;
  options.span_events = {"instructions:uk", "cpu_core/slots/"};
  const SpanPlan plan(options, machine);
  probe::Settings settings;
  plan.Ask(settings);
  REQUIRE(settings.span_counter_count == 2);
  CHECK((settings.span_counters[1].config >> 32U == kLittle && settings.span_counters[1].exclude_kernel == 0));
  Run run;
  plan.Describe(run);
  CHECK(run.unavailable.at(0).name == "cpu_core/slots/ of spans");
}

TEST_CASE("A refusal is given its true cause") {
  const auto reason = [](int level, const auto& refusal) {
    Machine machine;
    machine.files["/proc/sys/kernel/perf_event_paranoid"] = std::to_string(level);
    machine.refusal = refusal;
    return OpenEvent(ResolveEvent("cycles:k", machine), 77, true, machine).reason;
  };
  const auto always = [](int error) { return [=](const perf_event_attr&, int) { return error; }; };
  CHECK(Contains(reason(3, always(EACCES)), "CAP_SYS_ADMIN"));
  CHECK(!Contains(reason(3, always(EACCES)), "CAP_PERFMON"));
  CHECK(Contains(reason(2, always(EACCES)), "security policy"));
  CHECK(Contains(reason(2, always(ENODEV)), "supports no perf events"));
  CHECK(Contains(reason(2, [](auto& attr, int) { return attr.exclude_kernel != 0 ? 0 : EACCES; }), "paranoid 2"));
  CHECK(Contains(reason(1, [](auto&, int thread) { return thread == 0 ? 0 : EACCES; }), "another user's"));
  CHECK(Contains(reason(2, [](auto& attr, int) { return attr.type == PERF_TYPE_SOFTWARE ? 0 : ENOENT; }), "no PMU"));
  // As on Apple's processors.
  CHECK(reason(1, [](auto& attr, int) { return attr.exclude_guest != 0 ? 0 : EOPNOTSUPP; }).empty());
}

TEST_CASE("Sampling takes the CPUs that are online and a fixed period, and knows what it missed") {
  if (!CanOpenEvents()) return;
  const int cpu = sched_getcpu();
  Machine machine;
  machine.has_rings = true;
  machine.MakeHybrid("1000", std::to_string(cpu));
  machine.files["/sys/devices/system/cpu/online"] = std::to_string(cpu);
  std::uint64_t ns = 0;
  machine.reading = [&](const perf_event_attr&) { return ns += 1000, CounterReading{3 * ns, 4 * ns, ns}; };
  StackOptions options;
  options.unwinding = StackOptions::kFramePointers;
  Recording recording;
  {
    StackEvents events(recording.subject, options, false, machine);
    CHECK((events.on_cycles() && events.attr().freq == 0 && events.attr().sample_period == 3'000'000));
    CHECK((events.rings().size() == 1 && PmuOf(events.attr()) == kLittle));
    for (const int asked : machine.cpus_asked) CHECK((asked == -1 || asked == cpu));
    const StackEvents::Totals totals = events.ReadTotals();
    CHECK((totals.run_ns == 4 * ns && totals.missed_ns == 3 * ns));
  }
  machine.files[fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/cpuinfo_max_freq", cpu)] = "5000000\n";
  CHECK(StackEvents(recording.subject, options, false, machine).attr().sample_period == 5'000'000);
  machine.refusal = [](const perf_event_attr& attr, int) { return PmuOf(attr) == kBig ? ENOENT : 0; };
  CHECK(!StackEvents(recording.subject, options, false, machine).on_cycles());
}

TEST_CASE("Samples fall inside their spans, whichever of the two sides has namespaces of its own") {
  const Shell shell;
  if (!CanOpenEvents()) return;
  if (shell.Run("unshare --fork --pid --time true").status != 0) return Skip("namespaces cannot be made here");
  for (const std::string command : {"ludus-prof record -q --stacks unshare --fork --pid --time --monotonic 1000",
                                    "unshare --fork --time --monotonic 1000 ludus-prof record -q --stacks"}) {
    shell.Output(command + " stacked shares 1000");
    CHECK(shell.Summary("capture.sgpt --match Chill")["functions"].Named("work::Cold<char>")["total_samples"].Int() >
          20);
  }
}

TEST_CASE("A program that may not open its spans' counters is the reason given") {
  if (!CanOpenEvents()) return;
  const Shell shell;
  shell.Output(
      "LUDUS_TRUST_SECCOMP=1 ludus-prof record -q --per-span page-faults record-target deny-perf stacked shares 100");
  CHECK(Contains(shell.Summary("capture.sgpt")["unavailable"].Named("page-faults of 10 spans")["reason"].String(),
                 "its own rights"));
}

TEST_CASE("Without root, a duet shares locked memory, and time in the kernel explains a lack of samples") {
  const Shell shell;
  if (shell.Output("cat /proc/sys/kernel/perf_event_paranoid") != "2\n" || !CanOpenEvents())
    return Skip("kernel.perf_event_paranoid is not 2");
  const std::string tool =
      std::string(geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "") + "./tool ";
  shell.Output("cp \"$(command -v ludus-prof)\" tool; " + tool +
               "record -q --stacks --frequency 100 -o - dd if=/dev/urandom of=/dev/null bs=8M count=4 >dd.sgpt");
  const Json summary = shell.Summary("dd.sgpt");
  // By chance a sample may fall outside the kernel.
  if (summary["stacks"].IsNull())
    CHECK(Contains(summary["unavailable"].Named("stack samples")["reason"].String(), "inside the kernel"));

  if (shell.Output("nproc") == "1\n") return Skip("a duet needs two CPUs");
  const Outcome duet =
      shell.Run("ulimit -l 0; TMPDIR=/tmp " + tool +
                "diff --run --duet --stacks --runs 2 --warmup 0 --format json 'sleep 0.1' 'sleep 0.1'");
  CHECK((Json::Parse(duet.out).Has("verdict") && !Contains(duet.out + duet.err, "may be locked")));
}

}  // namespace
}  // namespace ludus::test
