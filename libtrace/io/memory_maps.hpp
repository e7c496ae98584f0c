#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ludus::trace {

// One line of /proc/PID/maps.
struct MemoryMap {
  std::uint64_t start = 0, end = 0, offset = 0, inode = 0;
  bool executable = false;
  std::string path{};
};

// Empty if the file cannot be read.
std::vector<MemoryMap> ReadMemoryMaps(const std::string& path);

}  // namespace ludus::trace
