// A game loop whose slow frames each have one known cause.
//
//   hitches causes                  the frames below, and a leak
//   hitches soak SECONDS AT...      a sleep at each of those seconds, while threads come and go
//   hitches allocate [MESHES]       only the allocations of those frames
//
// With "-and-crash" after its name, a mode ends in SIGKILL.

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "ludus/profiling.hpp"

using namespace std::chrono_literals;

namespace {

constexpr int kLockFrame = 5;
constexpr int kSleepFrame = 10;
constexpr int kPreemptedFrame = 15;
constexpr int kOutsideFrame = 20;
constexpr int kFrames = 25;
constexpr int kMeshes = 4000;
constexpr auto kHitch = 200ms;

std::mutex assets;
std::atomic<bool> holds_assets;
std::atomic<bool> crowded;

// So that the compiler keeps the allocation.
[[gnu::always_inline]] inline void* Used(void* block) {
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

[[gnu::always_inline]] inline void Work(std::chrono::nanoseconds cpu_time) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  for (const auto end = now() + cpu_time; now() < end;) {
    for (int step = 0; step < 100'000; ++step) asm volatile("");
  }
}

}  // namespace

// These have plain names, for the tests to find.
extern "C" {

[[gnu::noinline]] void TakeAssets() {
  LUDUS_PROFILE_SCOPE("Assets");
  const std::lock_guard lock(assets);
}

[[gnu::noinline]] void WaitForDisk(bool slow) {
  LUDUS_PROFILE_SCOPE("Stream");
  std::this_thread::sleep_for(slow ? kHitch : 1ms);
}

[[gnu::noinline]] void Simulate(std::chrono::nanoseconds time) {
  LUDUS_PROFILE_SCOPE("Simulate");
  Work(time);
}

[[gnu::noinline]] void CompileShaders() {
  for (const auto end = std::chrono::steady_clock::now() + kHitch; std::chrono::steady_clock::now() < end;) Work(1ms);
}

[[gnu::noinline]] void LeakTextures() {
  for (int block = 0; block < 4000; ++block) Used(new char[100]);
}

[[gnu::noinline]] void BuildMeshes(int count) {
  for (int block = 0; block < count; ++block) std::free(Used(std::malloc(300)));
}

[[gnu::noinline]] void UnpackLevel() { std::free(Used(std::calloc(30, 1U << 20U))); }
}

namespace {

// The threads share this one's CPU.
std::vector<std::thread> StartNeighbours() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  crowded = true;
  std::vector<std::thread> neighbours(20);
  for (std::thread& neighbour : neighbours) {
    neighbour = std::thread([] {
      while (crowded) {
      }
    });
  }
  return neighbours;
}

std::thread HoldAssets() {
  std::thread loader([] {
    pthread_setname_np(pthread_self(), "loader");
    const std::lock_guard lock(assets);
    holds_assets = true;
    std::this_thread::sleep_for(kHitch);
  });
  while (!holds_assets) sched_yield();
  return loader;
}

void Allocate(int frame, int meshes) {
  if (frame == 2) UnpackLevel();
  LeakTextures();
  BuildMeshes(meshes);
}

void ShowCauses() {
  cpu_set_t all;
  sched_getaffinity(0, sizeof all, &all);
  std::vector<std::thread> threads;
  for (int frame = 0; frame < kFrames; ++frame) {
    LUDUS_PROFILE_FRAME();
    if (frame == kLockFrame) threads.push_back(HoldAssets());
    if (frame == kPreemptedFrame) std::ranges::move(StartNeighbours(), std::back_inserter(threads));
    TakeAssets();
    Simulate(10ms);
    if (crowded.exchange(false)) sched_setaffinity(0, sizeof all, &all);
    WaitForDisk(frame == kSleepFrame);
    if (frame == kOutsideFrame) CompileShaders();
    Allocate(frame, kMeshes);
  }
  LUDUS_PROFILE_FRAME();
  for (std::thread& thread : threads) thread.join();
}

void Soak(double seconds, std::vector<double> hitches_at, bool crashes) {
  LUDUS_PROFILE_SCOPE("Soak");
  const auto start = std::chrono::steady_clock::now();
  for (double now = 0; now < seconds;
       now = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()) {
    LUDUS_PROFILE_FRAME();
    std::thread(Simulate, 200us).join();
    WaitForDisk(std::erase_if(hitches_at, [&](double at) { return at <= now; }) > 0);
  }
  if (crashes) raise(SIGKILL);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  if (mode == "causes") {
    ShowCauses();
  } else if (mode.starts_with("allocate")) {
    for (int frame = 0; frame < kFrames; ++frame) Allocate(frame, count > 2 ? std::stoi(words[2]) : kMeshes);
  } else if (mode.starts_with("soak") && count > 2) {
    std::vector<double> hitches_at;
    for (int word = 3; word < count; ++word) hitches_at.push_back(std::stod(words[word]));
    Soak(std::stod(words[2]), hitches_at, mode.ends_with("-and-crash"));
  } else {
    return 2;
  }
  if (mode.ends_with("-and-crash")) raise(SIGKILL);
}
