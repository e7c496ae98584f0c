#include "libtrace/target/probe/fibers.hpp"
#include "libtrace/target/probe/live_figures.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"
#include "ludus/profiling/blocks.hpp"

// Spans at sites, and blocks by name.

namespace ludus::probe {
namespace {

// CPU time is read inside the span at both ends, so that it is never more than the duration.
[[gnu::always_inline]] inline bool WriteBegin(const Writer& writer, std::uint32_t id) {
  const std::size_t detail_words = 1 + std::max<std::size_t>(writer->readings, 1);
  if (writer->dropped_depth > 0 || writer->depth == kMostDepth ||
      !writer.HasRoom(kHeadWords + detail_words + writer->EndWords())) [[unlikely]] {
    if (writer->dropped_depth++ == 0)
      writer->span_drop_cause = writer->depth == kMostDepth ? Drop::kTooDeep : writer->drop_cause;
    CountDropped(&writer.thread(), writer->span_drop_cause);
    return false;
  }
  ++writer->depth;
  writer->room -= writer->EndWords();
  if (writer->caller == 0 && writer->readings == 0) [[likely]] {
    writer.Start(RecordType::kBegin, id, 0);
    writer.Commit(0);
    return true;
  }
  Word* const details = writer.Start(RecordType::kBegin, id, detail_words);
  details[0] = writer->caller;
  writer->meter.ReadAtBegin(details + 1);
  writer.Commit(detail_words);
  return true;
}

// With nothing open, the span began before the capture did.
[[gnu::always_inline]] inline void WriteEnd(const Writer& writer, std::uint32_t id, bool was_dropped) {
  if (was_dropped) [[unlikely]] {
    if (writer->dropped_depth > 0) --writer->dropped_depth;
    return CountDropped(&writer.thread(), writer->span_drop_cause);
  }
  if (writer->depth == 0) return;
  --writer->depth;
  writer->room += writer->EndWords();
  if (writer->readings == 0) [[likely]] {
    writer.Start(RecordType::kEnd, id, 0);
    return writer.Commit(0);
  }
  writer->meter.ReadAtEnd(writer->cursor + kHeadWords);
  writer.Start(RecordType::kEnd, id, writer->readings);
  writer.Commit(writer->readings);
}

// The usual begin or end: a bare record that fits. It calls nothing, so it needs no stack frame. False if this is not
// such a one, and then nothing has changed.
template <RecordType kType>
[[gnu::always_inline]] inline bool WritePlain(std::uint32_t id) {
  constexpr bool kBegins = kType == RecordType::kBegin;
  Thread* const thread = this_thread;
  if (thread == nullptr || thread->writing.load(std::memory_order_relaxed)) return false;
  thread->writing.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const std::uint32_t capture = profiling::detail::capture_number->load(std::memory_order_relaxed);
  const std::uint32_t depth = thread->depth;
  const std::ptrdiff_t room =
      thread->room - static_cast<std::ptrdiff_t>(kHeadWords) + (kBegins ? -kEndWords : kEndWords);
  const bool plain = capture % 2 == 1 && capture == thread->capture && thread->use_tsc && thread->readings == 0 &&
                     (thread->dropped_depth | thread->caller | thread->in_fiber) == 0 &&
                     (kBegins ? depth != kMostDepth && room >= 0 : depth != 0);
  if (plain) [[likely]] {
    Word* const record = thread->cursor;
    Chunk* const chunk = thread->chunk;
    const Word committed = thread->committed + kHeadWords;
    thread->cursor = record + kHeadWords;
    thread->room = room;
    thread->committed = committed;
    thread->depth = kBegins ? depth + 1 : depth - 1;
    record[0] = std::bit_cast<Word>(Head{kType, kHeadWords, id});
    record[1] = ReadTicks(true);
    chunk->committed.store(committed, std::memory_order_release);
  }
  thread->writing.store(false, std::memory_order_release);
  return plain;
}

[[gnu::noinline]] void BeginAnyWay(std::uint32_t id) {
  const Writer writer;
  if (writer && writer->in_fiber != 0) return BeginInFiber(writer, id);
  if (writer) WriteBegin(writer, id);
}

[[gnu::noinline]] void EndAnyWay(std::uint32_t id) {
  const Writer writer;
  if (writer && writer->in_fiber != 0) return EndInFiber(writer, id);
  if (writer) WriteEnd(writer, id, writer->dropped_depth > 0);
}

// The latest open block with this id and of this coroutine, where zero matches any. Null if there is none.
OpenBlock* LatestBlock(Thread& thread, std::uint32_t id, std::uint32_t coroutine) {
  for (std::uint32_t place = thread.block_count; place-- > 0;) {
    OpenBlock& block = thread.blocks[place];
    if ((id == 0 || block.id == id) && (coroutine == 0 || block.coroutine == coroutine)) return &block;
  }
  return nullptr;
}

// Runs of one block overlap in recursion, and in coroutines. A frame counts that time once: the run that stays open
// counts all from its own begin.
std::uint64_t UnsharedNs(const Thread& thread, const OpenBlock& block, std::uint64_t ended_ns) {
  for (std::uint32_t place = 0; place < thread.block_count; ++place) {
    const OpenBlock& other = thread.blocks[place];
    if (other.id == block.id && &other != &block) return std::max(other.began_ns, block.began_ns) - block.began_ns;
  }
  return ended_ns - block.began_ns;
}

std::uint64_t CloseBlock(Thread& thread, OpenBlock& block) {
  if (const Writer writer; writer && writer->capture == block.capture) WriteEnd(writer, block.id, !block.recorded);
  const std::uint64_t ended_ns = profiling::NowTicks();
  const std::uint64_t duration_ns = ended_ns - block.began_ns;
  if (KeepsLiveFigures()) AddLiveRun(block.id, duration_ns, UnsharedNs(thread, block, ended_ns));
  std::copy(&block + 1, thread.blocks.data() + thread.block_count, &block);
  --thread.block_count;
  return duration_ns;
}

}  // namespace

void BeginBlock(std::string_view name, std::uint32_t coroutine) {
  Thread* const thread = CurrentThread();
  // A fiber's block may finish on another thread, so this one keeps nothing of it.
  if (thread != nullptr && thread->in_fiber != 0) return profiling::BeginSite(IdOf(Define({.name = name})));
  if (thread == nullptr || thread->block_count++ >= thread->blocks.size()) {
    if (profiling::IsCaptureActive()) CountDropped(thread, Drop::kTooDeep, 2);
    if (KeepsLiveFigures()) CountDroppedBlock();
    return;
  }
  OpenBlock& block = thread->blocks[thread->block_count - 1];
  block = {IdOf(Define({.name = name})), 0, false, coroutine, profiling::NowTicks()};
  if (const Writer writer; writer) {
    block.capture = writer->capture;
    block.recorded = WriteBegin(writer, block.id);
  }
}

std::optional<std::uint64_t> FinishBlock(std::string_view name, std::uint32_t coroutine, bool unwinds) {
  Thread* const thread = this_thread;
  if (thread == nullptr) return std::nullopt;
  const std::uint32_t id = name.empty() ? 0 : IdOf(Define({.name = name}));
  if (thread->in_fiber != 0) {
    profiling::EndSite(id);
    return std::nullopt;
  }
  if (thread->block_count > thread->blocks.size()) {
    --thread->block_count;
    return std::nullopt;
  }
  OpenBlock* block = LatestBlock(*thread, id, coroutine);
  if (block != nullptr && unwinds) {
    for (OpenBlock* inner = nullptr; (inner = LatestBlock(*thread, 0, coroutine)) != block;)
      CloseBlock(*thread, *inner);
  }
  if (block == nullptr) block = LatestBlock(*thread, id, 0);
  return block != nullptr ? std::optional(CloseBlock(*thread, *block)) : std::nullopt;
}

}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

void BeginSite(std::uint32_t site_id) noexcept {
  if (!probe::WritePlain<probe::RecordType::kBegin>(site_id)) probe::BeginAnyWay(site_id);
}

void EndSite(std::uint32_t site_id) noexcept {
  if (!probe::WritePlain<probe::RecordType::kEnd>(site_id)) probe::EndAnyWay(site_id);
}

void Begin(std::string_view name) noexcept { probe::BeginBlock(name, 0); }
std::optional<std::uint64_t> Finish(std::string_view name) noexcept { return probe::FinishBlock(name, 0, false); }

void SetCaller(std::string_view key) noexcept {
  if (probe::Thread* const thread = probe::CurrentThread()) thread->caller = probe::TextId(key);
}

}  // namespace v1
}  // namespace ludus::profiling
