#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "converters/typhon/container.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::typhon {

// The tables that tie spans and samples to the engine's code. A table that overruns its reader is not taken in.
class Sources {
 public:
  void ReadFiles(ByteReader& reader);
  void ReadSites(ByteReader& reader);
  // The stacks and frames that follow the CPU samples.
  std::vector<StackId> ReadStacks(ByteReader& reader, Trace& trace) const;

  // A member list with the site's place and method; empty if it is not known.
  std::string_view ArgsOfSite(std::uint16_t id);

 private:
  struct Place {
    std::uint16_t file = 0;
    std::uint32_t line = 0;
    std::string method{};
    std::string args{};
  };

  [[nodiscard]] std::string_view PathOf(const Place& place) const;

  std::unordered_map<std::uint16_t, std::string> files_;
  std::unordered_map<std::uint16_t, Place> sites_;
};

}  // namespace ludus::trace::typhon
