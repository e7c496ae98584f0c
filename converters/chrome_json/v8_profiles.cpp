#include "converters/chrome_json/v8_profiles.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "converters/chrome_json/conventions.hpp"

namespace ludus::trace::chrome_json {
namespace {

std::optional<std::int64_t> FromMicroseconds(JsonView time) { return time.Scaled(3); }

std::uint32_t LineNumber(JsonView number, std::int64_t first) {
  const std::int64_t line = number.Integer().value_or(-1);
  return line >= first && line < UINT32_MAX ? static_cast<std::uint32_t>(line + 1 - first) : 0;
}

}  // namespace

void V8Profiles::Add(const Event& event, std::string_view text) {
  const EventText parts = EventText::Split(text);
  const JsonView data = FindMember(parts.args, "data");
  const JsonView id = FindMember(parts.fields, "id");
  Profile& profile = profiles_[{trace_.ProcessOf(event.track),
                                std::string((id.Exists() ? id : FindMember(parts.fields, "id2")).text())}];
  // The chunks come from the profiler's thread, and this from the one that it samples.
  if (trace_.strings[event.name] == kV8Profile) {
    profile.thread = event.track;
    profile.time = FromMicroseconds(data["startTime"]).value_or(event.time);
    return;
  }
  if (profile.thread == TrackId::kNone) profile.thread = event.track;
  chunks_.push_back({event.time, trace_.OffsetOf(event), &profile, kept_.size(), data.text().size()});
  kept_.Append(data.text());
}

bool V8Profiles::Next(std::uint64_t& position, Batch& batch) {
  if (next_chunk_ == chunks_.size()) return false;
  if (next_chunk_ == 0) {
    std::stable_sort(chunks_.begin(), chunks_.end(),
                     [](const Chunk& first, const Chunk& second) { return first.time < second.time; });
  }
  const Chunk& chunk = chunks_[next_chunk_++];
  std::string text(chunk.kept_size, '\0');
  kept_.ReadAt(chunk.kept_at, text.data(), text.size());
  AddNodes(JsonView(text)["cpuProfile"]["nodes"], *chunk.profile);
  AddSamples(chunk, JsonView(text), position, batch);
  return true;
}

void V8Profiles::AddNodes(JsonView nodes, Profile& profile) {
  for (const JsonView entry : nodes.Elements()) {
    const std::int64_t id = entry["id"].Integer().value_or(-1);
    if (id < 0) continue;
    for (const JsonView child : entry["children"].Elements()) profile.nodes[child.Integer().value_or(id)].parent = id;
    Node& node = profile.nodes[id];
    node.parent = entry["parent"].Integer().value_or(node.parent);
    const JsonView call = entry["callFrame"];
    const std::string url = call["url"].String();
    const std::uint32_t line = LineNumber(call["lineNumber"], 0);
    std::string name = call["functionName"].String();
    if (name == "(root)") node.stack = StackId::kNone;
    if (name.empty())
      name = url.empty() ? "(anonymous)" : fmt::format("(anonymous) {}:{}", url.substr(url.rfind('/') + 1), line);
    node.frame = {
        .function = trace_.strings.Intern(name), .file = trace_.strings.Intern(url), .line = url.empty() ? 0 : line};
  }
}

StackId V8Profiles::StackOf(std::int64_t id, Profile& profile) {
  std::vector<Node*> unknown;
  auto found = profile.nodes.find(id);
  for (; found != profile.nodes.end() && !found->second.stack; found = profile.nodes.find(found->second.parent)) {
    found->second.stack = StackId::kNone;  // So a node that is its own ancestor becomes a root.
    unknown.push_back(&found->second);
  }
  StackId stack = found != profile.nodes.end() ? found->second.stack.value_or(StackId::kNone) : StackId::kNone;
  for (; !unknown.empty(); unknown.pop_back()) {
    unknown.back()->frame.caller = stack;
    unknown.back()->stack = stack = trace_.InternStack(unknown.back()->frame);
  }
  return stack;
}

void V8Profiles::AddSamples(const Chunk& chunk, JsonView data, std::uint64_t& position, Batch& batch) {
  Profile& profile = *chunk.profile;
  const std::vector<JsonView> samples = data["cpuProfile"]["samples"].Elements();
  const std::vector<JsonView> deltas = data["timeDeltas"].Elements();
  const std::vector<JsonView> lines = data["lines"].Elements();
  Int128 time = profile.time.value_or(chunk.time);
  // With its start cut off, a profile is placed by a chunk's being written soon after its last sample.
  for (std::size_t index = 0; !profile.time && index < deltas.size(); ++index)
    time -= FromMicroseconds(deltas[index]).value_or(0);
  const TrackKey thread = trace_.Key(profile.thread);
  const TrackId track = trace_.Thread(trace_.Process(batch.run, trace_.strings[trace_.Key(thread.parent).label]),
                                      trace_.strings[thread.label]);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const std::optional<std::int64_t> delta = index < deltas.size() ? FromMicroseconds(deltas[index]) : std::nullopt;
    time += delta.value_or(0);
    if (!delta || time > INT64_MAX || time < INT64_MIN) {
      trace_.defects.Add(Defect::kBadEvent, chunk.offset, "a profile's sample with no usable time");
      continue;
    }
    StackId stack = StackOf(samples[index].Integer().value_or(-1), profile);
    StackFrame leaf = trace_.Frame(stack);
    leaf.line = index < lines.size() ? LineNumber(lines[index], 1) : 0;
    if (leaf.line > 0 && leaf.file != StringId::kEmpty) stack = trace_.InternStack(leaf);
    batch.Add({.time = static_cast<std::int64_t>(time),
               .value = Index(stack),
               .position = ++position,
               .track = track,
               .kind = Kind::kSample});
  }
  profile.time = time;
}

}  // namespace ludus::trace::chrome_json
