#include "libtrace/record/process/preloading.hpp"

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
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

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

PreloadedLibrary::PreloadedLibrary(std::string name, std::string_view purpose,
                                   const std::vector<std::string>& companions)
    : name_(std::move(name)) {
  const std::string self = RealPath("/proc/self/exe");
  const std::string bin = self.substr(0, self.rfind('/'));
  const std::string installed = fmt::format("{}/{}", bin, LUDUS_BIN_TO_SHIM);
  const auto has = [](const std::string& folder, const std::string& file) {
    return access(fmt::format("{}/{}", folder, file).c_str(), R_OK) == 0;
  };
  const std::string built = bin + "/../lib";
  const std::string folder = has(installed, name_) || !has(built, name_) ? installed : built;
  const auto require = [&](const std::string& file) {
    if (!has(folder, file))
      throw Error(fmt::format("cannot {} without {}/{}; install ludus-prof whole", purpose, folder, file));
  };
  require(name_);
  for (const std::string& companion : companions) require(companion);
  folder_ = RealPath(folder);
  // LD_PRELOAD has no way to quote these.
  if (folder_.find_first_of(" :$") == std::string::npos) return;
  open_folder_ = Descriptor(open(folder_.c_str(), O_PATH | O_CLOEXEC));
  if (!open_folder_) throw SystemError("cannot open " + folder_, errno);
  folder_ = fmt::format("{}/fd/{}", RealPath("/proc/self"), open_folder_.get());
}

bool PreloadedLibrary::IsMissingFrom(int pid) const {
  const std::string maps = ReadSmallFile(fmt::format("/proc/{}/maps", pid)).value_or("");
  return !maps.empty() && maps.find(name_) == std::string::npos;
}

std::vector<std::string> PreloadVariables(const std::vector<std::string>& paths) {
  if (paths.empty()) return {};
  // A program with AddressSanitizer would otherwise refuse to start behind a preloaded library.
  return {WithFirst("LD_PRELOAD", fmt::format("{}", fmt::join(paths, ":"))),
          WithFirst("ASAN_OPTIONS", "verify_asan_link_order=0")};
}

std::optional<std::string> WhyNoPreload(const std::string& program) {
  if (GainsPrivileges(program))
    return "it is set-user-ID, set-group-ID or has capabilities, so nothing can be preloaded; record a plain copy";
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  Elf64_Ehdr header{};
  if (!ReadHeader(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    return "it is a 32-bit program, and ludus-prof preloads only 64-bit libraries";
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
