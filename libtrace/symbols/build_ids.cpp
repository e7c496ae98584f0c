#include "libtrace/symbols/build_ids.hpp"

#include <cstdlib>
#include <vector>

#include <fmt/format.h>

#include "libtrace/io/bytes.hpp"
#include "libtrace/symbols/debug_files.hpp"

namespace ludus::trace::stacks {
namespace {

constexpr std::int64_t kLargestKallsyms = 256 << 20;

std::vector<std::string> FoldersWithBuildIds() {
  std::vector<std::string> folders = DebugFolders();
  if (const char* const home = std::getenv("HOME")) folders.insert(folders.begin(), std::string(home) + "/.debug");
  return folders;
}

// Files of /proc claim to be empty, and reading one can wait, or take away what it gives.
bool MayHoldCode(const CodeFile& file) { return file && file.version().size > 0 && file.IsElf(); }

}  // namespace

std::string BuildIdOf(const CodeFile& file) {
  if (!MayHoldCode(file)) return {};
  const ElfImage image(file);
  return std::string(BuildIdOf(image).substr(0, kLongestBuildId));
}

std::string BuildIdOfRunningKernel() {
  const std::string text = ReadSmallFile("/sys/kernel/notes").value_or("");
  for (ByteReader notes(text); notes.remaining() > 0;) {
    const auto note = notes.Read<Elf64_Nhdr>();
    const auto padded = [&](std::uint64_t size) { return notes.Bytes((size + 3) / 4 * 4).substr(0, size); };
    const std::string_view owner = padded(note.n_namesz);
    const std::string_view content = padded(note.n_descsz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with(ELF_NOTE_GNU))
      return std::string(content.substr(0, kLongestBuildId));
  }
  return {};
}

std::string SpellBuildId(std::string_view build_id) {
  std::string digits;
  for (const unsigned char byte : build_id) digits += fmt::format("{:02x}", byte);
  return digits;
}

std::string PathByBuildId(std::string_view folder, std::string_view build_id) {
  const std::string digits = SpellBuildId(build_id);
  return fmt::format("{}/.build-id/{}/{}", folder, digits.substr(0, 2), digits.substr(2));
}

CodeFile FindByBuildId(std::string_view build_id, const std::string& path) {
  std::vector<std::string> paths;
  for (const std::string& folder : FoldersWithBuildIds()) {
    const std::string entry = PathByBuildId(folder, build_id);
    paths.insert(paths.end(), {entry + "/elf", entry + "/vdso", entry, entry + ".debug", folder + path,
                               fmt::format("{}/{}", folder, path.substr(path.rfind('/') + 1))});
  }
  if (path.starts_with('/')) paths.push_back(path);
  CodeFile best;
  int best_rank = -1;
  for (const std::string& candidate : paths) {
    CodeFile file(candidate);
    if (!MayHoldCode(file)) continue;
    const ElfImage image(file);
    // A separate debug file has the id too, but neither the unwind tables nor the offsets of the code.
    if (BuildIdOf(image).substr(0, kLongestBuildId) != build_id || image.Find(".text") == nullptr) continue;
    // Copies may have been stripped. Between equals the original wins, since its debug file may lie beside it.
    const int rank = (image.Find(".debug_info") != nullptr ? 4 : 0) + (image.Find(".symtab") != nullptr ? 2 : 0) +
                     (candidate == path ? 1 : 0);
    if (rank <= best_rank) continue;
    best_rank = rank;
    best = std::move(file);
  }
  return best;
}

std::string CachedKernelSymbols(std::string_view build_id) {
  for (const std::string& folder : FoldersWithBuildIds()) {
    const CodeFile file(PathByBuildId(folder, build_id) + "/kallsyms");
    if (!file || file.version().size > kLargestKallsyms) continue;
    std::string text(file.version().size, '\0');
    if (ReadFullyAt(file.descriptor(), 0, text.data(), text.size()) == 0) return text;
  }
  return {};
}

}  // namespace ludus::trace::stacks
