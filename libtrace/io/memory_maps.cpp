#include "libtrace/io/memory_maps.hpp"

#include <cinttypes>
#include <cstdio>
#include <sstream>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

std::vector<MemoryMap> ReadMemoryMaps(const std::string& path) {
  std::vector<MemoryMap> maps;
  std::istringstream lines(ReadSmallFile(path).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    MemoryMap map;
    char executable = 0;
    int path_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*c%*c%c%*c %" SCNx64 " %*s %" SCNu64 " %n", &map.start,
                    &map.end, &executable, &map.offset, &map.inode, &path_at) != 5) {
      continue;
    }
    map.executable = executable == 'x';
    map.path = line.substr(path_at);
    maps.push_back(std::move(map));
  }
  return maps;
}

}  // namespace ludus::trace
