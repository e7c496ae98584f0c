#include "libtrace/symbols/elf_image.hpp"

#include <zstd.h>

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/symbols/debug_files.hpp"

namespace ludus::trace::stacks {
namespace {

// Mapping a file spares reading all its debug information, but is fatal if someone truncates it at the wrong moment.
constexpr std::int64_t kLargestFileToRead = 128 << 20;
// ELFCOMPRESS_ZSTD, which older headers lack.
constexpr std::uint32_t kCompressedWithZstd = 2;
// A section that claims to grow by more than this is damaged.
constexpr std::uint64_t kHighestRatio = 1000;

}  // namespace

ElfImage::ElfImage(const CodeFile& file)
    : file_(file),
      elf_(Dw().elf_begin(file.descriptor(),
                          file.version().size > kLargestFileToRead ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, nullptr)) {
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
  Dw().dwarf_end(dwarf_.value_or(nullptr));
  Dw().elf_end(elf_);
}

std::unique_ptr<ElfImage> ElfImage::Owning(CodeFile file) {
  auto owned = std::make_unique<CodeFile>(std::move(file));
  auto image = std::make_unique<ElfImage>(*owned);
  image->owned_file_ = std::move(owned);
  return image;
}

const ElfImage::Section* ElfImage::Find(std::string_view name) const {
  // Older tools mark a compressed .debug_info by calling it .zdebug_info.
  const auto found = std::ranges::find_if(sections_, [&](const Section& section) {
    return section.name == name || (section.name.starts_with(".zdebug") && section.name.substr(2) == name.substr(1));
  });
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view ElfImage::BytesOf(const Section* section) {
  const Elf_Data* const data = section != nullptr ? Dw().elf_getdata(section->handle, nullptr) : nullptr;
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string_view ElfImage::BytesFrom(std::uint64_t address) const {
  for (const Section& section : sections_) {
    const std::uint64_t offset = address - section.header.sh_addr;
    if ((section.header.sh_flags & SHF_ALLOC) == 0 || offset >= section.header.sh_size) continue;
    const std::string_view bytes = BytesOf(&section);
    return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
  }
  return {};
}

std::uint64_t ElfImage::AddressOf(std::uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
  }
  return offset;
}

ElfImage* ElfImage::Having(std::string_view section) {
  if (Find(section) != nullptr) return this;
  if (!std::exchange(sought_debug_file_, true)) debug_image_ = FindDebugFile(*this);
  if (debug_image_ && debug_image_->Find(section) != nullptr) return debug_image_.get();
  if (section != ".symtab") return nullptr;
  if (!mini_image_) mini_image_ = UnpackMiniDebugInfo(*this);
  return mini_image_.get();
}

// libdw would pass over a section that it cannot decompress, and before 0.189 it does not know zstd.
bool ElfImage::Decompress(const Section& section) {
  if ((section.header.sh_flags & SHF_COMPRESSED) == 0 || Dw().elf_compress(section.handle, 0, 0) >= 0) return true;
  GElf_Chdr packing{};
  if (Dw().gelf_getchdr(section.handle, &packing) == nullptr || packing.ch_type != kCompressedWithZstd) return false;
  const std::string_view packed = BytesOf(&section).substr(Dw().gelf_fsize(elf_, ELF_T_CHDR, 1, EV_CURRENT));
  if (packing.ch_size / kHighestRatio > packed.size()) return false;
  std::string& bytes = decompressed_.emplace_back(packing.ch_size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) != bytes.size()) return false;
  *Dw().elf_getdata(section.handle, nullptr) = {bytes.data(), ELF_T_BYTE, EV_CURRENT, bytes.size(), 0, 1};
  GElf_Shdr header = section.header;
  header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
  header.sh_size = bytes.size();
  return Dw().gelf_update_shdr(section.handle, &header) != 0;
}

Dwarf* ElfImage::OpenDwarf() {
  if (dwarf_) return *dwarf_;
  dwarf_ = nullptr;
  for (const Section& section : sections_) {
    if (!section.name.starts_with(".debug_") || Decompress(section)) continue;
    Complain(fmt::format("its debug section {} cannot be decompressed; build it again", section.name));
    return nullptr;
  }
  if (Find(".debug_sup") != nullptr) {
    // libdw 0.188 follows its references into the wrong file.
    Complain("its debug information is shared through .debug_sup, which cannot be read; run dwz without --dwarf-5");
    return nullptr;
  }
  Dwarf* shared = nullptr;
  if (Find(".gnu_debugaltlink") != nullptr) {
    // Without it libdw would look for one itself, and take that of any build.
    supplement_ = FindSupplement(*this);
    if (!supplement_ || (shared = supplement_->OpenDwarf()) == nullptr) return nullptr;
  }
  Dwarf* const dwarf = Dw().dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
  if (dwarf == nullptr) Complain(fmt::format("its debug information cannot be read: {}", Dw().dwarf_errmsg(-1)));
  if (dwarf != nullptr && shared != nullptr) Dw().dwarf_setalt(dwarf, shared);
  return dwarf_.emplace(dwarf);
}

const std::string& ElfImage::problem() const {
  const ElfImage* const other = debug_image_ ? debug_image_.get() : supplement_.get();
  return problem_.empty() && other != nullptr ? other->problem() : problem_;
}

void ElfImage::Complain(const std::string& problem) {
  if (problem_.empty()) problem_ = problem;
}

}  // namespace ludus::trace::stacks
