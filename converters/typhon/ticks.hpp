#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converters/typhon/kinds.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::typhon {

// Makes frames of TickStart, TickEnd and snapshot records, which come in that order. Only the snapshot has the tick's
// number, so a frame is held until it comes or the next tick starts. Events come out without positions.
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
  void Finish(Batch& out);

 private:
  struct Ended {
    Event frame;
    std::string args;
    bool spans_blocks;
  };
  struct Numbered {
    std::uint64_t number;
    std::int64_t time;
  };

  void Apply(Mark& mark, Batch& out);
  void ApplySnapshot(const Mark& snapshot, Batch& out);
  void ReleaseEnded(Batch& out);

  StringId frame_name_;
  StringId start_name_;
  StringId loss_name_;
  std::vector<Mark> marks_;
  std::optional<Mark> started_;
  bool started_in_this_block_ = false;
  std::optional<Ended> ended_;
  std::optional<Numbered> latest_;
};

}  // namespace ludus::trace::typhon
