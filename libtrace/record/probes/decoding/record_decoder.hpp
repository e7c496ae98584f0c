#pragma once

#include <span>
#include <string>
#include <vector>

#include "libtrace/record/probes/decoding/gpu_decoder.hpp"
#include "libtrace/record/probes/decoding/series_decoder.hpp"

namespace ludus::trace {

// Turns the records of one process into events.
//
// A begin goes out at once, so that the file has it even if the recorder is killed. If its end comes while the batch
// is still at hand, the two become one span.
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
  void ForgetBatch() { ++batch_number_; }
  // False if it met something that no probe writes, and left the rest.
  bool Decode(const Writer& writer, std::span<const probe::Word> words, Batch& batch);
  // Marks the spans still open as having lasted until then, or at least until the process's last event.
  void AbandonOpenSpans(std::int64_t time, Batch& batch);

  // The records of threads that no track was left for.
  [[nodiscard]] probe::Word unplaced() const { return unplaced_; }
  [[nodiscard]] SeriesDecoder& series() { return series_; }
  [[nodiscard]] std::int64_t latest_time() const { return latest_time_; }

 private:
  struct Open {
    std::uint32_t id;
    StringId name;
    probe::Word cpu_ns;
    std::uint64_t batch_number;
    std::size_t index;
  };
  struct Thread {
    Writer writer{};
    TrackId track{};
    bool pooled = false;  // The track is shared by all the later threads of this bucket.
    std::int64_t time = 0;
    std::vector<Open> open{};
    std::vector<probe::Word> counts{};  // At the begin of each of those.
  };

  // Null if no track is left for it.
  Thread* ThreadOf(const Writer& writer, Batch& batch);
  bool Begin(Thread& thread, std::uint32_t id, std::span<const probe::Word> payload, Batch& batch);
  bool End(Thread& thread, std::uint32_t id, std::span<const probe::Word> payload, Batch& batch);
  void AddCounts(std::span<const probe::Word> at_begin, std::span<const probe::Word> at_end);
  bool DecodeOther(const Thread& thread, probe::Head head, std::span<const probe::Word> payload, Batch& batch);
  void Abandon(Thread& thread, std::int64_t time, Batch& batch);

  ProbedProcess& process_;
  Trace& trace_;
  std::size_t count_words_;
  SeriesDecoder series_;
  GpuDecoder gpu_;
  std::vector<Thread> threads_;  // By bucket.
  DenseMap<StringId, std::string> caller_arguments_;
  std::vector<Measure> measures_;  // Of the span that is ending.
  std::string text_;
  std::uint64_t batch_number_ = 0;
  std::int64_t latest_time_ = 0;
  probe::Word unplaced_ = 0;
  bool in_frame_ = false;
};

}  // namespace ludus::trace
