#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <tracy/TracyC.h>
#include <ludus/profiling.hpp>
#include <tracy/Tracy.hpp>

#include "libtrace/target/probe/process.hpp"
#include "tests/fuzz/region_image.hpp"

// traced MODE [COUNT]: programs that are marked with Tracy's macros.

namespace {

void Burn(std::int64_t ms) {
  const auto cpu_ns = [] {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
  };
  for (const std::int64_t until = cpu_ns() + ms * 1'000'000; cpu_ns() < until;) {
  }
}

template <class Work>
void OnNewThread(Work work) {
  std::thread(work).join();
}

void* Address(std::uint64_t number) { return reinterpret_cast<void*>(number); }

// Ten frames, of which the seventh waits for a lock.
void Game(unsigned /*unused*/) {
  static TracyLockableN(std::mutex, assets, "assets");
  tracy::SetThreadName("Game thread");
  TracyAppInfo("build 42", 8);
  TracyPlotConfig("Textures", tracy::PlotFormatType::Memory, false, true, 0);
  const std::uint32_t level = TracySectionEnter("Level %d", 1);
  for (int frame = 0; frame < 10; ++frame) {
    FrameMark;
    FrameMarkNamed("Render");
    FrameMarkStart("Audio");
    ZoneScopedN("Update");
    ZoneValue(frame);
    TracyPlot("Textures", std::int64_t{-3} + frame);
    TracyPlot("Load", 0.25F * static_cast<float>(frame));
    TracyAlloc(Address(0x1000 + frame), 100);
    if (frame % 2 == 1) TracyFree(Address(0x1000 + frame - 1));
    TracyAllocN(Address(frame), 7, "arena");
    std::atomic<bool> is_held = false;
    std::thread loader([&] {
      const std::lock_guard held(assets);
      is_held = true;
      FrameMarkEnd("Audio");
      usleep(frame == 6 ? 300'000 : 0);
    });
    while (!is_held) usleep(100);
    { const std::lock_guard held(assets); }
    loader.join();
  }
  FrameMark;
  TracyPlot("Hash", UINT64_MAX);
  TracyMemoryDiscard("arena");
  TracyFree(Address(1));
  TracyLogString(tracy::MessageSeverity::Warning, 0, 0, "a \"quoted\" \xff word");
  OnNewThread([&] { TracySectionLeave(level); });
}

// The recorder has long written the begin when the name comes.
void Late(unsigned is_killed) {
  for (int count = 0; count < 1000; ++count) {
    ZoneScopedN("Before");
  }
  ZoneScopedN("Load");
  ZoneText("first", 5);
  usleep(300'000);
  ZoneNameF("Load %s", "castle");
  ZoneTextF("%d files", 3);
  ZoneValue(1);
  ZoneValue(UINT64_MAX);
  ZoneNamedN(inner, "Read", true);
  ZoneTextV(inner, "map.bin", 7);
  if (is_killed != 0) raise(SIGKILL);
}

// One zone is ended twice.
void Stray(unsigned /*unused*/) {
  {
    ZoneScopedN("Outer");
    TracyCZoneN(inner, "Inner", 1);
    TracyCZoneEnd(inner);
    TracyCZoneEnd(inner);
  }
  ZoneScopedN("Later");
}

void Names(unsigned count) {
  for (unsigned index = 0; index < count; ++index) {
    const std::string name = "request " + std::to_string(index);
    ZoneScopedN("Serve");
    ZoneName(name.data(), name.size());
    ZoneTransientN(inner, ("part " + std::to_string(index % 3)).c_str(), true);
    TracyMessage(name.data(), name.size());
    tracy::SetThreadName(name.c_str());
  }
  ZoneScopedN("Last");
}

// NOLINTBEGIN(bugprone-lambda-function-name): these zones have names.
// "Short" burns 2 x 10 ms on two threads. Between those, and on the first of them, "Long" burns 100 ms.
template <bool kNative>
void Jobs(unsigned /*unused*/) {
  const auto enter = [](const char* name) {
    kNative ? ludus::profiling::EnterFiber(name, name) : TracyFiberEnter(name);
  };
  static const char* const short_job = "short job";
  TracyCZoneCtx zone{};
  OnNewThread([&] {
    ZoneScopedN("Worker");
    enter(short_job);
    TracyCZoneN(begun, "Short", 1);
    zone = begun;
    if (kNative) ludus::profiling::Begin("Block");
    Burn(10);
    enter("long job");
    {
      ZoneScopedN("Long");
      Burn(100);
    }
    kNative ? ludus::profiling::LeaveFiber() : TracyFiberLeave;
  });
  OnNewThread([&] {
    Burn(30);
    enter(short_job);
    Burn(10);
    if (kNative) ludus::profiling::Finish("Block");
    TracyCZoneEnd(zone);
  });
}

// NOLINTEND(bugprone-lambda-function-name)

// The main thread runs a fiber in each of ten frames. It is slow in the fourth.
void Hitch(unsigned /*unused*/) {
  for (int frame = 0; frame < 10; ++frame) {
    FrameMark;
    ZoneScopedN("Update");
    TracyFiberEnter("physics");
    {
      ZoneScopedN("Solve");
      usleep(frame == 3 ? 300'000 : 100);
    }
    TracyFiberLeave;
  }
  FrameMark;
}

// Real fibers, which three threads take from one queue. Each makes one "Job" of 20 "Step"s, and yields inside each.
struct Fiber {
  std::string name;
  std::vector<char> stack = std::vector<char>(64U << 10U);
  ucontext_t context{};
  ucontext_t* worker = nullptr;
  bool is_done = false;
};
thread_local Fiber* starting_fiber = nullptr;

void RunJob() {
  Fiber& fiber = *starting_fiber;
  {
    ZoneScopedN("Job");
    for (int step = 0; step < 20; ++step) {
      ZoneScopedN("Step");
      swapcontext(&fiber.context, fiber.worker);
      ZoneText(fiber.name.data(), fiber.name.size());
    }
  }
  fiber.is_done = true;
  setcontext(fiber.worker);
}

void Scheduler(unsigned count) {
  std::deque<std::string> names;  // Their addresses must stay distinct.
  std::deque<std::unique_ptr<Fiber>> ready;
  std::mutex mutex;
  const auto next = [&]() -> std::unique_ptr<Fiber> {
    const std::lock_guard held(mutex);
    if (ready.size() < 16 && names.size() < count) {
      Fiber& fiber = *ready.emplace_back(std::make_unique<Fiber>());
      fiber.name = names.emplace_back("the fiber numbered " + std::to_string(names.size()));
      getcontext(&fiber.context);
      fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
      makecontext(&fiber.context, RunJob, 0);
    }
    if (ready.empty()) return nullptr;
    std::unique_ptr<Fiber> fiber = std::move(ready.front());
    ready.pop_front();
    return fiber;
  };
  const auto work = [&] {
    ucontext_t worker;
    while (std::unique_ptr<Fiber> fiber = next()) {
      starting_fiber = fiber.get();
      fiber->worker = &worker;
      TracyFiberEnter(fiber->name.c_str());
      swapcontext(&worker, &fiber->context);
      TracyFiberLeave;
      const std::lock_guard held(mutex);
      if (!fiber->is_done) ready.push_back(std::move(fiber));
    }
  };
  const std::array<std::jthread, 3> workers{std::jthread(work), std::jthread(work), std::jthread(work)};
}

// Each thread allocates and frees at random, and keeps its own account. Prints the bytes and blocks that are live.
void Blocks(unsigned count) {
  std::array<std::map<std::uint64_t, std::size_t>, 3> live;
  const auto work = [&](std::size_t thread) {
    std::mt19937_64 random(thread);
    for (unsigned step = 0; step < count; ++step) {
      const std::uint64_t address = (1 + random() % 20'000) * 48 + thread * 16;
      if (live[thread].erase(address) > 0) {
        TracyFree(Address(address));
      } else {
        TracyAlloc(Address(address), live[thread][address] = random() % 1000);
      }
    }
  };
  { const std::array<std::jthread, 3> threads{std::jthread(work, 0), std::jthread(work, 1), std::jthread(work, 2)}; }
  std::size_t bytes = 0;
  for (const auto& of_thread : live) {
    for (const auto& [address, size] : of_thread) bytes += size;
  }
  std::printf("[%zu,%zu]", bytes, live[0].size() + live[1].size() + live[2].size());
}

// Prints its region after a capture of its own, as a seed for the fuzzer.
void Image(unsigned /*unused*/) {
  ludus::profiling::BeginCapture(ludus::fuzz::kImageChunks);
  TracyAppInfo("seed", 4);
  TracyPlotConfig("Load", tracy::PlotFormatType::Percentage, false, true, 0);
  TracyPlot("Load", 0.5);
  TracySectionLeave(TracySectionEnter("Menu"));
  FrameMarkNamed("Render");
  FrameMarkNamed("Render");
  FrameMarkStart("Audio");
  Names(2);
  Jobs<true>(0);
  ZoneScopedN("Open");
  ZoneText("text", 4);
  ZoneValue(1);
  ludus::profiling::EndCapture();
  const std::string image =
      ludus::fuzz::ImageOf(ludus::probe::process.views.Mapped(), ludus::probe::process.own.buffer);
  std::fwrite(image.data(), 1, image.size(), stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(unsigned)> modes{
      {"game", Game},         {"late", Late},           {"hitch", Hitch},   {"names", Names}, {"jobs", Jobs<false>},
      {"native", Jobs<true>}, {"scheduler", Scheduler}, {"blocks", Blocks}, {"image", Image}, {"stray", Stray}};
  if (argc < 2) return 2;
  modes.at(argv[1])(argc > 2 ? static_cast<unsigned>(std::stoul(argv[2])) : 0);
}
