#include "libtrace/probe/process.hpp"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>

#include "libtrace/probe/registry.hpp"
#include "libtrace/probe/thread.hpp"

namespace ludus::probe {
namespace {

constinit const std::atomic<std::uint32_t> kNeverCapturing{0};
constinit pthread_once_t initialized = PTHREAD_ONCE_INIT;

// -1 if this process may not have one.
int MakeRegionFile(std::size_t size) {
  rlimit largest_file{};
  if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < size) return -1;  // Or else SIGXFSZ.
  const int created = memfd_create(kRegionName, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (created < 0) return -1;
  int file = created;
  if (created <= STDERR_FILENO) {  // What the program printed would land in the region.
    file = fcntl(created, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(created);
  }
  if (ftruncate(file, static_cast<off_t>(size)) == 0 &&
      fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    return file;
  }
  close(file);
  return -1;
}

// Pages cost nothing until they are written. Without a file the program can still capture itself.
void* MapRegion(std::size_t size) {
  process.file = MakeRegionFile(size);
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

void ReadInvitation() {
  const char* const text = secure_getenv(Invitation::kVariable);
  if (text == nullptr || std::strlen(text) != 2 * sizeof(Invitation)) return;
  auto* const bytes = reinterpret_cast<unsigned char*>(&process.invitation);
  for (std::size_t index = 0; index < sizeof(Invitation); ++index) {
    const std::array<char, 3> digits{text[2 * index], text[2 * index + 1], 0};
    bytes[index] = static_cast<unsigned char>(std::strtoul(digits.data(), nullptr, 16));
  }
}

bool Greet(int connection) {
  const sockaddr_un address = process.invitation.Address();
  const timeval patience{2, 0};
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  // Once a recorder has gone, anyone may take its socket's name.
  if (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      (peer.uid != process.invitation.recorder_uid && peer.uid != geteuid())) {
    return false;
  }
  GreetingMessage hello;
  hello.greeting.secret = process.invitation.secret;
  hello.greeting.image = profiling::HashZoneName({reinterpret_cast<const char*>(getauxval(AT_RANDOM)), 16}) >> 8U;
  prctl(PR_GET_NAME, hello.greeting.process_name.data());
  cmsghdr* const rights = CMSG_FIRSTHDR(&hello.message);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &process.file, sizeof(int));
  return sendmsg(connection, &hello.message, MSG_NOSIGNAL) > 0;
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
  const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (!Greet(connection)) {
    StopCapture(header, capture);
    header.expected_holder = 0;
  }
  close(connection);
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

void InitializeOnce() {
  const KeepErrno keep_errno;
  ReadInvitation();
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
