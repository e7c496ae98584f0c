#pragma once

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "libtrace/target/shared/control.hpp"
#include "libtrace/target/shared/failure_board.hpp"
#include "libtrace/target/shared/seccomp.hpp"

// How a process makes memory to share, and hands it to the recorder that launched it. Nothing here allocates.
//
// The heap shim must load into programs with an older C library than it was built with. So system calls whose wrappers
// are recent, such as memfd_create and stat, are made directly.

namespace ludus::probe {

// Of the system call that has just failed.
inline Failure LastFailure() {
  switch (errno) {
    case EFBIG: return Failure::kFileSizeLimit;
    case EMFILE:
    case ENFILE: return Failure::kNoDescriptor;
    case ENOMEM:
    case ENOBUFS: return Failure::kNoMemory;
    case EAGAIN:
    case EINTR:
    case EPIPE:
    case ETOOMANYREFS: return Failure::kRecorderBusy;
    case ECONNREFUSED: return Failure::kUnreachable;
    default: return Failure::kRefused;
  }
}

inline std::uint64_t LimitOn(decltype(RLIMIT_AS) resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

// -1, with errno set, if this process may not have one.
inline int MakeRegionFile(const char* name, std::size_t size) {
  if (LimitOn(RLIMIT_FSIZE) < size) {  // To try would raise SIGXFSZ.
    errno = EFBIG;
    return -1;
  }
  const auto created = static_cast<int>(syscall(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  int file = created;
  if (created >= 0 && created <= STDERR_FILENO) {  // What the program printed would land in the region.
    file = fcntl(created, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(created);
  }
  if (file < 0) return -1;
  if (ftruncate(file, static_cast<off_t>(size)) == 0 &&
      fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    return file;
  }
  close(file);
  return -1;
}

// What a process knows of the recorder that launched it, if one did. A forked child goes on with its parent's.
class RecorderLink {
 public:
  // As the process starts. `variable` is the one that would hold an invitation.
  void Open(const char* variable) {
    constexpr std::size_t kSharedBytes = offsetof(Invitation, settings);  // These are the same in every version.
    const char* const text = secure_getenv(variable);
    const std::size_t digits = text != nullptr ? std::strlen(text) : 0;
    other_version_ = digits >= 2 * kSharedBytes && digits != 2 * sizeof invitation_;
    const bool has_invitation = digits >= 2 * kSharedBytes;
    if (has_invitation) Decode(text, other_version_ ? kSharedBytes : sizeof invitation_);
    if (!has_invitation || !ReadBoardVariable(variable)) known_filters_ = CountSeccompFilters();
    trusts_filters_ = secure_getenv("LUDUS_TRUST_SECCOMP") != nullptr;
  }

  [[nodiscard]] const Invitation& invitation() const { return invitation_; }
  [[nodiscard]] bool IsInvited() const { return invitation_.recorder != 0 && !other_version_; }
  [[nodiscard]] bool IsOfOtherVersion() const { return other_version_; }

  // Whether a filter has been added that might kill the process for making a file or a socket.
  [[nodiscard]] bool IsUnderUnknownFilter() const { return !trusts_filters_ && HasMoreSeccompFilters(known_filters_); }

  [[nodiscard]] Failure HandOver(int region_file) const {
    GreetingMessage hello;
    hello.greeting.secret = invitation_.secret;
    hello.greeting.image = profiling::HashZoneName({reinterpret_cast<const char*>(getauxval(AT_RANDOM)), 16}) >> 8U;
    prctl(PR_GET_NAME, hello.greeting.process_name.data());
    cmsghdr* const rights = CMSG_FIRSTHDR(&hello.message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &region_file, sizeof(int));
    return Send(hello.message);
  }

  // False if there was no way to tell the recorder.
  bool Report(Failure failure) const {  // NOLINT(modernize-use-nodiscard): a caller may have nothing else to try.
    if (board_ != nullptr) {
      board_->Post(failure, getpid());
      return true;
    }
    // A process of another user, or with a /proc of its own, cannot open the board.
    if (failure != Failure::kFileSizeLimit && failure != Failure::kNoMemory && failure != Failure::kNoDescriptor)
      return false;
    FailureNotice notice{invitation_.secret, static_cast<Word>(failure)};
    iovec body{&notice, sizeof notice};
    return Send({nullptr, 0, &body, 1, nullptr, 0, 0}) == Failure::kNone;
  }

 private:
  void Decode(const char* text, std::size_t size) {
    const auto value = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
    auto* const bytes = reinterpret_cast<unsigned char*>(&invitation_);
    for (std::size_t index = 0; index < size; ++index)
      bytes[index] = static_cast<unsigned char>(value(text[2 * index]) * 16 + value(text[2 * index + 1]));
  }

  bool ReadBoardVariable(const char* invitation_variable) {
    std::array<char, 64> name{};
    std::snprintf(name.data(), name.size(), "%s%s", invitation_variable, FailureBoard::kVariableSuffix);
    const char* text = secure_getenv(name.data());
    if (text == nullptr) return false;
    for (; *text >= '0' && *text <= '9'; ++text) known_filters_ = 10 * known_filters_ + (*text - '0');
    if (*text == ':') MapBoard(text + 1);
    return *text == ':';
  }

  // The recorder may be gone and its pid another's, so the file is looked at before it is opened.
  void MapBoard(const char* path) {
    struct stat status {};
    if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 0 ||
        status.st_size != sizeof *board_) {
      return;
    }
    const int file = open(path, O_RDWR | O_CLOEXEC);
    void* const memory = mmap(nullptr, sizeof *board_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (memory == MAP_FAILED) return;
    auto* const board = static_cast<FailureBoard*>(memory);
    board_ = board->secret == invitation_.secret ? board : nullptr;
    if (board_ == nullptr) munmap(memory, sizeof *board_);
  }

  // It waits only when thousands of processes are ahead of it, and not once another has waited in vain.
  [[nodiscard]] Failure Connect(int connection) const {
    const bool waits = board_ == nullptr || board_->Of(Failure::kRecorderBusy).count == 0;
    const timeval patience{2, 0};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (!waits) fcntl(connection, F_SETFL, O_NONBLOCK);
    const sockaddr_un address = invitation_.Address();
    const Word give_up_at = profiling::NowTicks() + 2'000'000'000;
    while (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      if (errno != EINTR || profiling::NowTicks() > give_up_at) return LastFailure();
    }
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) return LastFailure();
    // Once a recorder has gone, anyone may take its socket's name.
    return peer.uid == invitation_.recorder_uid || peer.uid == geteuid() ? Failure::kNone : Failure::kUnreachable;
  }

  [[nodiscard]] Failure Send(const msghdr& message) const {
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0) return LastFailure();
    Failure failure = Connect(connection);
    if (failure == Failure::kNone && sendmsg(connection, &message, MSG_NOSIGNAL) <= 0) failure = LastFailure();
    close(connection);
    return failure;
  }

  Invitation invitation_{};
  bool other_version_ = false;
  bool trusts_filters_ = false;
  std::uint32_t known_filters_ = 0;
  FailureBoard* board_ = nullptr;
};

}  // namespace ludus::probe
