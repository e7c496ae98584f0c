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

namespace ludus::trace::sgpt {
namespace {

void Require(bool condition, const char* otherwise) {
  if (!condition) [[unlikely]] {
    throw Undecodable{otherwise};
  }
}

constexpr unsigned Bit(TrackKind kind) { return 1U << Index(kind); }

// The kinds of track that an event of this shape may be on.
unsigned SuitedTracks(const Shape& shape) {
  if (shape.kind == Kind::kCounter) return Bit(TrackKind::kCounter);
  const bool suits_async = shape.thread != TrackId::kNone && shape.kind >= Kind::kUnfinished &&
                           (shape.kind <= Kind::kInstant || shape.kind == Kind::kOther);
  return Bit(TrackKind::kProcess) | Bit(TrackKind::kThread) |
         (suits_async ? Bit(TrackKind::kAsync) | Bit(TrackKind::kLegacyAsync) : 0);
}

// Everything downstream trusts the model's rules, so a record with a sound checksum is still checked against them.
class ColumnDecoder {
 public:
  ColumnDecoder(std::string_view columns, bool keep_text, EventRecord& record, std::vector<EventRecord::Row*>& open)
      : keep_text_(keep_text), record_(record), tables_(record.tables.emplace()), open_(open) {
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
    record.rows.resize(count);
    open.resize(std::max(open.size(), count));
    record.extras.clear();
  }

  void Decode(std::string_view packed_text) {
    TableReader references(in_[kTables], tables_);
    record_.shapes.resize(references.Below(record_.rows.size() + 1));
    for (Shape& shape : record_.shapes) ReadShape(references, shape);
    PrepareText(packed_text);
    const std::vector<std::uint16_t> places = ReadOrder();
    for (std::uint32_t track = 1; track < tables_.TrackCount(); ++track)
      DecodeTrack(TrackId{track}, std::span(places).subspan(ends_[track - 1], ends_[track] - ends_[track - 1]));
    for (const ByteReader& column : in_)
      Require(!column.overran() && column.remaining() == 0, "columns of the wrong length");
    Require(texts_.empty(), "text that belongs to no event");
    measures_.CheckAllTaken();
    CheckOrder();
  }

 private:
  using Row = EventRecord::Row;

  // What the walk needs of a shape.
  struct Step {
    std::uint8_t suited_tracks;
    std::uint8_t has;
    bool opens;
  };

  void ReadShape(TableReader& references, Shape& shape) {
    shape.kind = static_cast<Kind>(references.Below(kKindCount));
    shape.has = static_cast<std::uint8_t>(references.Below(std::uint64_t{2} * Shape::kHasMeasures));
    shape.flags = references.Below(std::uint64_t{2} * kOfGpu);
    Require((shape.flags & kProvisional) == 0, "a reference out of range");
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
    Require(shape.phase == 0 || std::string_view("RnTpPNODvVc()=").find(shape.phase) != std::string_view::npos,
            "an unknown phase");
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
      steps_.push_back({static_cast<std::uint8_t>(SuitedTracks(shape)), shape.has, shape.IsInterval()});
    }
  }

  // The places of all rows, track by track. Each track's stretch ends at its entry in `ends_`.
  std::vector<std::uint16_t> ReadOrder() {
    const std::uint32_t track_count = tables_.TrackCount();
    std::vector<std::uint32_t> tracks(record_.rows.size());
    ends_.assign(track_count + 1, 0);
    ByteReader order = in_[kOrder];
    for (std::uint32_t& track : tracks) {
      const std::uint64_t number = order.Varint();
      Require(number > 0 && number < track_count, "a reference out of range");
      track = static_cast<std::uint32_t>(number);
      ++ends_[number + 1];
    }
    in_[kOrder] = order;
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    std::vector<std::uint16_t> places(tracks.size());
    for (std::size_t place = 0; place < tracks.size(); ++place)
      places[ends_[tracks[place]]++] = static_cast<std::uint16_t>(place);
    return places;
  }

  void DecodeTrack(TrackId track, std::span<const std::uint16_t> places) {
    // Copies, so that they live in registers.
    ByteReader steps = in_[kSteps];
    ByteReader after_open = in_[kTimesAfterOpen];
    ByteReader after_other = in_[kTimesAfterOther];
    const std::span<const Step> known_steps = steps_;
    Row* const rows = record_.rows.data();
    const unsigned kind_of_track = Bit(tables_.Key(track).kind);
    Row** const no_open = open_.data();
    Row** open = no_open;
    std::int64_t time = start_time_;
    value_ = id_ = 0;
    bool opened = false;
    for (auto place = places.begin(); place != places.end() || open != no_open;) {
      const std::uint64_t number = steps.UnevenVarint();
      time = ApplyZigZag(opened ? after_open.UnevenVarint() : after_other.UnevenVarint(), time);
      if (number == 0) {
        Require(open != no_open, "an end with no span");
        Row& span = **--open;
        Require(!__builtin_sub_overflow(time, span.time, &span.value) && span.value >= 0, "a negative duration");
        opened = false;
        continue;
      }
      Require(number <= known_steps.size() && place != places.end(), "a step out of range");
      const Step step = known_steps[number - 1];
      Require((step.suited_tracks & kind_of_track) != 0, "an event on the wrong kind of track");
      Row& row = rows[*place++];
      row.time = time;
      row.value = 0;
      row.track = track;
      row.shape = static_cast<std::uint16_t>(number - 1);
      opened = step.opens;
      if (opened) *open++ = &row;
      if (step.has != 0) DecodeExtras(row);
    }
    in_[kSteps] = steps;
    in_[kTimesAfterOpen] = after_open;
    in_[kTimesAfterOther] = after_other;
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
    const bool has_no_end = shape.kind == Kind::kLoss || shape.kind == Kind::kGpuPass;
    return row.value >= 0 && (has_no_end || row.time <= INT64_MAX - row.value);
  }

  void CheckOrder() const {
    const auto as_event = [&](const Row& row) {
      return Event{.time = row.time, .value = row.value, .kind = record_.shapes[row.shape].kind};
    };
    const auto before = [&](const Row& first, const Row& second) {
      return first.time <= second.time && InTimeOrder(as_event(first), as_event(second));
    };
    Require(std::ranges::is_sorted(record_.rows, before), "events out of order");
  }

  bool keep_text_;
  EventRecord& record_;
  Trace& tables_;
  std::int64_t start_time_ = 0;
  std::array<ByteReader, kColumnCount> in_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> ends_;
  std::vector<Row*>& open_;  // Room for the stack of a walk.
  MeasureDecoder measures_;
  std::string_view texts_;     // Those that no event has taken yet.
  std::size_t text_size_ = 0;  // Of the record's text, so far.
  std::int64_t value_ = 0;
  std::int64_t id_ = 0;
};

}  // namespace

void DecodeEvents(std::string_view payload, bool keep_text, EventRecord& record) {
  // Scratch space belongs to the thread, so that it stays in one core's cache.
  thread_local std::string columns;
  thread_local std::vector<EventRecord::Row*> open;
  const std::string_view first_frame = FirstFrame(payload);
  Decompress(first_frame, columns);
  ColumnDecoder(columns, keep_text, record, open).Decode(payload.substr(first_frame.size()));
}

}  // namespace ludus::trace::sgpt
