#include "converters/perfetto/event_decoder.hpp"

#include <cmath>

#include <fmt/format.h>

#include "converters/perfetto/annotations.hpp"
#include "converters/perfetto/message.hpp"
#include "libtrace/base/limits.hpp"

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

// What every reader guarantees of an event.
bool IsPossible(const Event& event, const TrackKey& track) {
  if (event.kind == Kind::kBegin || event.kind == Kind::kEnd) return false;
  if (event.kind != Kind::kCounter && event.kind != Kind::kSample) {
    if (event.value < 0 || (event.kind != Kind::kLoss && event.time > INT64_MAX - event.value)) return false;
  }
  if (event.phase != 0 && std::string_view("RnTpPNODvVc()=").find(event.phase) == std::string_view::npos) return false;
  if ((event.kind == Kind::kCounter) != (track.kind == TrackKind::kCounter)) return false;
  const bool suits_async =
      event.kind >= Kind::kUnfinished && (event.kind <= Kind::kInstant || event.kind == Kind::kOther);
  return !track.IsAsync() || (suits_async && event.thread != TrackId::kNone);
}

std::optional<Kind> KindOfPhase(char phase) {
  const auto is_one_of = [phase](std::string_view letters) { return letters.find(phase) != std::string_view::npos; };
  if (is_one_of("BbS")) return Kind::kBegin;
  if (is_one_of("EeF")) return Kind::kEnd;
  if (is_one_of("iIRn")) return Kind::kInstant;
  if (is_one_of("TpPNODvVc()=")) return Kind::kOther;
  if (is_one_of("stf")) return phase == 's' ? Kind::kFlowStart : phase == 't' ? Kind::kFlowStep : Kind::kFlowEnd;
  return phase == 'X' ? std::optional(Kind::kSpan) : std::nullopt;
}

}  // namespace

EventDecoder::EventDecoder(Trace& trace, bool keep_text)
    : trace_(trace),
      keep_text_(keep_text),
      no_name_(trace.strings.Intern(kNoName)),
      frame_mark_(trace.strings.Intern("FrameMark")),
      flow_name_(trace.strings.Intern("flow")) {}

void EventDecoder::Parse(std::string_view bytes, Sequence& sequence, std::uint64_t offset) {
  offset_ = offset;
  parts_ = {.track = sequence.defaults.track};
  flows_.clear();
  for (Extras* extras : {&integers_, &reals_}) {
    extras->tracks.clear();
    extras->values.clear();
  }
  for (std::string* text : {&categories_, &args_, &fields_, &end_fields_}) text->clear();
  for (Message message(bytes); message.Next();) ParseField(message, sequence.interned);
  if (!categories_.empty()) parts_.category = trace_.strings.Intern(categories_);
  kTextLimit.Check(args_.size());
  if (parts_.has_typed_arguments) ++typed_arguments_;
}

void EventDecoder::ParseField(const Message& field, InternedData& interned) {
  switch (field.field()) {
    case EventField::kType: parts_.type = field.Unsigned(); break;
    case EventField::kTrack: parts_.track = field.Unsigned(); break;
    case EventField::kNameIid: parts_.name = interned.Name(Table::kNames, field.Unsigned(), trace_, offset_); break;
    case EventField::kName: parts_.name = InternName(trace_, field.Bytes(), offset_); break;
    case EventField::kCategory: AddCategory(InternName(trace_, field.Bytes(), offset_)); break;
    case EventField::kCategoryIid:
      field.EachNumber(
          false, [&](std::uint64_t iid) { AddCategory(interned.Name(Table::kCategories, iid, trace_, offset_)); });
      break;
    case EventField::kAnnotation: AppendAnnotation(args_, field.Bytes(), interned); break;
    case EventField::kLocation: AppendLocation(args_, field.Bytes()); break;
    case EventField::kLocationIid: AppendLocation(args_, interned.Entry(Table::kLocations, field.Unsigned())); break;
    case EventField::kTask:
      for (Message task(field.Bytes()); task.Next();) {
        if (task.field() == 1) AppendLocation(args_, interned.Entry(Table::kLocations, task.Unsigned()));
      }
      break;
    case EventField::kValue: parts_.value = Number::Signed(field.Signed()); break;
    case EventField::kRealValue: parts_.value = Number::Real(field.Real()); break;
    case EventField::kCallstackIid: parts_.stack = interned.Stack(field.Unsigned(), trace_, offset_); break;
    case EventField::kCallstack: parts_.stack = InlineStack(field.Bytes()); break;
    case EventField::kMicroseconds: parts_.microseconds = field.Signed(); break;
    case EventField::kLegacy: parts_.legacy = field.Bytes(); break;
    case kOwnField: parts_.own = field.Bytes(); break;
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

void EventDecoder::Emit(std::int64_t time, Sequence& sequence, Placer& placer, Batch& batch) {
  TrackTable& tracks = placer.tracks();
  const std::uint32_t number = tracks.NumberOf(parts_.track);
  if (parts_.type == EventType::kEnd && parts_.own) return;  // Its begin was whole.
  Event event{.time = time, .position = NextPosition(), .name = parts_.name, .category = parts_.category};
  if (parts_.own && ApplyOwn(event, tracks)) return EmitOwn(event, placer, number, batch);

  EmitExtras(integers_, sequence.defaults.extra_tracks, time, sequence, placer, batch);
  EmitExtras(reals_, sequence.defaults.extra_real_tracks, time, sequence, placer, batch);
  const bool is_legacy = parts_.type == EventType::kLegacy && parts_.legacy;
  if (!(is_legacy ? ApplyLegacy(event, sequence, tracks, number) : ApplyType(event))) {
    ++trace_.notices["track events of other types were skipped"];
    return;
  }
  if (event.kind == Kind::kCounter) event.id = sequence.epoch;
  if (event.kind == Kind::kEnd && event.phase == 0) event.name = StringId::kEmpty;  // It closes the latest begin.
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

bool EventDecoder::ApplyLegacy(Event& event, Sequence& sequence, TrackTable& tracks, std::uint32_t number) {
  std::int64_t duration = 0;
  std::uint64_t scope = 0;
  std::uint64_t bind_id = 0;
  std::uint64_t direction = 0;
  bool binds_to_enclosing = false;
  std::string pid;
  std::string tid;
  for (Message message(*parts_.legacy); message.Next();) {
    switch (message.field()) {
      case LegacyField::kNameIid:
        event.name = sequence.interned.Name(Table::kNames, message.Unsigned(), trace_, offset_);
        break;
      case LegacyField::kPhase: event.phase = static_cast<char>(message.Unsigned()); break;
      case LegacyField::kDuration: duration = message.Signed(); break;
      case LegacyField::kLocalId: event.flags |= kLocalId; [[fallthrough]];
      case LegacyField::kId:
      case LegacyField::kGlobalId: event.id = message.Unsigned(); break;
      case LegacyField::kScope: scope = HashText(message.Bytes()); break;
      case LegacyField::kBindId: bind_id = message.Unsigned(); break;
      case LegacyField::kBindsToEnclosing: binds_to_enclosing = message.Bool(); break;
      case LegacyField::kFlowDirection: direction = message.Unsigned(); break;
      case LegacyField::kPid: pid = std::to_string(message.Signed()); break;
      case LegacyField::kTid: tid = std::to_string(message.Signed()); break;
      default: break;
    }
  }
  const std::optional<Kind> kind = event.phase != 0 ? KindOfPhase(event.phase) : std::nullopt;
  if (!kind) return false;
  event.kind = *kind;
  event.id ^= scope;
  if (event.phase == 'f' && !binds_to_enclosing) event.flags |= kBindsToNext;
  if (event.phase == 'X') {
    Expect(duration >= 0 && duration <= INT64_MAX / 1000 && event.time <= INT64_MAX - duration * 1000,
           "an impossible duration");
    event.value = duration * 1000;
  }
  if (direction != 0 && (event.phase == 'X' || event.phase == 'B')) {
    event.id = bind_id;
    event.flags = ((direction & 1U) != 0 ? unsigned{kFlowIn} : 0U) | ((direction & 2U) != 0 ? unsigned{kFlowOut} : 0U);
  }
  if (std::string_view("BEXiIstf").find(event.phase) != std::string_view::npos) event.phase = 0;
  if ((!pid.empty() || !tid.empty()) && tracks.Resolve(number, event.category, false)) {
    const TrackKey own = trace_.Key(tracks[number].thread);
    const TrackId process = pid.empty() ? own.parent : trace_.Process(own.run, pid);
    event.thread = trace_.Thread(process, tid.empty() ? trace_.strings[own.label] : tid);
  }
  return true;
}

// A thread's time and instructions become the fields that Chrome JSON has for them, not a sample with every event.
void EventDecoder::EmitExtras(const Extras& extras, const std::vector<std::uint64_t>& defaults, std::int64_t time,
                              const Sequence& sequence, Placer& placer, Batch& batch) {
  const std::vector<std::uint64_t>& uuids = extras.tracks.empty() ? defaults : extras.tracks;
  Expect(extras.values.size() <= uuids.size(), "counter values with no track");
  for (std::size_t index = 0; index < extras.values.size(); ++index) {
    const std::uint32_t number = placer.tracks().NumberOf(uuids[index]);
    const TrackTable::Builtin builtin = placer.tracks().BuiltinOf(number);
    if (builtin == TrackTable::Builtin::kNone) {
      Event sample{.time = time, .position = NextPosition(), .id = sequence.epoch, .kind = Kind::kCounter};
      sample.SetValue(extras.values[index]);
      placer.Add(sample, {}, number, batch);
      continue;
    }
    const std::optional<Number> value = placer.tracks().Value(number, extras.values[index], sequence.epoch);
    if (!keep_text_ || !value || value->type != NumberType::kUnsigned) continue;
    if (!fields_.empty()) fields_ += ',';
    fields_ += builtin == TrackTable::Builtin::kThreadTime
                   ? fmt::format(R"("tts":{}.{:03})", value->bits / 1000, value->bits % 1000)
                   : fmt::format(R"("ticount":{})", value->bits);
  }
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
