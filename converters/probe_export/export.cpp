#include <map>

#include <fmt/format.h>

#include "converters/chrome_json/chrome_json.hpp"
#include "converters/probe_export/boundary.hpp"
#include "converters/probe_export/own_origin.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/spills_in_memory.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/order/orderer.hpp"
#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "libtrace/target/shared/probe_entry.hpp"
#include "ludus/probe.h"
#include "ludus/profiling/capture.hpp"

// A program's own capture, read as a recorder would read it and written by the one Chrome JSON writer.

namespace ludus::profiling {
inline namespace v1 {
namespace {

using namespace ludus::trace;

bool IsValid(const GpuTraceSample& sample) {
  const std::string_view name = sample.PassName;
  const GpuInterval interval = sample.Execution.value_or(GpuInterval{});
  return sample.FrameId != 0 && sample.DeviceSession != 0 && sample.CollectionTicks >= sample.SubmissionTicks &&
         IsValidUtf8(name) && name.find('\0') == std::string_view::npos &&
         (sample.ScopeIdentity == 0) == name.empty() && (!sample.Execution || !name.empty()) &&
         interval.EndNs >= interval.BeginNs && std::max(sample.CollectionTicks, interval.EndNs) <= INT64_MAX;
}

// As the Ludus engine spells them: a counter and an instant for each sample, and a span for one that has a place.
void AddSamples(BorrowedView<const GpuTraceSample> samples, Trace& trace, Batch& batch) {
  const TrackId process = trace.Process(0, "2");
  // A restarted device may number its frames from one again.
  std::map<std::pair<std::uint64_t, std::uint64_t>, GpuTimeline::Frame> frames;
  for (const GpuTraceSample& sample : samples) {
    const auto time = static_cast<std::int64_t>(sample.SubmissionTicks);
    const TrackId series = trace.Series(
        process, sample.PassName.empty()
                     ? "GPU/FrameDurationNanoseconds"
                     : fmt::format("GPU/Pass/{} [{}:{}:{}]/DurationNanoseconds", sample.PassName, sample.ScopeIdentity,
                                   sample.ScopePassIndex, sample.IsCompute ? "Compute" : "Raster"));
    DescribeByName(trace, series);
    batch.Add({.time = time,
               .value = static_cast<std::int64_t>(sample.DurationNanoseconds),
               .track = series,
               .kind = Kind::kCounter});
    JsonWriter identity;
    identity.Field("frameId", sample.FrameId).Field("deviceSession", sample.DeviceSession);
    identity.Field("scopeIdentity", sample.ScopeIdentity).Field("scopePassIndex", sample.ScopePassIndex);
    identity.Field("logicalPassCount", sample.LogicalPassCount).Field("passName", sample.PassName);
    identity.Field("isCompute", sample.IsCompute).Field("collectionNanoseconds", sample.CollectionTicks);
    batch.Add({.time = time,
               .track = trace.Thread(process, "0"),
               .name = trace.strings.Intern("GPU sample identity"),
               .kind = Kind::kInstant},
              identity.text());
    if (!sample.Execution) continue;
    const GpuInterval interval = *sample.Execution;
    GpuTimeline::Frame& frame =
        frames.try_emplace({sample.DeviceSession, sample.FrameId}, GpuTimeline::Frame{sample.FrameId, time})
            .first->second;
    frame.passes.push_back({sample.PassName, sample.IsCompute ? "compute" : "render", interval.BeginNs,
                            interval.EndNs - interval.BeginNs});
  }
  GpuTimeline timeline(trace, process, false);
  for (const auto& [key, frame] : frames) timeline.Add(frame, 0, batch);
}

std::string Describe(BorrowedView<const GpuTraceSample> samples, const GpuTraceCoverage& coverage, bool with_cpu) {
  const std::size_t frames =
      std::count_if(samples.begin(), samples.end(), [](auto& sample) { return sample.PassName.empty(); });
  const bool placed =
      std::any_of(samples.begin(), samples.end(), [](auto& sample) { return sample.Execution.has_value(); });
  JsonWriter json;
  json.Open('{')
      .Field("clockRelationship", placed ? "calibrated" : "uncalibrated")
      .Field("method", "as the program gave");
  json.Field("sampleCount", samples.size())
      .Field("frameSampleCount", frames)
      .Field("passSampleCount", samples.size() - frames);
  json.Field("passTimingSupported", coverage.PassTimingSupported).Field("cpuScopesIncluded", with_cpu);
  json.Field("gpuRequested", coverage.GpuRequested || samples.size() > 0)
      .Field("eligibleFrames", coverage.EligibleFrames);
  json.Field("invalidSamples", coverage.InvalidSamples).Field("droppedSamples", coverage.DroppedSamples);
  json.Field("unresolvedSamples", coverage.UnresolvedSamples).Field("queryDroppedPasses", coverage.QueryDroppedPasses);
  return json.Field("unresolvedPassBatches", coverage.UnresolvedPassBatches).Close('}').Take();
}

class OwnCaptureSource final : public Source {
 public:
  OwnCaptureSource(Trace& trace, const probe::OwnCaptureView& own, bool with_cpu,
                   BorrowedView<const GpuTraceSample> samples)
      : run_{trace, 0, TickClock(own.began), false}, samples_(samples) {
    run_.clock.Add(own.ended);
    if (!with_cpu) return;
    reader_ = std::make_unique<ProbeReader>(
        run_,
        OwnOrigin(own, "events that the program's own capture had no room for; ask BeginCapture for more chunks"));
  }
  ~OwnCaptureSource() override {
    if (reader_) probe::TheProbe().discard_exported_capture();
  }

  bool Next(Batch& batch) override {
    batch.Clear();
    if (ended_) return false;
    ended_ = !reader_ || !reader_->Drain(batch);
    if (ended_ && reader_) reader_->Finish(0, batch);
    if (ended_ && samples_.size() > 0) AddSamples(samples_, run_.trace, batch);
    if (ended_) run_.manifest.WriteTo(run_.run());
    for (Event& event : batch.events) event.position = position_++;
    return true;
  }

 private:
  ProbeRun run_;
  BorrowedView<const GpuTraceSample> samples_;
  std::unique_ptr<ProbeReader> reader_;
  std::uint64_t position_ = 0;
  bool ended_ = false;
};

// The output is opened first, so that a bad path does not use the capture up.
template <class Destination>
bool Export(Destination& destination, BorrowedView<const GpuTraceSample> samples, const GpuTraceCoverage& coverage,
            bool with_cpu) {
  const probe::Entry& entry = probe::TheProbe();
  with_cpu = with_cpu && entry.has_unexported_trace();
  if (entry.is_capture_active() || (!with_cpu && samples.size() == 0) ||
      !std::all_of(samples.begin(), samples.end(), IsValid))
    return false;
  const SpillsInMemory no_temporary_files;
  Output output(destination);
  Trace trace;
  Run& run = trace.EnsureRun(0);
  if (samples.size() > 0 || coverage.GpuRequested)
    run.gpu_timing = GpuTiming{Describe(samples, coverage, with_cpu), {}};
  OwnCaptureSource source(trace, entry.view_own_capture(), with_cpu, samples);
  Orderer ordered(source, trace, {});
  Pump(ordered, trace, {chrome_json::OpenWriter(output, trace, {}).get()});
  output.Commit();
  return true;
}

}  // namespace

bool ExportPerfettoTrace(std::string_view path) noexcept {
  return Guarded([&] {
    const std::string file(path);
    return Export(file, {}, {}, true);
  });
}

bool SerializePerfettoTrace(std::vector<std::uint8_t>& out_bytes, BorrowedView<const GpuTraceSample> samples,
                            const GpuTraceCoverage& coverage, bool should_include_cpu) noexcept {
  return Guarded([&] {
    std::vector<std::uint8_t> bytes;
    if (!Export(bytes, samples, coverage, should_include_cpu)) return false;
    out_bytes = std::move(bytes);
    return true;
  });
}

}  // namespace v1
}  // namespace ludus::profiling

int ludus_export_perfetto_trace(const char* path) {
  return ludus::profiling::ExportPerfettoTrace(ludus::trace::TextFromC(path));
}

char* ludus_serialize_perfetto_trace(size_t* size) {
  std::vector<std::uint8_t> bytes;
  char* const text =
      ludus::profiling::SerializePerfettoTrace(bytes) ? ludus::trace::CopyForC(bytes.data(), bytes.size()) : nullptr;
  if (size != nullptr) *size = text != nullptr ? bytes.size() : 0;
  return text;
}
