#include "libtrace/gate/baseline.hpp"

#include <algorithm>
#include <span>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

Baseline BaselineOf(const RunMetrics& metrics) {
  Baseline baseline{metrics.cut, metrics.frames, metrics.spans, metrics.figures, metrics.defects};
  baseline.allocators = metrics.allocators;
  if (metrics.calls.Total() == 0) return baseline;
  baseline.weighting = metrics.calls.weighting;
  for (const CallTree::Call& call : std::span(metrics.calls.calls).subspan(1))
    baseline.functions.push_back({call.name, call.module});
  for (const CallTree::Node& node : std::span(metrics.calls.nodes).subspan(1))
    baseline.paths.push_back({node.parent, node.call, std::min<Int128>(node.self, INT64_MAX)});
  return baseline;
}

void Restore(const Baseline& baseline, RunMetrics& metrics) {
  metrics.cut = baseline.cut;
  metrics.frames = baseline.frames;
  metrics.spans = baseline.spans;
  metrics.figures = baseline.figures;
  metrics.allocators = baseline.allocators;
  metrics.defects.insert(baseline.defects.begin(), baseline.defects.end());
  CallTree tree{.unit = CallTree::Unit::kSamples, .weighting = baseline.weighting};
  for (const Baseline::Function& function : baseline.functions) tree.calls.push_back({function.name, function.module});
  for (const Baseline::Path& path : baseline.paths) tree.nodes.push_back({path.parent, path.function, path.own_weight});
  tree.SumUp();
  metrics.calls = MergeByName({&tree});
}

Run WithoutWhatTheGateIgnores(Run run) {
  run.metadata.clear();
  run.sites.clear();
  run.inputs.clear();
  run.collected_defects.clear();
  run.memory_coverage.reset();
  run.gpu_timing.reset();
  run.baseline.reset();
  return run;
}

}  // namespace

bool IsBaseline(const Trace& trace) {
  return !trace.runs.empty() &&
         std::all_of(trace.runs.begin(), trace.runs.end(), [](const Run& run) { return run.baseline != nullptr; });
}

void WriteBaseline(const Capture& capture, Trace& trace, Sink& writer) {
  for (std::uint32_t index = 0; index < capture.size(); ++index) {
    Run& run = trace.EnsureRun(index) = capture[index].run;
    run.baseline = std::make_shared<Baseline>(BaselineOf(capture[index]));
    writer.BeginRun(index);
    writer.EndRun(index);
  }
  writer.Finish();
}

void AddWhatRunHolds(const Run& run, RunMetrics& metrics) {
  if (run.gate_data_unreadable)
    throw Error("what it holds for diff is damaged or from a newer ludus-prof; record or convert it again");
  // Merged with a real trace, a baseline no longer describes its run.
  if (run.baseline && metrics.spans.empty() && metrics.frames == 0) Restore(*run.baseline, metrics);
  metrics.defects.insert(run.collected_defects.begin(), run.collected_defects.end());
  metrics.run = WithoutWhatTheGateIgnores(run);
}

}  // namespace ludus::trace
