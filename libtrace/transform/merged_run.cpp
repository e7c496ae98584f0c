#include "libtrace/transform/merged_run.hpp"

#include <algorithm>
#include <set>

namespace ludus::trace {
namespace {

// The member of Run::metadata that lists the parts.
constexpr const char* kPartsKey = "ludusInputs";

// These describe one input's own timeline, and would mislead at the top of a merge.
bool StaysWithPart(const std::string& key) { return key == kPartsKey || key == "beginningOfTime"; }

// Without what was not measured, since there may be thousands.
std::string BriefDescription(const Run& run) {
  JsonWriter json;
  WriteDescription(json, run);
  std::string members;
  for (const JsonMember& member : DistinctMembers(json.text())) {
    const std::string_view value = member.value.text();
    if (value != "null" && value != "\"\"" && value != "[]" && value != "{}") AppendMember(members, member);
  }
  return "{" + members + "}";
}

// The first part's value stands, but an object gains the members that only later parts have.
std::map<std::string, std::string> JointMetadata(std::span<const MergePart> parts) {
  std::map<std::string, std::string> joint;
  std::map<std::string, std::set<std::string>> held;
  for (const MergePart& part : parts) {
    for (const auto& [key, value] : part.run.metadata) {
      if (StaysWithPart(key)) continue;
      const auto [place, added] = joint.try_emplace(key, value);
      std::string& object = place->second;
      if (!JsonView(object).IsObject() || !JsonView(value).IsObject()) continue;
      for (const JsonMember& member : JsonView(value).Members()) {
        if (!held[key].insert(member.key.String()).second || added) continue;
        object.pop_back();
        object.append(object.size() > 1 ? "," : "").append(member.key.text()).append(":").append(member.value.text());
        object += '}';
      }
    }
  }
  return joint;
}

void AddInputs(JsonView parts, const std::string& outer_origin, std::vector<MergedInput>& inputs) {
  for (const JsonView part : parts.Elements()) {
    const std::string origin = outer_origin + part["origin"].String();
    if (const JsonView inner = part["metadata"][kPartsKey]; inner.Exists()) {
      AddInputs(inner, origin + ": ", inputs);
      if (!part["run"]["command"].Exists()) continue;
    }
    ReadDescription(part["run"], inputs.emplace_back(MergedInput{origin, {}}).run);
  }
}

}  // namespace

void DescribeMerge(std::span<const MergePart> parts, Run& merged) {
  merged.metadata = JointMetadata(parts);
  JsonWriter json;
  json.Open('[');
  for (const MergePart& part : parts) {
    const Run& run = part.run;
    for (const Unavailable& item : run.unavailable) {
      if (std::count(merged.unavailable.begin(), merged.unavailable.end(), item) == 0)
        merged.unavailable.push_back(item);
    }
    merged.machine.insert(run.machine.begin(), run.machine.end());
    merged.settings.insert(run.settings.begin(), run.settings.end());
    json.Open('{').Field("origin", part.origin).Field("shift_ns", part.shift_ns);
    json.Key("run").Raw(BriefDescription(run)).Key("metadata").Open('{');
    for (const auto& [key, value] : run.metadata) {
      if (StaysWithPart(key) || merged.metadata[key] != value) json.Key(key).Raw(value);
    }
    json.Close('}').Close('}');
  }
  merged.metadata[kPartsKey] = json.Close(']').Take();
}

std::vector<MergedInput> InputsOf(const Run& run) {
  std::vector<MergedInput> inputs;
  if (const auto parts = run.metadata.find(kPartsKey); parts != run.metadata.end())
    AddInputs(JsonView(parts->second), "", inputs);
  return inputs;
}

std::vector<Run> RecordingsIn(const Run& run) {
  if (run.WasRecorded()) return {run};
  std::vector<Run> recordings;
  for (MergedInput& input : InputsOf(run)) {
    if (input.run.WasRecorded()) recordings.push_back(std::move(input.run));
  }
  return recordings;
}

}  // namespace ludus::trace
