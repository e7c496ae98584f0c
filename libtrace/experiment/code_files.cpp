#include "libtrace/experiment/code_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <random>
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

void MoveInMemory(const std::array<CodeFiles, 2>& sides, std::uint64_t seed) {
  constexpr off_t kPieceBytes = 32 << 10;
  std::vector<Descriptor> files;
  std::vector<std::pair<int, off_t>> pieces;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const auto& [path, size] : sides.at(side)) {
      if (sides.at(1 - side).contains(path)) continue;
      const int file = files.emplace_back(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)).get();
      // The pages of a file that has just been linked cannot be dropped until they are written.
      if (fdatasync(file) != 0 || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) != 0) continue;
      for (off_t offset = 0; offset < static_cast<off_t>(size); offset += kPieceBytes)
        pieces.emplace_back(file, offset);
    }
  }
  // The kernel hands out the pages that were just freed, so reading in order would put each piece back where it was.
  std::ranges::shuffle(pieces, std::mt19937_64(seed));
  for (const auto& [file, offset] : pieces) posix_fadvise(file, offset, kPieceBytes, POSIX_FADV_WILLNEED);
  // That only began the reading.
  std::vector<char> room(kPieceBytes);
  for (const auto& [file, offset] : pieces) ReadFullyAt(file, offset, room.data(), room.size());
}

}  // namespace ludus::trace
