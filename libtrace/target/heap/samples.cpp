#include "libtrace/target/heap/samples.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "libtrace/target/heap/accounts.hpp"
#include "libtrace/target/heap/backtrace.hpp"
#include "libtrace/target/shared/control.hpp"

namespace ludus::heap {
namespace {

constexpr std::size_t kDeepestStack = 256;
// Once the tree is this full, a new stack keeps only its innermost call.
constexpr std::uint32_t kCrowdedNodes = CallLedger::kMostNodes / 8 * 7;
constexpr std::size_t kFewestSlots = 1024;

constinit Word seed = 0;

Word Mixed(Word bits) {
  bits = (bits ^ bits >> 32U) * 0xD6E8FEB86659FD93U;
  bits = (bits ^ bits >> 32U) * 0xD6E8FEB86659FD93U;
  return bits ^ bits >> 32U;
}

Word CurrentInterval() {
  const Samples& samples = process.samples;
  const Word grown = samples.allocated.load(std::memory_order_relaxed) / kSamplesInAllBytes;
  return samples.interval != 0 ? samples.interval : std::clamp<Word>(grown, 1, kLongestGrownInterval);
}

void BeginStretch(Account& account) {
  account.stretch_bytes = CurrentInterval();
  const Word chance = Mixed(account.stretch_end + seed + Mixed(reinterpret_cast<std::uintptr_t>(&account)));
  account.next_sample.Set(account.stretch_end + ((chance >> 32U) * account.stretch_bytes >> 32U));
  account.stretch_end += account.stretch_bytes;
}

// Zero if it is not there, and the tree has `most` nodes already.
std::uint32_t NodeOf(std::uint32_t caller, Word place, std::uint32_t most) {
  Samples& samples = process.samples;
  CallLedger& calls = *samples.calls;
  std::uint32_t& bucket =
      samples.buckets[((place + (Word{caller} << 24U)) * 0x9E3779B97F4A7C15U >> 40U) % samples.buckets.size()];
  for (std::uint32_t node = bucket; node != 0; node = calls.nodes[node].next_in_bucket) {
    if (calls.nodes[node].place == place && calls.nodes[node].caller == caller) return node;
  }
  const std::uint32_t node = calls.nodes_used.load(std::memory_order_relaxed);
  if (node >= most) return 0;
  calls.nodes[node] = {caller, std::exchange(bucket, node), place, 0, 0, 0, 0};
  calls.nodes_used.store(node + 1, std::memory_order_release);
  return node;
}

std::uint32_t NodeOfStack(std::span<const Word> places) {
  std::uint32_t node = 0;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    node = NodeOf(node, *place, kCrowdedNodes);
    if (node != 0) continue;
    const std::uint32_t rest = NodeOf(0, kTreeIsFull, CallLedger::kMostNodes);
    node = NodeOf(rest, places.front(), CallLedger::kMostNodes);
    return node != 0 ? node : rest;
  }
  return node;
}

void Change(std::uint32_t index, Word allocated, Word live) {
  CallLedger& calls = *process.samples.calls;
  CallNode& node = calls.nodes[index];
  node.live_at_peak = calls.LiveAtPeak(node);
  node.noted_peak = calls.peaks;
  node.allocated += allocated;
  node.live += live;
}

std::size_t HomeOf(const void* address) {
  return (reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15U >> 24U) & (process.samples.slot_count - 1);
}

// The block's, or else an empty one.
Samples::Slot& SlotOf(const void* address) {
  const Samples& samples = process.samples;
  std::size_t index = HomeOf(address);
  while (samples.slots[index].address != nullptr && samples.slots[index].address != address)
    index = (index + 1) & (samples.slot_count - 1);
  return samples.slots[index];
}

bool GrowSlots() {
  Samples& samples = process.samples;
  const std::span old(samples.slots, samples.slot_count);
  const std::size_t count = std::max(2 * old.size(), kFewestSlots);
  const probe::KeepErrno keep_errno;
  void* const memory = mmap(nullptr, count * sizeof old[0], PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  KeepFromChildren(memory, count * sizeof old[0]);
  samples.slots = static_cast<Samples::Slot*>(memory);
  samples.slot_count = count;
  for (const Samples::Slot& slot : old) {
    if (slot.address != nullptr) SlotOf(slot.address) = slot;
  }
  if (!old.empty()) munmap(old.data(), old.size_bytes());
  return true;
}

// False if there is no memory to.
bool Remember(const void* address, const Block& block) {
  Samples& samples = process.samples;
  if (2 * samples.slots_used >= samples.slot_count && !GrowSlots()) return false;
  Samples::Slot& slot = SlotOf(address);
  if (slot.address == nullptr) ++samples.slots_used;
  slot = {address, block};
  process.sizes.MarkSampled(address);
  return true;
}

}  // namespace

void StartSampling(CallLedger& calls, Word interval) {
  seed = Mixed(profiling::NowTicks());
  // These are asked now, since a filter that the program adds later may forbid it.
  if (getcwd(calls.first_folder.data(), calls.first_folder.size()) == nullptr) calls.first_folder[0] = 0;
  CallLedger::Path& program = calls.modules[0];
  if (getauxval(AT_BASE) == 0) {  // The loader was run as the program, and was given this one's path.
    std::strncpy(program.data(), program_invocation_name, program.size() - 1);
  } else if (readlink("/proc/self/exe", program.data(), program.size() - 1) < 0) {
    program[0] = 0;
  }
  calls.modules_used = calls.nodes_used = 1;
  ForgetLoadedCode();
  process.samples.calls = &calls;
  process.samples.interval = interval;
}

Word WeightOfSample(Account& account, std::size_t size) {
  if (process.samples.calls == nullptr) {
    account.next_sample.Set(UINT64_MAX);
    return 0;
  }
  const Word allocated = account.allocated_bytes.get();
  if (account.stretch_bytes == 0) {
    account.stretch_end = allocated - size;
    BeginStretch(account);
  }
  // The next sample is less than two stretches away, so a block this large always comes here.
  if (size >= 2 * account.stretch_bytes) {
    account.next_sample.Add(size);
    account.stretch_end += size;
    // Such blocks never end a stretch, so without this the interval could not grow past them.
    if (CurrentInterval() >= 2 * account.stretch_bytes) {
      account.stretch_end = allocated;
      BeginStretch(account);
    }
    return size;
  }
  Word weight = 0;
  for (; account.next_sample.get() < allocated; BeginStretch(account)) weight += account.stretch_bytes;
  return weight;
}

void Sample(void* address, std::size_t size, Word weight) {
  Samples& samples = process.samples;
  std::array<Word, kDeepestStack> places;  // NOLINT(cppcoreguidelines-pro-type-member-init): most of it stays unused.
  bool remembered = false;
  {
    const Uncounted uncounted;
    const std::size_t depth = Backtrace(*samples.calls, places);
    const Locked locked;
    const Block block{size, weight, NodeOfStack({places.data(), depth})};
    remembered = Remember(address, block);
    Change(block.node, weight, remembered ? weight : 0);
    samples.allocated.store(samples.allocated.load(std::memory_order_relaxed) + weight, std::memory_order_relaxed);
  }
  if (!remembered) NoteFinding(kSaturated);
}

Block TakeSampled(const void* address) {
  const Locked locked;
  Samples& samples = process.samples;
  const std::size_t mask = samples.slot_count - 1;
  auto hole = static_cast<std::size_t>(&SlotOf(address) - samples.slots);
  const Block block = samples.slots[hole].block;
  // Those that were pushed past it move back, or they would no longer be found.
  for (std::size_t next = (hole + 1) & mask; samples.slots[next].address != nullptr; next = (next + 1) & mask) {
    if (((next - HomeOf(samples.slots[next].address)) & mask) >= ((next - hole) & mask))
      samples.slots[std::exchange(hole, next)] = samples.slots[next];
  }
  samples.slots[hole] = {};
  --samples.slots_used;
  return block;
}

void PutSampled(const void* address, const Block& block) {
  const Locked locked;
  Remember(address, block);  // It has just left, so there is room.
}

void ChangeNode(const Block& block, Word allocated, Word live) {
  const Locked locked;
  Change(block.node, allocated, live);
}

}  // namespace ludus::heap
