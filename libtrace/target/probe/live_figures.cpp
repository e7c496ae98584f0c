#include "libtrace/target/probe/live_figures.hpp"

#include "libtrace/target/probe/on_demand.hpp"
#include "libtrace/target/probe/own_capture.hpp"
#include "libtrace/target/probe/registry.hpp"

// Every figure is an atomic of its own, so that no thread waits for another and a signal handler may join in.

namespace ludus::probe {
namespace {

// The weight of the newest value, as in `ludus-prof stats`.
constexpr double kLiveSmoothing = 0.1;

struct BlockFigures {
  std::atomic<Word> count;
  std::atomic<Word> max_ns;
  std::atomic<Word> in_frame_ns;
  std::atomic<double> avg_ns;
  std::atomic<double> avg_frame_ns;
};

struct TallyFigures {
  std::atomic<bool> seen;
  std::atomic<Word> frame;
  std::atomic<Word> prev_frame;
  std::atomic<Word> max_frame;
  std::atomic<Word> total;
};

struct LiveTables {
  static constexpr std::size_t kSlots = 2 * kMostDefinitions;  // So never much more than half full.

  std::atomic<Word> marks;
  std::atomic<std::uint32_t> blocks_seen;
  TallyFigures dropped_blocks;
  std::array<TallyFigures, 1 + kMostTallies> tallies;       // By number. The first counts new names.
  std::array<std::atomic<std::uint32_t>, kSlots> arrivals;  // One more than each slot that is in use.
  std::array<std::atomic<std::uint32_t>, kSlots> ids;       // With open addressing.
  std::array<BlockFigures, kSlots> blocks;

  // The block's slot, or else the empty one that would be its.
  [[nodiscard]] std::size_t SlotOf(std::uint32_t id) const {
    std::size_t slot = id % kSlots;
    for (std::uint32_t found = 0; (found = ids[slot].load()) != 0 && found != id;) slot = (slot + 1) % kSlots;
    return slot;
  }
};
constinit OnDemand<LiveTables> live_tables;
constinit std::atomic<void*> the_profiler{nullptr};

template <class Number, class Change>
void Update(std::atomic<Number>& figure, Change change) {
  for (Number old = figure.load(); !figure.compare_exchange_weak(old, change(old));) {
  }
}

void Smooth(std::atomic<double>& average, Word value, bool first) {
  Update(average, [&](double old) {
    const auto newest = static_cast<double>(value);
    const double next = first ? newest : old + kLiveSmoothing * (newest - old);
    return next < 1 ? 0 : next;  // Or it would never get back to zero.
  });
}

void Count(TallyFigures& tally, Word amount) {
  tally.frame += amount;
  tally.total += amount;
}

BlockFigures& FiguresOf(LiveTables& tables, std::uint32_t id) {
  for (;;) {
    const std::size_t slot = tables.SlotOf(id);
    if (std::uint32_t none = 0; tables.ids[slot] != id) {
      if (!tables.ids[slot].compare_exchange_strong(none, id)) continue;
      tables.arrivals[tables.blocks_seen++] = static_cast<std::uint32_t>(slot + 1);
      Count(tables.tallies[0], 1);
    }
    return tables.blocks[slot];
  }
}

// Calls visit(definition, name) for each.
template <class Visit>
void ForEachDefinition(Visit visit) {
  if (!Initialize() || !process.views.definitions.Reach(SIZE_MAX)) return;
  const profiling::ProfileBuffer buffer = process.views.Mapped().memory;
  for (std::size_t index = 0, size = kTables.definitions.Size(buffer); index < size; ++index) {
    if (const Definition* const found = kTables.definitions.Find(buffer, index))
      visit(*found, std::string_view(process.views.text.start<char>() + found->name.offset, found->name.size));
  }
}

void VisitLiveFigures(const LiveVisitor& visitor) {
  const LiveTables* const tables = live_tables.Get();
  if (tables == nullptr) return;
  const Word frames = std::max<Word>(tables->marks, 1) - 1;
  const auto visit_tally = [&](std::string_view name, const TallyFigures& tally) {
    visitor.tally(visitor.context, {name, tally.frame, tally.prev_frame, tally.max_frame, tally.total, frames});
  };
  const auto visit_block = [&](std::string_view name, std::uint32_t id) {
    const std::size_t slot = tables->SlotOf(id);
    const BlockFigures& block = tables->blocks[slot];
    if (tables->ids[slot] != id || block.count == 0) return;
    const double share = frames > 0 ? block.avg_frame_ns.load() : static_cast<double>(block.in_frame_ns);
    visitor.block(visitor.context, {name, block.count, block.avg_ns, share, block.max_ns});
  };
  visit_tally("system.profiler.name_lookups", tables->tallies[0]);
  if (tables->dropped_blocks.total > 0) visit_tally("system.profiler.dropped_blocks", tables->dropped_blocks);
  visit_block("?", kUnnamed);
  ForEachDefinition([&](const Definition& definition, std::string_view name) {
    if (definition.kind == DefinitionKind::kSite) visit_block(name, definition.id);
    if (definition.kind == DefinitionKind::kTally && definition.number <= kMostTallies)
      visit_tally(name, tables->tallies[definition.number]);
  });
}

std::string_view ThreadCaller() {
  std::string_view key;
  if (this_thread == nullptr || this_thread->caller == 0) return key;
  ForEachDefinition([&](const Definition& definition, std::string_view name) {
    if (definition.id == this_thread->caller) key = name;
  });
  return key;
}

void BeginFor(std::string_view name, std::uint32_t coroutine, std::string_view caller, std::string_view fallback) {
  Thread* const thread = CurrentThread();
  if (thread == nullptr || !profiling::IsCaptureActive()) return BeginBlock(name, coroutine);
  const std::uint32_t own = thread->caller;
  if (!caller.empty() || own == 0) thread->caller = TextId(caller.empty() ? fallback : caller);
  BeginBlock(name, coroutine);
  thread->caller = own;
}

// It is in this file because a linker takes this one from the archive for any program that has a span or a frame.
constexpr Entry kEntry{.start_stream = StartStream,
                       .halt_own_capture = HaltOwnCapture,
                       .end_stream = EndStream,
                       .view_own_capture = ViewOwnCapture,
                       .discard_exported_capture = DiscardExportedCapture,
                       .has_unexported_trace = profiling::HasUnexportedTrace,
                       .is_capture_active = profiling::IsCaptureActive,
                       .recording_hold = profiling::GetRecordingHold,
                       .begin = BeginFor,
                       .finish = FinishBlock,
                       .thread_caller = ThreadCaller,
                       .mark_frame = profiling::MarkFrame,
                       .add_tally = profiling::AddTally,
                       .keep_live_figures = [] { profiling::detail::keeps_live_figures = true; },
                       .visit_live_figures = VisitLiveFigures,
                       .profiler = &the_profiler};

}  // namespace

void AddLiveRun(std::uint32_t block, std::uint64_t duration_ns, std::uint64_t unshared_ns) {
  LiveTables* const tables = live_tables.Get();
  if (tables == nullptr) return;
  BlockFigures& figures = FiguresOf(*tables, block);
  Smooth(figures.avg_ns, duration_ns, figures.count++ == 0);
  Update(figures.max_ns, [&](Word old) { return std::max(old, duration_ns); });
  figures.in_frame_ns += unshared_ns;
}

void CountDroppedBlock() {
  if (LiveTables* const tables = live_tables.Get()) Count(tables->dropped_blocks, 1);
}

void AddToLiveTally(std::uint32_t tally, std::uint64_t amount) {
  LiveTables* const tables = live_tables.Get();
  if (tables == nullptr || tally - 1 >= kMostTallies) return;
  TallyFigures& figures = tables->tallies[tally];
  if (!figures.seen && !figures.seen.exchange(true)) Count(tables->tallies[0], 1);
  Count(figures, amount);
}

// What came before the first mark belongs to no frame.
void EndLiveFrame() {
  LiveTables* const tables = live_tables.Get();
  if (tables == nullptr) return;
  const Word whole_frames = tables->marks++;
  for (std::uint32_t index = tables->blocks_seen; index-- > 0;) {
    const std::uint32_t arrival = tables->arrivals[index];
    if (arrival == 0) continue;  // Its thread has yet to store it.
    BlockFigures& block = tables->blocks[arrival - 1];
    const Word in_frame_ns = block.in_frame_ns.exchange(0);
    if (whole_frames > 0) Smooth(block.avg_frame_ns, in_frame_ns, whole_frames == 1);
  }
  const auto end_frame = [&](TallyFigures& tally) {
    const Word count = tally.frame.exchange(0);
    if (whole_frames == 0) return;
    tally.prev_frame = count;
    Update(tally.max_frame, [&](Word old) { return std::max(old, count); });
  };
  end_frame(tables->dropped_blocks);
  for (std::uint32_t number = 0; number <= TallyCount(); ++number) end_frame(tables->tallies[number]);
}

[[gnu::used]] const Entry* ludus_probe_entry() { return &kEntry; }

static_assert(kEntryVersion == 1);
asm(R"(.pushsection .note.ludus-probe, "a", %note
       .balign 4
       .long 6, 4, 1
       .asciz "ludus"
       .balign 4
       .long ludus_probe_entry - .
       .popsection)");

}  // namespace ludus::probe

constinit std::atomic<bool> ludus::profiling::detail::keeps_live_figures{false};
