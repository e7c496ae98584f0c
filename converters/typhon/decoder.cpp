#include "converters/typhon/decoder.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "converters/typhon/gauges.hpp"
#include "converters/typhon/payload.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace::typhon {
namespace {

// Times stay within this of zero, so that the difference of any two fits in 64 bits.
constexpr std::int64_t kFarthestNs = 2 * kLongestRunNs + 1;
constexpr std::string_view kTimeOutOfRange = "a time beyond 64-bit nanoseconds";
constexpr unsigned kHasTraceId = 1;
constexpr unsigned kHasSite = 2;
constexpr std::uint16_t kFirstSystemSite = 0x8000;
// Defined, but no engine writes it, so its absence says nothing.
constexpr std::uint16_t kUnwrittenCapacity = 0x0211;

bool InRange(Int128 time) { return time >= -kFarthestNs && time <= kFarthestNs; }

}  // namespace

void NoteLostConnection(Trace& trace, std::uint64_t offset) {
  trace.defects.Add(Defect::kTruncated, offset, "the connection was lost");
  trace.runs.back().unavailable.push_back({"the end of the capture", "the connection to the engine was lost"});
}

Decoder::Decoder(Trace& trace, Header header, bool keep_text)
    : trace_(trace),
      header_(std::move(header)),
      keep_text_(keep_text),
      run_(static_cast<std::uint32_t>(trace.runs.size())),
      process_(trace.Process(run_, "1")),
      threads_(trace, process_),
      ticks_(trace),
      ns_per_unit_(kNsPerSecond % header_.frequency == 0 ? kNsPerSecond / header_.frequency : 0) {
  trace_.position_shift = Trace::kBlockShift;
  header_.Describe(trace_.EnsureRun(run_));
  trace_.Info(process_).name =
      trace_.strings.Intern(header_.database.empty() ? "Typhon" : "Typhon " + header_.database);
}

// Both ends of a span are converted, not its length, so that rounding never pushes a child out of its parent.
std::optional<std::int64_t> Decoder::TimeOf(Int128 timestamp) {
  const Int128 ns = ns_per_unit_ != 0 ? timestamp * ns_per_unit_ : timestamp * kNsPerSecond / header_.frequency;
  if (!origin_ns_) origin_ns_ = InRange(2 * ns) ? 0 : ns;  // The clock's zero is arbitrary, and may be out of reach.
  const Int128 time = ns - *origin_ns_;
  return InRange(time) ? std::optional(static_cast<std::int64_t>(time)) : std::nullopt;
}

void Decoder::AddRecords(std::string_view records, std::uint64_t offset, Batch& out) {
  const std::size_t first = out.events.size();
  offset_ = offset;
  while (!records.empty()) {
    const auto size = Load<std::uint16_t>(records.data());
    Record record{Load<std::uint8_t>(&records[2]), Load<std::uint8_t>(&records[3]), Load<std::int64_t>(&records[4]), 0,
                  ByteReader(records.substr(Block::kRecordHeadBytes, size - Block::kRecordHeadBytes))};
    records.remove_prefix(size);
    if (InfoOfKind(record.kind).shape == Shape::kUnknown) {
      ++unknown_kinds_[record.kind];
    } else if (const std::optional<std::int64_t> time = TimeOf(record.timestamp)) {
      record.time = *time;
      earliest_ = std::min(earliest_, *time);
      AddRecord(record, out);
    } else {
      trace_.defects.Add(Defect::kBadEvent, offset_, kTimeOutOfRange);
    }
  }
  ticks_.EndBlock(out);
  Place(out, first);
}

void Decoder::AddRecord(Record& record, Batch& out) {
  args_.clear();
  if (InfoOfKind(record.kind).shape == Shape::kSpan) return AddSpan(record, out);
  if (record.kind == kSnapshot) return AddSnapshot(record, out);
  if (record.kind == kThreadInfo) return threads_.Announce(record.slot, record.time, record.payload);
  if (keep_text_) AppendPayload(args_, record.kind, record.payload, header_);
  if (record.kind == kTickStart || record.kind == kTickEnd) {
    ticks_.Add({RecordKind{record.kind}, record.time, threads_.Current(record.slot), 0, args_});
  } else {
    out.Add(Start(record, Kind::kInstant), args_);
  }
}

Event Decoder::Start(const Record& record, Kind kind) {
  KindNames& names = kind_names_[record.kind];
  if (names.name == StringId::kEmpty) [[unlikely]] {
    names = {trace_.strings.Intern(InfoOfKind(record.kind).name), trace_.strings.Intern(CategoryOfKind(record.kind))};
  }
  return {.time = record.time,
          .track = threads_.Current(record.slot),
          .name = names.name,
          .category = names.category,
          .kind = kind};
}

void Decoder::AddSpan(Record& record, Batch& out) {
  ByteReader& payload = record.payload;
  const auto duration = payload.Read<std::int64_t>();
  const auto id = payload.Read<std::uint64_t>();
  const auto parent = payload.Read<std::uint64_t>();
  const unsigned flags = payload.Read<std::uint8_t>();
  const std::string_view trace_id = payload.Bytes((flags & kHasTraceId) != 0 ? 16 : 0);
  std::uint16_t site = (flags & kHasSite) != 0 ? payload.Read<std::uint16_t>() : 0;
  const std::optional<std::int64_t> end = TimeOf(Int128{record.timestamp} + duration);
  if (payload.overran() || duration < 0 || !end) {
    return trace_.defects.Add(Defect::kBadEvent, offset_,
                              end ? "a span with a missing or negative duration" : kTimeOutOfRange);
  }

  Event span = Start(record, Kind::kSpan);
  span.value = *end - span.time;
  if (ByteReader label = payload; record.kind == kSchedulerChunk && label.remaining() >= 2) {
    const auto system = label.Read<std::uint16_t>();
    span.name = SystemName(system);
    if (site == 0 && !sources_.ArgsOfSite(kFirstSystemSite | system).empty()) site = kFirstSystemSite | system;
  } else if (record.kind == kNamedSpan) {
    std::string_view text = label.Bytes(label.remaining());
    text = text.substr(0, text.find('\0'));
    if (!text.empty()) span.name = trace_.strings.Intern(ToValidUtf8(text));
  } else if (record.kind >= kFirstIoCompletion && record.kind <= kLastIoCompletion) {
    // It starts with the span that asked for the I/O, on whichever thread, and has that span's id.
    span.thread = span.track;
    span.track = trace_.InternTrack(
        {.kind = TrackKind::kAsync, .parent = process_, .group = trace_.strings.Intern("I/O"), .run = run_});
    span.id = id;
  }
  if (keep_text_) DescribeSpan(record, trace_id, site);
  out.Add(span, args_);

  // Of two spans with the same ends the first is taken for the outer one, and a parent is written after its child.
  const bool encloses = std::exchange(latest_parent_, parent) == id || record.kind == kSchedulerChunk;
  if (!encloses || out.events.size() < 2) return;
  Event& before = out.events[out.events.size() - 2];
  if (before.position == 0 && before.track == span.track && before.time == span.time && before.value == span.value)
    std::swap(before, out.events.back());
}

StringId Decoder::SystemName(std::uint16_t system) {
  StringId& name = GrowTo(system_names_, system);
  if (name == StringId::kEmpty) [[unlikely]] {
    const auto found = header_.systems.find(system);
    const bool named = found != header_.systems.end() && !found->second.empty();
    name = trace_.strings.Intern(named ? found->second : fmt::format("system-{}", system));
  }
  return name;
}

void Decoder::DescribeSpan(const Record& record, std::string_view trace_id, std::uint16_t site) {
  AppendPayload(args_, record.kind, record.payload, header_);
  if (!trace_id.empty()) {
    AppendKey(args_, "trace_id") +=
        fmt::format(R"("{:016x}{:016x}")", __builtin_bswap64(Load<std::uint64_t>(trace_id.data())),
                    __builtin_bswap64(Load<std::uint64_t>(&trace_id[8])));
  }
  if (site == 0) return;
  if (const std::string_view place = sources_.ArgsOfSite(site); !place.empty()) {
    args_.append(args_.empty() ? "" : ",").append(place);
  } else {
    AppendKey(args_, "site") += std::to_string(site);
  }
}

void Decoder::AddSnapshot(Record& record, Batch& out) {
  ByteReader& payload = record.payload;
  const auto number = payload.Read<std::uint32_t>();
  auto count = payload.Read<std::uint16_t>();
  payload.Bytes(4);
  Event sample{.time = record.time, .thread = threads_.Current(record.slot), .kind = Kind::kCounter};
  sample.id = std::uint64_t{number} + 1;  // As a frame has it. The tick's own records may be missing.
  if (!payload.overran()) ticks_.Add({kSnapshot, record.time, sample.thread, number});
  for (; count > 0 && !payload.overran(); --count) {
    const auto id = payload.Read<std::uint16_t>();
    const auto kind = payload.Read<std::uint8_t>();
    switch (ValueKind{kind}) {
      case ValueKind::kNarrow:
      case ValueKind::kPercent: sample.SetValue(Number::Unsigned(payload.Read<std::uint32_t>())); break;
      case ValueKind::kWide: sample.SetValue(Number::Unsigned(payload.Read<std::uint64_t>())); break;
      case ValueKind::kSigned: sample.SetValue(Number::Signed(payload.Read<std::int64_t>())); break;
      default:
        ++trace_.notices[fmt::format("snapshots were read only up to a value of the unknown kind {}", kind)];
        return;
    }
    if (payload.overran()) break;
    sample.track = SeriesOf(id, kind);
    out.Add(sample);
  }
  if (payload.overran()) trace_.defects.Add(Defect::kBadCounter, offset_, "a snapshot ends before its last field");
}

TrackId Decoder::SeriesOf(std::uint16_t id, std::uint8_t value_kind) {
  TrackId& series = GrowTo(series_, id);
  if (series != TrackId::kNone) return series;
  series = trace_.Series(process_, GaugeName(id));
  const Gauge* gauge = FindGauge(id);
  TrackInfo& info = trace_.Info(series);
  info.unit = trace_.strings.Intern(gauge != nullptr ? gauge->unit : UnitOfKind(ValueKind{value_kind}));
  if (gauge != nullptr) info.behaviour = gauge->behaviour;
  if (gauge != nullptr && gauge->capacity != 0) info.capacity = trace_.strings.Intern(GaugeName(gauge->capacity));
  return series;
}

void Decoder::Finish(Batch& out, bool truncated) {
  const std::size_t first = out.events.size();
  ticks_.Finish(truncated ? 0 : header_.ticks, out);
  Place(out, first);
  for (std::size_t kind = 0; kind < unknown_kinds_.size(); ++kind) {
    if (unknown_kinds_[kind] > 0)
      trace_.notices[fmt::format("records of the unknown kind {} were skipped", kind)] += unknown_kinds_[kind];
  }
  std::vector<Unavailable>& unavailable = trace_.runs[run_].unavailable;
  const auto seen = [this](std::size_t id) { return id < series_.size() && series_[id] != TrackId::kNone; };
  for (std::size_t id = 0; id < series_.size(); ++id) {
    const Gauge* gauge = seen(id) ? FindGauge(static_cast<std::uint16_t>(id)) : nullptr;
    if (gauge == nullptr || gauge->capacity == 0 || gauge->capacity == kUnwrittenCapacity || seen(gauge->capacity))
      continue;
    const Unavailable missing{GaugeName(gauge->capacity),
                              "the engine gives capacities only in its first snapshot, which this capture lacks; set "
                              "TYPHON__PROFILER__LIVEWAITMS to hold the engine until the recorder has connected"};
    if (unavailable.empty() || unavailable.back() != missing) unavailable.push_back(missing);
  }
}

void Decoder::AddSamples(std::string_view samples, std::span<const StackId> stacks, std::uint64_t offset, Batch& out) {
  constexpr std::uint8_t kNoSlot = 0xFF;
  const std::size_t first = out.events.size();
  offset_ = offset;
  for (ByteReader reader(samples); reader.remaining() >= kSampleBytes;) {
    const std::optional<std::int64_t> time = TimeOf(reader.Read<std::int64_t>());
    const auto slot = reader.Read<std::uint8_t>();
    const bool managed = reader.Read<std::uint8_t>() == 0;
    const auto stack = reader.Read<std::uint32_t>();
    if (!time || stack >= stacks.size()) {
      trace_.defects.Add(Defect::kBadEvent, offset_, time ? "a sample whose stack is missing" : kTimeOutOfRange);
      continue;
    }
    const TrackId thread = slot == kNoSlot ? trace_.Thread(process_, "no slot") : threads_.At(slot, *time);
    if (slot == kNoSlot) trace_.Info(thread).name = trace_.strings.Intern("threads without a slot");
    out.Add({.time = *time,
             .value = Index(stacks[stack]),
             .track = thread,
             .name = trace_.strings.Intern(managed ? "managed" : "native or waiting"),
             .kind = Kind::kSample});
  }
  Place(out, first);
}

void Decoder::Place(Batch& out, std::size_t first) {
  position_ = std::max(position_, offset_ << Trace::kBlockShift);
  for (std::size_t index = first; index < out.events.size(); ++index) out.events[index].position = ++position_;
}

}  // namespace ludus::trace::typhon
