#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "libtrace/analysis/running_stats.hpp"
#include "libtrace/model/stream.hpp"
#include "ludus/profiler.hpp"

namespace ludus::trace {

// Works out what StopCapture gives, from one run in time order.
class CaptureSummary final : public Sink {
 public:
  explicit CaptureSummary(const Trace& trace) : trace_(trace), boundaries_(trace), averages_(trace, boundaries_) {}

  void BeginRun(std::uint32_t run) override { boundaries_.BeginRun(run); }
  void Write(const Batch& batch) override;
  void EndRun(std::uint32_t /*run*/) override { averages_.EndRun(); }

  [[nodiscard]] std::string Json(std::string_view owner) const;
  // The moving averages of every span, as they stood at the end.
  [[nodiscard]] std::vector<profiler::ProfilerStat> Averages() const;

 private:
  using TimeByCaller = std::map<std::string, std::int64_t>;
  struct Frame {
    std::uint64_t index;
    std::int64_t begin;
    std::optional<std::int64_t> duration;
    bool whole;  // What follows the last mark is no frame.
    TimeByCaller callers{};
  };
  struct Block {
    std::uint64_t count = 0;
    std::int64_t total_ns = 0;
    std::int64_t max_ns = 0;
    std::map<TrackId, std::int64_t> counted_until{};  // So that recursion counts once.
  };
  struct OpenCaller {
    std::string caller;
    std::int64_t end;
    std::size_t frames_begun;
  };

  void AddFrame(const Event& event);
  void AddSpan(const Event& span);
  void AddToCaller(const Event& span, std::string caller);
  void Charge(const OpenCaller& span, std::int64_t nanoseconds);

  const Trace& trace_;
  FrameBoundaries boundaries_;
  RunningStats averages_;
  std::vector<Frame> frames_;
  std::map<StringId, Block> blocks_;
  std::set<StringId> unfinished_;
  TimeByCaller callers_;
  std::map<TrackId, std::vector<OpenCaller>> open_callers_;
};

}  // namespace ludus::trace
