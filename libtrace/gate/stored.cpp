#include "libtrace/gate/stored.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "libtrace/base/error.hpp"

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

// Each path is three numbers: its parent, its function and its own samples. Both are counted from 1; parent 0 is none.
void WriteCalls(JsonWriter& json, const CallTree& tree) {
  json.Objects("functions", std::span(tree.calls).subspan(1),
               [&](const CallTree::Call& call) { json.Field("name", call.name).Field("module", call.module); });
  json.Key("paths").Open('[');
  for (const CallTree::Node& node : std::span(tree.nodes).subspan(1))
    json.Value(node.parent).Value(node.call).Value(node.self);
  json.Close(']');
}

CallTree ReadCalls(JsonView object) {
  CallTree tree{CallTree::Unit::kSamples};
  for (const JsonView function : object["functions"].Elements()) {
    tree.calls.push_back({function["name"].String(), function["module"].String()});
    if (tree.calls.back().name.empty()) RefuseMetadata();
  }
  const auto index_in = [](const auto& list, JsonView value, std::int64_t least) {
    return static_cast<std::uint32_t>(Count(value, least, std::ssize(list) - 1));
  };
  const std::vector<JsonView> numbers = object["paths"].Elements();
  if (numbers.size() % 3 != 0) RefuseMetadata();
  for (std::size_t at = 0; at < numbers.size(); at += 3)
    tree.nodes.push_back(
        {index_in(tree.nodes, numbers[at], 0), index_in(tree.calls, numbers[at + 1], 1), Count(numbers[at + 2])});
  tree.SumUp();
  return MergeByName({&tree});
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
  if (metrics.calls.Total() > 0) json.Key("stacks").Object([&] { WriteCalls(json, metrics.calls); });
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
  metrics.calls = ReadCalls(object["stacks"]);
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
