#include "libtrace/target/probe/process.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <utility>

#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"

namespace ludus::probe {
namespace {

// Enough for a program whose recorder keeps up with it, which then makes no system call to record.
constexpr RegionViews::FirstBytes kFirstWhenLaunched{256U << 10U, 256U << 10U, 1U << 20U};

constinit Header header_without_region{};
constinit pthread_once_t initialized = PTHREAD_ONCE_INIT;

// As many as were asked for, unless the file may not be so large, or they would crowd the program's address space.
std::uint32_t ChunksWithinLimits() {
  const std::uint32_t wanted = std::clamp(process.link.invitation().settings.chunks, 1U, kMostChunks);
  const std::uint64_t largest_file = LimitOn(RLIMIT_FSIZE);
  const std::uint64_t most_bytes = std::min(LimitOn(RLIMIT_AS) / 8, largest_file);
  auto chunks = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(most_bytes / kChunkBytes, 1, wanted));
  while (chunks > 1 && Region::SizeFor(chunks) > largest_file) --chunks;
  process.buffer_was_cut = chunks < wanted;
  return chunks;
}

// A recorder that attaches sees this among the mappings, and so knows that there is a probe which it cannot reach.
void LeaveSignOfProbe() {
  const int empty = MakeRegionFile(kRegionName, 0);
  if (empty < 0) return;
  static_cast<void>(mmap(nullptr, 1, PROT_NONE, MAP_SHARED, empty, 0));
  close(empty);
}

Failure OpenSharedRegion(const RegionViews::FirstBytes& first) {
  const std::uint32_t chunks = ChunksWithinLimits();
  const int file = MakeRegionFile(kRegionName, Region::SizeFor(chunks));
  if (file < 0) return LastFailure();
  struct stat status {};
  if (fstat(file, &status) != 0 || !process.views.Open(file, chunks, first)) {
    close(file);
    return Failure::kNoMemory;
  }
  process.file = file;
  process.inode = status.st_ino;
  return Failure::kNone;
}

// Says why no recorder can have it. The program can then still capture itself, if there is memory for that.
Failure OpenRegion(bool filtered, const RegionViews& parents = {}) {
  RegionViews::FirstBytes first = process.link.IsInvited() ? kFirstWhenLaunched : RegionViews::FirstBytes{};
  first.definitions = std::max(first.definitions, parents.definitions.mapped());
  first.text = std::max(first.text, parents.text.mapped());
  process.file = -1;
  const Failure failure = filtered ? Failure::kSeccompFilter : OpenSharedRegion(first);
  if (failure == Failure::kFileSizeLimit) LeaveSignOfProbe();
  process.has_region = failure == Failure::kNone || process.views.Open(-1, 0, first);
  return failure;
}

// Under a recorder that launched it, the process records from its first instruction and waits for nothing.
void StartRegion(Failure failure) {
  process.header = process.has_region ? process.views.definitions.start<Header>() : &header_without_region;
  Header& header = *process.header;
  const Invitation& invitation = process.link.invitation();
  const bool invited = process.link.IsInvited();
  header.expected_holder = invited && failure == Failure::kNone ? invitation.recorder : 0;
  header.version = kVersion;
  header.settings = invitation.settings;
  header.capture = invited ? 1 : 0;
  header.magic = kMagic;
  profiling::detail::capture_number = &header.capture;
  if (!invited) return;
  if (failure == Failure::kNone) failure = process.link.HandOver(process.file);
  // Without the board, saying so takes a descriptor too.
  if (failure == Failure::kNoDescriptor && process.file >= 0) close(std::exchange(process.file, -1));
  process.unreported = failure;
  process.sees_recorder = failure == Failure::kNone && AwaitsHolder(invitation.recorder);
  // A child under a filter is often forked only to become another program. It is missed only if it has an event.
  if (failure != Failure::kSeccompFilter) GiveUpIfUnheard();
}

// The child must not write in its parent's region: it gets one of its own, with the same names.
void AfterForkInChild() {
  const KeepErrno keep_errno;
  const bool filtered = process.link.IsUnderUnknownFilter();
  if (const int inherited = RegionFile(); inherited >= 0) close(inherited);
  DiscardOwnCapture();
  RegionViews parents = std::exchange(process.views, {});
  const Failure failure = process.has_region ? OpenRegion(filtered, parents) : Failure::kNoMemory;
  if (process.has_region) CopyDefinitions(parents, process.views);
  if (filtered) parents.drops = {};  // This one stays mapped, as a sign of the probe for a recorder that attaches.
  parents.Close();
  process.unreported = Failure::kNone;
  StartRegion(failure);
  ForgetOtherThreads();
}

// A recorder of another version gets an empty region, by which it knows why there will be no spans.
void DeclineOtherVersion() {
  const int empty = MakeRegionFile(kRegionName, 0);
  if (empty < 0) return;
  static_cast<void>(process.link.HandOver(empty));
  close(empty);
}

void InitializeOnce() {
  const KeepErrno keep_errno;
  process.link.Open(Invitation::kVariable);
  const bool filtered = process.link.IsInvited() && process.link.IsUnderUnknownFilter();
  if (process.link.IsOfOtherVersion()) DeclineOtherVersion();
  if (process.link.invitation().settings.span_heap != 0) FindHeapShim();
  PrepareThreads();
  pthread_atfork(nullptr, nullptr, AfterForkInChild);
  StartRegion(OpenRegion(filtered));
}

[[gnu::constructor(101)]] void InitializeBeforeMain() { Initialize(); }

}  // namespace

constinit Process process{.header = &header_without_region};

bool Initialize() {
  pthread_once(&initialized, InitializeOnce);
  return process.has_region;
}

bool GiveUpIfUnheard() {
  if (process.unreported.load(std::memory_order_relaxed) == Failure::kNone) return false;
  const KeepErrno keep_errno;
  StopCapture(*process.header, 1);
  if (const Failure failure = process.unreported.exchange(Failure::kNone); failure != Failure::kNone)
    process.header->reported_failure = process.link.Report(failure) ? 1 : 0;
  process.header->expected_holder = 0;
  return true;
}

int RegionFile() {
  struct stat status {};
  return process.file >= 0 && fstat(process.file, &status) == 0 && status.st_ino == process.inode ? process.file : -1;
}

bool IsHeldByRecorder() {
  const std::int32_t expected = process.header->expected_holder;
  // From a pid namespace of its own, a process cannot tell whether its recorder lives.
  const bool is_hidden = expected != 0 && expected == process.link.invitation().recorder && !process.sees_recorder;
  return is_hidden || AwaitsHolder(expected) || IsLockedByAnother(RegionFile());
}

void DiscardOwnCapture() {
  OwnCapture& own = process.own;
  if (own.buffer.chunks != nullptr) munmap(own.buffer.chunks, own.mapped_bytes);
  own.buffer = {};
  own.number = 0;
}

}  // namespace ludus::probe

constinit const std::atomic<std::uint32_t>* ludus::profiling::detail::capture_number =
    &probe::header_without_region.capture;
