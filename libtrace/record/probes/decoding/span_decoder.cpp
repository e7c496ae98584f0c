#include "libtrace/record/probes/decoding/span_decoder.hpp"

#include <bit>

#include "libtrace/model/tasks.hpp"

namespace ludus::trace {

using probe::RecordType;
using probe::Word;

namespace {

// No definition has this id.
constexpr std::uint32_t kSuspension = 0;

bool WasRead(Word reading) { return reading < probe::kUnread - probe::kLargestError; }

}  // namespace

std::optional<RecordText> RecordText::From(std::span<const Word> payload) {
  using probe::InlineText;
  if (payload.size() < InlineText::kWords) return std::nullopt;
  const auto head = std::bit_cast<InlineText>(std::array{payload[0], payload[1]});
  if (head.size > InlineText::kLongest || InlineText::WordsFor(head.size) > payload.size()) return std::nullopt;
  return RecordText{head.value,
                    head.kind,
                    {reinterpret_cast<const char*>(payload.data() + InlineText::kWords), head.size},
                    payload.subspan(InlineText::WordsFor(head.size))};
}

bool SpanDecoder::Takes(RecordType type) {
  return type == RecordType::kBegin || type == RecordType::kEnd || type == RecordType::kInstant ||
         type == RecordType::kFlowStart || type == RecordType::kFlowEnd || type == RecordType::kNote ||
         type == RecordType::kMessage;
}

inline bool SpanDecoder::Begin(SpanStack& stack, std::uint32_t id, ProbeNames::Name name, std::span<const Word> payload,
                               Batch& batch) {
  if (payload.size() != 2 + count_words_ && payload.size() + count_words_ != 0) return false;
  if (count_words_ > 0) stack.counts.insert(stack.counts.end(), payload.begin() + 2, payload.end());
  const Word cpu_ns = payload.empty() ? 0 : payload[1];
  std::string_view arguments;
  if (!payload.empty() && payload[0] != 0) {
    const StringId caller = process_.names.Find(static_cast<std::uint32_t>(payload[0])).text;
    std::string& member = caller_arguments_[caller];
    if (member.empty()) member = "\"caller\":" + Quoted(trace_.strings[caller]);
    arguments = member;
  }
  stack.open.push_back({id, name.text, cpu_ns, batch_number_, static_cast<std::uint32_t>(batch.events.size()), 0});
  batch.Add(
      {.time = stack.time, .track = stack.track, .name = name.text, .category = name.detail, .kind = Kind::kBegin},
      arguments);
  return true;
}

void SpanDecoder::AddCounts(std::span<const Word> at_begin, std::span<const Word> at_end) {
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

void SpanDecoder::AddEnd(const SpanStack& stack, const SpanStack::Open& open, StringId name, unsigned flags,
                         Batch& batch) {
  const bool renames = name != open.name || (flags == kAbandons && !text_.empty());
  batch.Add({.time = stack.time,
             .track = stack.track,
             .name = open.name,
             .category = renames ? name : StringId::kEmpty,
             .kind = Kind::kEnd,
             .flags = flags | (renames ? kRenames : 0U)},
            text_);
}

// Named blocks may end out of turn. On a fiber, an end with no begin is of a span from before the capture, or of one
// that was given up. On a thread it is the program's mistake, and the probe has taken it for the end of the innermost
// span, whose true length is therefore unknown.
inline bool SpanDecoder::End(SpanStack& stack, std::uint32_t id, std::span<const Word> payload, Batch& batch) {
  if (!AreReadings(payload)) return false;
  if (stack.open.empty()) return stack.of_fiber;
  auto place = stack.open.end() - 1;
  if (place->id != id) [[unlikely]] {
    const auto named = std::find_if(stack.open.rbegin(), stack.open.rend(), [&](auto& open) { return open.id == id; });
    if (named == stack.open.rend() && id != 0) {
      if (!stack.of_fiber) AbandonInnermost(stack, batch);
      return true;
    }
    if (named != stack.open.rend()) place = named.base() - 1;
  }
  const SpanStack::Open open = *place;
  const auto depth = place - stack.open.begin();
  stack.open.erase(place);
  Event* const begin = open.batch_number == batch_number_ ? &batch.events[open.index] : nullptr;
  const bool has_cpu = !payload.empty() && open.cpu_ns != 0 && payload[0] >= open.cpu_ns;
  measures_.clear();
  if (has_cpu)
    measures_.push_back(
        {MeasureKind::kCpuTime, MeasureId::kCpuTime, static_cast<std::int64_t>(payload[0] - open.cpu_ns)});
  if (count_words_ > 0) [[unlikely]] {
    const auto words = static_cast<std::ptrdiff_t>(count_words_);
    const auto at_begin = stack.counts.begin() + depth * words;
    AddCounts({at_begin, count_words_}, payload.subspan(1));
    stack.counts.erase(at_begin, at_begin + words);
  }
  text_.clear();
  StringId name = open.name;
  if (!measures_.empty() || open.notes != 0) {
    arguments_ = begin != nullptr ? batch.TextOf(*begin) : "";
    name = TakeNotes(open);
    AppendEventText(text_, measures_, arguments_);
  }
  if (begin == nullptr) {
    AddEnd(stack, open, name, 0, batch);
    return true;
  }
  begin->kind = Kind::kSpan;
  begin->name = name;
  begin->value = stack.time - begin->time;
  if (!text_.empty()) batch.SetText(*begin, text_);
  return true;
}

bool SpanDecoder::AreReadings(std::span<const Word> words) const {
  return words.size() == 1 + count_words_ || words.size() + count_words_ == 0;
}

// The readings start at `first` with the CPU time, which is zero if it was not read.
std::span<const Word> SpanDecoder::Shifted(const SpanStack& stack, std::span<const Word> payload, std::size_t first) {
  if (stack.shifts.empty() || payload.size() != first + stack.shifts.size()) return payload;
  shifted_.assign(payload.begin(), payload.end());
  for (std::size_t index = 0; index < stack.shifts.size(); ++index) {
    Word& reading = shifted_[first + index];
    if (index == 0 ? reading != 0 : WasRead(reading)) reading += stack.shifts[index];
  }
  return shifted_;
}

void SpanDecoder::Suspend(SpanStack& stack, std::span<const Word> readings, Batch& batch) {
  if (stack.open.empty() || std::exchange(stack.suspended, true)) return;
  const std::span<const Word> own = Shifted(stack, readings, 0);
  stack.paused_at.assign(own.begin(), own.end());
  shifted_.assign(readings.empty() ? 0 : 1, 0);  // No caller.
  shifted_.insert(shifted_.end(), stack.paused_at.begin(), stack.paused_at.end());
  Begin(stack, kSuspension, {trace_.strings.Intern(kSuspendedName)}, shifted_, batch);
}

void SpanDecoder::Resume(SpanStack& stack, std::span<const Word> readings, Batch& batch) {
  stack.shifts.clear();
  if (!std::exchange(stack.suspended, false)) return;
  End(stack, kSuspension, stack.paused_at, batch);
  stack.paused_at.resize(readings.size());
  for (std::size_t index = 0; index < readings.size(); ++index) {
    const Word paused_at = stack.paused_at[index];
    const bool is_known = index == 0 ? paused_at != 0 : WasRead(paused_at) && WasRead(readings[index]);
    stack.shifts.push_back(is_known ? paused_at - readings[index] : 0);
    for (std::size_t depth = 0; !is_known && depth < stack.open.size(); ++depth) {
      if (index == 0) stack.open[depth].cpu_ns = 0;
      if (index > 0) stack.counts[depth * count_words_ + index - 1] = probe::kUnread;
    }
  }
}

bool SpanDecoder::Decode(SpanStack& stack, probe::Head head, std::span<const Word> payload, Batch& batch) {
  if (head.type == RecordType::kEnd) return End(stack, head.id, Shifted(stack, payload, 0), batch);
  if (head.type != RecordType::kBegin) return AddMoment(stack, head, payload, batch);
  if (stack.open.size() >= probe::kMostDepth) [[unlikely]] {
    // The probe does not know how deep a fiber is, so it is cut here.
    if (!stack.of_fiber) return false;
    Abandon(stack, batch);
  }
  return Begin(stack, head.id, process_.names.Find(head.id), Shifted(stack, payload, 1), batch);
}

void SpanDecoder::AbandonInnermost(SpanStack& stack, Batch& batch) {
  arguments_.clear();
  const StringId name = TakeNotes(stack.open.back());
  text_ = arguments_;
  AddEnd(stack, stack.open.back(), name, kAbandons, batch);
  stack.open.pop_back();
  stack.counts.resize(stack.open.size() * count_words_);
}

void SpanDecoder::Abandon(SpanStack& stack, Batch& batch) {
  stack.suspended = false;
  while (!stack.open.empty()) AbandonInnermost(stack, batch);
}

}  // namespace ludus::trace
