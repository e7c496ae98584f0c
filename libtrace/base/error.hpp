#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace ludus::trace {

// A failure that ends the job. The message is for the user: what went wrong, where, and what to do.
// Damage that a reader can step over is a defect instead (defects.hpp).
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// More of something than a Limit allows.
class PastLimit : public Error {
 public:
  using Error::Error;
};

// Whoever was reading our output has gone. Not worth a message.
class ClosedPipe : public Error {
 public:
  ClosedPipe() : Error("the output pipe was closed") {}
};

// A file whose container is known but whose contents cannot be checked or read here.
class Unverified : public Error {
 public:
  using Error::Error;
};

// "<action>: <the system's words for code>".
Error SystemError(std::string_view action, int code);

}  // namespace ludus::trace
