#include "libtrace/symbols/elf_image.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ludus::trace::stacks {
namespace {

// Mapping a file spares reading all its debug information, but is fatal if someone truncates it at the wrong moment.
constexpr std::int64_t kLargestFileToRead = 128 << 20;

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

}  // namespace

ElfImage::ElfImage(const CodeFile& file)
    : file_(file),
      elf_(Dw().elf_begin(file.descriptor(), file.version().size > kLargestFileToRead ? ELF_C_READ_MMAP : ELF_C_READ,
                          nullptr)) {
  GElf_Ehdr header{};
  if (elf_ == nullptr || Dw().gelf_getehdr(elf_, &header) == nullptr) return;
  entry_ = header.e_entry;
  std::size_t count = 0;
  Dw().elf_getphdrnum(elf_, &count);
  GElf_Phdr segment{};
  for (std::size_t index = 0; index < count && Dw().gelf_getphdr(elf_, static_cast<int>(index), &segment) != nullptr;
       ++index) {
    if (segment.p_type == PT_LOAD) segments_.push_back(segment);
  }
  std::size_t names = 0;
  Dw().elf_getshdrstrndx(elf_, &names);
  for (Section section{}; (section.handle = Dw().elf_nextscn(elf_, section.handle)) != nullptr;) {
    if (Dw().gelf_getshdr(section.handle, &section.header) == nullptr || section.header.sh_type == SHT_NOBITS) continue;
    const char* const name = Dw().elf_strptr(elf_, names, section.header.sh_name);
    section.name = name != nullptr ? name : "";
    sections_.push_back(section);
  }
}

ElfImage::~ElfImage() {
  Dw().dwarf_end(dwarf_);
  Dw().elf_end(elf_);
}

const ElfImage::Section* ElfImage::Find(std::string_view name) const {
  const auto found =
      std::find_if(sections_.begin(), sections_.end(), [&](const Section& section) { return section.name == name; });
  return found == sections_.end() ? nullptr : &*found;
}

std::uint64_t ElfImage::AddressOf(std::uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
  }
  return offset;
}

ElfImage* ElfImage::Having(std::string_view section) {
  if (Find(section) != nullptr) return this;
  if (!std::exchange(sought_debug_file_, true)) FindDebugFile();
  return debug_image_ && debug_image_->Find(section) != nullptr ? debug_image_.get() : nullptr;
}

Dwarf* ElfImage::OpenDwarf() {
  if (dwarf_ == nullptr) dwarf_ = Dw().dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
  return dwarf_;
}

std::string ElfImage::BuildId() const {
  const void* bytes = nullptr;
  const ssize_t size = sections_.empty() ? 0 : Dw().dwelf_elf_gnu_build_id(elf_, &bytes);
  const auto* const first = static_cast<const unsigned char*>(bytes);
  return size > 1 ? fmt::format("{:02x}", fmt::join(first, first + size, "")) : "";
}

std::vector<std::string> ElfImage::DebugFilePaths(const std::string& build_id) const {
  std::vector<std::string> paths;
  const std::string home = file_.path().substr(0, file_.path().rfind('/') + 1);
  GElf_Word checksum = 0;
  const char* const link = Dw().dwelf_elf_gnu_debuglink(elf_, &checksum);
  for (const std::string& folder : DebugFolders()) {
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", folder, build_id.substr(0, 2), build_id.substr(2)));
    if (link != nullptr) paths.insert(paths.end(), {folder + home + link, folder + "/" + link});
  }
  if (link != nullptr) paths.insert(paths.end(), {home + link, home + ".debug/" + link});
  return paths;
}

// Whatever its name, a debug file of another build would give wrong names.
void ElfImage::FindDebugFile() {
  const std::string build_id = BuildId();
  if (build_id.empty()) return;
  for (std::string& path : DebugFilePaths(build_id)) {
    debug_file_ = CodeFile(std::move(path));
    if (!debug_file_) continue;
    debug_image_ = std::make_unique<ElfImage>(debug_file_);
    if (debug_image_->BuildId() == build_id) return;
    debug_image_.reset();
  }
}

}  // namespace ludus::trace::stacks
