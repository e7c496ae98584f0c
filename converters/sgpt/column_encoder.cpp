#include <array>
#include <utility>
#include <vector>

#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/sgpt/tables.hpp"

namespace ludus::trace::sgpt {
namespace {

class ColumnEncoder {
 public:
  ColumnEncoder(const Trace& tables, const Batch& batch) : batch_(batch), ranks_(batch.events.size()) {
    std::vector<std::vector<std::uint32_t>> by_track(tables.TrackCount());
    for (std::uint32_t index = 0; index < batch.events.size(); ++index) {
      const Event& event = batch.events[index];
      by_track[Index(event.track)].push_back(index);
      const bool tied =
          index > 0 && batch.events[index - 1].time == event.time && batch.events[index - 1].kind >= Kind::kBegin;
      ranks_[index] = tied ? ranks_[index - 1] + 1 : 0;
    }
    EncodeTables(tables, Out(kTables));
    for (std::uint32_t track = 0; track < by_track.size(); ++track) {
      if (!by_track[track].empty()) EncodeTrack(track, by_track[track]);
    }
  }

  std::string Finish() {
    std::string& head = parts_[0];
    AppendVarint(head, batch_.run);
    AppendVarint(head, batch_.ordered ? 1 : 0);
    AppendVarint(head, batch_.events.size());
    AppendFixed(head, StartTime());
    for (unsigned column = 0; column < kColumnCount; ++column) AppendVarint(head, parts_[column + 1].size());
    return Compress(parts_);
  }

 private:
  std::string& Out(Column column) { return parts_[column + 1U]; }
  [[nodiscard]] std::int64_t StartTime() const { return batch_.events.empty() ? 0 : batch_.events[0].time; }

  void Step(std::uint32_t step, std::int64_t time, bool opens) {
    AppendVarint(Out(kSteps), step);
    AppendVarint(Out(after_open_ ? kTimesAfterOpen : kTimesAfterOther), ZigZagDelta(time, time_));
    time_ = time;
    after_open_ = opens;
  }

  void CloseUntil(std::int64_t time) {
    for (; !ends_.empty() && ends_.back() <= time; ends_.pop_back()) Step(0, ends_.back(), false);
  }

  void EncodeTrack(std::uint32_t track, const std::vector<std::uint32_t>& indexes) {
    DenseIndex<Shape> shapes;
    time_ = StartTime();
    after_open_ = false;
    std::int64_t value = 0;
    std::int64_t id = 0;
    for (const std::uint32_t index : indexes) {
      const Event& event = batch_.events[index];
      const bool has_value = !event.IsInterval() && (event.value != 0 || event.kind == Kind::kCounter);
      const auto has =
          static_cast<std::uint8_t>((has_value ? Shape::kHasValue : 0) | (event.id != 0 ? Shape::kHasId : 0) |
                                    (event.text_size != 0 ? Shape::kHasText : 0));
      const Shape shape{event.name,       event.category, event.thread, event.kind,
                        event.value_type, event.phase,    has,          event.flags};
      CloseUntil(event.time);
      Step(shapes.Intern(shape).index + 1, event.time, event.IsInterval());
      if (event.IsInterval()) ends_.push_back(event.End());
      if (has_value) AppendVarint(Out(kValues), ZigZagDelta(event.value, std::exchange(value, event.value)));
      if (event.id != 0) {
        const auto next = static_cast<std::int64_t>(event.id);
        AppendVarint(Out(kIds), ZigZagDelta(next, std::exchange(id, next)));
      }
      if (event.kind >= Kind::kBegin) AppendVarint(Out(kRanks), ranks_[index]);
      if (event.text_size != 0) {
        AppendVarint(Out(kTextSizes), event.text_size);
        Out(kText) += batch_.TextOf(event);
      }
    }
    CloseUntil(INT64_MAX);

    std::string& out = Out(kTables);
    for (const std::uint64_t number : {std::size_t{track}, indexes.size(), std::size_t{shapes.size()}})
      AppendVarint(out, number);
    for (const Shape& shape : shapes.keys()) {
      for (const std::uint32_t field : {Index(shape.kind), std::uint32_t{shape.has}, shape.flags,
                                        Index(shape.value_type), std::uint32_t{static_cast<std::uint8_t>(shape.phase)},
                                        Index(shape.thread), Index(shape.category), Index(shape.name)}) {
        AppendVarint(out, field);
      }
    }
  }

  const Batch& batch_;
  std::vector<std::uint32_t> ranks_;
  std::array<std::string, kColumnCount + 1> parts_;
  std::vector<std::int64_t> ends_;
  std::int64_t time_ = 0;
  bool after_open_ = false;
};

}  // namespace

std::string EncodeEvents(const Trace& tables, const Batch& batch) { return ColumnEncoder(tables, batch).Finish(); }

}  // namespace ludus::trace::sgpt
