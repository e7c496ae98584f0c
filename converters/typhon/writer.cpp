#include <algorithm>
#include <optional>
#include <utility>

#include "converters/typhon/container.hpp"
#include "converters/typhon/gauges.hpp"
#include "converters/typhon/kinds.hpp"
#include "converters/typhon/typhon.hpp"
#include "libtrace/io/spill_file.hpp"

namespace ludus::trace::typhon {
namespace {

constexpr std::size_t kBlockBytes = 64U << 10U;
constexpr std::size_t kMostFieldBytes = 60'000;  // A record's size has 16 bits.

// All records are on slot 0, and the clock counts nanoseconds. The header holds totals, so blocks wait in a spill file.
class Writer final : public Sink {
 public:
  Writer(Output& output, const Trace& trace) : output_(output), trace_(trace) {}

  void Write(const Batch& batch) override {
    if (batch.events.empty()) return;
    if (run_.value_or(batch.run) != batch.run) return Lose("the events of runs after the first", batch.events.size());
    run_ = batch.run;
    if (engine_ == TrackId::kNone) FindEngine(batch.run);
    for (const Event& event : batch.events) {
      if (!run_start_ && event.HasTime() && !IsTimelessSample(event)) run_start_ = event.time;
      if (event.HasTime() && Int128{event.End()} - run_start_.value_or(0) > kLongestRunNs) {
        Lose("events that end more than 73 years after the start of their run");
      } else if (event.kind == Kind::kCounter) {
        AddGauge(event);
      } else if (event.kind == Kind::kFrame || event.kind == Kind::kFrameMark) {
        AddFrame(event, batch.ArgsOf(event));
      } else if (event.kind == Kind::kSpan) {
        ++spans_;
      } else if (event.kind == Kind::kInstant && trace_.strings[event.name] == InfoOfKind(kTickStart).name &&
                 IsEngine(event) && (!open_ || open_->end <= event.time)) {
        EndTick(event.time);
        AddStart(event.time);
      } else if (event.kind != Kind::kLoss || trace_.strings[event.name] != "ticks") {  // The gap is still there.
        ++others_;
      }
    }
  }

  void Finish() override {
    if (open_ && open_->end) EndTick(*open_->end);
    BeginTick();
    WriteSnapshot();
    NumberEndedTick();
    CloseBlock();
    Header header = Describe();
    header.duration =
        static_cast<std::int64_t>(std::clamp<Int128>(Int128{last_} - first_.value_or(last_), 1, INT64_MAX));
    header.ticks = ticks_;
    output_.Write(header.Encode());
    for (std::uint64_t copied = 0; copied < blocks_.size(); copied += records_.size()) {
      records_.resize(std::min<std::uint64_t>(blocks_.size() - copied, kBlockBytes));
      blocks_.ReadAt(copied, records_.data(), records_.size());
      output_.Write(records_);
    }
    if (spans_ > 0) Lose("spans, as ludus-prof writes it", spans_);
    if (others_ > 0) Lose("instants, flows and samples, as ludus-prof writes it", others_);
    if (foreign_ > 0) Lose("samples of counters that are not Typhon's gauges", foreign_);
  }

 private:
  struct Series {
    bool looked_up = false;
    std::optional<std::uint16_t> id;
    ValueKind kind = ValueKind::kWide;
    bool is_capacity = false;
  };
  struct OpenTick {
    std::optional<std::int64_t> start;  // Until it is written: the last tick's snapshot may have the same time.
    std::optional<std::int64_t> end;    // A frame that a mark began ends at the next mark.
    std::uint32_t number;
    std::string payload;
  };

  // The engine reads only its own version, so a capture keeps the one that it had.
  [[nodiscard]] Header Describe() const {
    if (trace_.runs.empty()) return {};
    const Run& run = trace_.runs[run_.value_or(0)];
    const double seconds = static_cast<double>(Int128{last_} - first_.value_or(last_)) / kNsPerSecond;
    Header header = Header::KeptIn(run, seconds > 0 ? ticks_ / seconds : 0);
    // Readers take the earliest record to be at the start time.
    if (run.clock_to_unix_ns) {
      const Int128 started = run.Absolute(first_.value_or(0)) + *run.clock_to_unix_ns;
      if (started > 0 && started <= INT64_MAX) header.started_unix_ns = static_cast<std::int64_t>(started);
    }
    return header;
  }

  const Series& SeriesOf(TrackId track) {
    Series& series = GrowTo(series_, Index(track));
    if (std::exchange(series.looked_up, true)) return series;
    series.id = GaugeNamed(trace_.TrackName(track));
    for (const ValueKind kind : {ValueKind::kNarrow, ValueKind::kPercent}) {
      if (trace_.strings[trace_.Info(track).unit] == UnitOfKind(kind)) series.kind = kind;
    }
    if (const Gauge* gauge = FindGauge(series.id.value_or(0))) {
      series.kind = gauge->kind;
      series.is_capacity = gauge->behaviour == Behaviour::kCapacity;
    }
    return series;
  }

  // A file describes one process: the first that has gauges, or else frames.
  void FindEngine(std::uint32_t run) {
    for (const TrackId track : trace_.TracksOfRun(run)) {
      if (trace_.Key(track).kind != TrackKind::kCounter || !SeriesOf(track).id) continue;
      engine_ = trace_.ProcessOf(track);
      return;
    }
  }

  bool IsEngine(const Event& event) {
    if (engine_ == TrackId::kNone) engine_ = trace_.ProcessOf(event.track);
    return trace_.ProcessOf(event.track) == engine_;
  }

  void AddFrame(const Event& frame, std::string_view args) {
    if (!IsEngine(frame)) return Lose("the frames of a second process");
    if (open_ && open_->end > frame.time) return Lose("frames that overlap another");
    if (open_) EndTick(frame.time);
    const std::uint32_t number = frame.id != 0 ? static_cast<std::uint32_t>(frame.id - 1) : ticks_;
    if (ticks_ == 0) tick_number_ = std::max(number, 1U) - 1;
    CloseSnapshot();
    if (!std::exchange(named_thread_, true)) AddThreadInfo(frame);
    open_ = {frame.Has(kNoDuration | kClipped) ? std::nullopt : std::optional(frame.time),
             frame.kind == Kind::kFrame ? std::optional(frame.End()) : std::nullopt,
             number,
             {static_cast<char>(FindMember(args, "overload").Integer().value_or(0)),
              static_cast<char>(FindMember(args, "period_multiplier").Integer().value_or(1))}};
  }

  void AddStart(std::int64_t time) {
    CloseSnapshot();
    NumberEndedTick();
    AddRecord(kTickStart, time, {});
  }

  void BeginTick() {
    if (!open_ || !open_->start) return;
    const std::uint32_t number = open_->number;
    const std::int64_t start = *open_->start;
    open_->start.reset();
    CloseSnapshot();
    NumberEndedTick();
    // After a gap, a reader believes a start only if a snapshot shows that the gap lies before it.
    if (written_number_ && number > *written_number_ + 1) AddSnapshot(std::max(last_, start - 1), number - 1, 0, {});
    AddStart(start);
    tick_number_ = number;
  }

  // A frame that a mark began ends at `next`.
  void EndTick(std::int64_t next) {
    BeginTick();
    CloseSnapshot();
    if (!open_) return;
    const OpenTick tick = std::move(*open_);
    open_.reset();
    NumberEndedTick();
    AddRecord(kTickEnd, tick.end.value_or(next), tick.payload);
    tick_number_ = tick.number;
    ended_without_number_ = true;
    ++ticks_;
  }

  // Only a snapshot holds a tick's number, so a tick with no gauges gets an empty one.
  void NumberEndedTick() {
    if (ended_without_number_) AddSnapshot(last_, tick_number_.value_or(0), 0, {});
  }

  void AddThreadInfo(const Event& frame) {
    constexpr std::uint8_t kOtherRole = 3;
    const std::string name = trace_.TrackName(frame.Writer()).substr(0, kMostFieldBytes);
    std::string payload;
    AppendFixed(payload, std::int32_t{1});
    AppendFixed(payload, static_cast<std::uint16_t>(name.size()));
    AppendFixed(payload.append(name), kOtherRole);
    AddRecord(kThreadInfo, frame.time, payload);
  }

  void AddGauge(const Event& sample) {
    const Series& series = SeriesOf(sample.track);
    const Number value = sample.Value();
    if (!series.id) {
      ++foreign_;
      return;
    }
    if (!IsEngine(sample)) return Lose("the gauges of a second process");
    if (value.IsReal()) return Lose("gauge values that are not whole numbers");
    if (sample.time != snapshot_time_ || sample.id != snapshot_id_ || fields_.size() > kMostFieldBytes)
      series.is_capacity ? WriteSnapshot() : CloseSnapshot();
    if (open_ && open_->end && *open_->end <= sample.time) EndTick(sample.time);
    if (open_ && open_->start < sample.time) BeginTick();
    only_capacities_ = series.is_capacity && (only_capacities_ || field_count_ == 0);
    snapshot_time_ = sample.time;
    snapshot_id_ = sample.id;
    const ValueKind kind = value.Integer() < 0       ? ValueKind::kSigned
                           : value.bits > UINT32_MAX ? ValueKind::kWide
                                                     : series.kind;
    AppendFixed(fields_, *series.id);
    AppendFixed(fields_, kind);
    if (kind == ValueKind::kWide || kind == ValueKind::kSigned) {
      AppendFixed(fields_, value.bits);
    } else {
      AppendFixed(fields_, static_cast<std::uint32_t>(value.bits));
    }
    ++field_count_;
  }

  // Capacities that a cut has parted from their snapshot have the number of a tick long past. They join the next one.
  [[nodiscard]] bool CapacitiesAreAdrift() const {
    return only_capacities_ &&
           (ticks_ == 0 || snapshot_time_ < last_ || (snapshot_id_ != 0 && snapshot_id_ - 1 != tick_number_));
  }

  void CloseSnapshot() {
    if (!CapacitiesAreAdrift()) WriteSnapshot();
  }

  // A snapshot with no number of its own takes that of the latest tick. Without ticks, they are counted.
  void WriteSnapshot() {
    if (field_count_ == 0) return;
    const std::uint32_t number = snapshot_id_ != 0 && !CapacitiesAreAdrift()
                                     ? static_cast<std::uint32_t>(snapshot_id_ - 1)
                                     : tick_number_.value_or(written_number_ ? *written_number_ + 1 : 0);
    AddSnapshot(first_ ? std::max(snapshot_time_, last_) : snapshot_time_, number, std::exchange(field_count_, 0),
                fields_);
    fields_.clear();
    only_capacities_ = false;
  }

  void AddSnapshot(std::int64_t time, std::uint32_t number, std::uint16_t count, std::string_view fields) {
    std::string payload;
    AppendFixed(payload, number);
    AppendFixed(payload, count);
    AppendFixed(payload, std::uint32_t{0});
    AddRecord(kSnapshot, time, payload.append(fields));
    written_number_ = number;
    ended_without_number_ = false;
  }

  void AddRecord(RecordKind kind, std::int64_t time, std::string_view payload) {
    // Records with one timestamp stay together where they can, for readers to put in order.
    if (records_.size() >= (time == last_ ? 2 : 1) * kBlockBytes) CloseBlock();
    AppendFixed(records_, static_cast<std::uint16_t>(Block::kRecordHeadBytes + payload.size()));
    AppendFixed(records_, kind);
    AppendFixed(records_, std::uint8_t{0});
    AppendFixed(records_, time);
    records_ += payload;
    ++record_count_;
    if (!first_) first_ = time;
    last_ = time;
  }

  void CloseBlock() {
    if (record_count_ > 0) blocks_.Append(Block::Pack(records_, std::exchange(record_count_, 0)));
    records_.clear();
  }

  Output& output_;
  const Trace& trace_;
  std::optional<std::uint32_t> run_;
  std::optional<std::int64_t> run_start_;
  TrackId engine_{};
  std::vector<Series> series_;
  bool named_thread_ = false;
  std::optional<OpenTick> open_;
  std::uint32_t ticks_ = 0;
  std::optional<std::uint32_t> tick_number_;
  bool ended_without_number_ = false;
  std::optional<std::uint32_t> written_number_;
  bool only_capacities_ = false;
  std::int64_t snapshot_time_ = 0;
  std::uint64_t snapshot_id_ = 0;
  std::string fields_;
  std::uint16_t field_count_ = 0;
  std::string records_;
  std::uint32_t record_count_ = 0;
  std::optional<std::int64_t> first_;
  std::int64_t last_ = 0;
  SpillFile blocks_;
  std::uint64_t spans_ = 0;
  std::uint64_t others_ = 0;
  std::uint64_t foreign_ = 0;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& /*options*/) {
  return std::make_unique<Writer>(output, trace);
}

}  // namespace ludus::trace::typhon
