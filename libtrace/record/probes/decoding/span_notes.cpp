#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/utf8.hpp"
#include "libtrace/record/probes/decoding/span_decoder.hpp"
#include "ludus/profiling/annotations.hpp"

// What a SpanDecoder makes of the records inside a span: its name, text and values, and moments.

namespace ludus::trace {
namespace {

using profiling::detail::SpanNote;

constexpr std::size_t kMostValues = 1024;
// In the order of MessageSeverity.
constexpr std::array<std::string_view, 6> kSeverities{"trace", "debug", "info", "warning", "error", "fatal"};

std::string& AddKey(std::string& members, std::string_view key) {
  return members.append(members.empty() ? "\"" : ",\"").append(key).append("\":");
}

void AddString(std::string& members, std::string_view key, std::string_view text) {
  AppendQuoted(AddKey(members, key), ToValidUtf8(std::string(text)));
}

}  // namespace

void SpanDecoder::Name(Notes& notes, const RecordText& note) {
  const bool has_source = note.kind == Index(SpanNote::kSource);
  const std::string_view name = has_source ? note.text.substr(0, note.text.find('\0')) : note.text;
  if (name.empty()) return;
  RunTimeNames& names = process_.run.run_time_names;
  const std::size_t known = names.size();
  notes.name = names.Intern(name, trace_.strings);
  notes.refused_name = notes.name ? "" : name;
  if (!has_source) return;
  notes.has_site = false;
  if (names.size() == known || name.size() + 1 >= note.text.size()) return;
  const std::string file(note.text.substr(name.size() + 1, probe::kLongestName));
  process_.run.manifest.sites.try_emplace(std::string(trace_.strings[notes.name.value_or(StringId::kEmpty)]),
                                          SpanSite{ToValidUtf8(file), static_cast<std::uint32_t>(note.value)});
}

bool SpanDecoder::AddNote(SpanStack& stack, std::uint32_t id, const RecordText& note) {
  if (note.kind > Index(SpanNote::kValue)) return false;
  const auto open = std::find_if(stack.open.rbegin(), stack.open.rend(), [&](auto& each) { return each.id == id; });
  if (open == stack.open.rend()) return true;  // It began before the capture did.
  if (open->notes == 0) {
    if (free_notes_.empty()) {
      notes_.emplace_back();
      free_notes_.push_back(static_cast<std::uint32_t>(notes_.size()));
    }
    open->notes = free_notes_.back();
    free_notes_.pop_back();
  }
  Notes& notes = notes_[open->notes - 1];
  if (note.kind == Index(SpanNote::kValue)) {
    if (notes.values.size() < kMostValues) notes.values.push_back(note.value);
  } else if (note.kind != Index(SpanNote::kText)) {
    Name(notes, note);
  } else if (notes.text.size() < probe::InlineText::kLongest) {
    notes.text.append(notes.text.empty() ? "" : "\n").append(note.text);
  }
  return true;
}

StringId SpanDecoder::TakeNotes(const SpanStack::Open& open) {
  if (open.notes == 0) return open.name;
  const Notes notes = std::exchange(notes_[open.notes - 1], {});
  free_notes_.push_back(open.notes);
  const StringId name = notes.name.value_or(open.name);
  if (name != open.name && notes.has_site) AddString(arguments_, "site", trace_.strings[open.name]);
  if (!notes.refused_name.empty()) AddString(arguments_, "name", notes.refused_name);
  if (!notes.text.empty()) AddString(arguments_, "text", notes.text);
  if (notes.values.size() == 1) AddKey(arguments_, "value") += std::to_string(notes.values[0]);
  if (notes.values.size() > 1) AddKey(arguments_, "value") += fmt::format("[{}]", fmt::join(notes.values, ","));
  return name;
}

bool SpanDecoder::AddMoment(SpanStack& stack, probe::Head head, std::span<const probe::Word> payload, Batch& batch) {
  using probe::RecordType;
  Event event{.time = stack.time, .track = stack.track, .kind = Kind::kInstant};
  arguments_.clear();
  if (head.type == RecordType::kNote || head.type == RecordType::kMessage) {
    const std::optional<RecordText> said = RecordText::From(payload);
    if (!said) return false;
    if (head.type == RecordType::kNote) return AddNote(stack, head.id, *said);
    if (said->kind >= kSeverities.size()) return false;
    event.name = trace_.strings.Intern("message");
    event.category = trace_.strings.Intern(kSeverities[said->kind]);
    AddString(arguments_, "text", said->text);
  } else if (payload.empty()) {
    return false;
  } else {
    const ProbeNames::Name name = process_.names.Find(head.id);
    event.name = name.text;
    event.category = name.detail;
  }
  if (head.type == RecordType::kFlowStart || head.type == RecordType::kFlowEnd) {
    event.kind = head.type == RecordType::kFlowStart ? Kind::kFlowStart : Kind::kFlowEnd;
    event.category = trace_.strings.Intern("flow");
    event.id = payload[0];
    event.flags = process_.flow_flags;
  }
  batch.Add(event, arguments_);
  return true;
}

}  // namespace ludus::trace
