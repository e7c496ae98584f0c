#include "ludus/probe.h"

#include <array>
#include <cstring>

#include "ludus/profiling.hpp"

using namespace ludus::profiling;

struct ludus_domain {
  MemoryDomain account;
};

namespace {

static_assert(LUDUS_GPU_VERBOSE == static_cast<int>(GpuProfileLevel::kVerbose));
static_assert(sizeof(ludus_gauge_value) == sizeof(GaugeValue));
static_assert(LUDUS_GAUGE_REAL == static_cast<int>(GaugeValueKind::kReal));
static_assert(LUDUS_GAUGE_CAPACITY == static_cast<int>(GaugeBehaviour::kCapacity));

struct alignas(64) DomainStorage {
  std::array<char, sizeof(ludus_domain)> bytes;
};
constinit std::array<DomainStorage, 128> domains{};
constinit std::atomic<std::size_t> domains_used{0};

std::string_view View(const char* text) { return text != nullptr ? text : ""; }
ZoneDescriptor Site(std::uint32_t id) { return {.Name = {}, .SiteId = id}; }

}  // namespace

int ludus_is_capture_active() { return IsCaptureActive() ? 1 : 0; }
uint64_t ludus_now_ticks() { return NowTicks(); }
void ludus_register_thread(const char* name) { RegisterThreadForTrace(View(name)); }
void ludus_unregister_thread() { UnregisterThreadForTrace(); }
uint64_t ludus_mark_frame() { return MarkFrame(); }

uint32_t ludus_register_site(const char* name, const char* category, const char* file, uint32_t line) {
  const ZoneDescriptor site{View(name), MakeProfileCategory(View(category)), View(file), line};
  RegisterSite(site);
  return site.SiteId;
}

void ludus_begin_site(uint32_t site) { BeginSite(site); }
void ludus_end_site(uint32_t site) { EndSite(site); }
void ludus_record_instant(uint32_t site) { RecordInstant(Site(site)); }
void ludus_sample_counter(uint32_t site, uint64_t value) { SampleCounter(Site(site), value); }
void ludus_start_flow(uint32_t site, uint64_t flow) { StartFlow(Site(site), flow); }
void ludus_finish_flow(uint32_t site, uint64_t flow) { FinishFlow(Site(site), flow); }

void ludus_enter_fiber(const void* fiber, const char* name) { EnterFiber(fiber, View(name)); }
void ludus_leave_fiber() { LeaveFiber(); }
uint64_t ludus_start_numbered_flow(uint32_t site) { return detail::StartNumberedFlow(site); }
void ludus_finish_numbered_flow(uint32_t site, uint64_t flow) {
  detail::RecordMoment(detail::Moment::kFlowEnd, site, flow);
}

void ludus_begin(const char* name) { Begin(View(name)); }
int64_t ludus_finish(const char* name) { return static_cast<int64_t>(Finish(View(name)).value_or(UINT64_MAX)); }
void ludus_set_caller(const char* key) { SetCaller(View(key)); }
void ludus_add_tally(const char* name, uint64_t amount) { AddTally(View(name), amount); }

int ludus_declare_gauge(uint16_t id, const char* name, int kind, int behaviour, const char* bounded_by) {
  return DeclareGauge(
      {id, View(name), static_cast<GaugeValueKind>(kind), static_cast<GaugeBehaviour>(behaviour), View(bounded_by)});
}

int ludus_declare_capacity(uint16_t id, const char* name, int kind, uint64_t capacity) {
  return DeclareCapacity(id, View(name), static_cast<GaugeValueKind>(kind), capacity);
}

int ludus_record_gauges(const ludus_gauge_value* values, size_t count) {
  return RecordGauges({reinterpret_cast<const GaugeValue*>(values), count});
}

ludus_domain* ludus_create_domain(const char* name) {
  const std::size_t index = domains_used++;
  if (index >= domains.size()) return nullptr;
  auto* const domain = new (&domains[index]) ludus_domain{MemoryDomain(View(name))};
  return domain->account.IsRegistered() ? domain : nullptr;
}

void ludus_domain_allocated(ludus_domain* domain, uint64_t bytes) {
  if (domain != nullptr) domain->account.OnAllocate(bytes);
}

void ludus_domain_freed(ludus_domain* domain, uint64_t bytes) {
  if (domain != nullptr) domain->account.OnFree(bytes);
}

void ludus_domain_failed(ludus_domain* domain) {
  if (domain != nullptr) domain->account.OnFailure();
}

void ludus_domain_rejected(ludus_domain* domain) {
  if (domain != nullptr) domain->account.OnRejection();
}

int ludus_record_memory_gauges() { return RecordMemoryGauges(); }

int ludus_get_gpu_level() { return static_cast<int>(GetGpuProfileLevel()); }

ludus_gpu_ticket ludus_begin_gpu_frame(uint64_t frame) {
  const GpuFrameTicket ticket = BeginGpuFrame(frame);
  return {ticket.Frame, ticket.SubmissionTicks, ticket.Capture};
}

int ludus_begin_capture(size_t max_chunks) { return BeginCapture(max_chunks); }
void ludus_end_capture() { EndCapture(); }
int ludus_has_unexported_trace() { return HasUnexportedTrace(); }

ludus_trace_health ludus_get_trace_health() {
  const TraceHealth health = GetTraceHealth();
  return {health.EventsDropped, health.ChunksInUse, health.ChunkCapacity, health.ThreadsRegistered,
          health.NamesRefused};
}

int ludus_get_recording_hold(ludus_recording_hold* hold) {
  static_assert(sizeof(ludus_recording_hold) == sizeof(RecordingHold));
  const std::optional<RecordingHold> found = GetRecordingHold();
  if (found && hold != nullptr) std::memcpy(hold, &*found, sizeof *hold);
  return found.has_value();
}
