#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converters/typhon/kinds.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::typhon {

// Makes frames of TickStart, TickEnd and snapshot records, which come in that order, though any may be lost. Only the
// snapshot has the tick's number, so ticks are counted, and held until a snapshot shows whether the count was right.
// Events come out without positions.
class Ticks {
 public:
  struct Mark {
    RecordKind kind;
    std::int64_t time;
    TrackId thread;
    std::uint32_t number = 0;  // Of a snapshot.
    std::string args{};        // Of a TickEnd.
  };

  explicit Ticks(Trace& trace);

  void Add(Mark mark) { marks_.push_back(std::move(mark)); }
  void EndBlock(Batch& out);
  // `completed` is how many ticks the capture is known to have had, or 0.
  void Finish(std::uint64_t completed, Batch& out);

 private:
  struct Tick {
    Event frame;
    std::string args{};
    std::uint64_t first_block;
    bool spans_blocks = false;
    bool interrupted = false;  // A snapshot came inside it, so its end may be a later tick's.
  };

  Tick Begin(const Mark& mark);
  void End(Mark& mark, Batch& out);
  void ApplySnapshot(const Mark& snapshot, Batch& out);
  void Release(Batch& out);
  void AbandonOpen(Batch& out);
  void AddLoss(std::int64_t count, Batch& out);

  StringId frame_name_;
  StringId start_name_;
  StringId loss_name_;
  std::vector<Mark> marks_;
  std::uint64_t block_ = 0;
  Event latest_{};  // The time and thread of the latest mark.
  std::optional<Tick> open_;
  std::vector<Tick> held_;
  std::int64_t counted_ = 0;              // One more than the least number that the latest tick can have.
  std::optional<std::int64_t> numbered_;  // The same, by the latest snapshot.
  std::uint64_t accounted_ = 0;           // Ticks that ended, or were reported as lost.
  bool saw_tick_ = false;
};

}  // namespace ludus::trace::typhon
