#include "libtrace/symbols/debug_files.hpp"

#include <lzma.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/symbols/build_ids.hpp"

namespace ludus::trace::stacks {
namespace {

constexpr std::size_t kLargestMiniDebugInfo = 256U << 20U;

struct Liblzma {
  SharedLibrary library{"liblzma.so.5", "liblzma5"};
  LUDUS_LOAD_FUNCTION(library, lzma_stream_buffer_decode);
};

std::uint32_t ChecksumOf(const CodeFile& file) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  uLong checksum = 0;
  std::string piece;
  for (std::int64_t at = 0; at < file.version().size; at += kPieceBytes) {
    piece.resize(std::min(kPieceBytes, file.version().size - at));
    if (ReadFullyAt(file.descriptor(), at, piece.data(), piece.size()) != 0) break;
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  return static_cast<std::uint32_t>(checksum);
}

// Where gdb would look for a file with this build id, or by this link from `from`. Either may be empty.
std::vector<std::string> PathsToTry(const std::string& from, std::string_view build_id, const std::string& link) {
  std::vector<std::string> paths;
  const std::string home = from.substr(0, from.rfind('/') + 1);
  const std::string name = link.substr(link.rfind('/') + 1);
  for (const std::string& folder : DebugFolders()) {
    if (!build_id.empty()) paths.push_back(PathByBuildId(folder, build_id) + ".debug");
    if (!link.empty())
      paths.insert(paths.end(), {fmt::format("{}{}{}", folder, home, name), fmt::format("{}/{}", folder, name)});
  }
  if (!link.empty()) paths.insert(paths.end(), {link.starts_with('/') ? link : home + link, home + ".debug/" + name});
  // perf's build-id cache keeps a program's debug file beside its copy of the program.
  if (!build_id.empty() && from.ends_with("/elf")) paths.push_back(home + "debug");
  return paths;
}

// Whatever its name, a debug file of another build would give wrong names.
template <class Matches>
std::unique_ptr<ElfImage> FirstThatMatches(ElfImage& image, std::vector<std::string> paths, Matches matches) {
  std::string rejected;
  for (std::string& path : paths) {
    CodeFile file(std::move(path));
    if (!file || file.version() == image.file().version()) continue;
    rejected = file.path();
    if (std::unique_ptr<ElfImage> found = ElfImage::Owning(std::move(file)); matches(*found)) return found;
  }
  if (!rejected.empty()) image.Complain(fmt::format("its debug file {} is of another build; replace it", rejected));
  return nullptr;
}

void ComplainOfMissing(ElfImage& image, std::string_view link) {
  image.Complain(fmt::format("its debug file {} was not found; add the folder to LUDUS_PROF_DEBUG_PATH", link));
}

}  // namespace

std::vector<std::string> DebugFolders() {
  std::vector<std::string> folders;
  const char* const chosen = std::getenv("LUDUS_PROF_DEBUG_PATH");
  for (std::string_view rest = chosen != nullptr ? chosen : ""; !rest.empty();) {
    const std::string_view folder = rest.substr(0, rest.find(':'));
    if (!folder.empty()) folders.emplace_back(folder);
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
  }
  folders.emplace_back("/usr/lib/debug");
  return folders;
}

std::string_view BuildIdOf(const ElfImage& image) {
  const void* bytes = nullptr;
  const ssize_t size = image.sections().empty() ? 0 : Dw().dwelf_elf_gnu_build_id(image.elf(), &bytes);
  return size > 1 ? std::string_view(static_cast<const char*>(bytes), size) : "";
}

std::unique_ptr<ElfImage> FindDebugFile(ElfImage& image) {
  const std::string& path = image.file().path();
  const std::string_view build_id = BuildIdOf(image);
  GElf_Word checksum = 0;
  const char* const link = image.sections().empty() ? nullptr : Dw().dwelf_elf_gnu_debuglink(image.elf(), &checksum);
  std::unique_ptr<ElfImage> found =
      FirstThatMatches(image, PathsToTry(path, build_id, link != nullptr ? link : ""), [&](const ElfImage& other) {
        return build_id.empty() ? ChecksumOf(other.file()) == checksum : BuildIdOf(other) == build_id;
      });
  // Each of a distribution's libraries names a debug file, and hardly anyone installs them.
  const bool is_distributed =
      (path.starts_with("/usr/") && !path.starts_with("/usr/local/")) || path.starts_with("/lib");
  if (!found && link != nullptr && !is_distributed) ComplainOfMissing(image, link);
  return found;
}

std::unique_ptr<ElfImage> FindSupplement(ElfImage& image) {
  const std::string_view bytes = ElfImage::BytesOf(image.Find(".gnu_debugaltlink"));
  const std::string link(bytes.substr(0, bytes.find('\0')));
  const std::string_view build_id = bytes.substr(std::min(link.size() + 1, bytes.size()));
  // A relative link starts from where the debug file really is, not from its entry under .build-id.
  const std::unique_ptr<char, void (*)(void*)> real(realpath(image.file().path().c_str(), nullptr), std::free);
  std::unique_ptr<ElfImage> found =
      FirstThatMatches(image, PathsToTry(real ? real.get() : "", build_id, link), [&](const ElfImage& other) {
        return BuildIdOf(other) == build_id && other.Find(".gnu_debugaltlink") == nullptr;
      });
  if (!found) ComplainOfMissing(image, link);
  return found;
}

std::unique_ptr<ElfImage> UnpackMiniDebugInfo(ElfImage& image) {
  const std::string_view packed = ElfImage::BytesOf(image.Find(".gnu_debugdata"));
  if (packed.empty()) return nullptr;
  try {
    static const Liblzma lzma;
    lzma_ret status = LZMA_BUF_ERROR;
    std::string bytes;
    std::size_t written = 0;
    for (std::size_t room = 8 * packed.size(); status == LZMA_BUF_ERROR && room <= kLargestMiniDebugInfo; room *= 2) {
      bytes.resize(room);
      std::uint64_t memory_limit = kLargestMiniDebugInfo;
      std::size_t taken = 0;
      status = lzma.lzma_stream_buffer_decode(
          &memory_limit, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &taken, packed.size(),
          reinterpret_cast<std::uint8_t*>(bytes.data()), &written, room);
    }
    if (status != LZMA_OK) throw Error("they are damaged, or larger than 256 MiB");
    bytes.resize(written);
    std::unique_ptr<ElfImage> unpacked = ElfImage::Owning(CodeFile::InMemory(bytes));
    if (unpacked->Find(".symtab") == nullptr) throw Error("there is no symbol table in them");
    return unpacked;
  } catch (const Error& error) {
    image.Complain(fmt::format("the symbols in its .gnu_debugdata cannot be read: {}", error.what()));
    return nullptr;
  }
}

}  // namespace ludus::trace::stacks
