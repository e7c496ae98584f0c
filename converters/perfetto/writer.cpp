#include <optional>
#include <utility>

#include "converters/perfetto/interner.hpp"
#include "converters/perfetto/lanes.hpp"
#include "converters/perfetto/perfetto.hpp"
#include "converters/run_members/run_members.hpp"
#include "libtrace/io/background.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace::perfetto {
namespace {

using protozero::pbf_writer;

// The state is cleared this often, which bounds a reader's tables and what damage can cost.
constexpr std::size_t kStretchBytes = 1U << 20U;
constexpr std::uint64_t kLargestExactDouble = std::uint64_t{1} << 53U;

bool IsFlow(const Event& event) { return event.kind >= Kind::kFlowStart && event.kind <= Kind::kFlowEnd; }

// What viewers call an event that has no name.
std::string_view NameOfKind(Kind kind) {
  switch (kind) {
    case Kind::kFrameMark: return "FrameMark";
    case Kind::kFrame: return "Frame";
    case Kind::kSample: return "Sample";
    default: return kNoName;
  }
}

class Writer final : public Sink {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : output_(output),
        trace_(trace),
        interner_(trace),
        lanes_(trace, packets_),
        background_(options.resources.jobs) {}

  void BeginRun(std::uint32_t run) override {
    run_ = run;
    shift_.reset();
  }

  void Write(const Batch& typed) override {
    const Batch& batch = WithMeasuresSpelt(typed, trace_, spelt_);
    for (const Event& event : batch.events) {
      if (!shift_) StartRun(event.time);
      if (event.HasTime()) WriteEnds(event.time);
      WriteEvent(event, event.text_size == 0 ? EventText{} : EventText::Split(batch.TextOf(event)));
      if (packets_.size() >= kStretchBytes) {
        Send();
        ClearState();
      }
    }
  }

  void EndRun(std::uint32_t index) override {
    if (!shift_) StartRun(0);
    WriteEnds(INT64_MAX);
    for (const TrackId track : trace_.TracksOfRun(index)) {
      if (trace_.Info(track) != TrackInfo{} && !trace_.Key(track).IsAsync()) lanes_.Own(track);
      if (packets_.size() >= kStretchBytes) Send();
    }
    const Run& run = trace_.runs[index];
    const RunMembers members = EncodeMembers(run);
    JsonWriter json;
    json.Object([&] {
      json.Key("run").Object([&] { WriteDescription(json, run); });
      for (const auto& [key, table] : {std::pair("metadata", &members), std::pair("graphs", &run.graphs)}) {
        json.Key(key).Open('{');
        for (const auto& [name, value] : *table) json.Key(name).Raw(value);
        json.Close('}');
      }
    });
    WritePacket(
        0, [&](pbf_writer& packet) { pbf_writer(packet, kOwnField).add_string(OwnPacketField::kRun, json.text()); });
  }

  void Finish() override {
    if (trace_.runs.empty()) StartRun(0);
    Send();
    background_.Wait();
    if (rounded_values_ > 0)
      Lose("integers past 2^53 in its viewer, which rounds them; the file has them exactly", rounded_values_);
    if (interner_.cut_stacks() > 0)
      Lose("stacks over 4,096 calls deep; the outermost calls were left out", interner_.cut_stacks());
    if (described_frames_ > 0)
      Lose("details of stack frames, such as which calls were inlined, in samples", described_frames_);
  }

 private:
  // Timestamps have no sign. A run keeps its absolute times if it can.
  void StartRun(std::int64_t first_time) {
    const std::int64_t base = run_ < trace_.runs.size() ? trace_.runs[run_].base_ns : 0;
    const Int128 start = Int128{base} + first_time;
    shift_ = start >= 0 && start <= INT64_MAX / 2 ? static_cast<std::uint64_t>(base)
                                                  : 0 - static_cast<std::uint64_t>(first_time);
    WritePacket(
        0, [&](pbf_writer& packet) { pbf_writer(packet, kOwnField).add_uint64(OwnPacketField::kRunShift, *shift_); });
    ClearState();
  }

  void ClearState() {
    interner_.Clear();
    WritePacket(kClearsState, [](pbf_writer&) {});
  }

  template <class WriteFields>
  void WritePacket(std::uint32_t flags, WriteFields write_fields) {
    pbf_writer file(packets_);
    pbf_writer packet(file, kPacketField);
    packet.add_uint32(PacketField::kSequence, kWrittenSequence);
    if (flags != 0) packet.add_uint32(PacketField::kFlags, flags);
    write_fields(packet);
    if (interner_.fresh().empty()) return;
    packet.add_message(PacketField::kInterned, interner_.fresh());
    interner_.fresh().clear();
  }

  void WriteTime(pbf_writer& packet, std::int64_t time) const {
    packet.add_uint64(PacketField::kTimestamp, static_cast<std::uint64_t>(time) + *shift_);
  }

  void WriteEnds(std::int64_t until) {
    while (const std::optional<Lanes::End> end = lanes_.TakeEnd(until)) {
      // It needs no state, but must be skipped along with a begin that does.
      WritePacket(kNeedsState, [&](pbf_writer& packet) {
        WriteTime(packet, end->time);
        if (end->of_whole) pbf_writer(packet, kOwnField).add_message(OwnPacketField::kEvent, "", 0);
        pbf_writer event(packet, PacketField::kEvent);
        event.add_uint32(EventField::kType, EventType::kEnd);
        event.add_uint64(EventField::kTrack, end->uuid);
      });
    }
  }

  void WriteEvent(const Event& event, const EventText& text) {
    // A plain event is one that Perfetto's own fields say all about.
    bool plain = event.kind == Kind::kSpan && event.flags == 0 && event.id == 0 && event.phase == 0 &&
                 event.thread == TrackId::kNone && event.name != StringId::kEmpty &&
                 trace_.Key(event.track).kind == TrackKind::kThread;
    const bool begins = event.IsInterval() || event.kind == Kind::kUnfinished;
    const std::uint64_t uuid = begins ? lanes_.Begin(event, plain) : lanes_.ForMoment(event);
    const std::uint64_t thread = event.thread != TrackId::kNone ? lanes_.Own(event.thread) : 0;
    const auto write_fields = [&](pbf_writer& parent, std::uint32_t field) {
      pbf_writer out(parent, field);
      out.add_uint32(EventField::kType, begins                         ? EventType::kBegin
                                        : event.kind == Kind::kCounter ? EventType::kCounter
                                                                       : EventType::kInstant);
      out.add_uint64(EventField::kTrack, uuid);
      WriteForViewers(out, event);
      if (!text.args.empty()) WriteAnnotations(out, text.args, interner_);
    };
    const bool has_extras = !plain || !text.fields.empty() || !text.end_fields.empty();
    const auto write_extras = [&](pbf_writer& of_packet) {
      pbf_writer own(of_packet, OwnPacketField::kEvent);
      if (!plain) WriteWhole(own, event, thread);
      if (!text.fields.empty()) own.add_string(OwnEventField::kFields, Viewed(text.fields));
      if (!text.end_fields.empty()) own.add_string(OwnEventField::kEndFields, Viewed(text.end_fields));
    };
    WritePacket(kNeedsState, [&](pbf_writer& packet) {
      if (event.HasTime()) {
        WriteTime(packet, event.time);
        write_fields(packet, PacketField::kEvent);
      }
      if (!has_extras) return;
      pbf_writer own(packet, kOwnField);
      write_extras(own);
      if (event.HasTime()) return;
      own.add_int64(OwnPacketField::kUntimedAt, event.time);
      write_fields(own, OwnPacketField::kUntimed);
    });
  }

  void WriteForViewers(pbf_writer& out, const Event& event) {
    if (event.name != StringId::kEmpty) {
      out.add_uint64(EventField::kNameIid, interner_.Name(Table::kNames, event.name));
    } else if (event.kind != Kind::kCounter) {
      out.add_uint64(EventField::kNameIid, interner_.Text(Table::kNames, NameOfKind(event.kind)));
    }
    if (event.category != StringId::kEmpty)
      out.add_uint64(EventField::kCategoryIid, interner_.Name(Table::kCategories, event.category));
    if (event.kind == Kind::kCounter) {
      WriteValue(out, event.Value());
    } else if (event.kind == Kind::kSample && event.Stack() != StackId::kNone) {
      out.add_uint64(EventField::kCallstackIid, interner_.Stack(event.Stack()));
      if (trace_.Frame(event.Stack()).fields != StringId::kEmpty) ++described_frames_;
    } else if (IsFlow(event)) {
      // In the model, as in Chrome JSON, such an id counts only with its name and category, and maybe its process.
      const std::uint64_t names =
          HashWords(HashText(trace_.strings[event.name]), HashText(trace_.strings[event.category]));
      const std::uint64_t process = event.Has(kLocalId) ? lanes_.Own(trace_.ProcessOf(event.track)) : 0;
      out.add_fixed64(event.kind == Kind::kFlowEnd ? EventField::kFlowEnd : EventField::kFlow,
                      trace_.UniqueId(event) ^ HashWords(names, process));
    } else if (event.Has(kFlowIn | kFlowOut)) {
      out.add_fixed64(event.Has(kFlowOut) ? EventField::kFlow : EventField::kFlowEnd, trace_.UniqueId(event));
    }
  }

  static bool FitsSigned(Number value) { return !value.IsReal() && value.Integer() <= INT64_MAX; }

  void WriteValue(pbf_writer& out, Number value) {
    if (FitsSigned(value)) {
      out.add_uint64(EventField::kValue, value.bits);
    } else {
      out.add_double(EventField::kRealValue, value.Approximate());
    }
    if (!value.IsReal() && (value.Integer() < 0 ? 0 - value.bits : value.bits) > kLargestExactDouble) ++rounded_values_;
  }

  static void WriteWhole(pbf_writer& own, const Event& event, std::uint64_t thread) {
    const auto number = [&](std::uint32_t field, std::uint64_t value) {
      if (value != 0) own.add_uint64(field, value);
    };
    own.add_uint32(OwnEventField::kKind, Index(event.kind));
    const bool value_is_elsewhere =
        event.kind == Kind::kSample ||
        (event.kind == Kind::kCounter && (event.Value().IsReal() || FitsSigned(event.Value())));
    if (!value_is_elsewhere) number(OwnEventField::kValue, static_cast<std::uint64_t>(event.value));
    number(OwnEventField::kId, event.id);
    number(OwnEventField::kThread, thread);
    number(OwnEventField::kFlags, event.flags);
    number(OwnEventField::kPhase, static_cast<std::uint8_t>(event.phase));
    if (event.name == StringId::kEmpty && event.kind != Kind::kCounter) own.add_bool(OwnEventField::kUnnamed, true);
  }

  void Send() {
    background_.Wait();
    sending_.swap(packets_);
    packets_.clear();
    background_.Start([this] { output_.Write(sending_); });
  }

  Output& output_;
  const Trace& trace_;
  std::string packets_;
  std::string sending_;
  Interner interner_;
  Lanes lanes_;
  std::uint32_t run_ = 0;
  std::optional<std::uint64_t> shift_;
  std::uint64_t rounded_values_ = 0;
  std::uint64_t described_frames_ = 0;
  Batch spelt_;
  Background background_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::perfetto
