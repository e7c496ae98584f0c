#include "ludus/profiling/capture.hpp"

#include <sys/mman.h>

#include <cstring>

#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"

// A program's capture of itself. It holds the probe just as a recorder would, and records into a pool of its own.

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::process;

bool IsOwnCaptureActive() { return IsCaptureActive() && process.header->capture == process.own.number; }

bool MapOwnPool(std::size_t chunks) {
  ProfileBufferAllocator allocator;
  const probe::PoolLayout layout(allocator, chunks);
  if (chunks > UINT32_MAX) return false;
  void* const memory = mmap(nullptr, allocator.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  probe::DiscardOwnCapture();
  process.own.pool = layout.In({allocator, memory, allocator.size()});
  process.own.mapped_bytes = allocator.size();
  return true;
}

}  // namespace

bool BeginCapture(std::size_t max_chunks) noexcept {
  if (!probe::Initialize() || IsOwnCaptureActive()) return false;
  probe::GiveUpIfUnheard();
  probe::Header& header = *process.header;
  const int file = probe::RegionFile();
  // Without the file there is no telling whether a recorder still lives.
  if (file < 0 ? IsCaptureActive() : probe::AwaitsHolder(header.expected_holder) || !probe::SetLock(file, F_WRLCK))
    return false;
  if (IsCaptureActive()) {  // Its recorder has died.
    probe::StopCapture(header, header.capture);
    probe::WaitForWriters();
  }
  // The exporter reads the tables while other threads may add to them, so it needs them whole.
  if (!process.views.ReachAllTables() || !MapOwnPool(std::max<std::size_t>(max_chunks, 1))) {
    probe::SetLock(file, F_UNLCK);
    return false;
  }
  probe::OwnCapture& own = process.own;
  own.use_tsc = probe::IsTscTrustworthy();
  header.holder = probe::HolderFromNow("BeginCapture", "the program itself");
  own.number = probe::PrepareCapture(process.views.Mapped(),
                                     {.chunks = own.pool.size,
                                      .use_tsc = own.use_tsc ? 1U : 0U,
                                      .gpu_level = static_cast<std::uint32_t>(GpuProfileLevel::kVerbose)});
  own.began = probe::ReadClockPair(own.use_tsc);
  header.capture = own.number.load();
  return true;
}

void EndCapture() noexcept {
  if (!IsOwnCaptureActive()) return;
  probe::StopCapture(*process.header, process.own.number);
  probe::WaitForWriters();
  process.own.ended = probe::ReadClockPair(process.own.use_tsc);
  probe::SetLock(probe::RegionFile(), F_UNLCK);
}

bool HasUnexportedTrace() noexcept {
  const probe::Pool& pool = process.own.pool;
  return pool.chunks != nullptr && !IsOwnCaptureActive() && pool.chunks[0].committed != 0;
}

TraceHealth GetTraceHealth() noexcept {
  if (!probe::Initialize()) return {};
  const bool own = IsOwnCaptureActive() || (!IsCaptureActive() && process.own.pool.chunks != nullptr);
  const probe::Pool& pool = own ? process.own.pool : process.views.pool;
  TraceHealth health{.EventsDropped = process.views.Mapped().TotalDropped(),
                     .ThreadsRegistered = probe::RegisteredThreads(),
                     .NamesRefused = probe::RefusedDefinitions()};
  if (!own && !IsCaptureActive()) return health;
  health.ChunkCapacity = std::min(pool.size, process.header->settings.chunks);
  for (std::uint32_t index = 0; index < health.ChunkCapacity; ++index)
    health.ChunksInUse += pool.chunks[index].state != probe::ChunkState::kFree ? 1 : 0;
  return health;
}

std::optional<RecordingHold> GetRecordingHold() noexcept {
  if (!probe::Initialize() || !(IsOwnCaptureActive() || probe::IsHeldByRecorder())) return std::nullopt;
  const probe::Holder holder = process.header->holder;
  RecordingHold hold{{}, {}, holder.started_unix_ns, 0};
  if (holder.started_ns != 0) hold.HeldSeconds = static_cast<double>(NowTicks() - holder.started_ns) / 1e9;
  std::memcpy(hold.Label, holder.label.data(), sizeof hold.Label - 1);
  std::memcpy(hold.Owner, holder.owner.data(), sizeof hold.Owner - 1);
  return hold;
}

}  // namespace v1
}  // namespace ludus::profiling
