#include "libtrace/io/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

// Zero, or the error number.
int Connect(int socket, const addrinfo& address, std::int64_t patience_ns, const std::function<bool()>& interrupted) {
  constexpr int kStepMs = 50;
  if (connect(socket, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  for (pollfd writable{socket, POLLOUT, 0}; poll(&writable, 1, kStepMs) <= 0;) {
    if (interrupted()) return EINTR;
    if ((patience_ns -= kStepMs * 1'000'000) <= 0) return ETIMEDOUT;
  }
  int code = 0;
  socklen_t size = sizeof code;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size) == 0 ? code : errno;
}

// A peer that has vanished looks like one with nothing to say, unless the kernel asks. This finds out in half a minute.
void KeepAlive(int socket) {
  const auto set = [socket](int level, int name, int value) { setsockopt(socket, level, name, &value, sizeof value); };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 4);
}

}  // namespace

Endpoint Endpoint::Parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  Endpoint endpoint{std::string(host)};
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, endpoint.port).ptr != end || endpoint.port == 0 || host.empty() ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    throw Error(fmt::format("'{}' is not HOST:PORT with a port from 1 to 65535, as in localhost:9100", text));
  }
  return endpoint;
}

std::string Endpoint::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Connection::Connection(const Endpoint& endpoint, std::int64_t patience_ns, const std::function<bool()>& interrupted) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  wanted.ai_flags = AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &wanted, &found))
    throw Error(fmt::format("cannot find the host '{}': {}", endpoint.host, gai_strerror(code)));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);
  int code = 0;
  for (const addrinfo* address = found; address != nullptr && code != EINTR; address = address->ai_next) {
    socket_ = Descriptor(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    code = socket_ ? Connect(socket_.get(), *address, patience_ns, interrupted) : errno;
    if (code != 0) continue;
    KeepAlive(socket_.get());
    return;
  }
  throw Error(fmt::format("{}; check that the program is running and listens on that port",
                          SystemError("cannot connect to " + endpoint.ToString(), code).what()));
}

bool Connection::Receive(std::string& into, int wait_ms) {
  pollfd readable{socket_.get(), POLLIN, 0};
  if (poll(&readable, 1, wait_ms) <= 0) return true;
  std::array<char, 64U << 10U> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read
  const ssize_t got = recv(socket_.get(), bytes.data(), bytes.size(), 0);
  if (got > 0) into.append(bytes.data(), static_cast<std::size_t>(got));
  return got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
}

}  // namespace ludus::trace
