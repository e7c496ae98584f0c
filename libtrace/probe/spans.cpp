#include "libtrace/probe/registry.hpp"
#include "libtrace/probe/thread.hpp"
#include "ludus/profiling/blocks.hpp"

// Spans at sites, and blocks by name.

namespace ludus::probe {
namespace {

constexpr std::size_t kBeginDetailWords = 2;

Word ThreadCpuNs() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<Word>(now.tv_sec) * 1'000'000'000U + static_cast<Word>(now.tv_nsec);
}

// CPU time is read inside the span at both ends, so that it is never more than the duration.
[[gnu::always_inline]] inline bool WriteBegin(const Writer& writer, std::uint32_t id) {
  if (writer->dropped_depth > 0 || writer->depth == kMostDepth ||
      !writer.HasRoom(kHeadWords + kBeginDetailWords + kEndWords)) [[unlikely]] {
    ++writer->dropped_depth;
    CountDropped(&writer.thread());
    return false;
  }
  ++writer->depth;
  writer->room -= kEndWords;
  if (writer->caller == 0 && !writer->span_cpu) [[likely]] {
    writer.Start(RecordType::kBegin, id, 0);
    writer.Commit(0);
    return true;
  }
  Word* const details = writer.Start(RecordType::kBegin, id, kBeginDetailWords);
  details[0] = writer->caller;
  details[1] = writer->span_cpu ? ThreadCpuNs() : 0;
  writer.Commit(kBeginDetailWords);
  return true;
}

// With nothing open, the span began before the capture did.
[[gnu::always_inline]] inline void WriteEnd(const Writer& writer, std::uint32_t id, bool was_dropped) {
  if (was_dropped) [[unlikely]] {
    if (writer->dropped_depth > 0) --writer->dropped_depth;
    return CountDropped(&writer.thread());
  }
  if (writer->depth == 0) return;
  --writer->depth;
  writer->room += kEndWords;
  if (!writer->span_cpu) [[likely]] {
    writer.Start(RecordType::kEnd, id, 0);
    return writer.Commit(0);
  }
  const Word cpu_ns = ThreadCpuNs();
  *writer.Start(RecordType::kEnd, id, 1) = cpu_ns;
  writer.Commit(1);
}

}  // namespace
}  // namespace ludus::probe

namespace ludus::profiling::inline v1 {

using probe::OpenBlock;
using probe::Thread;
using probe::WriteBegin;
using probe::WriteEnd;
using probe::Writer;

void BeginSite(std::uint32_t site_id) noexcept {
  if (const Writer writer; writer) WriteBegin(writer, site_id);
}

void EndSite(std::uint32_t site_id) noexcept {
  if (const Writer writer; writer) WriteEnd(writer, site_id, writer->dropped_depth > 0);
}

void Begin(std::string_view name) noexcept {
  Thread* const thread = probe::CurrentThread();
  if (thread == nullptr || thread->block_count++ >= thread->blocks.size()) {
    if (IsCaptureActive()) CountDropped(thread, 2);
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
  for (; place < thread->block_count; ++place) thread->blocks[place - 1] = thread->blocks[place];
  --thread->block_count;
  return NowTicks() - block.began_ns;
}

void SetCaller(std::string_view key) noexcept {
  if (Thread* const thread = probe::CurrentThread()) thread->caller = probe::TextId(key);
}

}  // namespace ludus::profiling::inline v1
