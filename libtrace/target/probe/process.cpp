#include "libtrace/target/probe/process.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"
#include "libtrace/target/shared/handover.hpp"

namespace ludus::probe {
namespace {

constinit const std::atomic<std::uint32_t> kNeverCapturing{0};
constinit pthread_once_t initialized = PTHREAD_ONCE_INIT;

// Pages cost nothing until they are written. Without a file the program can still capture itself.
void* MapRegion(std::size_t size) {
  process.file = MakeRegionFile(kRegionName, size);
  struct stat status {};
  if (fstat(process.file, &status) == 0) process.inode = status.st_ino;
  const int sharing = process.file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, sharing | MAP_NORESERVE, process.file, 0);
  if (memory == MAP_FAILED) {
    if (process.file >= 0) close(process.file);
    process.file = -1;
    return nullptr;
  }
  madvise(memory, size, MADV_DONTDUMP);
  return memory;
}

// Under a recorder that launched it, the process records from its first instruction and waits for nothing.
void OpenRegion() {
  Header& header = process.region.header();
  const bool invited = process.invitation.recorder != 0 && process.file >= 0;
  header.expected_holder = invited ? process.invitation.recorder : 0;
  header.version = kVersion;
  header.magic = kMagic;
  if (!invited) return;
  const std::uint32_t capture = PrepareCapture(process.region, process.invitation.settings);
  header.capture = capture;
  if (!HandOver(process.invitation, process.file)) {
    StopCapture(header, capture);
    header.expected_holder = 0;
  }
}

// The child must not write in its parent's region: it gets one of its own, at the same address, with the same names.
void AfterForkInChild() {
  const KeepErrno keep_errno;
  const std::uint32_t chunks = process.region.pool.size;
  const std::size_t size = Region::SizeFor(chunks);
  if (const int inherited = RegionFile(); inherited >= 0) close(inherited);
  DiscardOwnCapture();
  void* const place = &process.region.header();
  void* const memory = MapRegion(size);
  if (memory != nullptr) CopyDefinitions(process.region, Region(memory, chunks));
  if (memory == nullptr || mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
    static_cast<void>(mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    process.file = -1;
  }
  ForgetOtherThreads();
  OpenRegion();
}

// A recorder of another version gets an empty region, by which it knows why there will be no spans.
void DeclineOtherVersion() {
  constexpr std::size_t kSharedBytes = offsetof(Invitation, settings);
  const char* const text = secure_getenv(Invitation::kVariable);
  if (text == nullptr || std::strlen(text) < 2 * kSharedBytes) return;
  const int empty = MakeRegionFile(kRegionName, 0);
  if (empty < 0) return;
  HandOver(DecodeInvitation(text, kSharedBytes), empty);
  close(empty);
}

void InitializeOnce() {
  const KeepErrno keep_errno;
  process.invitation = ReadInvitation(Invitation::kVariable);
  if (process.invitation.recorder == 0) DeclineOtherVersion();
  if (process.invitation.settings.span_heap != 0) FindHeapShim();
  const std::uint32_t chunks = std::clamp(process.invitation.settings.chunks, 1U, kMostChunks);
  void* const memory = MapRegion(Region::SizeFor(chunks));
  if (memory == nullptr) return;
  process.region = Region(memory, chunks);
  PrepareThreads();
  pthread_atfork(nullptr, nullptr, AfterForkInChild);
  OpenRegion();
  profiling::detail::capture_number = &process.region.header().capture;
}

[[gnu::constructor(101)]] void InitializeBeforeMain() { Initialize(); }

}  // namespace

constinit Process process;

bool Initialize() {
  pthread_once(&initialized, InitializeOnce);
  return static_cast<bool>(process.region.buffer);
}

int RegionFile() {
  struct stat status {};
  return fstat(process.file, &status) == 0 && status.st_ino == process.inode ? process.file : -1;
}

bool IsHeldByRecorder() { return AwaitsHolder(process.region.header()) || IsLockedByAnother(RegionFile()); }

void DiscardOwnCapture() {
  OwnCapture& own = process.own;
  if (own.pool.chunks != nullptr) munmap(own.pool.chunks, own.mapped_bytes);
  own.pool = {};
  own.number = 0;
}

}  // namespace ludus::probe

constinit const std::atomic<std::uint32_t>* ludus::profiling::detail::capture_number = &probe::kNeverCapturing;
