#include "ludus/profiling/capture.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstring>

#include "libtrace/target/probe/own_capture.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"

// A program's capture of itself. It holds the probe just as a recorder would, and records into a buffer of its own.

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::process;
using probe::StartOutcome;

constinit std::atomic<pid_t> claimant{0};        // While a capture is being started, and for the whole of a stream.
constinit std::atomic<bool> is_streamed{false};  // The latest capture is read as it goes, and ended by its reader.
constinit std::atomic<std::uint64_t> exported_events{0};

bool IsOwnCaptureActive() { return IsCaptureActive() && process.header->capture == process.own.number; }

bool MapOwnBuffer(std::size_t chunks) {
  ProfileBufferAllocator allocator;
  const probe::BufferLayout layout(allocator, chunks);
  if (chunks > UINT32_MAX) return false;
  void* const memory = mmap(nullptr, allocator.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  probe::DiscardOwnCapture();
  process.own.buffer = layout.In({allocator, memory, allocator.size()});
  process.own.mapped_bytes = allocator.size();
  return true;
}

// Any thread may try to start a stream at any time. The claim is a process id, so that a forked child is free of it.
bool Claim() {
  pid_t seen = claimant.load();
  return seen != getpid() && claimant.compare_exchange_strong(seen, getpid());
}

StartOutcome Start(const probe::OwnCaptureRequest& request, bool streamed) {
  if (!probe::Initialize()) return StartOutcome::kNoMemory;
  if (IsOwnCaptureActive()) return StartOutcome::kHeld;
  probe::GiveUpIfUnheard();
  probe::Header& header = *process.header;
  const int file = probe::RegionFile();
  // Without the file there is no telling whether a recorder still lives.
  if (file < 0 ? IsCaptureActive() : probe::AwaitsHolder(header.expected_holder) || !probe::SetLock(file, F_WRLCK))
    return StartOutcome::kHeld;
  if (IsCaptureActive()) probe::HaltOwnCapture(header.capture);  // Its recorder has died.
  // The exporter reads the tables while other threads may add to them, so it needs them whole.
  if (!process.views.ReachAllTables() || !MapOwnBuffer(std::max<std::size_t>(request.chunks, 1))) {
    probe::SetLock(file, F_UNLCK);
    return StartOutcome::kNoMemory;
  }
  is_streamed = streamed;
  exported_events = 0;
  probe::OwnCapture& own = process.own;
  own.use_tsc = probe::IsTscTrustworthy();
  header.holder = probe::HolderFromNow(request.label, request.owner);
  own.number = probe::PrepareCapture(process.views.Mapped(), {.chunks = own.buffer.size,
                                                              .use_tsc = own.use_tsc ? 1U : 0U,
                                                              .gpu_level = static_cast<std::uint32_t>(request.level),
                                                              .frame_limit = request.frame_limit});
  own.ended = own.began = probe::ReadClockPair(own.use_tsc);
  header.capture = own.number.load();
  return StartOutcome::kStarted;
}

// A launched process records from its first instruction, which may be before its recorder has written who it is.
void AwaitHolder() {
  static constinit std::atomic<int> milliseconds_left{2000};
  const probe::KeepErrno keep_errno;
  const std::atomic_ref started_ns(process.header->holder.started_ns);
  while (started_ns == 0 && milliseconds_left > 0 && milliseconds_left-- > 0) usleep(1000);
}

}  // namespace

bool BeginCapture(std::size_t max_chunks) noexcept {
  if (!Claim()) return false;
  const StartOutcome outcome =
      Start({.chunks = max_chunks, .label = "BeginCapture", .owner = "the program itself"}, false);
  claimant = 0;
  return outcome == StartOutcome::kStarted;
}

void EndCapture() noexcept {
  if (!IsOwnCaptureActive() || is_streamed) return;
  probe::HaltOwnCapture(process.own.number);
  process.own.ended = probe::ReadClockPair(process.own.use_tsc);
  probe::SetLock(probe::RegionFile(), F_UNLCK);
}

bool HasUnexportedTrace() noexcept {
  const probe::Buffer& buffer = process.own.buffer;
  return !is_streamed && buffer.chunks != nullptr && !IsOwnCaptureActive() && buffer.chunks[0].committed != 0;
}

std::uint64_t detail::CountRecordedEvents() noexcept {
  const probe::Buffer& buffer = process.own.buffer;
  if (is_streamed || buffer.chunks == nullptr) return exported_events;
  std::uint64_t count = 0;
  for (const probe::Chunk* chunk = buffer.chunks; chunk != buffer.chunks + buffer.size; ++chunk) {
    const probe::Word committed = chunk->committed.load(std::memory_order_acquire);
    for (probe::Word at = 0; at < committed; ++count)
      at += std::bit_cast<probe::Head>(buffer.WordsOf(*chunk)[at]).words;
  }
  return count;
}

TraceHealth GetTraceHealth() noexcept {
  if (!probe::Initialize()) return {};
  const bool own = IsOwnCaptureActive() || (!IsCaptureActive() && process.own.buffer.chunks != nullptr);
  const probe::Buffer& buffer = own ? process.own.buffer : process.views.buffer;
  TraceHealth health{.EventsDropped = process.views.Mapped().TotalDropped(),
                     .ThreadsRegistered = probe::RegisteredThreads(),
                     .NamesRefused = probe::RefusedDefinitions()};
  if (!own && !IsCaptureActive()) return health;
  health.ChunkCapacity = std::min(buffer.size, process.header->settings.chunks);
  for (std::uint32_t index = 0; index < health.ChunkCapacity; ++index)
    health.ChunksInUse += buffer.chunks[index].state != probe::ChunkState::kFree ? 1 : 0;
  return health;
}

std::optional<RecordingHold> GetRecordingHold() noexcept {
  if (!probe::Initialize() || !(IsOwnCaptureActive() || probe::IsHeldByRecorder())) return std::nullopt;
  AwaitHolder();
  const probe::Holder holder = process.header->holder;
  RecordingHold hold{{}, {}, holder.started_unix_ns, 0};
  if (holder.started_ns != 0) hold.HeldSeconds = static_cast<double>(NowTicks() - holder.started_ns) / 1e9;
  std::memcpy(hold.Label, holder.label.data(), sizeof hold.Label - 1);
  std::memcpy(hold.Owner, holder.owner.data(), sizeof hold.Owner - 1);
  return hold;
}

}  // namespace v1
}  // namespace ludus::profiling

namespace ludus::probe {

StartOutcome StartStream(const OwnCaptureRequest& request) {
  if (!profiling::Claim()) return StartOutcome::kHeld;
  const StartOutcome outcome = profiling::Start(request, true);
  if (outcome != StartOutcome::kStarted) profiling::claimant = 0;
  return outcome;
}

void HaltOwnCapture(std::uint32_t number) {
  StopCapture(*process.header, number);
  WaitForWriters();
}

// The buffer is emptied but stays mapped, since another thread may be looking at it in GetTraceHealth.
void EndStream() {
  HaltOwnCapture(process.own.number);
  madvise(process.own.buffer.chunks, process.own.mapped_bytes, MADV_DONTNEED);
  SetLock(RegionFile(), F_UNLCK);
  profiling::claimant = 0;
}

OwnCaptureView ViewOwnCapture() {
  const OwnCapture& own = process.own;
  return {process.views.Mapped(), own.buffer, own.number, own.use_tsc, own.began, own.ended};
}

void DiscardExportedCapture() {
  profiling::exported_events = profiling::detail::CountRecordedEvents();
  DiscardOwnCapture();
}

}  // namespace ludus::probe
