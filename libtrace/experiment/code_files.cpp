#include "libtrace/experiment/code_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/io/memory_maps.hpp"

namespace ludus::trace {

void AddCodeFilesOf(int pid, CodeFiles& files) {
  const std::vector<MemoryMap> maps = ReadMemoryMaps("/proc/" + std::to_string(pid) + "/maps");
  for (const MemoryMap& map : maps) {
    if (map.executable && map.inode != 0) files.try_emplace(map.path);
  }
  for (const MemoryMap& map : maps) {
    if (const auto file = files.find(map.path); file != files.end())
      file->second = std::max(file->second, map.offset + map.end - map.start);
  }
}

void MoveInMemory(const std::array<CodeFiles, 2>& sides, std::size_t first) {
  std::vector<std::pair<Descriptor, std::uint64_t>> dropped;
  for (const std::size_t side : {first, 1 - first}) {
    for (const auto& [path, size] : sides.at(side)) {
      if (sides.at(1 - side).contains(path)) continue;
      Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
      // The pages of a file that has just been linked cannot be dropped until they are written.
      if (fdatasync(file.get()) == 0 && posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED) == 0)
        dropped.emplace_back(std::move(file), size);
    }
  }
  std::vector<char> room(1U << 16U);
  for (const auto& [file, size] : dropped) {
    for (std::uint64_t done = 0; done < size && read(file.get(), room.data(), room.size()) > 0;) done += room.size();
  }
}

}  // namespace ludus::trace
