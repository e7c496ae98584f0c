#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <ludus/profiling.hpp>

#include "tests/targets/stacks/burn.hpp"

// A program whose call stacks are known. Its first argument chooses what it does.

namespace work {

[[gnu::noinline]] void Hot(int microseconds) { Burn(microseconds); }

template <class Tag>
[[gnu::noinline]] int Cold() {
  Burn(10'000);
  return sizeof(Tag);
}

[[gnu::noinline]] void Shares(int hot_microseconds) {
  for (int round = 0; round < 10; ++round) {
    Hot(hot_microseconds);
    LUDUS_PROFILE_SCOPE("Chill");
    Cold<char>();
  }
}

[[gnu::noinline]] void InThread() { Burn(100'000); }
[[gnu::noinline]] void InFork() { Burn(100'000); }
[[gnu::noinline]] void InHandler(int /*signal*/) { Burn(100'000); }

[[gnu::noinline]] void ReadsClock() {
  for (const std::clock_t start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 10;) {
    for (int step = 0; step < 10'000; ++step) {
      timespec now{};
      clock_gettime(CLOCK_MONOTONIC, &now);
    }
  }
}

[[gnu::noinline]] void Family(char* program, const char* plugin) {
  std::thread(InThread).join();
  reinterpret_cast<void (*)()>(dlsym(dlopen(plugin, RTLD_NOW), "InPlugin"))();
  std::signal(SIGUSR1, InHandler);
  std::raise(SIGUSR1);
  ReadsClock();
  if (fork() == 0) {
    InFork();
    execl(program, program, "shares", "1000", nullptr);
    _exit(1);
  }
  wait(nullptr);
}

// Each level takes a quarter of a kilobyte.
[[gnu::noinline]] void Descend(int levels) {
  std::array<char, 240> room{};
  levels > 0 ? Descend(levels - 1) : Hot(100'000);
  asm volatile("" : : "r"(room.data()) : "memory");
}

[[gnu::noinline]] void Serve() {
  for (const std::time_t start = std::time(nullptr); access("stop", F_OK) != 0 && std::time(nullptr) < start + 60;) {
    std::thread(Hot, 5000).join();
    Cold<char>();
  }
}

}  // namespace work

int main(int count, char** words) {
  const std::string_view mode = count > 1 ? words[1] : "";
  if (mode == "shares" && count > 2) work::Shares(std::atoi(words[2]));
  if (mode == "family" && count > 2) work::Family(words[0], words[2]);
  if (mode == "deep") work::Descend(160);
  if (mode == "serve") work::Serve();
  return 0;
}
