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

}  // namespace
}  // namespace ludus::probe

namespace ludus::profiling {
inline namespace v1 {

using probe::OpenBlock;
using probe::Thread;
using probe::WriteBegin;
using probe::WriteEnd;
using probe::Writer;

void BeginSite(std::uint32_t site_id) noexcept {
  if (!probe::WritePlain<probe::RecordType::kBegin>(site_id)) probe::BeginAnyWay(site_id);
}

void EndSite(std::uint32_t site_id) noexcept {
  if (!probe::WritePlain<probe::RecordType::kEnd>(site_id)) probe::EndAnyWay(site_id);
}

void Begin(std::string_view name) noexcept {
  Thread* const thread = probe::CurrentThread();
  // A fiber's block may finish on another thread, so this one keeps nothing of it.
  if (thread != nullptr && thread->in_fiber != 0) return BeginSite(IdOf(probe::Define({.name = name})));
  if (thread == nullptr || thread->block_count++ >= thread->blocks.size()) {
    if (IsCaptureActive()) CountDropped(thread, probe::Drop::kTooDeep, 2);
    return;
  }
  OpenBlock& block = thread->blocks[thread->block_count - 1];
  block = {IdOf(probe::Define({.name = name})), 0, false, NowTicks()};
  if (const Writer writer; writer) {
    block.capture = writer->capture;
    block.recorded = WriteBegin(writer, block.id);
  }
}

std::optional<std::uint64_t> Finish(std::string_view name) noexcept {
  Thread* const thread = probe::this_thread;
  if (thread == nullptr) return std::nullopt;
  if (thread->in_fiber != 0) {
    EndSite(name.empty() ? 0 : IdOf(probe::Define({.name = name})));
    return std::nullopt;
  }
  if (thread->block_count > thread->blocks.size()) {
    --thread->block_count;
    return std::nullopt;
  }
  const std::uint32_t id = name.empty() ? 0 : IdOf(probe::Define({.name = name}));
  std::uint32_t place = thread->block_count;
  while (place > 0 && id != 0 && thread->blocks[place - 1].id != id) --place;
  if (place == 0) return std::nullopt;
  const OpenBlock block = thread->blocks[place - 1];
  if (const Writer writer; writer && writer->capture == block.capture) WriteEnd(writer, block.id, !block.recorded);
  const std::uint64_t duration_ns = NowTicks() - block.began_ns;
  if (probe::KeepsLiveFigures()) probe::AddLiveRun(block.id, duration_ns, {thread->blocks.data(), place - 1});
  for (; place < thread->block_count; ++place) thread->blocks[place - 1] = thread->blocks[place];
  --thread->block_count;
  return duration_ns;
}

void SetCaller(std::string_view key) noexcept {
  if (Thread* const thread = probe::CurrentThread()) thread->caller = probe::TextId(key);
}

}  // namespace v1
}  // namespace ludus::profiling
