#pragma once

#include <deque>
#include <unordered_map>

#include "libtrace/record/probes/decoding/held_records.hpp"
#include "libtrace/record/probes/decoding/span_decoder.hpp"

namespace ludus::trace {

// Joins the turns that threads gave each fiber, and puts its spans on a track of its own.
class FiberDecoder {
 public:
  // From a kFiberEnter to its kFiberLeave.
  struct Turn {
    std::uint64_t fiber;  // A hash of its key and name.
    std::uint64_t number;
    std::int64_t began;
    int host_tid;

    bool operator==(const Turn&) const = default;
  };

  FiberDecoder(ProbedProcess& process, SpanDecoder& spans) : process_(process), spans_(spans) {}

  Turn NewTurn(const RecordText& entering, std::int64_t time, int host_tid);
  // The turn's first and last records must have been checked.
  void Hold(const Turn& turn, std::span<const probe::Word> record, std::int64_t time) {
    held_.Add(turn.began, turn, record, time);
  }
  // Every record from before that time has been held.
  void Settle(std::int64_t whole_until, Batch& batch);
  void AbandonOpenSpans(std::int64_t time, Batch& batch);

  [[nodiscard]] std::size_t HeldBytes() const { return held_.Bytes(); }
  [[nodiscard]] probe::Word unplaced() const { return unplaced_; }
  [[nodiscard]] probe::Word damaged() const { return damaged_; }

 private:
  struct Fiber {
    SpanStack stack;
    bool shares_track = false;
    std::optional<Turn> turn{};
    probe::Word halves_dropped = 0;  // In the whole process, when its last turn began.
  };

  Fiber* Add(const Turn& turn, std::string_view name);
  void Enter(Fiber& fiber, const Turn& turn, std::span<const probe::Word> details, Batch& batch);
  void EndTurn(Fiber& fiber, Batch& batch);
  void Decode(const Turn& turn, probe::Head head, std::int64_t time, std::span<const probe::Word> payload,
              Batch& batch);

  ProbedProcess& process_;
  SpanDecoder& spans_;
  HeldRecords<Turn> held_;
  std::unordered_map<std::uint64_t, Fiber> fibers_;
  std::deque<SpanStack> spare_tracks_;  // Shared ones that no fiber has a span on.
  std::size_t own_tracks_ = 0;
  std::uint64_t turns_ = 0;
  probe::Word unplaced_ = 0;
  probe::Word damaged_ = 0;
};

}  // namespace ludus::trace
