#include "libtrace/symbols/code_file.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "libtrace/symbols/libdw.hpp"

namespace ludus::trace::stacks {

CodeFile::CodeFile(std::string path) : path_(std::move(path)) {
  // Merely opening a device can have effects.
  if (struct stat status{}; stat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  descriptor_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  version_ = VersionNow().value_or(Version{});
}

CodeFile CodeFile::Vdso() {
  const auto* const header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
  return InMemory({reinterpret_cast<const char*>(header), size});
}

CodeFile CodeFile::InMemory(std::string_view bytes) {
  CodeFile copy;
  copy.descriptor_ = Descriptor(memfd_create("code", MFD_CLOEXEC));
  if (WriteFully(copy.descriptor(), bytes) != 0) return {};
  copy.version_ = copy.VersionNow().value_or(Version{});
  return copy;
}

std::optional<CodeFile::Version> CodeFile::VersionNow() const {
  struct stat status {};
  if (fstat(descriptor(), &status) != 0) return std::nullopt;
  return Version{status.st_dev, status.st_ino, status.st_size,
                 status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

bool CodeFile::IsElf() const {
  std::string magic(SELFMAG, '\0');
  return ReadFullyAt(descriptor(), 0, magic.data(), magic.size()) == 0 && magic == ELFMAG;
}

void LoadLibdw() { Dw(); }

}  // namespace ludus::trace::stacks
