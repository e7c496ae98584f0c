#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include <ludus/profiling.hpp>

#include "libtrace/target/shared/control.hpp"

// probe_cost             prints the nanoseconds of the floor, a span and a snapshot of 20 gauges
// probe_cost SECONDS     makes five million spans a second, and prints how many in all and how long it took
// probe_cost jobs COUNT  makes that many jobs of four spans, some of which allocate

namespace {

using namespace ludus::profiling;

constexpr std::size_t kBurst = 4000;

std::array<std::array<std::uint64_t, 2>, 2 * kBurst> floor_records;

// The least that any tracer does: two readings of the clock and two 16-byte stores.
[[gnu::noinline]] void Floor() {
  for (std::size_t index = 0; index < floor_records.size(); index += 2) {
    floor_records[index] = {1, ludus::probe::ReadTicks(true)};
    floor_records[index + 1] = {2, ludus::probe::ReadTicks(true)};
    asm volatile("" : : "r"(floor_records.data()) : "memory");
  }
}

[[gnu::noinline]] void Spans() {
  for (std::size_t index = 0; index < kBurst; ++index) {
    LUDUS_PROFILE_SCOPE("Span");
    asm volatile("" : : : "memory");
  }
}

[[gnu::noinline]] void Snapshots() {
  std::array<GaugeValue, 20> values;
  for (std::size_t index = 0; index < kBurst / 20; ++index) {
    for (std::size_t id = 0; id < values.size(); ++id) values[id] = {static_cast<GaugeId>(id), index + id};
    RecordGauges(values);
  }
}

// In turns and in short bursts, so that all three meet the same noise; the recorder catches up between them.
void PrintCosts() {
  constexpr std::array<void (*)(), 3> kJobs{Floor, Spans, Snapshots};
  constexpr std::array<double, 3> kOperations{kBurst, kBurst, kBurst / 20.0};
  std::array<std::vector<double>, 3> costs;
  for (int round = 0; round < 1000; ++round, usleep(2000)) {
    for (std::size_t job = 0; job < kJobs.size(); ++job) {
      const std::uint64_t start = NowTicks();
      kJobs[job]();
      costs[job].push_back(static_cast<double>(NowTicks() - start) / kOperations[job]);
    }
  }
  for (std::vector<double>& each : costs) {
    std::sort(each.begin(), each.end());
    std::printf("%f ", each[each.size() / 2]);
  }
}

void Sustain(std::uint64_t seconds) {
  constexpr std::uint64_t kNsPerSpan = 200;
  const std::uint64_t start = NowTicks();
  std::uint64_t spans = 0;
  for (; spans * kNsPerSpan < seconds * 1'000'000'000; spans += kBurst) {
    while (NowTicks() - start < spans * kNsPerSpan) usleep(200);
    Spans();
  }
  std::printf("%lu %f", static_cast<unsigned long>(spans), static_cast<double>(NowTicks() - start) / 1e9);
}

void RunJobs(std::uint64_t count) {
  for (std::uint64_t job = 0; job < count; ++job) {
    LUDUS_PROFILE_SCOPE("Job");
    std::vector<std::uint64_t> values;
    {
      LUDUS_PROFILE_SCOPE("Fill");
      for (std::uint64_t value = 0; value < job % 40; ++value) values.push_back(value * 7919 % 101);
    }
    LUDUS_PROFILE_SCOPE("Use");
    LUDUS_PROFILE_SCOPE("Sort");
    std::sort(values.begin(), values.end());
    asm volatile("" : : "r"(values.data()) : "memory");
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    RunJobs(std::stoul(argv[2]));
  } else if (argc > 1) {
    Sustain(std::stoul(argv[1]));
  } else {
    PrintCosts();
  }
}
