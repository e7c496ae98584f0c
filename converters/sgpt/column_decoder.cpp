#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/sgpt/measure_columns.hpp"
#include "converters/sgpt/tables.hpp"
#include "libtrace/model/event_rules.hpp"

namespace ludus::trace::sgpt {
namespace {

void Require(bool condition, const char* otherwise) {
  if (!condition) [[unlikely]] {
    throw Undecodable{otherwise};
  }
}

struct OpenRow {
  std::int64_t time;
  std::int64_t* duration;
};

// It belongs to the thread, so that it stays in one core's cache.
struct Scratch {
  std::string columns;
  std::vector<std::uint32_t> tracks;  // Of each event, in time order.
  std::vector<OpenRow> open;          // The stack of a walk.
  std::vector<std::uint16_t> spans;
};

// Everything downstream trusts the model's rules, so a record with a sound checksum is still checked against them.
class ColumnDecoder {
 public:
  // The columns must be followed by kLongestVarint readable bytes.
  ColumnDecoder(std::string_view columns, bool keep_text, EventRecord& record, Scratch& scratch)
      : keep_text_(keep_text), record_(record), tables_(record.tables.emplace()), scratch_(scratch) {
    ByteReader head(columns);
    const std::uint64_t run = head.Varint();
    const std::uint64_t ordered = head.Varint();
    const std::uint64_t count = head.Varint();
    start_time_ = head.Read<std::int64_t>();
    std::array<std::uint64_t, kColumnCount> sizes{};
    for (std::uint64_t& size : sizes) size = head.Varint();
    for (unsigned column = 0; column < kColumnCount; ++column) in_[column] = ByteReader(head.Bytes(sizes[column]));
    Require(!head.overran() && run < kRunLimit.most && ordered <= 1 && count <= kMostEventsInRecord,
            "a bad column header");
    measures_ = MeasureDecoder(head, tables_.measures);
    record.run = static_cast<std::uint32_t>(run);
    record.ordered = ordered == 1;
    record.rows.resize(count + 1);  // The last is for the walk to scribble on.
    record.sequence.resize(count);
    scratch.tracks.resize(count);
    scratch.open.resize(count + 2);
    record.extras.clear();
  }

  void Decode(std::string_view packed_text, Order order) {
    TableReader references(in_[kTables], tables_);
    record_.shapes.resize(references.Below(record_.rows.size()));
    for (Shape& shape : record_.shapes) ReadShape(references, shape);
    PrepareText(packed_text);
    ReadOrder();
    for (std::uint32_t track = 1; track < tables_.TrackCount(); ++track) DecodeTrack(TrackId{track});
    record_.rows.pop_back();
    for (const ByteReader& column : in_)
      Require(!column.overran() && column.remaining() == 0, "columns of the wrong length");
    Require(texts_.empty(), "text that belongs to no event");
    measures_.CheckAllTaken();
    Interleave();
    if (order == Order::kPerTrack && record_.ordered) PutSpansLast();
  }

 private:
  using Row = EventRecord::Row;

  // What the walk needs of a shape. Step 0 is the end of a span.
  struct Step {
    std::uint8_t suited_tracks;
    std::uint8_t has;
    std::uint8_t opens;
    std::uint8_t is_span;
  };

  void ReadShape(TableReader& references, Shape& shape) {
    shape.kind = static_cast<Kind>(references.Below(kKindCount));
    shape.has = static_cast<std::uint8_t>(references.Below(std::uint64_t{2} * Shape::kHasMeasures));
    shape.flags = references.Below(std::uint64_t{2} * kOfGpu);
    shape.value_type = static_cast<NumberType>(references.Below(Index(NumberType::kReal) + 1));
    shape.phase = static_cast<char>(references.Below('z' + 1));
    shape.thread = references.Track();
    shape.category = references.String();
    shape.name = references.String();
    const bool is_half = shape.kind == Kind::kBegin || shape.kind == Kind::kEnd;
    Require(shape.thread == TrackId::kNone || tables_.Key(shape.thread).kind == TrackKind::kThread,
            "a writer that is no thread");
    Require(!(is_half && record_.ordered) && !(shape.IsInterval() && (shape.has & Shape::kHasValue) != 0),
            "an impossible event");
    Require(IsKnownPhase(shape.phase), "an unknown phase");
  }

  [[nodiscard]] bool WantsText(const Shape& shape) const {
    return (shape.has & Shape::kHasText) != 0 && (keep_text_ || MaySpellMeasures(shape.kind, shape.flags));
  }

  // Text is often most of a record, so it is not even decompressed unless some of it is wanted.
  void PrepareText(std::string_view packed) {
    const bool any_wanted = std::ranges::any_of(record_.shapes, [&](const Shape& shape) { return WantsText(shape); });
    thread_local std::string unpacked;
    if (any_wanted) {
      Decompress(packed, unpacked);
      texts_ = unpacked;
    }
    // The room of an earlier record is kept, since filling it afresh would take as long as using it.
    record_.text.resize(std::max(record_.text.size(), texts_.size() + measures_.MostBytes()));
    for (Shape& shape : record_.shapes) {
      if (!any_wanted) shape.has &= Shape::kHasValue | Shape::kHasId | Shape::kHasMeasures;
      steps_.push_back({static_cast<std::uint8_t>(SuitedTracks(shape.kind, shape.thread)), shape.has,
                        shape.IsInterval(), shape.kind == Kind::kSpan});
    }
  }

  void ReadOrder() {
    const std::uint32_t track_count = tables_.TrackCount();
    starts_.assign(track_count + 1, 0);
    ByteReader order = in_[kOrder];
    for (std::uint32_t& track : scratch_.tracks) {
      const std::uint64_t number = order.Varint();
      Require(number > 0 && number < track_count, "a reference out of range");
      track = static_cast<std::uint32_t>(number);
      ++starts_[number + 1];
    }
    in_[kOrder] = order;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // Whether a step opens a span or ends one cannot be predicted, so nothing here branches on it. Every step writes the
  // next row and the place above the top of the stack, and then moves on past those only if it meant to use them.
  [[gnu::noinline]] void DecodeTrack(TrackId track) {
    const char* steps = in_[kSteps].Bytes(0).data();
    const char* after_open = in_[kTimesAfterOpen].Bytes(0).data();
    const char* after_other = in_[kTimesAfterOther].Bytes(0).data();
    const char* const limit = after_other + in_[kTimesAfterOther].remaining();  // It is the last of the three.
    const std::span<const Step> known_steps = steps_;
    const unsigned kind_of_track = BitOf(tables_.Key(track).kind);
    Row* next = record_.rows.data() + starts_[Index(track)];
    const Row* const end = record_.rows.data() + starts_[Index(track) + 1];
    OpenRow* const bottom = scratch_.open.data();
    OpenRow* top = bottom;
    std::int64_t time = start_time_;
    std::ptrdiff_t opened = 0;  // All ones if the step before opened a span.
    value_ = id_ = 0;
    while (((end - next) | (top - bottom)) != 0) {
      const char* const start = after_other + ((after_open - after_other) & opened);
      Require(steps <= limit && start <= limit, "columns of the wrong length");
      const std::uint64_t number = TakeVarint<2>(steps);
      const char* stop = start;
      time = ApplyZigZag(TakeVarint<3>(stop), time);
      after_open += (stop - start) & opened;
      after_other += (stop - start) & ~opened;
      Require(number < known_steps.size(), "a step out of range");
      const Step step = known_steps[number];
      Require((step.suited_tracks & kind_of_track) != 0, "an event on the wrong kind of track");

      Row& row = *next;
      row.time = time;
      row.track = track;
      row.shape = static_cast<std::uint16_t>(number - 1);
      top[1] = {time, &row.value};
      const std::ptrdiff_t closes = number == 0 ? 1 : 0;
      const OpenRow& ended = top[1 - closes];
      Require(&ended != bottom, "an end with no span");
      Require(time >= ended.time && !__builtin_sub_overflow(time, ended.time, ended.duration), "a negative duration");
      top += step.opens - closes;
      next += 1 - closes;
      opened = -std::ptrdiff_t{step.opens};
      Require(next <= end, "a step out of range");
      if (step.has != 0) DecodeExtras(row);
    }
    for (const auto& [column, at] :
         {std::pair(kSteps, steps), {kTimesAfterOpen, after_open}, {kTimesAfterOther, after_other}})
      in_[column].Bytes(static_cast<std::size_t>(at - in_[column].Bytes(0).data()));
  }

  [[gnu::noinline]] void DecodeExtras(Row& row) {
    const Shape& shape = record_.shapes[row.shape];
    if ((shape.has & Shape::kHasValue) != 0) {
      row.value = value_ = ApplyZigZag(in_[kValues].Varint(), value_);
      Require(HasPossibleValue(row, shape), "an impossible value");
    }
    if (!shape.HasExtra()) return;
    row.extra = static_cast<std::uint16_t>(record_.extras.size());
    EventRecord::Extra& extra = record_.extras.emplace_back();
    if ((shape.has & Shape::kHasId) != 0)
      extra.id = static_cast<std::uint64_t>(id_ = ApplyZigZag(in_[kIds].Varint(), id_));
    char* const start = record_.text.data() + text_size_;
    char* end = (shape.has & Shape::kHasMeasures) != 0 ? measures_.Take(start, shape.kind == Kind::kSample) : start;
    if ((shape.has & Shape::kHasText) != 0) end = std::ranges::copy(TakeText(shape), end).out;
    extra.text_offset = static_cast<std::uint32_t>(text_size_);
    extra.text_size = static_cast<std::uint32_t>(end - start);
    text_size_ += extra.text_size;
  }

  std::string_view TakeText(const Shape& shape) {
    const std::size_t size = texts_.find(kEndOfText);
    Require(size != std::string_view::npos, "an event whose text is missing");
    const std::string_view text = std::exchange(texts_, texts_.substr(size + 1)).substr(0, size);
    if (!WantsText(shape)) return {};
    Require(Measures(text).empty(), "arguments that are not JSON");
    const EventText parts = EventText::Split(text);
    Require(IsMemberList(parts.args) && IsMemberList(parts.fields) && IsMemberList(parts.end_fields),
            "arguments that are not JSON");
    return text;
  }

  [[nodiscard]] bool HasPossibleValue(const Row& row, const Shape& shape) const {
    if (shape.kind == Kind::kCounter)
      return std::isfinite(Number{static_cast<std::uint64_t>(row.value), shape.value_type}.Approximate());
    if (shape.kind == Kind::kSample) return row.value >= 0 && row.value < tables_.StackCount();
    return IsPossibleAmount(shape.kind, row.time, row.value);
  }

  [[nodiscard]] Event AsEvent(const Row& row) const {
    return {.time = row.time, .value = row.value, .kind = record_.shapes[row.shape].kind};
  }

  // Puts the sequence in time order, as the order column gives it, and checks that.
  [[gnu::noinline]] void Interleave() {
    if (record_.rows.empty()) return;
    const Row* const rows = record_.rows.data();
    const Row* previous = &rows[starts_[scratch_.tracks[0]]];
    std::uint16_t* place = record_.sequence.data();
    record_.first_time = previous->time;
    for (const std::uint32_t track : scratch_.tracks) {
      const std::uint32_t index = starts_[track]++;
      const Row& row = rows[index];
      Require(previous->time < row.time || !InTimeOrder(AsEvent(row), AsEvent(*previous)), "events out of order");
      *place++ = static_cast<std::uint16_t>(index);
      previous = &row;
    }
    record_.last_time = previous->time;
  }

  // Changes the sequence to Order::kPerTrack. GPU passes keep their places, since they are compared across lanes.
  [[gnu::noinline]] void PutSpansLast() {
    std::vector<std::uint32_t>& goes_last = scratch_.tracks;  // By row.
    std::vector<std::uint16_t>& spans = scratch_.spans;
    spans.resize(record_.rows.size());
    std::size_t span_count = 0;
    for (std::uint32_t track = 1, index = 0; track < tables_.TrackCount(); ++track) {
      const std::uint32_t on_cpu = tables_.Info(TrackId{track}).role != Role::kGpuLane ? 1 : 0;
      for (const std::uint32_t end = starts_[track]; index < end; ++index) {
        spans[span_count] = static_cast<std::uint16_t>(index);
        span_count += goes_last[index] = steps_[record_.rows[index].shape + 1].is_span & on_cpu;
      }
    }
    auto place = record_.sequence.begin();
    for (const std::uint16_t index : record_.sequence) {
      *place = index;
      place += 1 - goes_last[index];
    }
    std::copy_n(spans.begin(), span_count, place);
  }

  bool keep_text_;
  EventRecord& record_;
  Trace& tables_;
  Scratch& scratch_;
  std::int64_t start_time_ = 0;
  std::array<ByteReader, kColumnCount> in_;
  std::vector<Step> steps_{{UINT8_MAX, 0, 0, 0}};
  std::vector<std::uint32_t> starts_;  // By track: its first row.
  MeasureDecoder measures_;
  std::string_view texts_;     // Those that no event has taken yet.
  std::size_t text_size_ = 0;  // Of the record's text, so far.
  std::int64_t value_ = 0;
  std::int64_t id_ = 0;
};

}  // namespace

void DecodeEvents(std::string_view payload, bool keep_text, Order order, EventRecord& record) {
  thread_local Scratch scratch;
  const std::string_view first_frame = FirstFrame(payload);
  Decompress(first_frame, scratch.columns);
  const std::size_t size = scratch.columns.size();
  scratch.columns.append(kLongestVarint, 0);
  ColumnDecoder(std::string_view(scratch.columns).substr(0, size), keep_text, record, scratch)
      .Decode(payload.substr(first_frame.size()), order);
}

}  // namespace ludus::trace::sgpt
