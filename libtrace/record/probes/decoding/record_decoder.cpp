#include "libtrace/record/probes/decoding/record_decoder.hpp"

#include <bit>

namespace ludus::trace {

using probe::RecordType;
using probe::Word;

namespace {

// Above the id of any real thread.
constexpr std::uint32_t kFirstPooledId = 5'000'000;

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
      count_words_(process.run.count_types.size()),
      series_(process),
      gpu_(process) {}

RecordDecoder::Thread* RecordDecoder::ThreadOf(const Writer& writer, Batch& batch) {
  Thread& thread = GrowTo(threads_, writer.bucket);
  if (thread.track == TrackId::kNone || thread.writer.tenancy != writer.tenancy || thread.writer.tid != writer.tid) {
    ProbeRun& run = process_.run;
    if (!thread.pooled && run.IsOutOfTracks()) return nullptr;
    Abandon(thread, thread.time, batch);
    if (!run.IsShortOfTracks()) {
      thread = {.track = process_.TrackOfThread(writer.tid)};
    } else if (!thread.pooled) {
      thread = {.track = trace_.Thread(process_.Track(), std::to_string(kFirstPooledId + writer.bucket)),
                .pooled = true};
      trace_.Info(thread.track).name = trace_.strings.Intern("later threads");
    }
    run.pooled_threads += thread.pooled ? 1 : 0;
  }
  if (writer.name != thread.writer.name && writer.name > probe::kUnnamed && !thread.pooled)
    trace_.Info(thread.track).name = process_.names.Find(writer.name).text;
  thread.writer = writer;
  return &thread;
}

inline bool RecordDecoder::Begin(Thread& thread, std::uint32_t id, std::span<const Word> payload, Batch& batch) {
  if (thread.open.size() == probe::kMostDepth ||
      (payload.size() != 2 + count_words_ && payload.size() + count_words_ != 0))
    return false;
  if (count_words_ > 0) thread.counts.insert(thread.counts.end(), payload.begin() + 2, payload.end());
  const ProbeNames::Name name = process_.names.Find(id);
  const Word cpu_ns = payload.empty() ? 0 : payload[1];
  std::string_view arguments;
  if (!payload.empty() && payload[0] != 0) {
    const StringId caller = process_.names.Find(static_cast<std::uint32_t>(payload[0])).text;
    std::string& member = caller_arguments_[caller];
    if (member.empty()) member = "\"caller\":" + Quoted(trace_.strings[caller]);
    arguments = member;
  }
  thread.open.push_back({id, name.text, cpu_ns, batch_number_, batch.events.size()});
  batch.Add(
      {.time = thread.time, .track = thread.track, .name = name.text, .category = name.detail, .kind = Kind::kBegin},
      arguments);
  return true;
}

void RecordDecoder::AddCounts(std::span<const Word> at_begin, std::span<const Word> at_end) {
  for (std::size_t index = 0; index < count_words_; ++index) {
    if (at_end[index] == probe::kUnread || at_end[index] < at_begin[index]) {
      UnreadCounts& unread = process_.run.unread_counts[index];
      ++unread.spans;
      const Word error = probe::kUnread - at_begin[index];
      if (error > 0 && error <= probe::kLargestError) unread.error = static_cast<int>(error);
      continue;
    }
    measures_.push_back({MeasureKind::kCount, process_.run.count_types[index],
                         static_cast<std::int64_t>(at_end[index] - at_begin[index])});
  }
}

// Named blocks may end out of turn. Any other end closes the innermost span, whatever its id.
inline bool RecordDecoder::End(Thread& thread, std::uint32_t id, std::span<const Word> payload, Batch& batch) {
  if (thread.open.empty() || (payload.size() != 1 + count_words_ && payload.size() + count_words_ != 0)) return false;
  auto place = thread.open.end() - 1;
  if (place->id != id) [[unlikely]] {
    const auto named =
        std::find_if(thread.open.rbegin(), thread.open.rend(), [&](Open& open) { return open.id == id; });
    if (named != thread.open.rend()) place = named.base() - 1;
  }
  const Open open = *place;
  const auto depth = place - thread.open.begin();
  thread.open.erase(place);
  Event* const begin = open.batch_number == batch_number_ ? &batch.events[open.index] : nullptr;
  const bool has_cpu = !payload.empty() && open.cpu_ns != 0 && payload[0] >= open.cpu_ns;
  measures_.clear();
  if (has_cpu)
    measures_.push_back(
        {MeasureKind::kCpuTime, MeasureId::kCpuTime, static_cast<std::int64_t>(payload[0] - open.cpu_ns)});
  if (count_words_ > 0) [[unlikely]] {
    const auto words = static_cast<std::ptrdiff_t>(count_words_);
    const auto at_begin = thread.counts.begin() + depth * words;
    AddCounts({at_begin, count_words_}, payload.subspan(1));
    thread.counts.erase(at_begin, at_begin + words);
  }
  text_.clear();
  if (!measures_.empty()) AppendEventText(text_, measures_, begin != nullptr ? batch.TextOf(*begin) : "");
  if (begin == nullptr) {
    batch.Add({.time = thread.time, .track = thread.track, .name = open.name, .kind = Kind::kEnd}, text_);
    return true;
  }
  begin->kind = Kind::kSpan;
  begin->value = thread.time - begin->time;
  if (!text_.empty()) batch.SetText(*begin, text_);
  return true;
}

bool RecordDecoder::DecodeOther(const Thread& thread, probe::Head head, std::span<const Word> payload, Batch& batch) {
  if (head.type == RecordType::kGauges) return series_.AddGauges(payload, thread.time, batch);
  if (head.type == RecordType::kMemory) return series_.AddMemory(payload, thread.time, batch);
  if (head.type == RecordType::kGpuFrame) return gpu_.Add(payload, in_frame_, batch);
  if (payload.empty()) return false;
  const ProbeNames::Name name = process_.names.Find(head.id);
  Event event{.time = thread.time, .track = thread.track, .name = name.text, .category = name.detail};
  switch (head.type) {
    case RecordType::kCounter: series_.AddCounter(head.id, thread.time, payload[0], batch); return true;
    case RecordType::kInstant: event.kind = Kind::kInstant; break;
    case RecordType::kFlowStart:
    case RecordType::kFlowEnd:
      event.kind = head.type == RecordType::kFlowStart ? Kind::kFlowStart : Kind::kFlowEnd;
      event.category = trace_.strings.Intern("flow");
      event.id = payload[0];
      event.flags = process_.flow_flags;
      break;
    case RecordType::kFrame:
      // A tally's sample lies within the frame that it counts.
      series_.AddTallies(payload.subspan(1), std::exchange(in_frame_, true), std::max<std::int64_t>(thread.time - 1, 0),
                         batch);
      event = {.time = thread.time, .id = payload[0] + 1, .track = thread.track, .kind = Kind::kFrameMark};
      break;
    default: return false;
  }
  batch.Add(event);
  return true;
}

bool RecordDecoder::Decode(const Writer& writer, std::span<const Word> words, Batch& batch) {
  if (writer.tid <= 0) return false;
  Thread* const thread = ThreadOf(writer, batch);
  if (thread == nullptr) {
    unplaced_ += CountRecords(words);
    return true;
  }
  TickClock& clock = process_.run.clock;
  const std::int64_t base_ns = process_.run.run().base_ns + (process_.run.use_tsc ? 0 : process_.clock_ahead_ns);
  while (!words.empty()) {
    const auto head = std::bit_cast<probe::Head>(words[0]);
    if (head.words < probe::kHeadWords || head.words > words.size()) break;
    // A thread that moves between cores may see time step back by a few ticks.
    thread->time = std::max(thread->time, clock.ToNs(words[1]) - base_ns);
    const std::span<const Word> payload = words.subspan(probe::kHeadWords, head.words - probe::kHeadWords);
    const bool sound = head.type == RecordType::kBegin ? Begin(*thread, head.id, payload, batch)
                       : head.type == RecordType::kEnd ? End(*thread, head.id, payload, batch)
                                                       : DecodeOther(*thread, head, payload, batch);
    if (!sound) break;
    words = words.subspan(head.words);
  }
  latest_time_ = std::max(latest_time_, thread->time);
  return words.empty();
}

void RecordDecoder::Abandon(Thread& thread, std::int64_t time, Batch& batch) {
  thread.counts.clear();
  for (; !thread.open.empty(); thread.open.pop_back()) {
    batch.Add(
        {.time = time, .track = thread.track, .name = thread.open.back().name, .kind = Kind::kEnd, .flags = kAbandons});
  }
}

void RecordDecoder::AbandonOpenSpans(std::int64_t time, Batch& batch) {
  for (Thread& thread : threads_) Abandon(thread, std::max(time, latest_time_), batch);
}

}  // namespace ludus::trace
