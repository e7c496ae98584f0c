#include <array>
#include <cmath>
#include <vector>

#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/sgpt/tables.hpp"
#include "libtrace/order/time_sort.hpp"

namespace ludus::trace::sgpt {
namespace {

void Require(bool condition, const char* otherwise) {
  if (!condition) [[unlikely]] {
    throw Undecodable{otherwise};
  }
}

// Everything downstream trusts the model's rules, so a record with a sound checksum is still checked against them.
class ColumnDecoder {
 public:
  ColumnDecoder(std::string_view columns, bool keep_text, Trace& tables, Batch& batch)
      : keep_text_(keep_text), tables_(tables), batch_(batch) {
    ByteReader head(columns);
    const std::uint64_t run = head.Varint();
    const std::uint64_t ordered = head.Varint();
    count_ = head.Varint();
    start_time_ = head.Read<std::int64_t>();
    std::array<std::uint64_t, kColumnCount> sizes{};
    for (std::uint64_t& size : sizes) size = head.Varint();
    for (unsigned column = 0; column < kColumnCount; ++column) in_[column] = ByteReader(head.Bytes(sizes[column]));
    Require(!head.overran() && run < kRunLimit.most && ordered <= 1 && count_ <= kMostEventsInRecord,
            "a bad column header");
    batch_.Clear();
    batch_.run = static_cast<std::uint32_t>(run);
    batch_.ordered = ordered == 1;
  }

  void Decode(std::vector<Event>& by_track) {
    TableReader references(in_[kTables], tables_);
    by_track.clear();
    by_track.reserve(count_);
    while (by_track.size() < count_) {
      const TrackId track = references.Track();
      const std::size_t count = references.Below(count_ - by_track.size() + 1);
      shapes_.resize(references.Below(count + 1));
      for (Template& shape : shapes_) shape = ReadShape(references, track);
      DecodeTrack(by_track, by_track.size() + count);
    }
    for (const ByteReader& column : in_)
      Require(!column.overran() && column.remaining() == 0, "columns of the wrong length");
  }

 private:
  struct Template {
    Event event;
    std::uint8_t has = 0;
  };

  Template ReadShape(TableReader& references, TrackId track) const {
    Template shape;
    Event& event = shape.event;
    event.track = track;
    event.kind = static_cast<Kind>(references.Below(kKindCount));
    shape.has = static_cast<std::uint8_t>(references.Below(std::uint64_t{2} * Shape::kHasText));
    event.flags = references.Below(kProvisional);
    event.value_type = static_cast<NumberType>(references.Below(Index(NumberType::kReal) + 1));
    event.phase = static_cast<char>(references.Below('z' + 1));
    event.thread = references.Track();
    event.category = references.String();
    event.name = references.String();

    const TrackKey& key = tables_.Key(track);
    const bool is_half = event.kind == Kind::kBegin || event.kind == Kind::kEnd;
    const bool suits_async =
        event.kind >= Kind::kUnfinished && (event.kind <= Kind::kInstant || event.kind == Kind::kOther);
    const bool on_thread = event.thread != TrackId::kNone;
    Require(!on_thread || tables_.Key(event.thread).kind == TrackKind::kThread, "a writer that is no thread");
    Require(key.kind != TrackKind::kNone && (event.kind == Kind::kCounter) == (key.kind == TrackKind::kCounter) &&
                (!key.IsAsync() || (suits_async && on_thread)),
            "an event on the wrong kind of track");
    Require(!(is_half && batch_.ordered) && !(event.IsInterval() && (shape.has & Shape::kHasValue) != 0),
            "an impossible event");
    Require(event.phase == 0 || std::string_view("RnTpPNODvVc()=").find(event.phase) != std::string_view::npos,
            "an unknown phase");
    return shape;
  }

  void DecodeTrack(std::vector<Event>& events, std::size_t end) {
    // Copies, so that they live in registers.
    ByteReader steps = in_[kSteps];
    ByteReader after_open = in_[kTimesAfterOpen];
    ByteReader after_other = in_[kTimesAfterOther];
    std::int64_t time = start_time_;
    value_ = id_ = 0;
    for (bool opened = false; events.size() < end || !open_.empty();) {
      const std::uint64_t step = steps.Varint();
      time = ApplyZigZag(opened ? after_open.Varint() : after_other.Varint(), time);
      if (step == 0) {
        Require(!open_.empty(), "an end with no span");
        Event& span = *open_.back();
        open_.pop_back();
        Require(!__builtin_sub_overflow(time, span.time, &span.value) && span.value >= 0, "a negative duration");
        opened = false;
        continue;
      }
      Require(step <= shapes_.size() && events.size() < end, "a step out of range");
      const Template& shape = shapes_[step - 1];
      Event& event = events.emplace_back(shape.event);
      event.time = time;
      event.position = event.kind >= Kind::kBegin ? in_[kRanks].Varint() : events.size();
      opened = event.IsInterval();
      if (opened) open_.push_back(&event);
      if (shape.has != 0) DecodeExtras(shape.has, event);
    }
    in_[kSteps] = steps;
    in_[kTimesAfterOpen] = after_open;
    in_[kTimesAfterOther] = after_other;
  }

  void DecodeExtras(std::uint8_t has, Event& event) {
    if ((has & Shape::kHasValue) != 0) {
      event.value = value_ = ApplyZigZag(in_[kValues].Varint(), value_);
      Require(HasPossibleValue(event), "an impossible value");
    }
    if ((has & Shape::kHasId) != 0) event.id = static_cast<std::uint64_t>(id_ = ApplyZigZag(in_[kIds].Varint(), id_));
    if ((has & Shape::kHasText) == 0) return;
    const std::string_view text = in_[kText].Bytes(in_[kTextSizes].Varint());
    if (!keep_text_ && !event.Has(kEssential)) return;
    const EventText parts = EventText::Split(text);
    Require(IsMemberList(parts.args) && IsMemberList(parts.fields) && IsMemberList(parts.end_fields),
            "arguments that are not JSON");
    event.text_offset = static_cast<std::uint32_t>(batch_.text.size());
    event.text_size = static_cast<std::uint32_t>(text.size());
    batch_.text += text;
  }

  [[nodiscard]] bool HasPossibleValue(const Event& event) const {
    if (event.kind == Kind::kCounter) return std::isfinite(event.Value().Approximate());
    if (event.kind == Kind::kSample) return event.value >= 0 && event.value < tables_.StackCount();
    return event.value >= 0 && (event.kind == Kind::kLoss || event.time <= INT64_MAX - event.value);
  }

  bool keep_text_;
  Trace& tables_;
  Batch& batch_;
  std::uint64_t count_ = 0;
  std::int64_t start_time_ = 0;
  std::array<ByteReader, kColumnCount> in_;
  std::vector<Template> shapes_;
  std::vector<Event*> open_;
  std::int64_t value_ = 0;
  std::int64_t id_ = 0;
};

}  // namespace

void DecodeEvents(std::string_view payload, bool keep_text, Trace& tables, Batch& batch) {
  // Scratch space belongs to the thread, so that it stays in one core's cache.
  thread_local std::string columns;
  thread_local std::vector<Event> by_track;
  thread_local TimeSort sort;
  Decompress(payload, columns);
  ColumnDecoder(columns, keep_text, tables, batch).Decode(by_track);
  sort.Sort(by_track);
  batch.events.reserve(by_track.size());
  for (std::size_t place = 0; place < by_track.size(); ++place) {
    Event& event = batch.events.emplace_back(by_track[sort[place]]);
    PrefetchToWrite(&event, 16);
    event.position = place;
  }
}

}  // namespace ludus::trace::sgpt
