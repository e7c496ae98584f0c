#include "libtrace/symbols/provenance.hpp"

#include <algorithm>

#include "libtrace/symbols/elf_image.hpp"

namespace ludus::trace::stacks {

std::set<std::string> CompilersOf(const std::string& path) {
  LoadLibdw();
  const CodeFile file(path);
  const ElfImage image(file);
  std::set<std::string> compilers;
  for (std::string_view notes = ElfImage::BytesOf(image.Find(".comment")); !notes.empty();) {
    const std::string_view note = notes.substr(0, notes.find('\0'));
    if (!note.empty()) compilers.emplace(note);
    notes.remove_prefix(std::min(note.size() + 1, notes.size()));
  }
  return compilers;
}

// The banner reads "GNU C Library (Debian GLIBC 2.36-9) stable release version 2.36."
std::string LibcVersionOf(const std::string& path) {
  LoadLibdw();
  const CodeFile file(path);
  const ElfImage image(file);
  const std::string_view constants = ElfImage::BytesOf(image.Find(".rodata"));
  constexpr std::string_view kStart = "GNU C Library ";
  const std::size_t at = constants.find(std::string(kStart) + '(');
  if (at == std::string_view::npos) return "";
  const std::string_view banner = constants.substr(at + kStart.size());
  std::string version(banner.substr(0, banner.find(".\n")).substr(0, 200));
  constexpr std::string_view kFiller = " stable release version";
  if (const std::size_t filler = version.find(kFiller); filler != std::string::npos)
    version.erase(filler, kFiller.size());
  return version;
}

}  // namespace ludus::trace::stacks
