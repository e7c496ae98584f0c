#include "converters/run_members/gate_members.hpp"

#include <cmath>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

constexpr int kVersion = 1;

[[noreturn]] void RefuseMember() { throw Error("a member for the gate cannot be read"); }

std::int64_t Count(JsonView value, std::int64_t least = 0, std::int64_t most = INT64_MAX) {
  const std::int64_t count = value.Integer().value_or(INT64_MIN);
  if (count < least || count > most) RefuseMember();
  return count;
}

Number Amount(JsonView value) {
  if (const std::optional<Number> number = value.AsNumber()) return *number;
  RefuseMember();
}

void WriteTypical(JsonWriter& json, std::string_view key, const Typical& typical) {
  json.Key(key)
      .Open('[')
      .Value(typical.count)
      .Value(typical.low_ns)
      .Value(typical.spread)
      .Value(typical.least_ns)
      .Close(']');
}

Typical ReadTypical(JsonView list) {
  const std::vector<JsonView> parts = list.Elements();
  if (parts.size() != 4) RefuseMember();
  return {static_cast<std::uint64_t>(Count(parts[0])), Count(parts[1]), std::abs(Amount(parts[2]).Approximate()),
          Count(parts[3])};
}

// Each path is three numbers in one flat list.
void WriteStacks(JsonWriter& json, const Baseline& baseline) {
  json.Objects("functions", baseline.functions, [&](const Baseline::Function& function) {
    json.Field("name", function.name).Field("module", function.module);
  });
  json.Key("paths").Open('[');
  for (const Baseline::Path& path : baseline.paths) json.Value(path.parent).Value(path.function).Value(path.own_weight);
  json.Close(']');
  if (const Weighting& weighting = baseline.weighting; !weighting.CountsSamples())
    json.Field("type", weighting.type).Field("unit", weighting.unit).Field("typical_weight", weighting.typical);
}

void ReadStacks(JsonView object, Baseline& baseline) {
  if (const JsonView typical = object["typical_weight"]; typical.Exists())
    baseline.weighting = {object["type"].String(), object["unit"].String(), std::abs(Amount(typical).Approximate())};
  for (const JsonView function : object["functions"].Elements()) {
    baseline.functions.push_back({function["name"].String(), function["module"].String()});
    if (baseline.functions.back().name.empty()) RefuseMember();
  }
  const auto number_in = [](const auto& list, JsonView value, std::int64_t least) {
    return static_cast<std::uint32_t>(Count(value, least, std::ssize(list)));
  };
  const std::vector<JsonView> numbers = object["paths"].Elements();
  if (numbers.size() % 3 != 0) RefuseMember();
  for (std::size_t at = 0; at < numbers.size(); at += 3) {
    baseline.paths.push_back({number_in(baseline.paths, numbers[at], 0),
                              number_in(baseline.functions, numbers[at + 1], 1), Count(numbers[at + 2])});
  }
}

}  // namespace

std::string EncodeBaseline(const Baseline& baseline) {
  JsonWriter json;
  json.Open('{').Field("version", kVersion).Field("frames", baseline.frames).Field("cut", baseline.cut);
  json.Field("defects", std::vector(baseline.defects.begin(), baseline.defects.end()));
  json.Objects("spans", baseline.spans, [&](const SpanFigures& span) {
    json.Field("name", span.name).Field("parent", span.parent == SpanFigures::kRoot ? -1 : std::int64_t{span.parent});
    json.Field("calls", span.calls).Field("steady_calls", span.steady_calls).Field("total_ns", span.total_ns);
    if (span.cpu_ns) json.Field("cpu_ns", span.cpu_ns);
    if (!span.counts.empty()) {
      json.Key("counts").Object([&] {
        for (const auto& count : span.counts) json.Field(count.first, count.second);
      });
    }
    WriteTypical(json, "per_frame", span.per_frame);
    WriteTypical(json, "per_call", span.per_call);
  });
  json.Objects("figures", baseline.figures, [&](const Figure& figure) {
    json.Field("kind", ToString(figure.kind)).Field("name", figure.name).Field("unit", figure.unit);
    json.Field("value", figure.value).Field("estimated", figure.estimated);
    json.Field("samples", figure.samples).Field("spread", figure.spread);
  });
  if (!baseline.paths.empty()) json.Key("stacks").Object([&] { WriteStacks(json, baseline); });
  if (!baseline.allocators.empty()) {
    json.Objects("allocators", baseline.allocators, [&](const Allocator& allocator) {
      json.Field("calls", allocator.calls).Field("module", allocator.module).Field("file", allocator.file);
      json.Field("line", allocator.line).Field("bytes", allocator.bytes).Field("peak_bytes", allocator.peak_bytes);
    });
  }
  return json.Close('}').Take();
}

std::string EncodePairing(const Pairing& pairing) {
  JsonWriter json;
  json.Open('{').Field("design", ToString(pairing.design)).Field("experiment", pairing.experiment);
  json.Field("pair", pairing.pair).Field("looks", pairing.looks).Field("threads", pairing.threads);
  return json.Close('}').Take();
}

Pairing DecodePairing(JsonView object) {
  const auto count = [&](std::string_view key, std::int64_t least) {
    return static_cast<std::uint32_t>(Count(object[key], least, UINT32_MAX));
  };
  for (const Design design : {Design::kInterleaved, Design::kDuet}) {
    if (object["design"].String() == ToString(design))
      return Pairing{design, object["experiment"].String(), count("pair", 0), count("looks", 1), count("threads", 0)};
  }
  RefuseMember();
}

Baseline DecodeBaseline(JsonView object) {
  Baseline baseline;
  Count(object["version"], kVersion, kVersion);
  baseline.frames = Count(object["frames"]);
  baseline.cut = object["cut"].IsTrue();
  for (const JsonView code : object["defects"].Elements()) baseline.defects.insert(code.String());
  for (const JsonView span : object["spans"].Elements()) {
    const std::int64_t parent = Count(span["parent"], -1, static_cast<std::int64_t>(baseline.spans.size()) - 1);
    baseline.spans.push_back({.name = span["name"].String(),
                              .parent = static_cast<std::uint32_t>(parent),
                              .calls = static_cast<std::uint64_t>(Count(span["calls"])),
                              .steady_calls = span["steady_calls"].IsTrue(),
                              .per_frame = ReadTypical(span["per_frame"]),
                              .per_call = ReadTypical(span["per_call"]),
                              .total_ns = Count(span["total_ns"]),
                              .cpu_ns = span["cpu_ns"].Exists() ? std::optional(Count(span["cpu_ns"])) : std::nullopt});
    for (const JsonMember& count : span["counts"].Members())
      baseline.spans.back().counts[count.key.String()] = Count(count.value);
  }
  ReadStacks(object["stacks"], baseline);
  for (const JsonView entry : object["allocators"].Elements()) {
    Allocator& allocator =
        baseline.allocators.emplace_back(Allocator{{},
                                                   entry["module"].String(),
                                                   entry["file"].String(),
                                                   static_cast<std::uint32_t>(Count(entry["line"], 0, UINT32_MAX)),
                                                   Count(entry["bytes"]),
                                                   Count(entry["peak_bytes"])});
    for (const JsonView call : entry["calls"].Elements()) allocator.calls.push_back(call.String());
    if (allocator.calls.empty()) RefuseMember();
  }
  for (const JsonView figure : object["figures"].Elements()) {
    const std::optional<MetricKind> kind = MetricKindNamed(figure["kind"].String());
    if (!kind || IsOfSpan(*kind) || kind == MetricKind::kFunction) RefuseMember();
    baseline.figures.push_back({*kind, figure["name"].String(), figure["unit"].String(), Amount(figure["value"]),
                                figure["estimated"].IsTrue(), static_cast<std::uint64_t>(Count(figure["samples"], 1)),
                                std::abs(Amount(figure["spread"]).Approximate())});
  }
  return baseline;
}

}  // namespace ludus::trace
