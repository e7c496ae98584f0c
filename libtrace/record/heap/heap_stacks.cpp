#include "libtrace/record/heap/heap_stacks.hpp"

#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include <fmt/format.h>

#include "libtrace/model/stack_names.hpp"
#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

static_assert(heap::kSamplesInAllBytes == kLeastHeapSamples);

// The samples of a process are not kept by thread.
constexpr int kAllThreads = 0;
constexpr std::size_t kDeepestHeapStack = 1024;

std::string TextOfPath(const heap::CallLedger::Path& path) { return {path.data(), strnlen(path.data(), path.size())}; }

// A relative path was opened from the folder that the process was in then, which is likely one of these two.
std::string ResolvedPath(int pid, const heap::CallLedger& calls, const std::string& path) {
  for (const std::filesystem::path folder : {fmt::format("/proc/{}/cwd", pid), TextOfPath(calls.first_folder)}) {
    std::error_code error;
    const std::filesystem::path real = std::filesystem::canonical(folder / path, error);
    if (!error) return real;
  }
  return path;
}

}  // namespace

HeapStacks::HeapStacks(const Subject& subject, bool no_inline)
    : subject_(subject),
      types_{subject.trace.measures.Intern(MeasureKind::kWeight, kAllocatedSamples, "bytes"),
             subject.trace.measures.Intern(MeasureKind::kWeight, kLeakedSamples, "bytes"),
             subject.trace.measures.Intern(MeasureKind::kWeight, kPeakSamples, "bytes")},
      pipeline_(subject, no_inline, 0) {
  stacks::LoadLibdw();
}

// Each module is taken to be mapped whole at the address of its first place.
void HeapStacks::Follow(int pid, const heap::CallLedger& calls) {
  const std::uint32_t used = std::min(calls.modules_used.load(), heap::CallLedger::kMostModules);
  for (std::uint32_t& seen = modules_seen_[pid]; seen < used; ++seen) {
    const std::string path = ResolvedPath(pid, calls, TextOfPath(calls.modules.at(seen)));
    struct stat status {};
    // A mapping with no inode would be taken for generated code.
    const std::uint64_t inode = stat(path.c_str(), &status) == 0 ? status.st_ino : UINT64_MAX;
    const std::uint64_t start = std::uint64_t{seen + 1} << heap::kOffsetBits;
    gatherer_.processes().Map(
        pid, {start, start + (std::uint64_t{1} << heap::kOffsetBits), 0, inode, path, ClockNs(CLOCK_REALTIME)});
  }
}

void HeapStacks::Add(int pid, const heap::LedgerWithCalls& shared, Live live) {
  const heap::CallLedger& calls = shared.calls;
  const std::uint32_t used = std::min(calls.nodes_used.load(), heap::CallLedger::kMostNodes);
  Follow(pid, calls);
  // A peak is noted at the first free after it.
  const bool ends_at_peak = shared.ledger.Sum().LiveBytes() > shared.ledger.peak_bytes;
  stacks::Processes& processes = gatherer_.processes();
  stacks::Process& process = processes[pid];
  std::vector<stacks::Place*> places;
  std::vector<Measure> weights;
  for (std::uint32_t index = 0; index < used; ++index) {
    const heap::CallNode node = calls.nodes.at(index);
    if (node.allocated == 0) continue;
    const std::array<heap::Word, 3> bytes{node.allocated, live == Live::kLeaked ? node.live : 0,
                                          ends_at_peak ? node.live : calls.LiveAtPeak(node)};
    weights.clear();
    for (std::size_t type = 0; type < (live == Live::kUnknown ? 1 : bytes.size()); ++type) {
      // One sample of nothing shows that a type was measured.
      if (!std::exchange(has_samples_.at(type), true) || bytes.at(type) > 0)
        weights.push_back({MeasureKind::kWeight, types_.at(type),
                           static_cast<std::int64_t>(std::min<heap::Word>(bytes.at(type), INT64_MAX))});
    }
    places.clear();
    auto ending = stacks::Unwound::kOutermost;
    for (std::uint32_t call = index; call != 0 && call < used && places.size() < kDeepestHeapStack;
         call = calls.nodes.at(call).caller) {
      const heap::Word place = calls.nodes.at(call).place;
      if (stacks::Place* const known = processes.PlaceAt(pid, process, place, false)) {
        places.push_back(known);
        continue;
      }
      ending = place == heap::kDeeperThanKept || place == heap::kTreeIsFull ? stacks::Unwound::kCutShort
                                                                            : stacks::Unwound::kUnknown;
      break;
    }
    // The loader's first instructions, which run the constructors of libraries, have no table.
    if (ending == stacks::Unwound::kUnknown && !places.empty() && places.back()->module.name().starts_with("ld-"))
      ending = stacks::Unwound::kOutermost;
    gatherer_.Add({ClockNs(), pid, kAllThreads, ending, WithMeasures(weights, ""), true}, places);
  }
  if (used > 1) subject_.threads->Name(pid, kAllThreads, "all threads");
  processes.Exit(pid, kAllThreads);
  modules_seen_.erase(pid);
}

bool HeapStacks::Drain(bool stopped, Batch& batch) {
  return pipeline_.Drain(
      stopped, [this] { return gatherer_.Take(); }, batch);
}

}  // namespace ludus::trace
