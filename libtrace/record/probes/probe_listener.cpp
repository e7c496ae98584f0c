#include "libtrace/record/probes/probe_listener.hpp"

#include <sys/random.h>

#include <bit>
#include <cstring>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace {
namespace {

// Anyone may connect, so neither connections nor silence may pile up.
constexpr std::size_t kMostConnections = 256;

}  // namespace

ProbeListener::ProbeListener(const probe::Settings& settings)
    : invitation_{0, 0, getpid(), geteuid(), settings},
      socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  for (probe::Word* word : {&invitation_.socket, &invitation_.secret}) {
    if (getentropy(word, sizeof *word) != 0) throw SystemError("cannot listen for probes", errno);
  }
  const sockaddr_un address = invitation_.Address();
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    throw SystemError("cannot listen for probes", errno);
  }
}

std::string ProbeListener::Variable(const char* name) const {
  std::string variable = fmt::format("{}=", name);
  for (const unsigned char byte : std::bit_cast<std::array<unsigned char, sizeof invitation_>>(invitation_))
    variable += fmt::format("{:02x}", byte);
  return variable;
}

std::vector<ProbeListener::Arrival> ProbeListener::TakeArrivals() {
  if (silent_.size() > kMostConnections) silent_.erase(silent_.begin(), silent_.end() - kMostConnections);
  for (std::size_t count = 0; count < kMostConnections; ++count) {
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) break;
    silent_.push_back(std::move(connection));
  }
  std::vector<Arrival> arrivals;
  std::erase_if(silent_, [&](const Descriptor& connection) { return Receive(connection, arrivals); });
  return arrivals;
}

bool ProbeListener::Receive(const Descriptor& connection, std::vector<Arrival>& arrivals) const {
  probe::GreetingMessage hello;
  const ssize_t size = recvmsg(connection.get(), &hello.message, MSG_CMSG_CLOEXEC);
  if (size <= 0) return size == 0 || errno != EAGAIN;
  Descriptor region;
  if (const cmsghdr* const rights = CMSG_FIRSTHDR(&hello.message); rights && rights->cmsg_type == SCM_RIGHTS) {
    for (std::size_t at = 0; CMSG_LEN(at + sizeof(int)) <= rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
      region = Descriptor(number);
    }
  }
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  if (size == sizeof hello.greeting && hello.greeting.secret == invitation_.secret &&
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0) {
    const auto& name = hello.greeting.process_name;
    arrivals.push_back({peer.pid, hello.greeting.image, ToValidUtf8({name.data(), strnlen(name.data(), name.size())}),
                        std::move(region)});
  }
  return true;
}

}  // namespace ludus::trace
