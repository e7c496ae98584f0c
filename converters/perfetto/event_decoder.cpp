#include "converters/perfetto/event_decoder.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "converters/perfetto/annotations.hpp"
#include "converters/perfetto/message.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/event_rules.hpp"

namespace ludus::trace::perfetto {
namespace {

template <class Item>
void AddToList(std::vector<Item>& list, const Item& item) {
  list.push_back(item);
  kRepeatLimit.Check(list.size());
}

std::string CheckedMembers(std::string_view members) {
  const std::optional<std::string> object = CheckedJson(fmt::format("{{{}}}", members));
  Expect(object.has_value(), "carried fields that are not JSON");
  return std::string(JsonView(*object).Inside());
}

// Our writer gives an event its own field only once it is whole.
bool IsPossible(const Event& event, const TrackKey& track) {
  return event.kind != Kind::kBegin && event.kind != Kind::kEnd && IsKnownPhase(event.phase) &&
         IsPossibleAmount(event.kind, event.time, event.value) &&
         (SuitedTracks(event.kind, event.thread) & BitOf(track.kind)) != 0;
}

// A total that overflows is lost, as one is that never had a start.
std::optional<std::int64_t> Advance(std::optional<std::int64_t>& total, std::int64_t delta) {
  if (total && __builtin_add_overflow(*total, delta, &*total)) total.reset();
  return total;
}

}  // namespace

EventDecoder::EventDecoder(Trace& trace, bool keep_text)
    : trace_(trace),
      keep_text_(keep_text),
      no_name_(trace.strings.Intern(kNoName)),
      frame_mark_(trace.strings.Intern("FrameMark")),
      flow_name_(trace.strings.Intern("flow")) {}

// A name, an argument or a stack may be missing, as when a ring buffer has overwritten its interned entry. The event's
// time and type are still good, and the spans around it depend on them.
template <class Read>
void EventDecoder::ReadOrLeaveOut(Read read) {
  const std::size_t whole_args = args_.size();
  try {
    read();
  } catch (const Malformed& malformed) {
    args_.resize(whole_args);
    trace_.defects.Add(Defect::kBadRecord, offset_, fmt::format("{}; the rest of the event was kept", malformed.cause));
  }
}

void EventDecoder::Parse(std::string_view bytes, std::optional<std::string_view> own, Sequence& sequence,
                         std::uint64_t offset) {
  offset_ = offset;
  parts_ = {.own = own};
  legacy_ = {};
  flows_.clear();
  for (Extras* extras : {&integers_, &reals_}) {
    extras->tracks.clear();
    extras->values.clear();
  }
  for (std::string* text : {&categories_, &args_, &fields_, &end_fields_}) text->clear();
  for (Message message(bytes); message.Next();) ParseField(message, sequence);
  if (const std::uint64_t iid = parts_.name_iid != 0 ? parts_.name_iid : legacy_.name_iid; iid != 0)
    ReadOrLeaveOut([&] { parts_.name = sequence.interned.Name(Table::kNames, iid, trace_, offset_); });
  if (!categories_.empty()) parts_.category = trace_.strings.Intern(categories_);
  kTextLimit.Check(args_.size());
  if (parts_.has_typed_arguments) ++typed_arguments_;
}

void EventDecoder::ParseField(const Message& field, Sequence& sequence) {
  InternedData& interned = sequence.interned;
  const auto add_location = [&](std::uint64_t iid) {
    ReadOrLeaveOut([&] { AppendLocation(args_, interned.Entry(Table::kLocations, iid)); });
  };
  switch (field.field()) {
    case EventField::kType: parts_.type = field.Unsigned(); break;
    case EventField::kTrack: parts_.track = field.Unsigned(); break;
    case EventField::kNameIid: parts_.name_iid = field.Unsigned(); break;
    case EventField::kName: parts_.name = InternName(trace_, field.Bytes(), offset_); break;
    case EventField::kCategory: AddCategory(InternName(trace_, field.Bytes(), offset_)); break;
    case EventField::kCategoryIid:
      field.EachNumber(false, [&](std::uint64_t iid) {
        ReadOrLeaveOut([&] { AddCategory(interned.Name(Table::kCategories, iid, trace_, offset_)); });
      });
      break;
    case EventField::kAnnotation: ReadOrLeaveOut([&] { AppendAnnotation(args_, field.Bytes(), interned); }); break;
    case EventField::kLocation: AppendLocation(args_, field.Bytes()); break;
    case EventField::kLocationIid: add_location(field.Unsigned()); break;
    case EventField::kTask:
      for (Message task(field.Bytes()); task.Next();) {
        if (task.field() == 1) add_location(task.Unsigned());
      }
      break;
    case EventField::kValue: parts_.value = Number::Signed(field.Signed()); break;
    case EventField::kRealValue: parts_.value = Number::Real(field.Real()); break;
    case EventField::kCallstackIid:
      ReadOrLeaveOut([&] { parts_.stack = interned.Stack(field.Unsigned(), trace_, offset_); });
      break;
    case EventField::kCallstack: parts_.stack = InlineStack(field.Bytes()); break;
    case EventField::kCallstackWeight: parts_.weight = field.Real(); break;
    case EventField::kLegacy: legacy_ = LegacyEvent::Parse(field.Bytes()); break;
    case kOwnField: parts_.own = field.Bytes(); break;
    default: ParseReading(field, sequence.totals);
  }
}

// The clocks and counts that old producers put in the event itself, each either whole or as a delta.
void EventDecoder::ParseReading(const Message& field, Sequence::Totals& totals) {
  const auto carry = [&](std::string_view key, std::optional<std::int64_t> value) {
    if (value && keep_text_) AppendField(fields_, key, std::to_string(*value));
  };
  switch (field.field()) {
    case EventField::kMicroseconds: parts_.microseconds = field.Signed(); break;
    case EventField::kMicrosecondsDelta: parts_.microseconds = Advance(totals.time_us, field.Signed()); break;
    case EventField::kThreadTime: carry("tts", field.Signed()); break;
    case EventField::kThreadTimeDelta: carry("tts", Advance(totals.thread_time_us, field.Signed())); break;
    case EventField::kInstructions: carry("ticount", field.Signed()); break;
    case EventField::kInstructionsDelta: carry("ticount", Advance(totals.instructions, field.Signed())); break;
    default: ParseList(field);
  }
}

void EventDecoder::ParseList(const Message& field) {
  const std::uint32_t id = field.field();
  const bool fixed = id == EventField::kFlow || id == EventField::kFlowEnd || id == EventField::kExtraRealValue;
  const auto each = [&](auto use) { field.EachNumber(fixed, use); };
  switch (id) {
    case EventField::kFlow:
    case EventField::kOldFlow: return each([&](std::uint64_t flow) { AddToList(flows_, {flow, false}); });
    case EventField::kFlowEnd:
    case EventField::kOldFlowEnd: return each([&](std::uint64_t flow) { AddToList(flows_, {flow, true}); });
    case EventField::kExtraTrack: return each([&](std::uint64_t uuid) { AddToList(integers_.tracks, uuid); });
    case EventField::kExtraRealTrack: return each([&](std::uint64_t uuid) { AddToList(reals_.tracks, uuid); });
    case EventField::kExtraValue:
      return each(
          [&](std::uint64_t bits) { AddToList(integers_.values, Number::Signed(static_cast<std::int64_t>(bits))); });
    case EventField::kExtraRealValue:
      return each([&](std::uint64_t bits) { AddToList(reals_.values, {bits, NumberType::kReal}); });
    default: parts_.has_typed_arguments = true;
  }
}

void EventDecoder::AddCategory(StringId category) {
  if (parts_.category == StringId::kEmpty) {
    parts_.category = category;
    return;
  }
  if (categories_.empty()) categories_ = trace_.strings[parts_.category];
  categories_.append(1, ',').append(trace_.strings[category]);
  kTextLimit.Check(categories_.size());
}

StackId EventDecoder::InlineStack(std::string_view callstack) {
  StackId stack{};
  for (Message frames(callstack); frames.Next();) {
    if (frames.field() != 1) continue;
    StackFrame frame{.caller = stack};
    for (Message part(frames.Bytes()); part.Next();) {
      if (part.field() == InlineFrameField::kFunction) frame.function = InternName(trace_, part.Bytes(), offset_);
      if (part.field() == InlineFrameField::kFile) frame.file = InternName(trace_, part.Bytes(), offset_);
      if (part.field() == InlineFrameField::kLine) frame.line = static_cast<std::uint32_t>(part.Unsigned());
    }
    stack = trace_.InternStack(frame);
  }
  return stack;
}

bool EventDecoder::BeginsOrEnds() const {
  if (legacy_.phase != 0) return legacy_.phase == 'B' || legacy_.phase == 'E';
  return parts_.type == EventType::kBegin || parts_.type == EventType::kEnd;
}

// The track that the event or its sequence names, else the thread that either names, else that of the whole trace.
std::uint32_t EventDecoder::TrackOf(const Sequence& sequence, TrackTable& tracks) const {
  const std::uint64_t uuid = parts_.track.value_or(sequence.defaults.track);
  if (uuid != 0 || (!legacy_.pid && sequence.thread == TrackId::kNone)) return tracks.NumberOf(uuid);
  if (legacy_.pid || legacy_.tid) {
    Tasks& tasks = tracks.tasks();
    const TrackId process = legacy_.pid ? tasks.Process(*legacy_.pid) : trace_.ProcessOf(sequence.thread);
    return tracks.NumberOf(legacy_.tid ? tasks.Thread(process, *legacy_.tid) : tasks.MainThread(process));
  }
  // In a legacy event, which has no type, a track of 0 only turns off the sequence's default.
  const bool is_global = parts_.track && parts_.type != EventType::kLegacy;
  return is_global ? tracks.NumberOf(uuid) : tracks.NumberOf(sequence.thread);
}

void EventDecoder::Emit(std::int64_t time, Sequence& sequence, Placer& placer, Batch& batch) {
  TrackTable& tracks = placer.tracks();
  const std::uint32_t number = TrackOf(sequence, tracks);
  if (parts_.type == EventType::kEnd && parts_.own) return;  // Its begin was whole.
  Event event{.time = time, .position = NextPosition(), .name = parts_.name, .category = parts_.category};
  if (parts_.own && ApplyOwn(event, tracks)) return EmitOwn(event, placer, number, batch);

  EmitExtras(integers_, sequence.defaults.extra_tracks, time, sequence, placer, batch);
  EmitExtras(reals_, sequence.defaults.extra_real_tracks, time, sequence, placer, batch);
  if (legacy_.phase == 'M' && NameTask(tracks, number)) return;
  const bool is_legacy = legacy_.phase != 0 && parts_.type < EventType::kCounter;
  if (!(is_legacy ? legacy_.Apply(event, fields_) : ApplyType(event))) {
    ++trace_.notices["track events of other types were skipped"];
    return;
  }
  if (event.kind == Kind::kCounter)
    return placer.AddCounter(event, AddToTotal(event.Value(), sequence, tracks, number), Text(event), number, batch);
  if (event.kind == Kind::kSample && parts_.weight)
    AppendField(fields_, "weight", std::isfinite(*parts_.weight) ? Number::Real(*parts_.weight).ToString() : "null");
  if (event.kind == Kind::kBegin && event.name == StringId::kEmpty) sequence.began_nameless = true;
  if (event.kind == Kind::kEnd && event.phase != 'F' && sequence.began_nameless) event.name = StringId::kEmpty;
  if ((event.kind == Kind::kBegin || event.kind == Kind::kSpan) && event.name == StringId::kEmpty)
    event.name = no_name_;
  if (event.kind == Kind::kInstant && event.phase == 0 && event.name == frame_mark_) event.kind = Kind::kFrameMark;

  const Event* placed = placer.Add(event, Text(event), number, batch);
  if (placed != nullptr && placed->thread == TrackId::kNone &&
      (event.kind == Kind::kBegin || event.kind == Kind::kEnd)) {
    Sequence::OpenSpans& open = sequence.open[placed->track];
    open = {event.kind == Kind::kBegin ? open.count + 1 : std::max<std::uint64_t>(open.count, 1) - 1, time};
  }
  for (const Flow& flow : flows_) {
    const Kind kind = flow.ends ? Kind::kFlowEnd : Kind::kFlowStep;
    placer.AddFlow({.time = time, .position = NextPosition(), .id = flow.id, .name = flow_name_, .kind = kind}, number);
  }
}

void EventDecoder::EmitOwn(Event& event, Placer& placer, std::uint32_t number, Batch& batch) {
  event.track = placer.tracks()[number].id;
  Expect(event.track != TrackId::kNone, "a reference to a missing track");
  if (event.kind == Kind::kSample) event.value = Index(parts_.stack);
  // A value is in our own field only if it is past what Perfetto's can hold.
  if (event.kind == Kind::kCounter && event.value == 0) {
    Expect(parts_.value && (!parts_.value->IsReal() || std::isfinite(parts_.value->Approximate())),
           "a counter with no value");
    event.SetValue(*parts_.value);
  }
  Expect(IsPossible(event, trace_.Key(event.track)), "an impossible event");
  batch.Add(event, Text(event));
}

// True if the event stands by itself. Otherwise it is a plain one, with only fields to carry.
bool EventDecoder::ApplyOwn(Event& event, const TrackTable& tracks) {
  Event own = event;
  bool whole = false;
  for (Message message(*parts_.own); message.Next();) {
    switch (message.field()) {
      case OwnEventField::kKind:
        Expect(message.Unsigned() < kKindCount, "an event of an unknown kind");
        own.kind = static_cast<Kind>(message.Unsigned());
        whole = true;
        break;
      case OwnEventField::kValue: own.value = message.Signed(); break;
      case OwnEventField::kId: own.id = message.Unsigned(); break;
      case OwnEventField::kThread: own.thread = tracks.Known(message.Unsigned(), TrackKind::kThread); break;
      case OwnEventField::kFlags: own.flags = message.Unsigned() & (kAbandons - 1); break;
      case OwnEventField::kPhase: own.phase = static_cast<char>(message.Unsigned()); break;
      case OwnEventField::kFields: fields_ = CheckedMembers(message.Bytes()); break;
      case OwnEventField::kEndFields: end_fields_ = CheckedMembers(message.Bytes()); break;
      case OwnEventField::kUnnamed: own.name = StringId::kEmpty; break;
      default: break;
    }
  }
  if (whole) event = own;
  return whole;
}

bool EventDecoder::ApplyType(Event& event) const {
  switch (parts_.type) {
    case EventType::kBegin: event.kind = Kind::kBegin; break;
    case EventType::kEnd: event.kind = Kind::kEnd; break;
    case EventType::kState:
    case EventType::kInstant:
      event.kind = parts_.stack != StackId::kNone ? Kind::kSample : Kind::kInstant;
      event.value = Index(parts_.stack);
      break;
    case EventType::kCounter:
      event.kind = Kind::kCounter;
      event.name = StringId::kEmpty;
      event.SetValue(parts_.value.value_or(Number{}));  // Some encoders leave out a zero.
      break;
    default: return false;
  }
  return true;
}

// False if the metadata event gives no name to its thread or process.
bool EventDecoder::NameTask(TrackTable& tracks, std::uint32_t number) {
  const std::string_view what = trace_.strings[parts_.name];
  std::string_view args = args_;
  const std::optional<JsonMember> name = TakeMember(args);
  if ((what != "thread_name" && what != "process_name") || !name || !name->value.IsString()) return false;
  if (!tracks.Resolve(number, parts_.category, false)) return false;
  const TrackId thread = tracks[number].thread;
  const TrackId task = what == "thread_name" ? thread : trace_.ProcessOf(thread);
  if (!name->value.Inside().empty()) trace_.Info(task).name = InternName(trace_, name->value.String(), offset_);
  return true;
}

// A thread's time and instructions become the fields that Chrome JSON has for them, not a sample with every event.
void EventDecoder::EmitExtras(const Extras& extras, const std::vector<std::uint64_t>& defaults, std::int64_t time,
                              Sequence& sequence, Placer& placer, Batch& batch) {
  TrackTable& tracks = placer.tracks();
  const std::vector<std::uint64_t>& uuids = extras.tracks.empty() ? defaults : extras.tracks;
  if (extras.values.size() > uuids.size())
    trace_.defects.Add(Defect::kBadRecord, offset_, "counter values with no track; the rest of the event was kept");
  for (std::size_t index = 0; index < std::min(extras.values.size(), uuids.size()); ++index) {
    const std::uint32_t number = tracks.NumberOf(uuids[index]);
    const Number total = AddToTotal(extras.values[index], sequence, tracks, number);
    const TrackTable::Builtin builtin = tracks.BuiltinOf(number);
    if (builtin == TrackTable::Builtin::kNone) {
      Event sample{.time = time, .position = NextPosition(), .kind = Kind::kCounter};
      sample.SetValue(extras.values[index]);
      placer.AddCounter(sample, total, {}, number, batch);
      continue;
    }
    const std::optional<Number> value = tracks.Scaled(number, total);
    if (!keep_text_ || !value || value->type != NumberType::kUnsigned) continue;
    if (builtin == TrackTable::Builtin::kThreadTime) {
      AppendField(fields_, "tts", fmt::format("{}.{:03}", value->bits / 1000, value->bits % 1000));
    } else {
      AppendField(fields_, "ticount", std::to_string(value->bits));
    }
  }
}

// Each sequence has a running total of its own. Returns the step itself for a counter that is known to have none.
Number EventDecoder::AddToTotal(Number step, Sequence& sequence, TrackTable& tracks, std::uint32_t number) {
  if (!std::isfinite(step.Approximate()) || (tracks[number].described && !tracks.IsIncremental(number))) return step;
  if (sequence.totals.counters.Find(number) == nullptr) kUuidLimit.Check(++total_count_);
  Number& total = sequence.totals.counters[number];
  return total = total + step;
}

void EventDecoder::ForgetTotals(Sequence& sequence) {
  total_count_ -= sequence.totals.counters.size();
  sequence.totals = {};
}

void EventDecoder::Abandon(Sequence& sequence, std::uint64_t offset, Batch& batch) {
  offset_ = offset;
  sequence.open.ForEach([&](TrackId thread, const Sequence::OpenSpans& open) {
    kOpenSpanLimit.Check(open.count);
    for (std::uint64_t count = 0; count < open.count; ++count)
      batch.Add(
          {.time = open.latest, .position = NextPosition(), .track = thread, .kind = Kind::kEnd, .flags = kAbandons});
  });
  sequence.open.Clear();
}

std::string_view EventDecoder::Text(const Event& event) {
  if (!keep_text_ && !MaySpellMeasures(event.kind, event.flags) && event.kind != Kind::kMetadata) return {};
  if (fields_.empty() && end_fields_.empty()) return args_;
  text_ = EventText{args_, fields_, end_fields_}.Join();
  kTextLimit.Check(text_.size());
  return text_;
}

std::uint64_t EventDecoder::NextPosition() {
  return position_ = std::max(position_ + 1, offset_ << Trace::kBlockShift);
}

}  // namespace ludus::trace::perfetto
