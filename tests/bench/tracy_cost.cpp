#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <tracy/TracyC.h>
#include <tracy/Tracy.hpp>

// Prints the nanoseconds of the floor, a zone, a zone in C, a zone with a name made at run time, a zone with a switch
// of fibers, and an allocation with its free. It uses nothing of ours, so that it builds against Tracy itself too.

namespace {

constexpr std::size_t kBurst = 2000;

std::array<std::array<std::uint64_t, 2>, 2 * kBurst> floor_records;

std::uint64_t Ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

// The least that any tracer does: two readings of the clock and two 16-byte stores.
void Floor(std::size_t index) {
  floor_records[2 * index] = {1, Ticks()};
  floor_records[2 * index + 1] = {2, Ticks()};
  asm volatile("" : : "r"(floor_records.data()) : "memory");
}

void Zone(std::size_t /*index*/) { ZoneScoped; }

void ZoneInC(std::size_t /*index*/) {
  TracyCZone(zone, 1);
  TracyCZoneEnd(zone);
}

void NamedZone(std::size_t /*index*/) {
  ZoneScoped;
  ZoneName("a name of 23 characters", 23);
}

void FiberTurn(std::size_t /*index*/) {
#ifdef TRACY_FIBERS
  TracyFiberEnter("fiber");
  { ZoneScoped; }
  TracyFiberLeave;
#endif
}

void Allocation(std::size_t index) {
  TracyAlloc(&floor_records[index], 16);
  TracyFree(&floor_records[index]);
}

template <void (*kOperation)(std::size_t)>
[[gnu::noinline]] double TimeBurst() {
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t index = 0; index < kBurst; ++index) kOperation(index);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / kBurst;
}

}  // namespace

// In turns and in short bursts, so that all meet the same noise; the recorder catches up between them.
int main() {
  constexpr std::array kJobs{TimeBurst<Floor>,     TimeBurst<Zone>,      TimeBurst<ZoneInC>,
                             TimeBurst<NamedZone>, TimeBurst<FiberTurn>, TimeBurst<Allocation>};
  std::array<std::vector<double>, kJobs.size()> costs;
  for (int round = 0; round < 300; ++round, usleep(4000)) {
    for (std::size_t job = 0; job < kJobs.size(); ++job) costs[job].push_back(kJobs[job]());
  }
  for (std::vector<double>& each : costs) {
    std::sort(each.begin(), each.end());
    std::printf("%.1f ", each[each.size() / 2]);
  }
}
