#include <array>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/sgpt/measure_columns.hpp"
#include "converters/sgpt/tables.hpp"

namespace ludus::trace::sgpt {
namespace {

// A column with room for all that it will get. Pages that it does not reach are never touched.
class VarintWriter {
 public:
  explicit VarintWriter(std::size_t most_values)
      : bytes_(std::make_unique_for_overwrite<Room>(most_values * kLongestVarint)), at_(bytes_.get()) {}

  void Put(std::uint64_t value) { at_ = PutVarint(at_, value); }
  [[nodiscard]] std::string_view written() const { return {bytes_.get(), at_}; }

 private:
  using Room = char[];  // NOLINT(*-avoid-c-arrays): nothing else is made without being filled.

  std::unique_ptr<Room> bytes_;
  char* at_;
};

class ColumnEncoder {
 public:
  explicit ColumnEncoder(const EventRecord& record)
      : record_(record), start_time_(record.rows.empty() ? 0 : record.rows[0].time) {}

  std::string Encode(Compressor& compressor) {
    std::string tables;
    EncodeTables(*record_.tables, tables);
    EncodeShapes(tables);
    std::vector<std::uint32_t> starts(record_.tables->TrackCount() + 1);
    for (const EventRecord::Row& row : record_.rows) {
      order_.Put(Index(row.track));
      ++starts[Index(row.track) + 1];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<std::uint16_t> by_track(record_.rows.size());
    for (std::size_t place = 0; place < by_track.size(); ++place)
      by_track[starts[Index(record_.rows[place].track)]++] = static_cast<std::uint16_t>(place);
    for (std::uint32_t track = 1; track + 1 < starts.size(); ++track)
      EncodeTrack(std::span(by_track).subspan(starts[track - 1], starts[track] - starts[track - 1]));

    std::vector<std::string_view> parts{
        "", tables, order_.written(), steps_.written(), times_[1].written(), times_[0].written(), values_, ids_};
    std::string head;
    AppendVarint(head, record_.run);
    AppendVarint(head, record_.ordered ? 1 : 0);
    AppendVarint(head, record_.rows.size());
    AppendFixed(head, start_time_);
    for (unsigned column = 0; column < kColumnCount; ++column) AppendVarint(head, parts[column + 1].size());
    parts[0] = head;
    measures_.AppendParts(parts);
    return compressor.Compress(parts) + (text_.empty() ? "" : compressor.Compress(text_));
  }

 private:
  void EncodeShapes(std::string& out) const {
    AppendVarint(out, record_.shapes.size());
    for (const Shape& shape : record_.shapes) {
      for (const std::uint32_t field : {Index(shape.kind), std::uint32_t{shape.has}, shape.flags,
                                        Index(shape.value_type), std::uint32_t{static_cast<std::uint8_t>(shape.phase)},
                                        Index(shape.thread), Index(shape.category), Index(shape.name)}) {
        AppendVarint(out, field);
      }
    }
  }

  void EncodeTrack(std::span<const std::uint16_t> places) {
    std::int64_t now = start_time_;
    std::int64_t value = 0;
    std::int64_t id = 0;
    bool after_open = false;
    const auto step = [&](std::uint32_t number, std::int64_t time, bool opens) {
      steps_.Put(number);
      times_[std::exchange(after_open, opens) ? 1 : 0].Put(ZigZagDelta(time, std::exchange(now, time)));
    };
    const auto close_until = [&](std::int64_t time) {
      for (; !ends_.empty() && ends_.back() <= time; ends_.pop_back()) step(0, ends_.back(), false);
    };
    for (const std::uint16_t place : places) {
      const EventRecord::Row& row = record_.rows[place];
      const Shape& shape = record_.shapes[row.shape];
      close_until(row.time);
      step(row.shape + 1U, row.time, shape.IsInterval());
      if (shape.IsInterval()) ends_.push_back(row.time + row.value);
      if (shape.has == 0) continue;
      if ((shape.has & Shape::kHasValue) != 0)
        AppendVarint(values_, ZigZagDelta(row.value, std::exchange(value, row.value)));
      if ((shape.has & Shape::kHasId) != 0) {
        const auto next = static_cast<std::int64_t>(record_.extras[row.extra].id);
        AppendVarint(ids_, ZigZagDelta(next, std::exchange(id, next)));
      }
      if ((shape.has & (Shape::kHasMeasures | Shape::kHasText)) == 0) continue;
      const Measures measures(record_.TextOf(record_.extras[row.extra]));
      if ((shape.has & Shape::kHasMeasures) != 0) measures_.Add(measures);
      if ((shape.has & Shape::kHasText) != 0) text_.append(measures.Rest()) += kEndOfText;
    }
    close_until(INT64_MAX);
  }

  const EventRecord& record_;
  std::int64_t start_time_;
  VarintWriter order_{record_.rows.size()};
  VarintWriter steps_{2 * record_.rows.size()};
  // After any other step, and after an opening.
  std::array<VarintWriter, 2> times_{VarintWriter(2 * record_.rows.size()), VarintWriter(record_.rows.size())};
  std::string values_;
  std::string ids_;
  std::string text_;
  MeasureEncoder measures_{record_.tables->measures};
  std::vector<std::int64_t> ends_;
};

}  // namespace

std::string EncodeEvents(const EventRecord& record, Compressor& compressor) {
  return ColumnEncoder(record).Encode(compressor);
}

}  // namespace ludus::trace::sgpt
