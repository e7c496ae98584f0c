#include "libtrace/record/probes/decoding/record_decoder.hpp"

#include <bit>

namespace ludus::trace {

using probe::RecordType;
using probe::Word;

namespace {

// Above the id of any real thread.
constexpr std::uint32_t kFirstMergedId = 5'000'000;

Word CountRecords(std::span<const Word> words) {
  Word count = 0;
  for (std::size_t at = 0; at < words.size(); ++count)
    at += std::max<std::size_t>(std::bit_cast<probe::Head>(words[at]).words, probe::kHeadWords);
  return count;
}

}  // namespace

RecordDecoder::RecordDecoder(ProbedProcess& process)
    : process_(process),
      trace_(process.run.trace),
      spans_(process),
      fibers_(process, spans_),
      intervals_(process),
      series_(process),
      gpu_(process) {}

RecordDecoder::Thread* RecordDecoder::ThreadOf(const Writer& writer, Batch& batch) {
  Thread& thread = GrowTo(threads_, writer.bucket);
  SpanStack& stack = thread.stack;
  if (stack.track == TrackId::kNone || thread.writer.tenancy != writer.tenancy || thread.writer.tid != writer.tid) {
    ProbeRun& run = process_.run;
    if (!thread.merged && run.IsOutOfTracks()) return nullptr;
    spans_.Abandon(stack, batch);
    if (!run.IsShortOfTracks()) {
      thread = {.stack = {.track = process_.TrackOfThread(writer.tid)}};
    } else if (!thread.merged) {
      thread = {.stack = {.track = trace_.Thread(process_.Track(), std::to_string(kFirstMergedId + writer.bucket))},
                .merged = true};
      trace_.Info(stack.track).name = trace_.strings.Intern("later threads");
    }
    thread.turn.reset();
    thread.outer_tid = 0;
    run.merged_threads += thread.merged ? 1 : 0;
  }
  if (writer.name != thread.writer.name && writer.name > probe::kUnnamed && !thread.merged)
    trace_.Info(stack.track).name = process_.names.Find(writer.name).text;
  thread.writer = writer;
  return &thread;
}

// While a thread runs a fiber, its own spans are suspended.
bool RecordDecoder::SwitchFiber(Thread& thread, std::span<const Word> record, Batch& batch) {
  const std::span<const Word> payload = record.subspan(probe::kHeadWords);
  if (std::bit_cast<probe::Head>(record[0]).type == RecordType::kFiberLeave) {
    if (!thread.turn || !spans_.AreReadings(payload)) return false;
    fibers_.Hold(*thread.turn, record, thread.stack.time);
    thread.turn.reset();
    spans_.Resume(thread.stack, payload, batch);
    return true;
  }
  const std::optional<RecordText> entering = RecordText::From(payload);
  if (!entering || entering->rest.empty() || !spans_.AreReadings(entering->rest.subspan(1))) return false;
  if (thread.outer_tid == 0) thread.outer_tid = process_.outer_tid(thread.writer.tid);
  thread.turn = fibers_.NewTurn(*entering, thread.stack.time, thread.outer_tid);
  fibers_.Hold(*thread.turn, record, thread.stack.time);
  spans_.Suspend(thread.stack, entering->rest.subspan(1), batch);
  return true;
}

bool RecordDecoder::DecodeOther(Thread& thread, std::span<const Word> record, Batch& batch) {
  const auto head = std::bit_cast<probe::Head>(record[0]);
  const std::span<const Word> payload = record.subspan(probe::kHeadWords);
  const std::int64_t time = thread.stack.time;
  switch (head.type) {
    case RecordType::kGauges: return series_.AddGauges(payload, time, batch);
    case RecordType::kMemory: return series_.AddMemory(payload, time, batch);
    case RecordType::kPlot: return series_.AddPlot(head.id, payload, time, batch);
    case RecordType::kGpuFrame: return gpu_.Add(payload, in_frame_, batch);
    case RecordType::kInterval: return intervals_.Hold(record, time);
    case RecordType::kFiberEnter:
    case RecordType::kFiberLeave: return SwitchFiber(thread, record, batch);
    case RecordType::kCounter:
      if (!payload.empty()) series_.AddCounter(head.id, time, payload[0], batch);
      return !payload.empty();
    case RecordType::kFrame:
      if (payload.empty()) return false;
      // A tally's sample lies within the frame that it counts.
      series_.AddTallies(payload.subspan(1), std::exchange(in_frame_, true), std::max<std::int64_t>(time - 1, 0),
                         batch);
      batch.Add({.time = time, .id = payload[0] + 1, .track = thread.stack.track, .kind = Kind::kFrameMark});
      return true;
    default: return false;
  }
}

std::int64_t RecordDecoder::BaseNs() const {
  return process_.run.run().base_ns + (process_.run.use_tsc ? 0 : process_.clock_ahead_ns);
}

bool RecordDecoder::Decode(const Writer& writer, std::span<const Word> words, Batch& batch) {
  if (writer.tid <= 0) return false;
  Thread* const thread = ThreadOf(writer, batch);
  if (thread == nullptr) {
    unplaced_ += CountRecords(words);
    return true;
  }
  SpanStack& stack = thread->stack;
  TickClock& clock = process_.run.clock;
  const std::int64_t base_ns = BaseNs();
  while (!words.empty()) {
    const auto head = std::bit_cast<probe::Head>(words[0]);
    if (head.words < probe::kHeadWords || head.words > words.size()) break;
    // A thread that moves between cores may see time step back by a few ticks.
    stack.time = std::max(stack.time, clock.ToNs(words[1]) - base_ns);
    const std::span<const Word> record = words.first(head.words);
    if (!SpanDecoder::Takes(head.type)) {
      if (!DecodeOther(*thread, record, batch)) break;
    } else if (thread->turn) {
      fibers_.Hold(*thread->turn, record, stack.time);
    } else if (!spans_.Decode(stack, head, record.subspan(probe::kHeadWords), batch)) {
      break;
    }
    words = words.subspan(head.words);
  }
  latest_time_ = std::max(latest_time_, stack.time);
  return words.empty();
}

void RecordDecoder::Settle(Word whole_until_ticks, Batch& batch) {
  if (HeldBytes() == 0) return;
  const std::int64_t until =
      whole_until_ticks == UINT64_MAX ? INT64_MAX : process_.run.clock.ToNs(whole_until_ticks) - BaseNs();
  fibers_.Settle(until, batch);
  intervals_.Settle(until, batch);
}

void RecordDecoder::AbandonOpenSpans(std::int64_t time, Batch& batch) {
  time = std::max(time, latest_time_);
  for (Thread& thread : threads_) {
    thread.stack.time = time;
    spans_.Abandon(thread.stack, batch);
  }
  fibers_.AbandonOpenSpans(time, batch);
  intervals_.AbandonOpenSpans(time, batch);
}

}  // namespace ludus::trace
