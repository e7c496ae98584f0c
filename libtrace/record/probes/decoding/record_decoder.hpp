#pragma once

#include <span>
#include <vector>

#include "libtrace/record/probes/decoding/fiber_decoder.hpp"
#include "libtrace/record/probes/decoding/gpu_decoder.hpp"
#include "libtrace/record/probes/decoding/interval_decoder.hpp"
#include "libtrace/record/probes/decoding/series_decoder.hpp"

namespace ludus::trace {

// Turns the records of one process into events, by passing each to the decoder of its kind.
class RecordDecoder {
 public:
  struct Writer {
    std::uint32_t bucket;  // Below kMostThreads.
    std::uint32_t tenancy;
    std::int32_t tid;
    std::uint32_t name;
  };

  explicit RecordDecoder(ProbedProcess& process);

  // Events added so far may be gone from the next batch that is passed in.
  void ForgetBatch() { spans_.ForgetBatch(); }
  // False if it met something that no probe writes, and left the rest.
  bool Decode(const Writer& writer, std::span<const probe::Word> words, Batch& batch);
  // Every record that was stamped before then has been passed in, so those that waited for other threads' can go out.
  void Settle(probe::Word whole_until_ticks, Batch& batch);
  [[nodiscard]] std::size_t HeldBytes() const { return fibers_.HeldBytes() + intervals_.HeldBytes(); }
  // Marks the spans still open as having lasted until then, or at least until the process's last event.
  void AbandonOpenSpans(std::int64_t time, Batch& batch);

  // The records of threads that no track was left for.
  [[nodiscard]] probe::Word unplaced() const { return unplaced_ + fibers_.unplaced() + intervals_.unplaced(); }
  // Held records that proved to be unsound.
  [[nodiscard]] probe::Word damaged() const { return fibers_.damaged(); }
  [[nodiscard]] SeriesDecoder& series() { return series_; }
  [[nodiscard]] std::int64_t latest_time() const { return latest_time_; }

 private:
  struct Thread {
    Writer writer{};
    SpanStack stack{};
    bool merged = false;  // The track is shared by all the later threads of this bucket.
    int outer_tid = 0;
    std::optional<FiberDecoder::Turn> turn{};
  };

  // Null if no track is left for it.
  Thread* ThreadOf(const Writer& writer, Batch& batch);
  [[nodiscard]] std::int64_t BaseNs() const;
  bool DecodeOther(Thread& thread, std::span<const probe::Word> record, Batch& batch);
  bool SwitchFiber(Thread& thread, std::span<const probe::Word> record, Batch& batch);

  ProbedProcess& process_;
  Trace& trace_;
  SpanDecoder spans_;
  FiberDecoder fibers_;
  IntervalDecoder intervals_;
  SeriesDecoder series_;
  GpuDecoder gpu_;
  std::vector<Thread> threads_;  // By bucket.
  std::int64_t latest_time_ = 0;
  probe::Word unplaced_ = 0;
  bool in_frame_ = false;
};

}  // namespace ludus::trace
