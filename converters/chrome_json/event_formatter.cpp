#include "converters/chrome_json/event_formatter.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>

#include "converters/chrome_json/conventions.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace::chrome_json {
namespace {

// Microseconds, exactly: up to three decimals.
void AppendTime(std::string& out, std::uint64_t nanoseconds) {
  std::array<char, 24> digits;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), nanoseconds / 1000).ptr;
  if (const auto rest = static_cast<unsigned>(nanoseconds % 1000); rest != 0) {
    *end++ = '.';
    for (const unsigned digit : {rest / 100, rest / 10 % 10, rest % 10}) *end++ = static_cast<char>('0' + digit);
  }
  out.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
}

void AppendId(std::string& out, std::uint64_t id, bool local) {
  out += local ? fmt::format(R"(,"id2":{{"local":"{:#x}"}})", id) : fmt::format(R"(,"id":"{:#x}")", id);
}

// Perfetto takes some events only with an id that is unique in the file. `scope` is a hash of what else they share.
void AppendStandInId(std::string& out, std::uint64_t id, bool local, std::uint64_t scope) {
  out += fmt::format(R"(,"id":"{:#x}","{}":"{:#x}")", id ^ scope, local ? kLocalIdField : kIdField, id);
}

void AppendFields(std::string& out, const Event& event, std::string_view fields) {
  if (event.Has(kWrittenFlags)) out += fmt::format(R"(,"{}":{})", kFlagsField, event.flags & kWrittenFlags);
  if (!fields.empty()) out.append(1, ',').append(fields);
}

void AppendTail(std::string& out, const Event& event, std::string_view args, std::string_view fields) {
  AppendFields(out, event, fields);
  if (!args.empty()) out.append(",\"args\":{").append(args).append(1, '}');
  out += '}';
}

// An X has one set of fields for both ends, and gives thread time as a start and a duration.
std::string JoinEndFields(const EventText& text) {
  std::string fields = MergeMembers(text.end_fields, text.fields);
  const std::optional<std::int64_t> begin = FindMember(text.fields, "tts").Scaled(3);
  const std::optional<std::int64_t> end = FindMember(text.end_fields, "tts").Scaled(3);
  if (!begin || !end || *end < *begin) return fields;
  std::string duration = "\"tdur\":";
  AppendTime(duration, static_cast<std::uint64_t>(*end) - static_cast<std::uint64_t>(*begin));
  return MergeMembers(fields, duration);
}

// Of an event on a thread. It has no id, so it cannot keep the letter of an async instant.
char PhaseOf(const Event& event) {
  if (event.phase != 0 && std::string_view("nTp").find(event.phase) == std::string_view::npos) return event.phase;
  switch (event.kind) {
    case Kind::kFrame:
    case Kind::kSpan: return 'X';
    case Kind::kUnfinished: return 'B';
    case Kind::kFlowStart: return 's';
    case Kind::kFlowStep: return 't';
    case Kind::kFlowEnd: return 'f';
    case Kind::kSample: return 'P';
    case Kind::kMetadata: return 'M';
    default: return 'i';
  }
}

}  // namespace

const std::string& EventFormatter::QuotedName(StringId name) {
  if (Index(name) >= quoted_.size()) quoted_.resize(Index(name) + 1);
  std::string& quoted = quoted_[Index(name)];
  if (quoted.empty()) quoted = Quoted(trace_.strings[name]);
  return quoted;
}

void EventFormatter::Head(std::string_view quoted_name, std::string_view quoted_category, char phase, std::int64_t time,
                          const ThreadNumbers::Lane& lane, std::string& out) {
  std::array<char, 15> phase_and_ts{",\"ph\":\"?\",\"ts\""};
  phase_and_ts[7] = phase;
  phase_and_ts.back() = ':';
  out.append(",\n{\"name\":").append(quoted_name).append(",\"cat\":").append(quoted_category);
  out.append(phase_and_ts.data(), phase_and_ts.size());
  AppendTime(out, static_cast<std::uint64_t>(shift_ ? std::max<Int128>(time + *shift_, 0) : 0));
  out += threads_.IdsOf(lane);
}

void EventFormatter::Format(const Event& event, std::string_view text, std::string& out) {
  const EventText parts = text.empty() ? EventText{} : EventText::Split(text);
  if (event.kind != Kind::kCounter) {
    CloseCounter(out);
    if (threads_.HasManyNames()) out += threads_.TakeNames();
  }
  EndAsyncSpans(event.time, out);
  if (event.kind == Kind::kCounter) {
    FormatCounter(event, parts, out);
  } else if (event.thread != TrackId::kNone && trace_.Key(event.track).IsAsync()) {
    FormatAsync(event, parts, out);
  } else {
    FormatOnThread(event, parts, out);
  }
}

std::string EventFormatter::FormatApart(const Event& sample, std::string_view text) {
  std::string entry;
  FormatOnThread(sample, EventText::Split(text), entry);
  return entry;
}

void EventFormatter::FormatOnThread(const Event& event, const EventText& text, std::string& out) {
  const ThreadNumbers::Lane* lane = &threads_.LaneOf(event.track);
  std::string_view name = QuotedName(event.name);
  std::string_view category = QuotedName(event.category);
  static const std::array<std::string, 3> fixed{Quoted(kFrameCategory), Quoted(kLossCategory), Quoted(kFrameMarkName)};
  if (event.kind == Kind::kSpan) {
    const ThreadNumbers::Lane* own = std::exchange(lane, &threads_.LaneFor(event));
    if (lane != own) ++moved_spans_;
    viewer_losses_.AddSpan(event, lane->tid, threads_.DepthOfLatest(*lane));
  } else if (event.kind == Kind::kUnfinished) {
    viewer_losses_.AddSpan(event, lane->tid, threads_.DepthAt(threads_.LaneOf(event.track), event.time));
  } else if (event.kind == Kind::kFrame) {
    lane = &threads_.FrameLaneOf(event.track);
    category = fixed[0];
  } else if (event.kind == Kind::kLoss) {
    category = fixed[1];
  } else if (event.kind == Kind::kFrameMark) {
    name = fixed[2];
  }
  Head(name, category, PhaseOf(event), event.time, *lane, out);

  if (event.IsInterval()) AppendTime(out.append(",\"dur\":"), static_cast<std::uint64_t>(event.value));
  if (event.Has(kFlowIn | kFlowOut)) {
    out +=
        fmt::format(R"(,"bind_id":"{:#x}"{}{})", trace_.UniqueId(event), event.Has(kFlowIn) ? R"(,"flow_in":true)" : "",
                    event.Has(kFlowOut) ? R"(,"flow_out":true)" : "");
  }
  switch (event.kind) {
    case Kind::kFrame:
    case Kind::kFrameMark: out += fmt::format(R"(,"{}":{})", kFrameField, event.id - 1); break;
    case Kind::kLoss: out += fmt::format(R"(,"{}":{})", kCountField, event.value); break;
    case Kind::kGpuPass: out += fmt::format(R"(,"{}":{})", kPassField, event.value); break;
    case Kind::kFlowStart:
    case Kind::kFlowStep:
    case Kind::kFlowEnd:
      if (event.Has(kLocalId)) {
        AppendStandInId(out, trace_.UniqueId(event), true, HashWords(lane->pid, 0));
      } else {
        AppendId(out, trace_.UniqueId(event), false);
      }
      if (event.kind == Kind::kFlowEnd && !event.Has(kBindsToNext)) out += R"(,"bp":"e")";
      break;
    case Kind::kOther: viewer_losses_.AddOther(event); break;
    case Kind::kSample:
      viewer_losses_.AddSample(event);
      if (event.Stack() != StackId::kNone) out.append(",\"sf\":").append(stack_frames_.Reference(event.Stack()));
      break;
    default: break;
  }
  if (text.end_fields.empty()) {
    AppendTail(out, event, text.args, text.fields);
  } else {
    AppendTail(out, event, text.args, JoinEndFields(text));
  }
}

void EventFormatter::FormatAsync(const Event& event, const EventText& text, std::string& out) {
  const TrackKey& key = trace_.Key(event.track);
  const bool legacy = key.kind == TrackKind::kLegacyAsync;
  const auto open_entry = [&](char phase, std::int64_t time, std::string& entry) {
    const ThreadNumbers::Lane& lane = threads_.LaneOf(event.thread);
    const bool local = key.parent != TrackId::kNone;
    Head(QuotedName(event.name), QuotedName(key.group), StandInFor(phase), time, lane, entry);
    if (legacy) {
      entry += fmt::format(R"(,"{}":"{}")", kPhaseField, phase);
      AppendStandInId(entry, trace_.UniqueId(event), local,
                      HashWords(local ? lane.pid : 0, HashText(trace_.strings[key.detail])));
    } else {
      AppendId(entry, trace_.UniqueId(event), local);
    }
    if (key.label != StringId::kEmpty) entry.append(",\"scope\":").append(QuotedName(key.label));
  };
  const bool is_span = event.kind == Kind::kSpan || event.kind == Kind::kUnfinished;
  open_entry(is_span ? (legacy ? 'S' : 'b') : event.phase != 0 ? event.phase : 'n', event.time, out);
  AppendTail(out, event, text.args, text.fields);
  if (is_span) viewer_losses_.BeginAsync(event.track, event.id);
  if (event.kind != Kind::kSpan && (!is_span || event.value == 0)) return;

  AsyncEnd end{event.time + event.value, async_count_++, event.track, event.id, {}};
  open_entry(legacy ? 'F' : 'e', end.time, end.entry);
  AppendTail(end.entry, {}, event.kind == Kind::kSpan ? "" : "\"incomplete\":true", text.end_fields);
  async_ends_.push(std::move(end));
  kOpenSpanLimit.Check(async_ends_.size());
}

void EventFormatter::EndAsyncSpans(std::int64_t until, std::string& out) {
  for (; !async_ends_.empty() && async_ends_.top().time <= until; async_ends_.pop()) {
    CloseCounter(out);
    out += async_ends_.top().entry;
    viewer_losses_.EndAsync(async_ends_.top().track, async_ends_.top().id);
  }
}

void EventFormatter::FormatCounter(const Event& event, const EventText& text, std::string& out) {
  constexpr std::size_t kMostSeriesInEntry = 256;
  const TrackKey& key = trace_.Key(event.track);
  std::vector<TrackId>& series = counter_.series;
  const auto is_sibling = [&](const TrackKey& other) {
    return other.parent == key.parent && other.group == key.group && other.detail == key.detail;
  };
  if (!series.empty() && series.size() < kMostSeriesInEntry && is_sibling(trace_.Key(series[0])) &&
      counter_.time == event.time && counter_.flags == event.flags && text.fields.empty() &&
      std::count(series.begin(), series.end(), event.track) == 0) {
    out += ',';
  } else {
    CloseCounter(out);
    Head(QuotedName(key.group), QuotedName(event.category), 'C', event.time, threads_.LaneOf(event.Writer()), out);
    if (key.detail != StringId::kEmpty) out.append(",\"id\":").append(QuotedName(key.detail));
    AppendFields(out, event, text.fields);
    out += ",\"args\":{";
    counter_.time = event.time;
    counter_.flags = event.flags;
  }
  series.push_back(event.track);
  out.append(QuotedName(key.label)).append(1, ':').append(event.Value().ToString());
}

void EventFormatter::CloseCounter(std::string& out) {
  if (counter_.series.empty()) return;
  out += "}}";
  counter_.series.clear();
}

void EventFormatter::EndRun(std::string& out) {
  CloseCounter(out);
  EndAsyncSpans(INT64_MAX, out);
  shift_.reset();
}

void EventFormatter::DescribeTrack(TrackId track, std::string& out) {
  const ThreadNumbers::Lane& lane = threads_.LaneOf(track);  // Names even a thread that has no events.
  const TrackKey& key = trace_.Key(track);
  const TrackInfo& info = trace_.Info(track);
  const StringTable& strings = trace_.strings;
  JsonWriter args;
  if (key.kind == TrackKind::kCounter) {
    args.Field("series", strings[key.group]).Field("key", strings[key.label]).Field("id", strings[key.detail]);
    args.Field("label", strings[info.name]).Field("unit", strings[info.unit]).Field("capacity", strings[info.capacity]);
    args.Field("behaviour", ToString(info.behaviour));
  }
  if (info.role != Role::kNone && !key.IsAsync()) args.Field("role", ToString(info.role));
  if (args.text().empty()) return;
  for (const ThreadNumbers::Lane* each = &lane; each != nullptr;
       each = key.kind == TrackKind::kThread ? threads_.OverflowOf(*each) : nullptr) {
    Head(Quoted(kTrackEvent), "\"__metadata\"", 'M', 0, *each, out);
    AppendTail(out, {}, args.text(), {});
  }
}

}  // namespace ludus::trace::chrome_json
