#include "converters/chrome_json/decoder.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "converters/chrome_json/conventions.hpp"
#include "converters/chrome_json/scalars.hpp"
#include "libtrace/json/writer.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr int kNanosecondDigits = 3;

class PhaseSet {
 public:
  constexpr explicit PhaseSet(std::string_view letters) {
    for (const char letter : letters) members_[static_cast<std::uint8_t>(letter)] = true;
  }
  [[nodiscard]] bool Has(char letter) const { return members_[static_cast<std::uint8_t>(letter)]; }

 private:
  std::array<bool, 256> members_{};
};

constexpr PhaseSet kIdentifiedPhases("benSTpFstf");  // Async and flow events.
constexpr PhaseSet kOtherPhases("RCMPNODvVc()=");

[[gnu::always_inline]] inline bool ReadNanoseconds(const JsonView& token, std::int64_t& time) {
  if (ReadUsualTime(token.IsString() ? token.Inside() : token.text(), time)) [[likely]] {
    return true;
  }
  const std::optional<std::int64_t> exact = token.Scaled(kNanosecondDigits);
  time = exact.value_or(0);
  return exact.has_value();
}

bool IsLabel(JsonView token) { return token.IsString() || token.IsNumber(); }

bool HasBackslash(JsonView token) { return token.text().find('\\') != std::string_view::npos; }

std::optional<Number> CounterValue(JsonView token) {
  const std::string_view text = token.IsString() ? token.Inside() : token.text();
  return IsPlainInteger(text) ? Number::Unsigned(UpToSixteenDigits(text.data(), text.size())) : token.AsNumber();
}

struct Identity {
  JsonView id;
  bool local = false;
};

Identity IdentityOf(const RawEvent& raw) {
  if (const JsonView id = raw.Other("id"); IsLabel(id)) return {id};
  const JsonView id2 = raw.Other("id2");
  JsonView global;
  JsonView local;
  for (std::string_view members = id2.IsObject() ? id2.Inside() : ""; !members.empty();) {
    const std::optional<JsonMember> member = TakeMember(members);
    if (!member) break;
    if (raw.HasKey(*member, "global")) global = member->value;
    if (raw.HasKey(*member, "local")) local = member->value;
  }
  return IsLabel(global) ? Identity{global} : IsLabel(local) ? Identity{local, true} : Identity{};
}

// Undoes what the writer changed for Perfetto's sake, and lists the keys that it read.
void RestoreOriginal(const RawEvent& raw, char& phase, Identity& identity, std::vector<std::string_view>& understood) {
  for (const JsonMember& member : raw.others) {
    if (raw.HasKey(member, kPhaseField)) {
      const std::string was = member.value.String();
      if (was.size() == 1 && StandInFor(was[0]) == phase) phase = was[0];
      understood.push_back(kPhaseField);
    } else if ((raw.HasKey(member, kIdField) || raw.HasKey(member, kLocalIdField)) && IsLabel(member.value)) {
      identity = {member.value, raw.HasKey(member, kLocalIdField)};
      understood.push_back(identity.local ? kLocalIdField : kIdField);
    }
  }
}

// Only one spelling of each number counts, since ids compare as text: no leading zero, and no capital letters.
std::optional<std::uint64_t> NumberIn(std::string_view label) {
  const bool hexadecimal = label.starts_with("0x");
  const std::string_view digits = label.substr(hexadecimal ? 2 : 0);
  if (digits.empty() || (digits.size() > 1 && digits.starts_with('0'))) return std::nullopt;
  std::uint64_t number = 0;
  if (!hexadecimal) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return error == std::errc{} && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
  }
  // No branch depends on a digit, which the processor could not predict.
  bool sound = digits.size() <= 16;
  for (const auto digit : digits) {
    const auto byte = static_cast<std::uint8_t>(digit);
    sound &= (byte - unsigned{'0'} < 10) != (byte - unsigned{'a'} < 6);
    number = number << 4U | ((byte & 0x0FU) + 9 * (byte >> 6U));
  }
  return sound ? std::optional(number) : std::nullopt;
}

}  // namespace

Decoder::Decoder(bool keep_text)
    : keep_text_(keep_text),
      zero_(trace_.strings.Intern("0")),
      no_name_(trace_.strings.Intern(kNoName)),
      frame_mark_(trace_.strings.Intern(kFrameMarkName)),
      frame_category_(trace_.strings.Intern(kFrameCategory)),
      loss_category_(trace_.strings.Intern(kLossCategory)) {}

void Decoder::Restart() {
  result_.batch.Clear();
  result_.defects = {};
  result_.saw_entry = result_.saw_phase = result_.truncated = false;
}

StringId Decoder::Label(JsonView token) {
  return IsLabel(token) ? trace_.strings.Intern(LabelText(token)) : StringId::kEmpty;
}

// As JsonView::Label, but usually without a copy. Valid until the next call.
std::string_view Decoder::LabelText(JsonView token) {
  if (token.IsString() && !(has_escapes_ && HasBackslash(token))) return token.Inside();
  if (!token.Exists() || IsPlainInteger(token.text())) return token.text();
  return label_ = token.Label().value_or("");
}

[[gnu::always_inline]] inline TrackId Decoder::ThreadOf(const RawEvent& raw) {
  const std::uint64_t key = raw.labels.ids[Labels::kPid] | std::uint64_t{raw.labels.ids[Labels::kTid]} << 32U;
  if (key == thread_key_) return thread_;
  TrackId& thread = threads_[key];
  if (thread == TrackId::kNone) {
    const StringId pid = raw.labels.Or(Labels::kPid, zero_);
    const TrackId process = trace_.InternTrack({.kind = TrackKind::kProcess, .label = pid});
    thread =
        trace_.InternTrack({.kind = TrackKind::kThread, .parent = process, .label = raw.labels.Or(Labels::kTid, pid)});
  }
  thread_key_ = key;
  return thread_ = thread;
}

bool Decoder::IsCrowded() const {
  constexpr std::size_t kMostNames = 1U << 14U;
  constexpr std::size_t kMostBytes = 512U << 10U;
  return trace_.strings.size() + trace_.TrackCount() > kMostNames || trace_.strings.bytes() > kMostBytes ||
         labels_.bytes() > 2 * kMostBytes;
}

void Decoder::AddNonObject(std::uint64_t offset) {
  result_.saw_entry = true;
  result_.defects.Add(Defect::kBadEvent, offset, "not an object");
}

void Decoder::AddEvent(const RawEvent& raw) {
  result_.saw_entry = true;
  result_.saw_phase |= raw.labels.Has(Labels::kPhase);
  const char phase = raw.labels.Phase();
  has_escapes_ = raw.has_escapes;
  understood_.clear();
  added_fields_.clear();
  Event& event = result_.batch.events.emplace_back();
  PrefetchToWrite(&event, 8);
  event.position = raw.offset;
  const bool timed = ReadNanoseconds(raw.ts, event.time);
  const char* problem = phase == 0              ? "no usable ph"
                        : timed || phase == 'M' ? Decode(raw, phase, event)
                                                : "no usable ts";
  if (problem != nullptr) [[unlikely]] {
    result_.batch.events.pop_back();
    result_.defects.Add(Defect::kBadEvent, raw.offset, problem);
    return;
  }
  if (!raw.others.empty()) DecodeRareFields(raw, event);
  if (event.kind == Kind::kCounter) {
    AddCounters(raw, event);
  } else if (keep_text_ || event.kind == Kind::kMetadata || MaySpellMeasures(event.kind, event.flags)) {
    AttachText(raw, event, raw.args);
  }
}

void Decoder::AddSample(const RawEvent& raw) {
  has_escapes_ = raw.has_escapes;
  understood_.clear();
  added_fields_.clear();
  std::int64_t time = 0;
  if (!ReadNanoseconds(raw.ts, time))
    return result_.defects.Add(Defect::kBadEvent, raw.offset, "a sample with no usable ts");
  Event event{.time = time, .position = raw.offset, .flags = kListed};
  Decode(raw, 'P', event);
  event.kind = Kind::kSample;
  event.phase = 0;
  DecodeRareFields(raw, event);
  AttachText(raw, event, raw.args);
  result_.batch.events.push_back(event);
}

[[gnu::always_inline]] inline const char* Decoder::Decode(const RawEvent& raw, char phase, Event& event) {
  event.track = ThreadOf(raw);
  event.name = raw.labels.Or(Labels::kName, StringId::kEmpty);
  event.category = raw.labels.Or(Labels::kCategory, StringId::kEmpty);
  if (phase == 'B' || phase == 'E' || phase == 'X') [[likely]] {
    return DecodeSpan(raw, phase, event);
  }
  if (kIdentifiedPhases.Has(phase)) return DecodeIdentified(raw, phase, event);
  if (phase == 'i' || phase == 'I') return DecodeInstant(raw, event);
  if (!kOtherPhases.Has(phase)) return "an unknown ph";
  event.kind = phase == 'C'   ? Kind::kCounter
               : phase == 'M' ? Kind::kMetadata
               : phase == 'R' ? Kind::kInstant
                              : Kind::kOther;
  if (event.kind == Kind::kOther || phase == 'R') event.phase = phase;
  if (phase == 'P') DecodeSample(raw, event);
  return nullptr;
}

[[gnu::always_inline]] inline const char* Decoder::DecodeSpan(const RawEvent& raw, char phase, Event& event) {
  if (phase == 'E') {
    event.kind = Kind::kEnd;
    constexpr std::size_t kShortest = std::string_view(R"({"incomplete":true})").size();
    if (raw.args.text().size() >= kShortest && raw.args["incomplete"].IsTrue()) event.flags |= kAbandons;
    return nullptr;
  }
  if (event.name == StringId::kEmpty) event.name = no_name_;
  event.kind = Kind::kBegin;
  if (phase == 'B') return nullptr;
  if (!ReadNanoseconds(raw.dur, event.value) || event.value < 0) return "X with a missing or negative dur";
  if (event.time > INT64_MAX - event.value) return "a time beyond 64-bit nanoseconds";
  event.kind = event.category == frame_category_ ? Kind::kFrame : Kind::kSpan;
  return nullptr;
}

const char* Decoder::DecodeIdentified(const RawEvent& raw, char phase, Event& event) {
  Identity identity = IdentityOf(raw);
  if (!identity.id.Exists()) return "an async or flow event with no id";
  RestoreOriginal(raw, phase, identity, understood_);
  SetId(identity.id, event);
  understood_.emplace_back("id");
  understood_.emplace_back("id2");
  if (phase == 's' || phase == 't' || phase == 'f') {
    event.kind = phase == 's' ? Kind::kFlowStart : phase == 't' ? Kind::kFlowStep : Kind::kFlowEnd;
    if (identity.local) event.flags |= kLocalId;
    if (phase == 'f' && raw.Other("bp").String() != "e") event.flags |= kBindsToNext;
    if (phase == 'f') understood_.emplace_back("bp");
    return nullptr;
  }
  understood_.emplace_back("scope");
  const bool legacy = phase != 'b' && phase != 'e' && phase != 'n';
  event.thread = event.track;
  const TrackKey key{.kind = legacy ? TrackKind::kLegacyAsync : TrackKind::kAsync,
                     .parent = identity.local ? trace_.ProcessOf(event.thread) : TrackId::kNone,
                     .label = Label(raw.Other("scope")),
                     .group = event.category,
                     .detail = legacy ? event.name : StringId::kEmpty};
  if (key != async_key_) async_track_ = trace_.InternTrack(async_key_ = key);
  event.track = async_track_;
  if (phase == 'b' || phase == 'S') return DecodeSpan(raw, 'B', event);
  if (phase == 'e' || phase == 'F') return DecodeSpan(raw, 'E', event);
  event.kind = phase == 'n' ? Kind::kInstant : Kind::kOther;
  event.phase = phase;
  return nullptr;
}

const char* Decoder::DecodeInstant(const RawEvent& raw, Event& event) {
  event.kind = event.name == frame_mark_ ? Kind::kFrameMark : Kind::kInstant;
  const std::int64_t lost = event.category == loss_category_ ? raw.Other(kCountField).Integer().value_or(0) : 0;
  if (lost > 0) {
    event.kind = Kind::kLoss;
    event.value = lost;
    understood_ = {kCountField};
  } else if (const std::int64_t duration = raw.Other(kPassField).Integer().value_or(-1); duration >= 0) {
    event.kind = Kind::kGpuPass;
    event.value = duration;
    understood_ = {kPassField};
  }
  return nullptr;
}

void Decoder::DecodeSample(const RawEvent& raw, Event& event) {
  const JsonView frame = raw.Other("sf");
  if (!IsLabel(frame)) return DecodeV8Profile(raw, event);
  event.kind = Kind::kSample;
  event.phase = 0;
  event.value = Index(Label(frame));
  understood_ = {"sf"};
}

void Decoder::DecodeV8Profile(const RawEvent& raw, Event& event) {
  const std::string_view name = trace_.strings[event.name];
  if ((name != kV8Profile && name != kV8Chunk) || event.Has(kListed) || raw.Other(kSampledField).Exists()) return;
  event.value_type = kUnreadProfile;
  added_fields_ = JsonWriter().Field(kSampledField, true).text();
  if (!keep_text_) AttachText(raw, event, raw.args);
}

void Decoder::DecodeRareFields(const RawEvent& raw, Event& event) {
  const bool is_span = event.kind == Kind::kSpan || event.kind == Kind::kBegin;
  for (const JsonMember& member : raw.others) {
    if (raw.HasKey(member, kFlagsField)) {
      event.flags |= static_cast<unsigned>(member.value.Integer().value_or(0)) & kWrittenFlags;
      understood_.push_back(kFlagsField);
    } else if (raw.HasKey(member, kFrameField) && (event.kind == Kind::kFrame || event.kind == Kind::kFrameMark)) {
      event.id = static_cast<std::uint64_t>(member.value.Integer().value_or(-1)) + 1;
      understood_.push_back(kFrameField);
    } else if (raw.HasKey(member, "bind_id") && event.thread != TrackId::kNone && IsLabel(member.value)) {
      // An async span already uses Event::id for its own id, so bind_id stays a field. It is rewritten in the spelling
      // that the writer gives the span at the flow's other end.
      const std::string label = member.value.Label().value_or("");
      const std::string id = fmt::format(R"("{:#x}")", NumberIn(label).value_or(HashText(label)));
      AppendMember(added_fields_, {member.key, JsonView(id)});
      understood_.emplace_back("bind_id");
    } else if (raw.HasKey(member, "bind_id") && is_span && IsLabel(member.value)) {
      const unsigned flows = (raw.Other("flow_in").IsTrue() ? unsigned{kFlowIn} : 0U) |
                             (raw.Other("flow_out").IsTrue() ? unsigned{kFlowOut} : 0U);
      if (flows == 0) continue;
      event.flags |= flows;
      SetId(member.value, event);
      understood_.insert(understood_.end(), {"bind_id", "flow_in", "flow_out"});
    }
  }
}

void Decoder::SetId(JsonView id, Event& event) {
  const std::string_view label = LabelText(id);
  const bool hexadecimal = label.starts_with("0x");
  const std::optional<std::uint64_t> number = NumberIn(label);
  event.id = number ? *number : HashText(label);
  event.value_type = number && !hexadecimal ? kDecimalId : kOtherId;
  if (!number && keep_text_) added_fields_ = JsonWriter().Field(kIdTextField, label).text();
}

// Replaces the newest event by one for each series.
void Decoder::AddCounters(const RawEvent& raw, Event event) {
  result_.batch.events.pop_back();
  // Nearly every counter has one series, and then no key can be repeated.
  std::string_view members = raw.args.IsObject() ? raw.args.Inside() : "";
  series_.clear();
  while (const std::optional<JsonMember> member = TakeMember(members)) series_.push_back(*member);
  if (series_.size() > 1) series_ = raw.args.Members();
  const StringId name = std::exchange(event.name, StringId::kEmpty);
  if (series_.empty()) result_.defects.Add(Defect::kBadCounter, raw.offset, trace_.strings[name]);
  TrackKey key{.kind = TrackKind::kCounter,
               .parent = trace_.ProcessOf(event.track),
               .group = name,
               .detail = Label(IdentityOf(raw).id)};
  understood_.emplace_back("id");
  understood_.emplace_back("id2");
  event.thread = event.track;
  for (const JsonMember& member : series_) {
    const std::optional<Number> value = CounterValue(member.value);
    if (!value) {
      result_.defects.Add(Defect::kBadCounter, raw.offset, trace_.strings[name]);
      continue;
    }
    key.label = Label(member.key);
    event.track = trace_.InternTrack(key);
    event.SetValue(*value);
    // Only the first of an entry's samples carries its other fields.
    result_.batch.Add(event);
    if (keep_text_ && event.position == raw.offset) AttachText(raw, result_.batch.events.back(), {});
    ++event.position;
  }
}

void Decoder::AttachText(const RawEvent& raw, Event& event, JsonView args) {
  text_.clear();
  if (args.IsObject()) AppendMinified(text_, args.Inside());
  std::string& fields = added_fields_;
  for (const JsonMember& member : raw.others) {
    const auto is_key = [&](std::string_view key) { return raw.HasKey(member, key); };
    if (std::none_of(understood_.begin(), understood_.end(), is_key)) AppendMember(fields, member);
  }
  const bool own_duration = event.kind == Kind::kInstant || event.kind == Kind::kOther;
  if (own_duration && raw.dur.Exists()) AppendMember(fields, {JsonView("\"dur\""), raw.dur});
  if (!fields.empty()) text_.append(1, EventText::kSeparator).append(fields);
  result_.batch.SetText(event, text_);
}

}  // namespace ludus::trace::chrome_json
