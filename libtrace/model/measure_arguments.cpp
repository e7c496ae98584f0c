#include "libtrace/model/measure_arguments.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "libtrace/model/span_counts.hpp"

namespace ludus::trace {
namespace {

constexpr std::string_view kCountsArgument = "counts";
constexpr std::string_view kPassFrameArgument = "frame";
constexpr std::string_view kWeightField = "weight";
constexpr std::string_view kWeightsField = "ludus_weights";

void AppendMeasure(std::string& members, const Measure& measure, std::string_view name) {
  if (!members.empty()) members += ',';
  AppendQuoted(members, name);
  members += ':';
  const auto bits = static_cast<std::uint64_t>(measure.value);
  switch (measure.kind) {
    case MeasureKind::kGraph: members += fmt::format(R"("{:016x}")", bits); break;
    case MeasureKind::kPassFrame:
    case MeasureKind::kGpuFrame:
    case MeasureKind::kWork: members += fmt::format_int(bits).c_str(); break;
    default: members += fmt::format_int(measure.value).c_str(); break;
  }
}

// Measures of this kind stand in one object, before whatever else it has, such as the pipeline of a GPU pass.
void SpellInObject(std::string& arguments, std::string_view key, std::span<const Measure> measures,
                   const MeasureTypes& types) {
  const JsonView object = FindMember(arguments, key);
  std::string members;
  for (const Measure& measure : measures) {
    const std::string& name = types[measure.id].name;
    if (!object[name].Exists()) AppendMeasure(members, measure, name);
  }
  if (members.empty()) return;
  if (!object.IsObject()) {
    arguments.append(arguments.empty() ? "\"" : ",\"").append(key).append("\":{").append(members) += '}';
    return;
  }
  if (!object.Inside().empty()) members += ',';
  arguments.insert(static_cast<std::size_t>(object.text().data() + 1 - arguments.data()), members);
}

std::string SpellArguments(std::string_view others, std::span<const Measure> measures, const MeasureTypes& types) {
  std::string arguments(others);
  for (auto first = measures.begin(); first != measures.end();) {
    const MeasureKind kind = first->kind;
    if (kind == MeasureKind::kCount || kind == MeasureKind::kWork) {
      const auto end = std::find_if(first, measures.end(), [&](const Measure& each) { return each.kind != kind; });
      SpellInObject(arguments, kind == MeasureKind::kCount ? kCountsArgument : kWorkArgument, {first, end}, types);
      first = end;
    } else {
      const std::string& name = types[first->id].name;
      if (!FindMember(others, name).Exists()) AppendMeasure(arguments, *first, name);
      ++first;
    }
  }
  return arguments;
}

std::string SpellWeights(std::string_view others, std::span<const Measure> weights, const MeasureTypes& types) {
  JsonWriter json;
  if (!FindMember(others, kWeightField).Exists()) json.Field(kWeightField, weights[0].value);
  if (weights.size() > 1 || weights[0].id != MeasureId::kCpuSamples) {
    json.Objects(kWeightsField, weights, [&](const Measure& weight) {
      json.Field("type", types[weight.id].name).Field("unit", types[weight.id].unit).Field(kWeightField, weight.value);
    });
  }
  return MergeMembers(others, json.text());
}

// A key that we did not make is no hash, but it must still tell its graph from the others.
std::uint64_t HashInKey(std::string_view key) {
  std::uint64_t hash = 0;
  const std::from_chars_result read = std::from_chars(key.data(), key.data() + key.size(), hash, 16);
  return key.size() == 16 && read.ptr == key.data() + key.size() ? hash : HashText(key);
}

std::optional<Measure> LiftSingle(const JsonMember& member) {
  const auto bits = [&] { return static_cast<std::int64_t>(member.value.AsNumber().value_or(Number{}).bits); };
  if (member.Is(kSpanCpuKey)) {
    const std::optional<std::int64_t> time = member.value.Integer();
    if (time) return Measure{MeasureKind::kCpuTime, MeasureId::kCpuTime, *time};
  } else if (member.Is(kPassFrameArgument) && member.value.AsNumber()) {
    return Measure{MeasureKind::kPassFrame, MeasureId::kPassFrame, bits()};
  } else if (member.Is(kGpuFrameArgument)) {
    return Measure{MeasureKind::kGpuFrame, MeasureId::kGpuFrame, bits()};
  } else if (member.Is(kGraphArgument) && member.value.IsString()) {
    return Measure{MeasureKind::kGraph, MeasureId::kGraph, static_cast<std::int64_t>(HashInKey(member.value.Inside()))};
  }
  return std::nullopt;
}

std::optional<Measure> LiftCount(const JsonMember& member, MeasureTypes& types) {
  const std::optional<std::int64_t> amount = member.value.Integer();
  if (!amount) return std::nullopt;
  const std::string name = member.key.String();
  return Measure{MeasureKind::kCount, types.Intern(MeasureKind::kCount, name, UnitOfSpanCount(name)), *amount};
}

// A whole number from 0 up, however it is written.
std::optional<std::uint64_t> Amount(JsonView value) {
  const std::optional<Number> number = value.AsNumber();
  if (!number || *number < Number{}) return std::nullopt;
  if (!number->IsReal()) return number->bits;
  const std::optional<std::int64_t> whole = value.Integer();
  if (!whole || static_cast<double>(*whole) != number->Approximate()) return std::nullopt;
  return static_cast<std::uint64_t>(*whole);
}

// Only counts add up: "pipeline" and "workgroup_size" describe the work.
std::optional<Measure> LiftWork(const JsonMember& member, MeasureTypes& types) {
  const std::optional<std::uint64_t> amount = Amount(member.value);
  const std::string name = member.key.String();
  if (!amount || !name.ends_with("_count")) return std::nullopt;
  return Measure{MeasureKind::kWork, types.Intern(MeasureKind::kWork, name, "count"),
                 static_cast<std::int64_t>(*amount)};
}

// Returns the arguments that are no measures.
std::string TakeMeasures(std::string_view arguments, MeasureTypes& types, std::vector<Measure>& measures) {
  std::string others;
  const auto sort_into = [&](std::string& kept, const JsonMember& member, const std::optional<Measure>& measure) {
    measure ? measures.push_back(*measure) : AppendMember(kept, member);
  };
  while (const std::optional<JsonMember> member = TakeMember(arguments)) {
    const bool is_work = member->Is(kWorkArgument);
    if (!member->value.IsObject() || (!is_work && !member->Is(kCountsArgument))) {
      sort_into(others, *member, LiftSingle(*member));
      continue;
    }
    std::string kept;
    std::string_view inside = member->value.Inside();
    while (const std::optional<JsonMember> inner = TakeMember(inside))
      sort_into(kept, *inner, is_work ? LiftWork(*inner, types) : LiftCount(*inner, types));
    if (!kept.empty()) AppendMember(others, {member->key, JsonView("{" + kept + "}")});
  }
  return others;
}

// Returns the fields to keep. A list of weights is never kept, since a cut may leave some of them out.
std::string LiftWeights(std::string_view fields, Trace& trace, std::vector<Measure>& weights) {
  const auto add = [&](MeasureId type, JsonView value) {
    const std::int64_t nearest = value.Integer().value_or(-1);
    if (nearest < 0) {
      ++trace.notices["sample weights that are not numbers from 0 to 2^63 - 1 were taken as 1"];
    } else if (!Amount(value)) {
      ++trace.notices["sample weights that are not whole numbers were rounded"];
    }
    weights.push_back({MeasureKind::kWeight, type, nearest < 0 ? 1 : nearest});
  };
  for (const JsonView entry : FindMember(fields, kWeightsField).Elements())
    add(trace.measures.Intern(MeasureKind::kWeight, entry["type"].String(), entry["unit"].String()),
        entry[kWeightField]);
  if (weights.empty()) {
    if (const JsonView weight = FindMember(fields, kWeightField); weight.Exists()) add(MeasureId::kCpuSamples, weight);
    return std::string(fields);
  }
  std::string others;
  while (const std::optional<JsonMember> member = TakeMember(fields)) {
    if (!member->Is(kWeightField) && !member->Is(kWeightsField)) AppendMember(others, *member);
  }
  return others;
}

bool MayHaveMeasures(const Batch& batch) { return batch.text.find(Measures::kStart) != std::string::npos; }

}  // namespace

void SpellMeasures(Batch& batch, const Trace& trace, bool keep_typed) {
  if (!MayHaveMeasures(batch)) return;
  std::vector<Measure> measures;
  for (Event& event : batch.events) {
    measures.clear();
    for (const Measure& measure : Measures(batch.TextOf(event))) measures.push_back(measure);
    if (measures.empty()) continue;
    EventText text = EventText::Split(batch.TextOf(event));
    const bool is_sample = event.kind == Kind::kSample;
    std::string_view& part = is_sample ? text.fields : text.args;
    const std::string spelt = (is_sample ? SpellWeights : SpellArguments)(part, measures, trace.measures);
    part = spelt;
    batch.SetText(event, keep_typed ? WithMeasures(measures, text.Join()) : text.Join());
    if (!keep_typed && !is_sample) event.flags = (event.flags & ~unsigned{kOfGpu}) | kMeasuresInText;
  }
}

const Batch& WithMeasuresSpelt(const Batch& batch, const Trace& trace, Batch& room) {
  if (!MayHaveMeasures(batch)) return batch;
  SpellMeasures(room = batch, trace);
  return room;
}

std::string LiftArguments(std::string_view arguments, MeasureTypes& types, std::vector<Measure>& measures) {
  const std::size_t known = measures.size();
  std::string others = TakeMeasures(arguments, types, measures);
  return SpellArguments(others, std::span(measures).subspan(known), types) == arguments ? others
                                                                                        : std::string(arguments);
}

void LiftMeasures(Batch& batch, Trace& trace, bool trim) {
  if (batch.text.empty()) return;
  std::vector<Measure> measures;
  for (Event& event : batch.events) {
    const bool is_sample = event.kind == Kind::kSample;
    if ((!is_sample && !event.Has(kMeasuresInText)) || !Measures(batch.TextOf(event)).empty()) continue;
    measures.clear();
    EventText text = EventText::Split(batch.TextOf(event));
    std::string kept;
    if (is_sample) {
      text.fields = kept = LiftWeights(text.fields, trace, measures);
    } else if (trim) {
      text.args = kept = LiftArguments(text.args, trace.measures, measures);
    } else {
      TakeMeasures(text.args, trace.measures, measures);
    }
    if (measures.empty()) continue;
    batch.SetText(event, WithMeasures(measures, text.Join()));
    if (!is_sample) event.flags &= ~unsigned{kMeasuresInText};
    const bool may_be_frame = event.kind == Kind::kFrame || event.kind == Kind::kInstant;
    if (may_be_frame && Measures(batch.TextOf(event)).Find(MeasureId::kGpuFrame)) event.flags |= kOfGpu;
  }
}

}  // namespace ludus::trace
