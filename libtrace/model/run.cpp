#include "libtrace/model/run.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace ludus::trace {
namespace {

template <class Type>
using Field = std::pair<std::string_view, Type Run::*>;

constexpr std::array<Field<std::optional<std::int64_t>>, 7> kFigures{{
    {"exit_code", &Run::exit_code},
    {"signal", &Run::signal},
    {"wall_ns", &Run::wall_ns},
    {"user_ns", &Run::user_ns},
    {"system_ns", &Run::system_ns},
    {"peak_rss_bytes", &Run::peak_rss_bytes},
    {"started_unix_ns", &Run::started_unix_ns},
}};
constexpr std::array<Field<std::string>, 2> kTexts{{{"label", &Run::label}, {"note", &Run::note}}};
constexpr std::array<Field<std::map<std::string, std::string>>, 3> kTables{{
    {"machine", &Run::machine},
    {"settings", &Run::settings},
    {"tags", &Run::tags},
}};

constexpr std::array<std::string_view, 3> kDesigns{"unpaired", "interleaved", "duet"};

// Version 0.1.0 marked a missing trace by this start of its name alone.
constexpr std::string_view kOldMissingTrace = "the trace ";

template <class Item>
bool Holds(const std::vector<Item>& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

template <class Item>
void AppendNew(const std::vector<Item>& from, std::vector<Item>& to) {
  for (const Item& item : from) {
    if (!Holds(to, item)) to.push_back(item);
  }
}

void AddInputs(const Run& merged, const std::string& outer_origin, std::vector<MergedInput>& inputs) {
  for (const MergedInput& input : merged.inputs) {
    const std::string origin = outer_origin + input.origin;
    AddInputs(input.run, origin + ": ", inputs);
    if (input.run.inputs.empty() || input.run.WasRecorded()) inputs.push_back({origin, input.shift_ns, input.run});
  }
}

}  // namespace

std::string_view ToString(Design design) { return kDesigns.at(static_cast<std::size_t>(design)); }

std::vector<MergedInput> InputsOf(const Run& run) {
  std::vector<MergedInput> inputs;
  AddInputs(run, "", inputs);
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

void Absorb(const Run& part, Run& whole) {
  AppendNew(part.unavailable, whole.unavailable);
  AppendNew(part.missing_traces, whole.missing_traces);
  AppendNew(part.collected_defects, whole.collected_defects);
  whole.tags.insert(part.tags.begin(), part.tags.end());
  whole.sites.insert(part.sites.begin(), part.sites.end());
  if (!whole.memory_coverage) whole.memory_coverage = part.memory_coverage;
  if (!whole.gpu_timing) whole.gpu_timing = part.gpu_timing;
  if (!whole.pairing) whole.pairing = part.pairing;
  if (!whole.baseline) whole.baseline = part.baseline;
  whole.gate_data_unreadable |= part.gate_data_unreadable;
}

void WriteDescription(JsonWriter& json, const Run& run) {
  json.Field("base_ns", run.base_ns).Field("clock", run.clock).Field("clock_to_unix_ns", run.clock_to_unix_ns);
  json.Field("command", run.command);
  for (const auto& [key, field] : kFigures) json.Field(key, run.*field);
  for (const auto& [key, field] : kTexts) json.Field(key, run.*field);
  for (const auto& [key, field] : kTables) {
    json.Key(key).Open('{');
    for (const auto& [name, value] : run.*field) json.Field(name, value);
    json.Close('}');
  }
  json.Objects("unavailable", run.unavailable, [&](const Unavailable& item) {
    json.Field("name", item.name).Field("reason", item.reason);
    if (Holds(run.missing_traces, item)) json.Field("missing_trace", true);
  });
}

void ReadDescription(JsonView object, Run& run) {
  run.base_ns = object["base_ns"].Integer().value_or(0);
  run.clock = object["clock"].String();
  run.clock_to_unix_ns = object["clock_to_unix_ns"].Integer();
  run.command.clear();
  for (const JsonView word : object["command"].Elements()) run.command.push_back(word.String());
  for (const auto& [key, field] : kFigures) run.*field = object[key].Integer();
  for (const auto& [key, field] : kTexts) run.*field = object[key].String();
  for (const auto& [key, field] : kTables) {
    for (const JsonMember& member : object[key].Members()) (run.*field)[member.key.String()] = member.value.String();
  }
  run.unavailable.clear();
  run.missing_traces.clear();
  for (const JsonView item : object["unavailable"].Elements()) {
    const Unavailable& lack = run.unavailable.emplace_back(Unavailable{item["name"].String(), item["reason"].String()});
    if (item["missing_trace"].IsTrue() || lack.name.starts_with(kOldMissingTrace)) run.missing_traces.push_back(lack);
  }
}

}  // namespace ludus::trace
