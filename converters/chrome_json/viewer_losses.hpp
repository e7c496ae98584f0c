#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// Counts what is written whole but that Perfetto will not show, and that has no other spelling which it would.
class ViewerLosses {
 public:
  explicit ViewerLosses(const Trace& trace) : trace_(trace) {}

  // A span or an unfinished one on this thread of the output, inside so many spans that end.
  void AddSpan(const Event& span, std::int32_t tid, std::uint64_t depth) {
    if (const std::uint64_t* unfinished = unfinished_.Find(tid)) depth += *unfinished;
    if (depth >= kMostLevels) ++deep_spans_;
    if (span.kind == Kind::kUnfinished) ++unfinished_[tid];
  }
  void BeginAsync(TrackId track, std::uint64_t id);
  void EndAsync(TrackId track, std::uint64_t id);
  // A stack sample, or an event that is carried along.
  void AddSample(const Event& sample);
  void AddOther(const Event& event);

  [[nodiscard]] std::uint64_t deep_spans() const { return deep_spans_; }
  [[nodiscard]] std::uint64_t UnreadSamples() const;

 private:
  static constexpr std::uint64_t kMostLevels = 512;

  struct Samples {
    std::uint64_t count = 0;
    bool are_in_v8_profile = false;  // The only form that Perfetto reads.
  };

  const Trace& trace_;
  DenseMap<std::int32_t, std::uint64_t> unfinished_;
  std::map<std::pair<TrackId, std::uint64_t>, std::uint64_t> async_depths_;
  DenseMap<TrackId, Samples> samples_;  // By process.
  std::uint64_t deep_spans_ = 0;
};

}  // namespace ludus::trace::chrome_json
