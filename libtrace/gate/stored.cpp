#include "libtrace/gate/stored.hpp"

#include <algorithm>
#include <cmath>

#include "libtrace/model/error.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kPairingKey = "ludusProfPairing";
constexpr const char* kMetricsKey = "ludusProfMetrics";
constexpr int kVersion = 1;

[[noreturn]] void RefuseMetadata() {
  throw Error("what it holds for diff is damaged or from a newer ludus-prof; record or convert it again");
}

std::int64_t Count(JsonView value, std::int64_t least = 0, std::int64_t most = INT64_MAX) {
  const std::int64_t count = value.Integer().value_or(INT64_MIN);
  if (count < least || count > most) RefuseMetadata();
  return count;
}

Number Amount(JsonView value) {
  if (const std::optional<Number> number = value.AsNumber()) return *number;
  RefuseMetadata();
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
  if (parts.size() != 4) RefuseMetadata();
  return {static_cast<std::uint64_t>(Count(parts[0])), Count(parts[1]), std::abs(Amount(parts[2]).Approximate()),
          Count(parts[3])};
}

std::string Encode(const RunMetrics& metrics) {
  JsonWriter json;
  json.Open('{').Field("version", kVersion).Field("frames", metrics.frames).Field("cut", metrics.cut);
  json.Field("defects", std::vector(metrics.defects.begin(), metrics.defects.end()));
  json.Objects("spans", metrics.spans, [&](const SpanFigures& span) {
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
  json.Objects("figures", metrics.figures, [&](const Figure& figure) {
    json.Field("kind", ToString(figure.kind)).Field("name", figure.name).Field("unit", figure.unit);
    json.Field("value", figure.value).Field("estimated", figure.estimated);
    json.Field("samples", figure.samples).Field("spread", figure.spread);
  });
  return json.Close('}').Take();
}

}  // namespace

void StorePairing(const Pairing& pairing, Run& run) {
  JsonWriter json;
  json.Open('{').Field("design", ToString(pairing.design)).Field("experiment", pairing.experiment);
  json.Field("pair", pairing.pair).Field("looks", pairing.looks).Field("threads", pairing.threads);
  run.metadata[kPairingKey] = json.Close('}').Take();
}

std::optional<Pairing> LoadPairing(const Run& run) {
  const auto found = run.metadata.find(kPairingKey);
  if (found == run.metadata.end()) return std::nullopt;
  const JsonView object(found->second);
  const auto count = [&](std::string_view key, std::int64_t least) {
    return static_cast<std::uint32_t>(Count(object[key], least, UINT32_MAX));
  };
  for (const Design design : {Design::kInterleaved, Design::kDuet}) {
    if (object["design"].String() == ToString(design))
      return Pairing{design, object["experiment"].String(), count("pair", 0), count("looks", 1), count("threads", 0)};
  }
  RefuseMetadata();
}

bool IsBaseline(const Trace& trace) {
  return !trace.runs.empty() && std::all_of(trace.runs.begin(), trace.runs.end(),
                                            [](const Run& run) { return run.metadata.contains(kMetricsKey); });
}

void WriteBaseline(const Capture& capture, Trace& trace, Sink& writer) {
  for (std::uint32_t index = 0; index < capture.size(); ++index) {
    const RunMetrics& metrics = capture[index];
    Run& run = trace.EnsureRun(index) = metrics.run;
    run.metadata[kMetricsKey] = Encode(metrics);
    if (metrics.pairing) StorePairing(*metrics.pairing, run);
    writer.BeginRun(index);
    writer.EndRun(index);
  }
  writer.Finish();
}

void LoadMetrics(const Run& run, RunMetrics& metrics) {
  const auto found = run.metadata.find(kMetricsKey);
  if (found == run.metadata.end()) return;
  const JsonView object(found->second);
  Count(object["version"], kVersion, kVersion);
  metrics.frames = Count(object["frames"]);
  metrics.cut = object["cut"].IsTrue();
  for (const JsonView code : object["defects"].Elements()) metrics.defects.insert(code.String());
  for (const JsonView span : object["spans"].Elements()) {
    const std::int64_t parent = Count(span["parent"], -1, static_cast<std::int64_t>(metrics.spans.size()) - 1);
    metrics.spans.push_back({.name = span["name"].String(),
                             .parent = static_cast<std::uint32_t>(parent),
                             .calls = static_cast<std::uint64_t>(Count(span["calls"])),
                             .steady_calls = span["steady_calls"].IsTrue(),
                             .per_frame = ReadTypical(span["per_frame"]),
                             .per_call = ReadTypical(span["per_call"]),
                             .total_ns = Count(span["total_ns"]),
                             .cpu_ns = span["cpu_ns"].Exists() ? std::optional(Count(span["cpu_ns"])) : std::nullopt});
    for (const JsonMember& count : span["counts"].Members())
      metrics.spans.back().counts[count.key.String()] = Count(count.value);
  }
  metrics.figures.clear();
  for (const JsonView figure : object["figures"].Elements()) {
    const std::optional<MetricKind> kind = MetricKindNamed(figure["kind"].String());
    if (!kind || IsOfSpan(*kind)) RefuseMetadata();
    metrics.figures.push_back({*kind, figure["name"].String(), figure["unit"].String(), Amount(figure["value"]),
                               figure["estimated"].IsTrue(), static_cast<std::uint64_t>(Count(figure["samples"], 1)),
                               std::abs(Amount(figure["spread"]).Approximate())});
  }
}

}  // namespace ludus::trace
