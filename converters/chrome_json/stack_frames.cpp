#include "converters/chrome_json/stack_frames.hpp"

#include <unordered_map>
#include <utility>

namespace ludus::trace::chrome_json {

StackId StackFrameReader::Reserve(StringId label) {
  if (label == StringId::kEmpty) return StackId::kNone;
  StackId& stack = stacks_[Index(label)];
  if (stack == StackId::kNone) trace_.Frame(stack = trace_.ReserveStack()).label = label;
  return stack;
}

void StackFrameReader::Describe(StackId stack, JsonView entry) {
  StackFrame& frame = trace_.Frame(stack);
  const std::int64_t line = entry["line"].IsNumber() ? entry["line"].Integer().value_or(0) : 0;
  const bool has_site = entry["file"].IsString() && line >= 0 && line <= UINT32_MAX;
  if (has_site) frame.line = static_cast<std::uint32_t>(line);
  std::string fields;
  for (const JsonMember& member : entry.Members()) {
    StringId* text = member.Is("name") ? &frame.function : member.Is("category") ? &frame.module : nullptr;
    if (has_site && member.Is("file")) text = &frame.file;
    if (text != nullptr) {
      *text = trace_.strings.Intern(member.value.Label().value_or(""));
    } else if (!member.Is("parent") && !(frame.line > 0 && member.Is("line"))) {
      AppendMember(fields, member);
    }
  }
  frame.fields = trace_.strings.Intern(fields);
}

std::string StackFrameReader::Resolve(JsonView stack_frames) {
  const std::vector<JsonMember> members = stack_frames.Members();
  std::unordered_map<std::string, JsonView> unreached;
  for (const JsonMember& member : members) unreached.emplace(member.key.String(), member.value);

  std::vector<StackId> leaves;
  stacks_.ForEach([&](std::uint64_t, StackId stack) { leaves.push_back(stack); });
  for (StackId stack : leaves) {
    std::unordered_set<StackId> walked;
    for (auto entry = unreached.end(); stack != StackId::kNone; unreached.erase(entry)) {
      entry = unreached.find(std::string(trace_.strings[trace_.Frame(stack).label]));
      if (entry == unreached.end()) break;
      Describe(stack, entry->second);
      walked.insert(stack);
      const StackId caller = Reserve(trace_.strings.Intern(entry->second["parent"].Label().value_or("")));
      // A frame that is its own ancestor becomes a root.
      stack = trace_.Frame(stack).caller = walked.contains(caller) ? StackId::kNone : caller;
    }
  }
  stacks_.Clear();

  std::string rest;
  for (const JsonMember& member : members) {
    if (unreached.contains(member.key.String())) AppendMember(rest, member);
  }
  return rest;
}

const std::string& StackFrameWriter::Reference(StackId stack) {
  for (StackId next = stack; next != StackId::kNone && GrowTo(references_, Index(next)).empty();
       next = trace_.Frame(next).caller) {
    std::string label(trace_.strings[trace_.Frame(next).label]);
    while (label.empty() || !taken_.insert(label).second) label = std::to_string(next_fresh_++);
    references_[Index(next)] = IsJsonNumber(label) && CanonicalNumber(label) == label ? label : Quoted(label);
    unwritten_.push_back(next);
  }
  return GrowTo(references_, Index(stack));
}

std::string StackFrameWriter::TakeMembers() {
  JsonWriter json;
  for (const StackId stack : unwritten_) {
    const StackFrame& frame = trace_.Frame(stack);
    json.Key(JsonView(references_[Index(stack)]).Label().value_or("")).Object([&] {
      json.Field("name", trace_.strings[frame.function]);
      if (frame.module != StringId::kEmpty) json.Field("category", trace_.strings[frame.module]);
      if (frame.file != StringId::kEmpty) json.Field("file", trace_.strings[frame.file]);
      if (frame.line > 0) json.Field("line", frame.line);
      if (frame.caller != StackId::kNone) json.Key("parent").Raw(references_[Index(frame.caller)]);
      if (frame.fields != StringId::kEmpty) json.Raw(trace_.strings[frame.fields]);
    });
  }
  for (const StackId stack : std::exchange(unwritten_, {})) references_[Index(stack)].clear();
  return json.Take();
}

}  // namespace ludus::trace::chrome_json
