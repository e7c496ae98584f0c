#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <string>
#include <thread>

#include <ludus/profiling.hpp>

#include "libtrace/target/probe/process.hpp"
#include "tests/fuzz/region_image.hpp"

// probed MODE [NUMBER]: uses the probe in one of the ways below, and exits with 1 if it does not behave.

namespace {

using namespace ludus::profiling;

#define EXPECT(condition) Expect(condition, #condition)
void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", what);
  _exit(1);
}

bool Exists(const char* path) { return access(path, F_OK) == 0; }
void Create(const char* path) { close(creat(path, 0666)); }

template <class Function>
void OnThreads(unsigned count, Function function) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (unsigned index = 0; index < count; ++index) threads.emplace_back(function, index);
  for (std::thread& thread : threads) thread.join();
}

void Spans() {
  LUDUS_PROFILE_FUNCTION();
  // Two words with one FNV-1a hash.
  static_assert(HashZoneName("costarring") == HashZoneName("liquid") && HashZoneName("a") == 0xE40C292C);
  static constexpr ZoneDescriptor kFirst{"costarring"}, kSecond{"liquid", MakeProfileCategory("fluids")};
  for (const ZoneDescriptor* site : {&kFirst, &kSecond, &kSecond}) {
    RegisterSite(*site);
    BeginSite(site->SiteId);
    EndSite(site->SiteId);
  }
  SampleCounter(kFirst, UINT64_MAX);
  StartFlow(kFirst, CALLER_FLOW_ID_BIT | 5U);
  const std::uint64_t flow = LUDUS_PROFILE_FLOW_OUT("handover");
  OnThreads(1, [&](unsigned) {
    RegisterThreadForTrace("helper \"one\"");
    LUDUS_PROFILE_SCOPE("Receive");
    LUDUS_PROFILE_FLOW_IN("handover", flow);
    FinishFlow(kFirst, CALLER_FLOW_ID_BIT | 5U);
    usleep(20'000);
  });
  LUDUS_PROFILE_INSTANT("Ping");
}

void Blocks() {
  SetCaller("mod.lua");
  Begin(std::string("ai.") + "tick");
  Begin("crossed");
  EXPECT(Finish("ai.tick").has_value() && !Finish("never begun") && Finish().has_value() && !Finish());
  SetCaller({});
  EXPECT(Measure("measured", [] { return 7; }) == 7);
  try {
    Measure("thrown", [] { throw std::bad_alloc(); });
  } catch (const std::bad_alloc&) {
    EXPECT(!Finish());
  }
}

void Gauges() {
  EXPECT(DeclareCapacity(1, "pages.total", GaugeValueKind::kCount, 100));
  EXPECT(DeclareGauge({2, "pages.used", GaugeValueKind::kCount, GaugeBehaviour::kLevel, "pages.total"}));
  EXPECT(DeclareGauge({3, "drift", GaugeValueKind::kSigned}) && DeclareGauge({4, "load", GaugeValueKind::kReal}));
  EXPECT(DeclareGauge({5, "written", GaugeValueKind::kBytes, GaugeBehaviour::kCumulative}));
  EXPECT(!DeclareGauge({5, "other"}) && !DeclareGauge({6, "drift"}));
  for (const int tick : {1, 2}) RecordGauges({{1, 100}, {2, 10 * tick}, {3, -tick}, {4, 0.5}, {5, tick}, {0x7F00, 9}});

  MemoryDomain heap("heap"), broken("broken"), saturated("saturated");
  EXPECT(!MemoryDomain("heap").IsRegistered());
  DomainResource memory(heap, std::pmr::new_delete_resource(), 1000), exhausted(heap, std::pmr::null_memory_resource());
  const std::pmr::vector<char> kept(100, &memory);
  memory.deallocate(memory.allocate(700), 700);
  for (DomainResource* refusing : {&memory, &exhausted}) {
    try {
      static_cast<void>(refusing->allocate(2000));
    } catch (const std::bad_alloc&) {
      continue;
    }
  }
  broken.OnFree(1);
  for (int time = 0; time < 2; ++time) saturated.OnAllocate(UINT64_MAX);
  ExcludeFromMemoryGauges("driver", "it maps its own");
  EXPECT(RecordMemoryGauges() == IsCaptureActive());
}

void Tour(unsigned /*unused*/) {
  Spans();
  Blocks();
  Gauges();
  for (const int draws : {3, 9, 0, 4, 2}) {  // The last frame never ends.
    LUDUS_PROFILE_FRAME();
    OnThreads(2, [&](unsigned) { LUDUS_PROFILE_TALLY("draws", draws); });
  }
}

// Each run notes in a shared file how many steps each thread has finished, until a timer sends SIGKILL.
void Killed(unsigned runs) {
  constexpr unsigned kThreads = 3;
  const std::size_t size = (1 + runs * kThreads) * sizeof(std::uint64_t);
  const int file = open("ledger", O_RDWR | O_CREAT, 0666);
  EXPECT(ftruncate(file, static_cast<off_t>(size)) == 0);
  auto* const ledger =
      static_cast<volatile std::uint64_t*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  const std::uint64_t run = ledger[0];
  ledger[0] = run + 1;
  LUDUS_PROFILE_SCOPE("Main");
  OnThreads(kThreads, [&](unsigned thread) {
    RegisterThreadForTrace(std::to_string(thread));
    LUDUS_PROFILE_SCOPE("Worker");
    if (thread == kThreads - 1) {
      sigevent kill_it{};
      kill_it.sigev_signo = SIGKILL;
      timer_t timer{};
      const itimerspec delay{{}, {0, static_cast<long>(std::mt19937_64(run)() % 1'000'000 + 1)}};
      EXPECT(timer_create(CLOCK_MONOTONIC, &kill_it, &timer) == 0 && timer_settime(timer, 0, &delay, nullptr) == 0);
    }
    for (std::uint64_t steps = 1;; ++steps) {
      Measure("Step", [] { LUDUS_PROFILE_SCOPE("Inner"); });
      ledger[1 + run * kThreads + thread] = steps;
      if (steps % 64 == 0) std::this_thread::yield();
      if (steps > 20'000) pause();
    }
  });
}

void Nest(unsigned depth) {
  LUDUS_PROFILE_SCOPE("Nested");
  if (depth > 1) Nest(depth - 1);
}

// 4 x 5 x `rounds` spans, and one for each thread.
void Flood(unsigned rounds) {
  OnThreads(4, [&](unsigned) {
    LUDUS_PROFILE_SCOPE("Whole");
    for (unsigned round = 0; round < rounds; ++round) Nest(5);
  });
}

// Prints how many spans it made, most of them interrupted by a handler that makes one too.
void Interrupted(unsigned rounds) {
  static std::atomic<unsigned> handled{0};
  std::signal(SIGALRM, [](int) {
    LUDUS_PROFILE_SCOPE("Nested");
    ++handled;
  });
  const itimerval often{{0, 100}, {0, 100}}, never{};
  setitimer(ITIMER_REAL, &often, nullptr);
  for (unsigned round = 0; round < rounds; ++round) Nest(1);
  setitimer(ITIMER_REAL, &never, nullptr);
  std::printf("%u", rounds + handled);
}

// Overwrites its region while it is being read: with noise, and with small numbers that pass for sizes and states.
void Scribble(unsigned seed) {
  Tour(0);
  Flood(2000);
  EXPECT(ludus::probe::process.views.words.Reach(SIZE_MAX));
  const ludus::probe::Region region = ludus::probe::process.views.Mapped();
  EXPECT(ftruncate(ludus::probe::process.file, 0) != 0);
  usleep(12'000);
  std::mt19937_64 random(seed);
  auto* const start = reinterpret_cast<volatile std::uint32_t*>(&region.header());
  const std::array<std::pair<volatile std::uint32_t*, std::size_t>, 3> places{
      {{start, 1500},
       {reinterpret_cast<std::uint32_t*>(region.buffer.chunks), 100},
       {reinterpret_cast<std::uint32_t*>(region.buffer.words), 100'000}}};
  for (const std::uint64_t until = NowTicks() + 30'000'000; NowTicks() < until;) {
    const auto [place, size] = places.at(random() % places.size());
    constexpr std::array<std::uint64_t, 4> kRanges{2, 4, 13'000, std::uint64_t{1} << 32U};
    place[random() % size] = static_cast<std::uint32_t>(random() % kRanges.at(random() % kRanges.size()));
  }
  _exit(0);
}

void Family(unsigned generation) {
  if (generation == 1) return Measure("AfterExec", [] {});
  LUDUS_PROFILE_SCOPE("Parent");
  for (int child = 0; child < 3; ++child) {
    Nest(1);
    if (fork() != 0) continue;
    Nest(2);
    if (child == 0) return;  // Through the end of a span that only the parent began.
    closefrom(STDERR_FILENO + 1);
    execl("/proc/self/exe", "probed", "family", "1", nullptr);
  }
  for (int status = 0; wait(&status) > 0;) EXPECT(status == 0);
  for (int wave = 0; wave < 400; ++wave) OnThreads(3, [](unsigned) { LUDUS_PROFILE_SCOPE("Brief"); });
}

// Runs frames until the file "stop" appears. The file "active" exists while it is being recorded.
void Serve(unsigned spans_a_frame) {
  DeclareCapacity(1, "pages.total", GaugeValueKind::kCount, 100);
  LUDUS_PROFILE_SCOPE("Forever");
  for (Create("ready"); !Exists("stop"); usleep(1000)) {
    LUDUS_PROFILE_FRAME();
    LUDUS_PROFILE_TALLY("draws", 3);
    for (unsigned span = 0; span < spans_a_frame; ++span) Nest(1);
    IsCaptureActive() ? Create("active") : static_cast<void>(unlink("active"));
    if (unlink("hitch") == 0) Measure("Hitch", [] { usleep(500'000); });
    if (unlink("ask") == 0 && !BeginCapture())
      std::printf("held by %s\n", GetRecordingHold().value_or(RecordingHold{}).Label);
  }
}

// As a probe of another version would, it leaves its region for the recorder to find.
void Foreign(unsigned versions_ahead) {
  ludus::probe::process.header->version += versions_ahead;
  for (Create("ready"); !Exists("stop"); usleep(1000)) Nest(1);
}

// Once the file "go" appears, two threads that were there before and two new ones each touch this many pages.
void Faults(unsigned pages) {
  const auto touch = [&](unsigned) {
    const auto page = static_cast<std::size_t>(getpagesize());
    auto* const memory =
        static_cast<char*>(mmap(nullptr, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (std::size_t index = 0; index < pages; ++index) memory[index * page] = 1;
  };
  OnThreads(2, [&](unsigned thread) {
    if (thread == 1) Create("ready");
    while (!Exists("go")) usleep(1000);
    touch(0);
    OnThreads(1, touch);
  });
}

// Captures begin and end while threads come and go, and define names as they do.
void Lifecycle(unsigned captures) {
  std::atomic<bool> done{false};
  std::thread producers([&] {
    for (unsigned wave = 0; !done; ++wave) {
      OnThreads(3, [&](unsigned thread) {
        const MemoryDomain domain("domain " + std::to_string(thread));
        for (unsigned round = 0; round < 100; ++round) {
          Measure("name " + std::to_string((wave * 100 + round) % 5000), [] { Nest(3); });
          AddTally("tally " + std::to_string(round % 7));
          RecordMemoryGauges();
          if (thread == 0) LUDUS_PROFILE_FRAME();
        }
      });
    }
  });
  const bool recorded = IsCaptureActive();
  for (unsigned capture = 0; capture < captures; ++capture) {
    EXPECT(BeginCapture(capture % 4) != recorded && !BeginCapture() && IsCaptureActive());
    usleep(2000);
    EndCapture();
    EXPECT(IsCaptureActive() == recorded);
  }
  done = true;
  producers.join();
}

// Outer allocates 100 bytes itself. Inner, three times on each of two threads, allocates `count` blocks of 10 bytes and
// touches 200 fresh pages.
void Costly(unsigned count) {
  const auto allocate = [](std::size_t size) {
    void* volatile block = std::malloc(size);
    std::free(block);
  };
  OnThreads(2, [&](unsigned) {
    LUDUS_PROFILE_SCOPE("Outer");
    allocate(100);
    for (int call = 0; call < 3; ++call) {
      LUDUS_PROFILE_SCOPE("Inner");
      for (unsigned block = 0; block < count; ++block) allocate(10);
      for (int page = 0; page < 200; ++page) {
        void* const memory = mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *static_cast<volatile char*>(memory) = 1;
        munmap(memory, 1);
      }
    }
  });
}

// Prints its region after a capture of its own, as a seed for the fuzzer.
void Image(unsigned /*unused*/) {
  EXPECT(BeginCapture(ludus::fuzz::kImageChunks));
  Tour(0);
  const std::array<std::uint32_t, 1> depth{0};
  const GpuPass pass{"Shadows", GpuPassKind::kRender, GpuInterval{1000, 3000}, 1, 0, GpuWork{.Pipeline = "Depth"}};
  const GpuFrameTicket frame = BeginGpuFrame(MarkFrame());
  CommitGpuFrame(frame, {pass}, {{GpuGraphPass{"Shadows", depth, depth}}, {GpuResource{"Depth", 64}}});
  CommitGpuFrame(frame, {pass, pass}, {}, GpuCalibration{0, frame.SubmissionTicks});
  Begin("Open");
  EndCapture();
  const std::string image =
      ludus::fuzz::ImageOf(ludus::probe::process.views.Mapped(), ludus::probe::process.own.buffer);
  std::fwrite(image.data(), 1, image.size(), stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(unsigned)> modes{
      {"tour", Tour},         {"killed", Killed}, {"flood", Flood},    {"nest", Nest},     {"interrupted", Interrupted},
      {"scribble", Scribble}, {"family", Family}, {"serve", Serve},    {"faults", Faults}, {"lifecycle", Lifecycle},
      {"costly", Costly},     {"image", Image},   {"foreign", Foreign}};
  alarm(120);  // So that no failed test leaves it running.
  modes.at(argv[1])(argc > 2 ? static_cast<unsigned>(std::stoul(argv[2])) : 0);
}
