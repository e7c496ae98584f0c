#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/record/probes/decoding/record_decoder.hpp"

namespace ludus::trace {

// Takes one capture's events out of a probe's buffer. The program may have written anything there, and may still be
// writing: whatever is used is copied first and checked afterwards, and each call does a bounded amount of work.
class ProbeReader {
 public:
  struct Origin {
    probe::Region region;
    probe::Buffer buffer;
    std::uint32_t capture;
    int pid;
    std::string name;
    bool leads;
    // What to call events that found the buffer full, where `record --buffer` is not the remedy. A lasting string.
    std::string_view no_room{};
  };

  ProbeReader(ProbeRun& run, const Origin& origin);

  ProbedProcess& process() { return process_; }

  // Adds what has been committed, or as much as makes a large batch. True if more is waiting.
  bool Drain(Batch& batch);
  // From now on Drain comes to an end even if the program goes on writing.
  void Stop();
  // Drain, and then what the tallies have counted in the frame that is in progress.
  bool DrainWithTallies(Batch& batch);
  // After the last Drain. The process is known to have lived until `time`.
  void Finish(std::int64_t time, Batch& batch);

 private:
  struct UnreadChunk {
    probe::Word sequence;
    probe::Word committed;
    std::uint32_t index;
    bool full;
  };

  void FindPending();
  void Read(const UnreadChunk& pending, Batch& batch);
  [[nodiscard]] probe::Word FirstUnreadTicks(const UnreadChunk& pending) const;
  void Free(std::uint32_t index);
  void ReportLosses(Batch& batch);
  void Report(std::string_view what, probe::Word total, Batch& batch);

  probe::Region region_;
  probe::Buffer buffer_;
  std::uint32_t capture_;
  std::string_view no_room_;
  ProbedProcess process_;
  RecordDecoder decoder_;
  std::vector<probe::Word> consumed_;  // Of each chunk.
  std::vector<UnreadChunk> pending_;
  std::vector<probe::Word> copy_;
  std::optional<std::size_t> reads_left_;
  probe::Word damaged_ = 0;
  std::map<std::string_view, probe::Word> reported_;  // Of each kind of loss.
};

}  // namespace ludus::trace
