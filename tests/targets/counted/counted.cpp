// counted [threads | children | avx512 | killed]: fixed work for a simulated processor to count, inside the probe's
// spans. EXTRA adds steps to Solve, and MOVED takes as many from Collide.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>

#include "ludus/profiling.hpp"

#ifndef EXTRA
#define EXTRA 0
#endif
#ifndef MOVED
#define MOVED 0
#endif

namespace {

[[gnu::always_inline]] inline void Steps(int count) {
  volatile int step = 0;
  while (step < count) step = step + 1;
}

}  // namespace

[[gnu::noinline]] void Solve() { Steps(100'000 + EXTRA + MOVED); }
[[gnu::noinline]] void Collide() { Steps(400'000 - MOVED); }
[[gnu::noinline]] void InChild() { Steps(50'000); }

[[gnu::noinline]] void Frames() {
  for (int frame = 0; frame < 10; ++frame) {
    LUDUS_PROFILE_SCOPE("Frame");
    Solve();
    Collide();
  }
}

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  if (mode == "child") {
    InChild();
    return 0;
  }
  if (mode == "threads") {
    const std::jthread first(Frames);
    const std::jthread second(Frames);
    return 0;
  }
  Frames();
  if (mode == "children") {
    if (fork() == 0) {
      InChild();
      execl(arguments[0], arguments[0], "child", nullptr);
    }
    wait(nullptr);
  }
  if (mode == "killed" && fork() == 0) return kill(getppid(), SIGKILL);
  if (mode == "killed") pause();
#ifdef __x86_64__
  if (mode == "avx512") asm volatile("vpaddd %zmm1, %zmm2, %zmm3");
#endif
  return 0;
}
