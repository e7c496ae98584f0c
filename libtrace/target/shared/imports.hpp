#pragma once

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

namespace ludus::probe {

// The symbols that a library takes from others. Its relocations name them all; nothing gives the size of its symbols.
class Imports {
 public:
  struct Import {
    const char* name;
    bool is_weak;
    std::uintptr_t place;  // Where the loader puts its address.
  };

  explicit Imports(const dl_phdr_info& library) : base_(library.dlpi_addr) {
    for (std::size_t index = 0; index < library.dlpi_phnum; ++index) {
      const ElfW(Phdr)& segment = library.dlpi_phdr[index];
      if (segment.p_type == PT_DYNAMIC) Read(reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr));
    }
  }

  // Those that are only called, and those whose address is taken.
  template <class Visit>
  void ForEachCalled(Visit visit) const {
    if (calls_ != nullptr) ForEach({calls_, call_count_}, visit);
  }
  template <class Visit>
  void ForEachAddressed(Visit visit) const {
    if (data_ != nullptr) ForEach(std::span(data_, data_count_).subspan(std::min(relative_count_, data_count_)), visit);
  }

 private:
  template <class Visit>
  void ForEach(std::span<const ElfW(Rela)> table, Visit visit) const {
    if (symbols_ == nullptr || names_ == nullptr) return;
    for (const ElfW(Rela) & relocation : table) {
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      const ElfW(Sym)& symbol = symbols_[index];
      if (index == 0 || symbol.st_shndx != SHN_UNDEF) continue;
      visit(Import{names_ + symbol.st_name, ELF64_ST_BIND(symbol.st_info) == STB_WEAK, base_ + relocation.r_offset});
    }
  }

  void Read(const ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; ++entry) {
      // glibc has mostly relocated these addresses, and musl has not.
      const std::uintptr_t address = entry->d_un.d_ptr < base_ ? base_ + entry->d_un.d_ptr : entry->d_un.d_ptr;
      if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<const ElfW(Sym)*>(address);
      if (entry->d_tag == DT_STRTAB) names_ = reinterpret_cast<const char*>(address);
      if (entry->d_tag == DT_JMPREL) calls_ = reinterpret_cast<const ElfW(Rela)*>(address);
      if (entry->d_tag == DT_RELA) data_ = reinterpret_cast<const ElfW(Rela)*>(address);
      if (entry->d_tag == DT_PLTRELSZ) call_count_ = entry->d_un.d_val / sizeof *calls_;
      if (entry->d_tag == DT_RELASZ) data_count_ = entry->d_un.d_val / sizeof *data_;
      if (entry->d_tag == DT_RELACOUNT) relative_count_ = entry->d_un.d_val;
    }
  }

  std::uintptr_t base_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const ElfW(Rela) * calls_ = nullptr;
  const ElfW(Rela) * data_ = nullptr;
  std::size_t call_count_ = 0;
  std::size_t data_count_ = 0;
  std::size_t relative_count_ = 0;  // These come first in the data, and name no symbol.
};

}  // namespace ludus::probe
