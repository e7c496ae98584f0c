#include "libtrace/record/heap/heap_shim.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kShimName = "libludus-heap.so";

std::string RealPath(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return realpath(path.c_str(), real.data()) != nullptr ? real.data() : "";
}

template <class Header>
bool ReadHeader(const Descriptor& file, std::uint64_t offset, Header& header) {
  return pread(file.get(), &header, sizeof header, static_cast<off_t>(offset)) == sizeof header;
}

bool GainsPrivileges(const std::string& program) {
  struct stat status {};
  if (stat(program.c_str(), &status) != 0) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

// NAME=VALUE for a list with colons, which keeps what it has now.
std::string WithFirst(const char* name, const std::string& first) {
  const char* const theirs = std::getenv(name);
  return fmt::format("{}={}{}", name, first, theirs != nullptr && *theirs != 0 ? std::string(":") + theirs : "");
}

}  // namespace

HeapShim::HeapShim() {
  const std::string self = RealPath("/proc/self/exe");
  const std::string folder = self.substr(0, self.rfind('/'));
  const std::string installed = fmt::format("{}/{}/{}", folder, LUDUS_BIN_TO_SHIM, kShimName);
  path_ = RealPath(installed);
  if (path_.empty()) path_ = RealPath(fmt::format("{}/../lib/{}", folder, kShimName));
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) throw Error(fmt::format("cannot account the heap without {}; install ludus-prof whole", installed));
  // LD_PRELOAD has no way to quote these.
  if (path_.find_first_of(" :$") != std::string::npos)
    path_ = fmt::format("{}/fd/{}", RealPath("/proc/self"), file_.get());
}

std::vector<std::string> HeapShim::Variables() const {
  // A program with AddressSanitizer would otherwise refuse to start behind a preloaded library.
  return {WithFirst("LD_PRELOAD", path_), WithFirst("ASAN_OPTIONS", "verify_asan_link_order=0")};
}

bool LacksShim(int pid) {
  const std::string maps = ReadSmallFile(fmt::format("/proc/{}/maps", pid)).value_or("");
  return !maps.empty() && maps.find(kShimName) == std::string::npos;
}

std::optional<std::string> WhyNoPreload(const std::string& program) {
  if (GainsPrivileges(program))
    return "it is set-user-ID, set-group-ID or has capabilities, so nothing can be preloaded; record a plain copy";
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  Elf64_Ehdr header{};
  if (!ReadHeader(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "it is a 32-bit program, and the heap shim is a 64-bit library";
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!ReadHeader(file, header.e_phoff + index * sizeof segment, segment) || segment.p_type == PT_INTERP)
      return std::nullopt;
  }
  // The loader, which can be run as a program, names no loader either.
  const std::string path = RealPath(program);
  if (path.substr(path.rfind('/') + 1).starts_with("ld-")) return std::nullopt;
  return "it is linked statically, so nothing can be preloaded; link it dynamically";
}

}  // namespace ludus::trace
