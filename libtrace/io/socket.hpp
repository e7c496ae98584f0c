#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  // From "HOST:PORT" or "[IPv6]:PORT". Throws Error.
  static Endpoint Parse(std::string_view text);
  [[nodiscard]] std::string ToString() const;
};

// A TCP connection from which we only receive.
class Connection {
 public:
  // Tries each address of the host for up to `patience_ns`, or until `interrupted` says so. Throws Error.
  Connection(const Endpoint& endpoint, std::int64_t patience_ns, const std::function<bool()>& interrupted);

  // Appends what has come, waiting up to `wait_ms` for something. False once the connection has ended or broken.
  bool Receive(std::string& into, int wait_ms);

 private:
  Descriptor socket_;
};

}  // namespace ludus::trace
