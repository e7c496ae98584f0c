#include "converters/run_members/run_members.hpp"

#include <array>

#include "converters/run_members/gate_members.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kSitesMember = "ludusSites";
constexpr const char* kCoverageMember = "metadata";
constexpr const char* kCoverageKey = "ludus-memory-gauges";
constexpr const char* kGpuTimingMember = "ludusGpuTiming";
constexpr const char* kInputsMember = "ludusInputs";
constexpr const char* kDefectsMember = "ludusProfCollectedDefects";
constexpr const char* kPairingMember = "ludusProfPairing";
constexpr const char* kBaselineMember = "ludusProfMetrics";

constexpr std::array kUntimedKeys{"invalidSamples", "droppedSamples", "unresolvedSamples", "queryDroppedPasses",
                                  "unresolvedPassBatches"};

using Sites = std::map<std::string, SpanSite>;

JsonView MemberOf(const RunMembers& members, const char* key) {
  const auto found = members.find(key);
  return found != members.end() ? JsonView(found->second) : JsonView();
}

std::uint32_t SmallNumber(JsonView value) { return static_cast<std::uint32_t>(value.Integer().value_or(0)); }

std::string EncodeSites(const Sites& sites) {
  JsonWriter json;
  json.Open('{');
  for (const auto& [name, site] : sites)
    json.Key(name).Open('{').Field("file", site.file).Field("line", site.line).Close('}');
  return json.Close('}').Take();
}

Sites DecodeSites(const RunMembers& members) {
  Sites sites;
  for (const JsonMember& site : MemberOf(members, kSitesMember).Members())
    sites[site.key.String()] = {site.value["file"].String(), SmallNumber(site.value["line"])};
  return sites;
}

std::string EncodeCoverage(const MemoryCoverage& coverage) {
  JsonWriter json;
  json.Open('{').Key(kCoverageKey).Open('{');
  json.Field("schema", 1).Field("metric", "bytes as requested, without the allocator's overhead");
  json.Field("sampling", "each figure is read by itself; they add up only while no thread allocates or frees");
  json.Field("peaks", "each domain has its own history; peaks do not add");
  json.Field("validity", "0 valid, 1 saturated, 2 accounting error; an invalid domain has no other figures");
  json.Field("coverage", "partial: the included domains only");
  json.Objects("includedDomains", coverage.domain_ids,
               [&](const auto& domain) { json.Field("id", domain.second).Field("name", domain.first); });
  json.Objects("excludedPaths", coverage.excluded,
               [&](const Unavailable& path) { json.Field("name", path.name).Field("reason", path.reason); });
  return json.Close('}').Close('}').Take();
}

std::optional<MemoryCoverage> DecodeCoverage(const RunMembers& members) {
  const JsonView manifest = MemberOf(members, kCoverageMember)[kCoverageKey];
  if (!manifest.Exists()) return std::nullopt;
  MemoryCoverage coverage;
  for (const JsonView domain : manifest["includedDomains"].Elements())
    coverage.domain_ids[domain["name"].String()] = SmallNumber(domain["id"]);
  for (const JsonView path : manifest["excludedPaths"].Elements())
    coverage.excluded.push_back({path["name"].String(), path["reason"].String()});
  return coverage;
}

std::optional<GpuTiming> DecodeGpuTiming(JsonView account) {
  if (!account.Exists()) return std::nullopt;
  GpuTiming timing{std::string(account.text()), {}};
  for (const char* key : kUntimedKeys) {
    if (const std::int64_t count = account[key].Integer().value_or(0); count > 0)
      timing.untimed.emplace_back(key, count);
  }
  return timing;
}

// Without what was not measured, since a merge may have thousands of inputs.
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

// An input keeps only those of its members that the merge does not have as they are.
std::string EncodeInputs(const std::vector<MergedInput>& inputs, const RunMembers& of_merge) {
  JsonWriter json;
  json.Open('[');
  for (const MergedInput& input : inputs) {
    json.Open('{').Field("origin", input.origin).Field("shift_ns", input.shift_ns);
    json.Key("run").Raw(BriefDescription(input.run)).Key("metadata").Open('{');
    for (const auto& [key, value] : EncodeMembers(input.run)) {
      if (MemberOf(of_merge, key.c_str()).text() != value) json.Key(key).Raw(value);
    }
    json.Close('}').Close('}');
  }
  return json.Close(']').Take();
}

// Their descriptions and their own inputs. The rest stays in the text of the member.
std::vector<MergedInput> DecodeInputs(JsonView list, std::size_t& count) {
  std::vector<MergedInput> inputs;
  for (const JsonView item : list.Elements()) {
    kRunLimit.Check(++count);
    Run& run = inputs.emplace_back(MergedInput{item["origin"].String(), item["shift_ns"].Integer().value_or(0)}).run;
    ReadDescription(item["run"], run);
    run.inputs = DecodeInputs(item["metadata"][kInputsMember], count);
  }
  return inputs;
}

// A member that cannot be read stays in the metadata, so that converting loses nothing and only the gate refuses it.
template <class Decode>
void TakePrivateMember(Run& run, const char* key, Decode decode) {
  const JsonView member = MemberOf(run.metadata, key);
  if (!member.Exists()) return;
  try {
    decode(member);
    run.metadata.erase(key);
  } catch (const Error&) {
    run.gate_data_unreadable = true;
  }
}

}  // namespace

RunMembers EncodeMembers(const Run& run) {
  RunMembers members = run.metadata;
  if (!run.sites.empty() && run.sites != DecodeSites(members)) members[kSitesMember] = EncodeSites(run.sites);
  if (run.memory_coverage && run.memory_coverage != DecodeCoverage(members))
    members[kCoverageMember] = EncodeCoverage(*run.memory_coverage);
  if (run.gpu_timing) members.try_emplace(kGpuTimingMember, run.gpu_timing->account);
  if (!run.collected_defects.empty()) {
    JsonWriter codes;
    for (const std::string& code : run.collected_defects) codes.Field(code, true);
    members[kDefectsMember] = "{" + codes.text() + "}";
  }
  if (run.pairing) members[kPairingMember] = EncodePairing(*run.pairing);
  if (run.baseline) members[kBaselineMember] = EncodeBaseline(*run.baseline);
  if (!run.inputs.empty() && !members.contains(kInputsMember))
    members.emplace(kInputsMember, EncodeInputs(run.inputs, members));
  return members;
}

void DecodeMembers(Run& run) {
  run.sites = DecodeSites(run.metadata);
  run.memory_coverage = DecodeCoverage(run.metadata);
  run.gpu_timing = DecodeGpuTiming(MemberOf(run.metadata, kGpuTimingMember));
  std::size_t input_count = 0;
  run.inputs = DecodeInputs(MemberOf(run.metadata, kInputsMember), input_count);
  TakePrivateMember(run, kDefectsMember, [&](JsonView codes) {
    run.collected_defects.clear();
    for (const JsonMember& code : codes.Members()) run.collected_defects.push_back(code.key.String());
  });
  TakePrivateMember(run, kPairingMember, [&](JsonView pairing) { run.pairing = DecodePairing(pairing); });
  TakePrivateMember(run, kBaselineMember,
                    [&](JsonView baseline) { run.baseline = std::make_shared<Baseline>(DecodeBaseline(baseline)); });
}

void DecodeMembers(JsonView object, Run& run) {
  const std::vector<JsonMember> members = object.Members();
  for (const JsonMember& member : members) run.metadata[member.key.String()] = member.value.text();
  if (!members.empty()) DecodeMembers(run);
}

}  // namespace ludus::trace
