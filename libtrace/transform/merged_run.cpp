#include "libtrace/transform/merged_run.hpp"

#include <set>

namespace ludus::trace {
namespace {

// These describe one input's own timeline, and would mislead at the top of a merge.
bool StaysWithPart(const std::string& key) { return key == "ludusInputs" || key == "beginningOfTime"; }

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

}  // namespace

void DescribeMerge(std::span<const MergePart> parts, Run& merged) {
  merged.metadata = JointMetadata(parts);
  for (const MergePart& part : parts) {
    Absorb(part.run, merged);
    merged.machine.insert(part.run.machine.begin(), part.run.machine.end());
    merged.settings.insert(part.run.settings.begin(), part.run.settings.end());
    merged.inputs.push_back({part.origin, part.shift_ns, part.run});
  }
}

}  // namespace ludus::trace
