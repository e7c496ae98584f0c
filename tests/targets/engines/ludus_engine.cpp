#include <cstdlib>
#include <thread>

#include <ludus/foundation/profiling/clock.hpp>
#include <ludus/foundation/profiling/integration.hpp>
#include <ludus/foundation/profiling/memory_gauges.hpp>
#include <ludus/foundation/profiling/perfetto_export.hpp>
#include <ludus/foundation/profiling/profiling.hpp>
#include <ludus/foundation/profiling/trace_system.hpp>
#include <ludus/foundation/profiling/zone.hpp>

#include "expect.h"

// Calls every function of the Ludus engine's profiling API by the engine's names, with profiling on or compiled out.
// It writes all.json, and a second capture to standard output; given a number of chunks, only a large one there.

using namespace ludus::foundation;
using namespace ludus::foundation::profiling;

namespace {

constexpr bool kOn = LUDUS_PROFILING_ENABLED != 0;

LUDUS_PROFILE_CATEGORY(kRender, "render");
constexpr ZoneDescriptor kDraw{std::string_view{"Draw"}, kRender};
constexpr ZoneDescriptor kUpload{"Upload"};
constexpr ZoneDescriptor kHandOff{"HandOff"};
constexpr ZoneDescriptor kTriangles{"Triangles"};

static_assert(HashZoneName("a") == 0xE40C292CU && kDraw.SiteId == HashZoneName("Draw"));
static_assert(kDraw.CategoryId == HashZoneName("render") && kUpload.CategoryId == PROFILE_CATEGORY_NONE.Id);
static_assert(CALLER_FLOW_ID_BIT == uint64{1} << 63U && PROFILE_CATEGORY_NONE.Name.empty());

void Print(const Array<uint8>& bytes) {
  if (!bytes.IsEmpty()) fwrite(bytes.GetData(), 1, bytes.GetSize(), stdout);
}

void UseMacros() {
  LUDUS_PROFILE_FUNCTION();
  LUDUS_PROFILE_FRAME();
  LUDUS_PROFILE_SCOPE(Bare);
  LUDUS_PROFILE_SCOPE(Lit, kRender);
  LUDUS_PROFILE_SCOPE("In quotes");
  LUDUS_PROFILE_MARK(Moment);
  const uint64 flow = LUDUS_PROFILE_FLOW_OUT(Job);
  EXPECT(flow == (kOn ? 1 : 0));
  LUDUS_PROFILE_FLOW_IN(flow);
  const ScopedZone zone(kUpload);
  LUDUS_PROFILE_FRAME();
}

void CaptureToFile() {
  const uint64 before = NowTicks();
  for (const ZoneDescriptor* site : {&kDraw, &kUpload, &kHandOff, &kTriangles}) RegisterSite(*site);
  RegisterThreadForTrace("Main");
  ludus::profiling::MemoryDomain meshes("meshes");
  meshes.OnAllocate(640);
  EndCapture();
  EXPECT(!IsCaptureActive() && !RecordMemoryGauges() && !HasUnexportedTrace() && !ExportPerfettoTrace("all.json"));

  EXPECT(BeginCapture() == kOn && !BeginCapture() && IsCaptureActive() == kOn);
  BeginSite(kDraw.SiteId);
  StartFlow(kHandOff, CALLER_FLOW_ID_BIT | 7U);
  SampleCounter(kTriangles, 1200);
  EndSite(kDraw.SiteId);
  EXPECT(GetTraceHealth().EventsRecorded == (kOn ? 4 : 0));
  std::thread([] {
    RegisterThreadForTrace("Loader");
    BeginSite(kUpload.SiteId);
    FinishFlow(kHandOff, CALLER_FLOW_ID_BIT | 7U);
    EndSite(kUpload.SiteId);
    EXPECT(GetTraceHealth().ThreadsRegistered == (kOn ? 2 : 0));
    UnregisterThreadForTrace();
  }).join();
  EXPECT(RecordMemoryGauges() == kOn);
  UseMacros();
  EndCapture();

  const TraceHealth health = GetTraceHealth();
  EXPECT(health.EventsDropped == 0 && HasUnexportedTrace() == kOn);
  EXPECT(ExportPerfettoTrace("all.json") == kOn && !HasUnexportedTrace());
  EXPECT(GetTraceHealth().EventsRecorded == health.EventsRecorded);
  EXPECT(NowTicks() > before && TicksPerNanosecondDenominator() == 1);
}

void CaptureToMemory() {
  GpuTraceSample pass{.SubmissionTicks = 100,
                      .CollectionTicks = 900,
                      .DurationNanoseconds = 50,
                      .FrameId = 3,
                      .DeviceSession = 1,
                      .PassName = "Blur",
                      .ScopeIdentity = 4,
                      .IsRayTracing = false,
                      .HasExecutionInterval = true,
                      .ExecutionStartTicks = 200,
                      .ExecutionEndTicks = 199};
  Array<uint8> bytes{42};
  EXPECT(BeginCapture(1) == kOn);
  { LUDUS_PROFILE_SCOPE(Kept); }
  EXPECT(!SerializePerfettoTrace(bytes));
  EndCapture();
  EXPECT(!SerializePerfettoTrace(bytes, {&pass, 1}) && !SerializePerfettoTrace(bytes, {nullptr, 1}));
  EXPECT(bytes.GetSize() == 1 && bytes[0] == 42);
  pass.ExecutionEndTicks = 250;
  EXPECT(SerializePerfettoTrace(bytes, {&pass, 1}, {}, false) == kOn && HasUnexportedTrace() == kOn);
  bytes.Clear();
  const GpuTraceCoverage coverage{.IsGpuRequested = true, .DroppedSamples = 2};
  GpuTraceSample passes[] = {pass, pass};
  passes[1].PassName = "Restarted";
  passes[1].DeviceSession = 2;
  EXPECT(SerializePerfettoTrace(bytes, {passes, 2}, coverage) == kOn && !SerializePerfettoTrace(bytes));
  Print(bytes);
}

// Far more than a sort keeps in memory when it has a folder to spill to.
void CaptureMuch(std::size_t chunks) {
  EXPECT(BeginCapture(chunks));
  for (int count = 0; count < 100'000; ++count) {
    LUDUS_PROFILE_SCOPE(Outer);
    LUDUS_PROFILE_SCOPE(Inner);
  }
  EndCapture();
  Array<uint8> bytes;
  EXPECT(SerializePerfettoTrace(bytes));
  Print(bytes);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    CaptureMuch(std::strtoul(argv[1], nullptr, 10));
  } else {
    CaptureToFile();
    CaptureToMemory();
  }
}
