#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "tests/fuzz/pipeline.hpp"
#include "tests/fuzz/target.hpp"

// fuzzer --TARGET [libFuzzer's arguments]; with no target it lists them. tests/fuzz/run is the way in.

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace ludus::fuzz {
namespace {

constexpr std::array kTargets{
    Target{"chrome-json", ReadChromeJson},
    Target{"sgpt", [](std::string_view input) { ReadFile("sgpt", input); }, MutateSgptRecord},
    Target{"typhon", [](std::string_view input) { ReadFile("typhon", input); }, MutateTyphonFile},
    Target{"typhon-stream", [](std::string_view input) { ReadFile("typhon", input); }, MutateTyphonStream},
    Target{"perfetto", [](std::string_view input) { ReadFile("perfetto", input); }, MutatePerfettoPacket},
    Target{"perf-data", [](std::string_view input) { ReadFile("perf-data", input); }},
    Target{"shade-json", [](std::string_view input) { ReadFile("shade-json", input); }},
    Target{"callgrind", [](std::string_view input) { ReadFile("callgrind", input); }},
    Target{"pprof", [](std::string_view input) { ReadFile("pprof", input); }},
    Target{"folded", [](std::string_view input) { ReadFile("folded", input); }},
    Target{"cpuprofile", [](std::string_view input) { ReadFile("cpuprofile", input); }},
    Target{"ninja-log", [](std::string_view input) { ReadFile("ninja-log", input); }},
    Target{"google-benchmark", [](std::string_view input) { ReadFile("google-benchmark", input); }},
    Target{"hyperfine", [](std::string_view input) { ReadFile("hyperfine", input); }},
    Target{"probe", ReadProbeRegion},
};

const Target* chosen = nullptr;

// libFuzzer's own limit is in wall time, which buys less on a busy machine. It takes SIGUSR1 as a request to finish.
void FinishAfterCpuTime(long seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  const itimerspec once{{}, {seconds, 0}};
  timer_t timer{};
  if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 && timer_settime(timer, 0, &once, nullptr) == 0)
    return;
  std::perror("cannot limit the CPU time");
  std::exit(2);
}

}  // namespace

void Mutate(std::string& bytes) {
  constexpr std::size_t kMostGrowth = 64;
  const std::size_t size = bytes.size();
  bytes.resize(size + kMostGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  for (const Target& target : kTargets) {
    if (*count > 1 && (*arguments)[1] == "--" + std::string(target.name)) chosen = &target;
  }
  if (const char* seconds = std::getenv("FUZZ_CPU_SECONDS")) FinishAfterCpuTime(std::atol(seconds));
  if (chosen != nullptr) return 0;
  for (const Target& target : kTargets) std::puts(std::string(target.name).c_str());
  std::exit(*count > 1 ? 2 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->read({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  Random random(seed);
  if (chosen->mutate_inside == nullptr || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(reinterpret_cast<const char*>(data), size);
  chosen->mutate_inside(input, random);
  return input.copy(reinterpret_cast<char*>(data), most);
}

}  // namespace ludus::fuzz
