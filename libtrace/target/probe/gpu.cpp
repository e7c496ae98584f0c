#include "ludus/profiling/gpu.hpp"

#include <cstring>

#include "libtrace/target/probe/c_gpu.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"
#include "libtrace/target/shared/gpu_record.hpp"

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::kWordsIn;
using probe::TextId;
using probe::Word;

// Calibration is never exact, but a pass placed this far outside its frame's life was calibrated wrongly.
constexpr Word kCalibrationSlackNs = 100'000'000;

template <class Part>
void Put(Word*& cursor, const Part& part) {
  std::memcpy(cursor, &part, sizeof part);
  cursor += kWordsIn<Part>;
}

// A Graph is a GpuFrameGraph or a CGpuGraph.
template <class Graph>
bool IsValid(const Graph& graph) {
  const auto in_range = [&](BorrowedView<const std::uint32_t> resources) {
    return std::all_of(resources.begin(), resources.end(),
                       [&](std::uint32_t index) { return index < graph.Resources.size(); });
  };
  bool valid = true;
  for (const GpuGraphPass& pass : graph.Passes) valid = valid && in_range(pass.Reads) && in_range(pass.Writes);
  return valid;
}

template <class Graph>
std::size_t WordsFor(const Graph& graph) {
  std::size_t words = graph.Resources.size() * kWordsIn<probe::GpuResourceRecord>;
  for (const GpuGraphPass& pass : graph.Passes)
    words += kWordsIn<probe::GpuNodeRecord> + pass.Reads.size() + pass.Writes.size();
  return words;
}

template <class Graph>
void PutGraph(Word*& cursor, const Graph& graph) {
  for (const GpuResource& resource : graph.Resources)
    Put(cursor, probe::GpuResourceRecord{TextId(resource.Name), resource.Bytes});
  for (const GpuGraphPass& pass : graph.Passes) {
    Put(cursor, probe::GpuNodeRecord{TextId(pass.Name), static_cast<std::uint32_t>(pass.Reads.size()),
                                     static_cast<std::uint32_t>(pass.Writes.size())});
    cursor = std::copy(pass.Reads.begin(), pass.Reads.end(), cursor);
    cursor = std::copy(pass.Writes.begin(), pass.Writes.end(), cursor);
  }
}

// What is the same for each pass of a frame.
struct Committing {
  GpuProfileLevel level;
  std::optional<Word> shift;  // From the device's clock to ours.
  Word submitted;
  Word collected;
  std::size_t graph_passes;

  [[nodiscard]] bool Accepts(const GpuPass& pass) const {
    if (pass.Label.empty() || (pass.GraphPassId && graph_passes > 0 && *pass.GraphPassId >= graph_passes)) return false;
    if (!pass.Time) return true;
    if (pass.Time->EndNs < pass.Time->BeginNs ||
        pass.Time->EndNs - pass.Time->BeginNs > collected - submitted + kCalibrationSlackNs)
      return false;
    return !shift || pass.Time->BeginNs + *shift - (submitted - kCalibrationSlackNs) <=
                         collected - submitted + 2 * kCalibrationSlackNs;
  }

  [[nodiscard]] bool KeepsWork(const GpuPass& pass) const { return pass.Work && level >= GpuProfileLevel::kWorkload; }

  void PutPass(Word*& cursor, const GpuPass& pass) const {
    const GpuInterval time = pass.Time.value_or(GpuInterval{});
    const bool in_graph = graph_passes > 0 && level >= GpuProfileLevel::kStructure;
    Put(cursor,
        probe::GpuPassRecord{time.BeginNs + shift.value_or(0), static_cast<std::int64_t>(time.EndNs - time.BeginNs),
                             TextId(pass.Label), pass.QuerySetId,
                             in_graph ? pass.GraphPassId.value_or(probe::kNoGraphPass) : probe::kNoGraphPass,
                             pass.Kind == GpuPassKind::kCompute, pass.Time.has_value(), KeepsWork(pass)});
    if (!pass.Work || !KeepsWork(pass)) return;
    const GpuWork& work = *pass.Work;
    Put(cursor, probe::GpuWorkRecord{{work.DispatchCount, work.IndirectDispatchCount, work.DrawCount,
                                      work.IndirectDrawCount, work.VertexCount, work.IndexCount, work.InstanceCount},
                                     TextId(work.Pipeline),
                                     {work.WorkgroupSize[0], work.WorkgroupSize[1], work.WorkgroupSize[2]}});
  }
};

template <class Passes, class Graph>
bool CommitFrame(const GpuFrameTicket& ticket, const Passes& passes, const Graph& graph,
                 std::optional<GpuCalibration> calibration) {
  const probe::Writer writer;
  if (!writer || writer->capture != ticket.Capture) return false;
  probe::Header& header = *probe::process.header;
  const bool graph_is_valid = IsValid(graph);
  Committing frame{static_cast<GpuProfileLevel>(header.settings.gpu_level),
                   {},
                   ticket.SubmissionTicks,
                   NowTicks(),
                   graph_is_valid ? graph.Passes.size() : 0};
  if (frame.level == GpuProfileLevel::kOff) return false;
  if (calibration) frame.shift = calibration->Ticks - calibration->DeviceNs;
  const Graph kept = graph_is_valid && frame.level >= GpuProfileLevel::kStructure ? graph : Graph{};

  std::uint32_t accepted = 0;
  std::size_t words = kWordsIn<probe::GpuFrameHead> + WordsFor(kept);
  for (const GpuPass& pass : passes) {
    if (!frame.Accepts(pass)) continue;
    ++accepted;
    words += kWordsIn<probe::GpuPassRecord> + (frame.KeepsWork(pass) ? kWordsIn<probe::GpuWorkRecord> : 0);
  }
  const std::size_t refused = passes.size() - accepted + (graph_is_valid ? 0 : 1);
  header.invalid_gpu_samples += refused;
  Word* cursor = writer.TryStart(probe::RecordType::kGpuFrame, 0, words, accepted);
  if (cursor == nullptr) return false;
  Put(cursor, probe::GpuFrameHead{ticket.Frame, static_cast<std::int64_t>(ticket.SubmissionTicks), accepted,
                                  calibration.has_value(), static_cast<std::uint32_t>(kept.Resources.size()),
                                  static_cast<std::uint32_t>(kept.Passes.size())});
  for (const GpuPass& pass : passes) {
    if (frame.Accepts(pass)) frame.PutPass(cursor, pass);
  }
  PutGraph(cursor, kept);
  writer.Commit(words);
  // A program that marks frames is limited by those.
  if (++header.gpu_frames == header.settings.frame_limit && header.frame_marks == 0)
    StopCapture(header, writer->capture);
  return refused == 0;
}

}  // namespace

GpuProfileLevel GetGpuProfileLevel() noexcept {
  if (detail::capture_number->load(std::memory_order_acquire) % 2 == 0) return GpuProfileLevel::kOff;
  return static_cast<GpuProfileLevel>(probe::process.header->settings.gpu_level);
}

GpuFrameTicket BeginGpuFrame(std::uint64_t frame) noexcept {
  const std::uint32_t capture = detail::capture_number->load();
  return {frame, NowTicks(), capture % 2 == 1 ? capture : 0};
}

bool CommitGpuFrame(const GpuFrameTicket& ticket, BorrowedView<const GpuPass> passes, const GpuFrameGraph& graph,
                    std::optional<GpuCalibration> calibration) noexcept {
  return CommitFrame(ticket, passes, graph, calibration);
}

}  // namespace v1
}  // namespace ludus::profiling

int ludus_commit_gpu_frame(const ludus_gpu_ticket* ticket, const ludus_gpu_pass* passes, size_t count,
                           const ludus_gpu_graph* graph, const ludus_gpu_calibration* calibration) {
  using namespace ludus::profiling;
  if (ticket == nullptr) return 0;
  std::optional<GpuCalibration> clocks;
  if (calibration != nullptr) clocks = {calibration->device_ns, calibration->ticks};
  return CommitFrame({ticket->frame, ticket->submission_ticks, ticket->capture}, ludus::probe::CItems(passes, count),
                     ludus::probe::FromC(graph), clocks);
}
