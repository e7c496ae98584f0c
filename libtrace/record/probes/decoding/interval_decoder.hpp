#pragma once

#include <map>
#include <variant>

#include "libtrace/record/probes/decoding/held_records.hpp"
#include "libtrace/record/probes/decoding/span_decoder.hpp"

namespace ludus::trace {

// Turns named frames and sections, which may begin on one thread and end on another, into spans. They cover work that
// other spans already account for, so they lie on tracks that are kept out of the totals.
class IntervalDecoder {
 public:
  explicit IntervalDecoder(ProbedProcess& process) : process_(process), trace_(process.run.trace) {}

  // False if no probe writes such a record.
  bool Hold(std::span<const probe::Word> record, std::int64_t time);
  // Every record from before that time has been held.
  void Settle(std::int64_t whole_until, Batch& batch);
  void AbandonOpenSpans(std::int64_t time, Batch& batch);

  [[nodiscard]] std::size_t HeldBytes() const { return held_.Bytes(); }
  [[nodiscard]] probe::Word unplaced() const { return unplaced_; }

 private:
  struct Lane {
    TrackId track{};
    StringId name{};
    std::optional<std::int64_t> began{};
  };
  struct FrameSet {
    Lane lane;
    TrackId durations{};
    std::optional<std::int64_t> last_mark{};
  };

  TrackId NewTrack(std::string_view name);
  void End(Lane& lane, std::int64_t time, unsigned flags, Batch& batch) const;
  void AddFrameEdge(const RecordText& edge, std::int64_t time, Batch& batch);
  void StartSection(const RecordText& edge, std::int64_t time, Batch& batch);

  ProbedProcess& process_;
  Trace& trace_;
  HeldRecords<std::monostate> held_;
  std::map<std::string, FrameSet, std::less<>> frame_sets_;
  std::map<probe::Word, Lane> open_sections_;
  std::vector<TrackId> spare_tracks_;  // Of sections.
  probe::Word unplaced_ = 0;
};

}  // namespace ludus::trace
