#pragma once

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "libtrace/target/shared/control.hpp"

// How a process makes memory to share, and hands it to the recorder that launched it. Nothing here allocates.

namespace ludus::probe {

// -1 if this process may not have one.
inline int MakeRegionFile(const char* name, std::size_t size) {
  rlimit largest_file{};
  if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < size) return -1;  // Or else SIGXFSZ.
  const int created = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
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

// All that comes before the settings is the same in every version.
inline Invitation DecodeInvitation(const char* text, std::size_t size) {
  Invitation invitation{};
  auto* const bytes = reinterpret_cast<unsigned char*>(&invitation);
  for (std::size_t index = 0; index < size; ++index) {
    const std::array<char, 3> digits{text[2 * index], text[2 * index + 1], 0};
    bytes[index] = static_cast<unsigned char>(std::strtoul(digits.data(), nullptr, 16));
  }
  return invitation;
}

// Its `recorder` is zero if there is none.
inline Invitation ReadInvitation(const char* variable) {
  const char* const text = secure_getenv(variable);
  if (text == nullptr || std::strlen(text) != 2 * sizeof(Invitation)) return {};
  return DecodeInvitation(text, sizeof(Invitation));
}

inline bool Greet(const Invitation& invitation, int region_file, int connection) {
  const sockaddr_un address = invitation.Address();
  const timeval patience{2, 0};
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  // Once a recorder has gone, anyone may take its socket's name.
  if (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
      (peer.uid != invitation.recorder_uid && peer.uid != geteuid())) {
    return false;
  }
  GreetingMessage hello;
  hello.greeting.secret = invitation.secret;
  hello.greeting.image = profiling::HashZoneName({reinterpret_cast<const char*>(getauxval(AT_RANDOM)), 16}) >> 8U;
  prctl(PR_GET_NAME, hello.greeting.process_name.data());
  cmsghdr* const rights = CMSG_FIRSTHDR(&hello.message);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &region_file, sizeof(int));
  return sendmsg(connection, &hello.message, MSG_NOSIGNAL) > 0;
}

inline bool HandOver(const Invitation& invitation, int region_file) {
  const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  const bool greeted = Greet(invitation, region_file, connection);
  close(connection);
  return greeted;
}

}  // namespace ludus::probe
