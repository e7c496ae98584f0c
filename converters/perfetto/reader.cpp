#include <optional>
#include <utility>

#include "converters/perfetto/annotations.hpp"
#include "converters/perfetto/event_decoder.hpp"
#include "converters/perfetto/message.hpp"
#include "converters/perfetto/packets.hpp"
#include "converters/perfetto/perfetto.hpp"
#include "converters/run_members/run_members.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace::perfetto {
namespace {

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace, const ReadOptions& options)
      : trace_(trace),
        resources_(options.resources),
        keep_text_(options.keep_text),
        packets_(input, trace.defects),
        decoder_(trace, options.keep_text) {
    trace_.position_shift = Trace::kBlockShift;
    BeginRun();
  }

  bool Next(Batch& batch) override {
    batch.Clear();
    batch.ordered = false;
    batch.run = run_;
    if (!run_is_over_) {
      ReadPackets(batch);
    } else if (!placer_->AddWaiting(batch)) {
      if (!next_shift_) return false;
      ++run_;
      shift_ = std::exchange(next_shift_, std::nullopt);
      BeginRun();
    }
    return true;
  }

 private:
  static constexpr int kPacketsAtOnce = 16384;

  void BeginRun() {
    trace_.EnsureRun(run_);
    placer_.emplace(trace_, run_, resources_);
    run_is_over_ = false;
    sequences_.Clear();
    interned_bytes_ = described_bytes_ = 0;
  }

  void ReadPackets(Batch& batch) {
    for (int count = 0; count < kPacketsAtOnce && !run_is_over_ && !batch.Full(); ++count) {
      const Packet* packet = packets_.Next();
      if (packet == nullptr) return Finish();
      ++packet_count_;
      Sequence& sequence = SequenceOf(*packet);
      try {
        if (ApplyState(*packet, sequence, batch)) Apply(*packet, sequence, batch);
      } catch (const Malformed& malformed) {
        trace_.defects.Add(Defect::kBadRecord, packet->offset, malformed.cause);
        decoder_.Abandon(sequence, packet->offset, batch);
      }
    }
  }

  Sequence& SequenceOf(const Packet& packet) {
    const std::uint32_t known = sequences_.size();
    Sequence& sequence = sequences_[packet.sequence];
    is_first_of_sequence_ = sequences_.size() > known;
    if (is_first_of_sequence_) {
      sequence.gaps_seen = packets_.gaps();
      kSequenceLimit.Check(sequences_.size());
    }
    return sequence;
  }

  // False if the packet needs state that was lost.
  bool ApplyState(const Packet& packet, Sequence& sequence, Batch& batch) {
    // The first packet of every sequence says that the one before it was dropped.
    const bool dropped = packet.previous_dropped && !is_first_of_sequence_;
    if (dropped && !packet.first_of_sequence)
      trace_.defects.Add(Defect::kLoss, packet.offset, "packets, at least this many");
    if (std::exchange(sequence.gaps_seen, packets_.gaps()) != packets_.gaps() || dropped) {
      sequence.usable = false;
      sequence.clocks.ForgetIncremental();
      decoder_.ForgetTotals(sequence);
      decoder_.Abandon(sequence, packet.offset, batch);
    }
    if ((packet.flags & kClearsState) != 0) {
      interned_bytes_ -= sequence.interned.Bytes();
      sequence.interned = {};
      sequence.defaults = {};
      decoder_.ForgetTotals(sequence);
      sequence.usable = true;
    } else if ((packet.flags & kNeedsState) != 0 && !sequence.usable) {
      trace_.defects.Add(Defect::kLoss, packet.offset, "packets that depend on lost ones");
      decoder_.Abandon(sequence, packet.offset, batch);
      DescribeTracks(packet, sequence);  // A descriptor stands alone.
      return false;
    }
    // If one of these is malformed, what follows it cannot be trusted.
    const bool usable = std::exchange(sequence.usable, false);
    if (packet.defaults) sequence.defaults = Sequence::Defaults::Parse(*packet.defaults);
    for (const std::string_view interned : packet.interned) sequence.interned.Add(interned, interned_bytes_);
    if (packet.snapshot) clocks_.AddSnapshot(*packet.snapshot, sequence.clocks);
    sequence.usable = usable;
    return true;
  }

  void Apply(const Packet& packet, Sequence& sequence, Batch& batch) {
    std::optional<Moment> moment;
    if (packet.timestamp)
      moment = sequence.clocks.Read(packet.clock != 0 ? packet.clock : sequence.defaults.clock, *packet.timestamp);
    const std::optional<std::string_view> own = packet.own ? ApplyOwn(packet, sequence, batch) : std::nullopt;
    DescribeTracks(packet, sequence);
    if (!packet.event) {
      const bool used = packet.own || packet.track || packet.process || packet.thread || packet.defaults ||
                        packet.snapshot || !packet.interned.empty();
      if (!used && (packet.flags & kClearsState) == 0) ++other_packets_;
      return;
    }
    decoder_.Parse(*packet.event, own, sequence, packet.offset);
    if (const auto microseconds = decoder_.microseconds(); microseconds && (*microseconds != 0 || !moment))
      moment = clocks_.LegacyMoment(*microseconds);
    if (const std::optional<std::int64_t> time = moment ? TimeOf(*moment) : std::nullopt) {
      decoder_.Emit(*time, sequence, *placer_, batch);
      has_events_ = true;
      return;
    }
    trace_.defects.Add(Defect::kBadEvent, packet.offset,
                       moment ? "a time that the trace's clock cannot give" : "no timestamp");
    if (decoder_.BeginsOrEnds()) decoder_.Abandon(sequence, packet.offset, batch);
  }

  void DescribeTracks(const Packet& packet, Sequence& sequence) {
    TrackTable& tracks = placer_->tracks();
    if (packet.process) tracks.Describe(Task::Parse(*packet.process, false), packet.offset);
    std::optional<TrackTable::DescribedThread> thread;
    if (packet.track) thread = tracks.Describe(*packet.track, packet.offset);
    if (packet.thread) {
      const Task task = Task::Parse(*packet.thread, true);
      thread = {tracks.Describe(task, packet.offset), task};
    }
    if (!thread || !sequence.usable) return;
    sequence.thread = thread->id;
    sequence.totals.time_us = thread->task.time_us;
    sequence.totals.thread_time_us = thread->task.thread_time_us;
    sequence.totals.instructions = thread->task.instructions;
  }

  std::optional<std::int64_t> TimeOf(Moment moment) {
    if (!shift_) return clocks_.TraceTime(moment);
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(moment.time) - *shift_);
  }

  // Returns what is carried for the packet's event.
  std::optional<std::string_view> ApplyOwn(const Packet& packet, Sequence& sequence, Batch& batch) {
    std::optional<std::string_view> of_event;
    std::int64_t time = 0;
    for (Message message(*packet.own); message.Next();) {
      switch (message.field()) {
        case OwnPacketField::kRunShift: StartRun(message.Unsigned()); return std::nullopt;
        case OwnPacketField::kEvent: of_event = message.Bytes(); break;
        case OwnPacketField::kRun: Describe(message.Bytes()); break;
        case OwnPacketField::kUntimedAt: time = message.Signed(); break;
        case OwnPacketField::kUntimed:
          decoder_.Parse(message.Bytes(), of_event, sequence, packet.offset);
          decoder_.Emit(time, sequence, *placer_, batch);
          break;
        default: break;
      }
    }
    return of_event;
  }

  void StartRun(std::uint64_t shift) {
    run_is_over_ = shift_ || has_events_;
    (run_is_over_ ? next_shift_ : shift_) = shift;
  }

  void Describe(std::string_view text) {
    const std::optional<std::string> json = CheckedJson(text);
    Expect(json.has_value(), "a run's description that is not JSON");
    const JsonView all(*json);
    Run& run = trace_.runs[run_];
    described_bytes_ += json->size();
    kTextLimit.Check(described_bytes_);
    ReadDescription(all["run"], run);
    DecodeMembers(all["metadata"], run);
    for (const JsonMember& graph : all["graphs"].Members()) run.graphs[graph.key.String()] = graph.value.text();
  }

  void Finish() {
    if (packet_count_ == 0)
      throw Error("ends before its first whole packet; it was cut short, or is no Perfetto trace");
    run_is_over_ = true;
    if (!shift_) trace_.runs[run_].clock_to_unix_ns = clocks_.ToUnix();
    if (other_packets_ > 0) trace_.notices["packets that are not about track events were skipped"] = other_packets_;
    if (decoder_.typed_arguments() > 0 && keep_text_)
      trace_.notices["events were read without the arguments that have types of their own"] =
          decoder_.typed_arguments();
  }

  Trace& trace_;
  Resources resources_;
  bool keep_text_;
  PacketStream packets_;
  EventDecoder decoder_;
  Clocks clocks_;
  DenseMap<std::uint64_t, Sequence> sequences_;
  bool is_first_of_sequence_ = false;
  std::size_t interned_bytes_ = 0;
  std::size_t described_bytes_ = 0;
  std::uint64_t packet_count_ = 0;
  std::uint64_t other_packets_ = 0;
  std::uint32_t run_ = 0;
  std::optional<Placer> placer_;
  std::optional<std::uint64_t> shift_;  // Of a run that we wrote.
  std::optional<std::uint64_t> next_shift_;
  bool has_events_ = false;
  bool run_is_over_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options) {
  return std::make_unique<Reader>(input, trace, options);
}

}  // namespace ludus::trace::perfetto
