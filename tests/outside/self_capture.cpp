#include <array>
#include <cassert>
#include <cstdio>

#include <ludus/profiling.hpp>

// Captures itself to cpu.json, and writes an export of GPU samples to standard output.

using namespace ludus::profiling;

namespace {

void UseProfileBuffer() {
  ProfileBufferAllocator allocator;
  const ProfileArray<int> counts(allocator, 3, 2);
  const ProfileTrace<int> history(allocator, 2);
  alignas(64) std::array<char, 256> memory{};
  assert(!ProfileBuffer(allocator, memory.data(), allocator.size() - 1));
  const ProfileBuffer buffer(allocator, memory.data(), memory.size());
  counts.Bucket(buffer, 1)[2] = 5;
  assert(history.Append(buffer, 7) && history.Append(buffer, 8) && !history.Append(buffer, 9));
  assert(counts.Bucket(buffer, 0)[2] == 0 && *history.Find(buffer, 1) == 8 && history.Refused(buffer) == 1);
}

// One frame's passes overlap, one has no calibration, and one lands too late.
void CommitGpuFrames() {
  const GpuFrameTicket first = BeginGpuFrame(MarkFrame()), second = BeginGpuFrame(MarkFrame());
  const GpuPass shadows{"Shadows", GpuPassKind::kRender, GpuInterval{1000, 3000}};
  const GpuPass culling{"Culling", GpuPassKind::kCompute, GpuInterval{2000, 2500}};
  const GpuPass backwards{"Backwards", GpuPassKind::kRender, GpuInterval{9, 8}};
  assert(CommitGpuFrame(second, {shadows}));
  assert(!CommitGpuFrame(first, {shadows, culling, backwards}, {}, GpuCalibration{0, first.SubmissionTicks}));
  EndCapture();
  assert(!CommitGpuFrame(second, {culling}));
}

}  // namespace

int main() {
  UseProfileBuffer();
  assert(!HasUnexportedTrace() && !ExportPerfettoTrace("cpu.json") && !BeginCapture(SIZE_MAX));
  assert(BeginCapture(0) && GetTraceHealth().ChunkCapacity == 1);
  for (int span = 0; span < 5000; ++span) Measure("Discarded", [] {});
  assert(GetTraceHealth().EventsDropped > 0 && !ExportPerfettoTrace("cpu.json"));
  EndCapture();

  assert(BeginCapture());
  Measure("Kept", [] {});
  Begin("Open");
  CommitGpuFrames();
  assert(!ExportPerfettoTrace("no/such/folder.json") && HasUnexportedTrace());

  std::vector<std::uint8_t> bytes;
  GpuTraceSample sample{1, 1, 100, 900, 50, "Blur", 0};
  assert(!SerializePerfettoTrace(bytes, {sample}, {}, false) && bytes.empty());
  sample.ScopeIdentity = 4;
  sample.Execution = GpuInterval{200, 250};
  assert(SerializePerfettoTrace(bytes, {sample}, {}, false));
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  assert(ExportPerfettoTrace("cpu.json") && !HasUnexportedTrace());
}
