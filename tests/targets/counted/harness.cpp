// Benchmarks of every kind that Google Benchmark reports. SLOW in the environment makes Tiny four times as slow, and
// BROKEN makes it fail.

#include <cstdlib>

#include <benchmark/benchmark.h>

namespace {

void Multiply(benchmark::State& state, std::int64_t steps) {
  std::uint64_t value = 3;
  while (state.KeepRunning()) {
    for (std::int64_t step = 0; step < steps; ++step) {
      value = value * value + 1;
      benchmark::DoNotOptimize(value);
    }
  }
}

void Tiny(benchmark::State& state) {
  if (std::getenv("BROKEN") != nullptr) return state.SkipWithError("no input");
  Multiply(state, std::getenv("SLOW") != nullptr ? 400 : 100);
}

void Sized(benchmark::State& state) {
  Multiply(state, state.range(0));
  state.counters["steps"] = static_cast<double>(state.range(0));
  state.SetItemsProcessed(state.iterations() * state.range(0));
  state.SetComplexityN(state.range(0));
}

void Fails(benchmark::State& state) { state.SkipWithError("it always fails"); }

}  // namespace

int main(int count, char** arguments) {
  benchmark::RegisterBenchmark("Tiny", Tiny);
  benchmark::RegisterBenchmark("Micro", Sized)->Arg(1000)->Arg(4000)->Unit(benchmark::kMicrosecond)->Complexity();
  benchmark::RegisterBenchmark("Milli", Sized)->Arg(100'000)->Unit(benchmark::kMillisecond);
  benchmark::RegisterBenchmark("Second", Sized)->Arg(50'000)->Unit(benchmark::kSecond);
  benchmark::RegisterBenchmark("Fails", Fails);
  benchmark::Initialize(&count, arguments);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
