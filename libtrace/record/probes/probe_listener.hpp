#pragma once

#include <string>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/target/shared/control.hpp"

namespace ludus::trace {

// Where the probes of a launched program and of its descendants hand in their regions.
class ProbeListener {
 public:
  struct Arrival {
    int pid;
    probe::Word image;
    std::string name;
    Descriptor region;  // None if we have too many files open.
  };

  // Throws Error.
  explicit ProbeListener(const probe::Settings& settings);

  // NAME=VALUE, for the program's environment.
  [[nodiscard]] std::string Variable(const char* name) const;
  // Never waits.
  std::vector<Arrival> TakeArrivals();

 private:
  // False if the greeting has yet to come.
  bool Receive(const Descriptor& connection, std::vector<Arrival>& arrivals) const;

  probe::Invitation invitation_{};
  Descriptor socket_;
  std::vector<Descriptor> silent_;
};

}  // namespace ludus::trace
