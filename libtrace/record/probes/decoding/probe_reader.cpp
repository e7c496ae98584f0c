#include "libtrace/record/probes/decoding/probe_reader.hpp"

namespace ludus::trace {
namespace {

using probe::ChunkState;
using probe::Word;

constexpr std::size_t kLargeBatchBytes = 1U << 20U;
// More than any program could have dropped, so that sums of losses cannot overflow.
constexpr Word kMostLost = Word{1} << 48U;

// In the order of probe::Drop.
constexpr std::array<std::string_view, probe::kDropCauses> kDropDescriptions{
    "events that the probe had no room for; see --buffer",
    "events of spans that were nested too deeply for the probe",
    "events of signal handlers that interrupted the probe",
    "events of snapshots, GPU frames or tallies beyond the probe's limits",
    "events for which the probe could map no more memory, under ulimit -v or -l or a seccomp filter",
    "events that the probe had no room for, in a buffer that ulimit -f or -v made smaller"};

}  // namespace

ProbeReader::ProbeReader(ProbeRun& run, const Origin& origin)
    : region_(origin.region),
      buffer_(origin.buffer),
      capture_(origin.capture),
      no_room_(origin.no_room),
      process_(run, origin.region, origin.pid, origin.name, origin.leads),
      decoder_(process_),
      consumed_(buffer_.size) {}

void ProbeReader::Free(std::uint32_t index) {
  consumed_[index] = 0;
  buffer_.chunks[index].state.store(ChunkState::kFree, std::memory_order_release);
  region_.header().frees.fetch_add(1, std::memory_order_release);
}

// A thread finishes one chunk before it claims the next. So if chunks claimed after the search began are left for
// later, the rest can be read in the order of their claiming with no gap in any thread's records.
void ProbeReader::FindPending() {
  pending_.clear();
  const Word claims = region_.header().claims.load(std::memory_order_acquire);
  // Threads claim the lowest chunk that is free, so the rest of the buffer is untouched.
  const Word used = std::min<Word>(buffer_.size, std::min<Word>(claims, buffer_.size) + region_.BucketsUsed());
  for (std::uint32_t index = 0; index < used; ++index) {
    const probe::Chunk& chunk = buffer_.chunks[index];
    const ChunkState state = chunk.state.load(std::memory_order_acquire);
    if (state != ChunkState::kWriting && state != ChunkState::kFull) continue;
    const UnreadChunk pending{chunk.sequence, chunk.committed.load(std::memory_order_acquire), index,
                              state == ChunkState::kFull};
    if (chunk.capture != capture_) {
      if (pending.full) Free(index);
    } else if (pending.sequence < claims && (pending.full || pending.committed != consumed_[index])) {
      pending_.push_back(pending);
    }
  }
  std::sort(pending_.begin(), pending_.end(),
            [](const UnreadChunk& first, const UnreadChunk& second) { return first.sequence < second.sequence; });
}

void ProbeReader::Read(const UnreadChunk& pending, Batch& batch) {
  probe::Chunk& chunk = buffer_.chunks[pending.index];
  const RecordDecoder::Writer writer{chunk.bucket, chunk.tenancy, chunk.tid, chunk.thread_name.load()};
  const Word origin = chunk.origin.load(std::memory_order_relaxed);
  const Word from = consumed_[pending.index] - origin;
  const Word to = pending.committed - origin;
  const bool in_bounds = from <= to && to <= probe::kChunkWords && writer.bucket < probe::kMostThreads;
  if (in_bounds) copy_.assign(buffer_.WordsOf(chunk) + from, buffer_.WordsOf(chunk) + to);
  if (pending.full) {
    Free(pending.index);
  } else {
    chunk.consumed.store(consumed_[pending.index] = pending.committed, std::memory_order_release);
  }
  if (!in_bounds || !decoder_.Decode(writer, copy_, batch)) ++damaged_;
}

Word ProbeReader::FirstUnreadTicks(const UnreadChunk& pending) const {
  const probe::Chunk& chunk = buffer_.chunks[pending.index];
  const Word from = consumed_[pending.index] - chunk.origin.load(std::memory_order_relaxed);
  const bool has_record = pending.committed != consumed_[pending.index] && from < probe::kChunkWords - 1;
  return has_record ? buffer_.WordsOf(chunk)[from + 1] : UINT64_MAX;
}

bool ProbeReader::Drain(Batch& batch) {
  ProbeRun& run = process_.run;
  // A record that was stamped before the search is found by it, unless its thread is still writing it.
  Word whole_until =
      run.live ? probe::ReadTicks(run.use_tsc) + (run.use_tsc ? 0 : process_.clock_ahead_ns) : UINT64_MAX;
  FindPending();
  // In this order, so that every record that was found has its names, and a reading of the clock after it.
  process_.names.Refresh();
  if (run.live && (!pending_.empty() || decoder_.HeldBytes() > 0)) run.clock.Add(probe::ReadClockPair(run.use_tsc));
  decoder_.ForgetBatch();
  if (!run.IsOutOfTracks()) decoder_.series().AddNewCapacities(decoder_.latest_time(), batch);
  const std::size_t most_bytes = batch.Bytes() + decoder_.HeldBytes() + kLargeBatchBytes;
  bool more = false;
  for (const UnreadChunk& pending : pending_) {
    if (reads_left_ == 0) break;
    more = batch.Bytes() + decoder_.HeldBytes() >= most_bytes;
    if (more) {
      whole_until = std::min(whole_until, FirstUnreadTicks(pending));
      continue;
    }
    if (reads_left_) --*reads_left_;
    Read(pending, batch);
  }
  decoder_.Settle(whole_until, batch);
  ReportLosses(batch);
  return more;
}

void ProbeReader::Stop() {
  if (!reads_left_) reads_left_ = std::size_t{2} * buffer_.size;
}

// The totals are read first: any frame that ended before then is drained, and any that ends later takes its share.
bool ProbeReader::DrainWithTallies(Batch& batch) {
  std::array<Word, probe::kMostTallies> totals{};
  process_.names.Refresh();
  region_.SumTallies(totals.data(), static_cast<std::uint32_t>(process_.names.tallies().size()));
  if (Drain(batch)) return true;
  if (process_.CanHaveTrack()) decoder_.series().AddTallies(totals, false, decoder_.latest_time(), batch);
  return false;
}

void ProbeReader::Finish(std::int64_t time, Batch& batch) {
  Stop();
  while (DrainWithTallies(batch)) {
  }
  decoder_.AbandonOpenSpans(time, batch);
  process_.run.refused_names += region_.header().refused_names.load();
}

void ProbeReader::ReportLosses(Batch& batch) {
  const std::array<Word, probe::kDropCauses> drops = region_.DropsByCause();
  for (std::size_t cause = 0; cause < drops.size(); ++cause) {
    const bool has_own_words = !no_room_.empty() && static_cast<probe::Drop>(cause) == probe::Drop::kNoRoom;
    Report(has_own_words ? no_room_ : kDropDescriptions[cause], drops[cause], batch);
  }
  const probe::Header& header = region_.header();
  Report("events of threads beyond those that the probe can hold at once", header.dropped.load(), batch);
  Report("GPU samples that were not valid", header.invalid_gpu_samples.load(), batch);
  Report("stretches of the probe's memory that the program overwrote", damaged_ + decoder_.damaged(), batch);
  Report("events of processes and threads beyond those that a capture can hold", decoder_.unplaced(), batch);
}

void ProbeReader::Report(std::string_view what, Word total, Batch& batch) {
  if (total == 0 || total > kMostLost) return;
  Word& reported = reported_[what];
  if (total > reported) batch.Add(process_.Loss(decoder_.latest_time(), total - std::exchange(reported, total), what));
}

}  // namespace ludus::trace
