#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/symbols/code_file.hpp"
#include "libtrace/symbols/libdw.hpp"

namespace ludus::trace::stacks {

// libelf's view of a file, for one thread. A file that is not ELF has nothing in it.
class ElfImage {
 public:
  struct Section {
    std::string_view name;
    GElf_Shdr header;
    Elf_Scn* handle;
  };

  // The file must outlive it.
  explicit ElfImage(const CodeFile& file);
  ElfImage(const ElfImage&) = delete;
  ElfImage& operator=(const ElfImage&) = delete;
  ~ElfImage();

  [[nodiscard]] Elf* elf() const { return elf_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  // Null unless it is there and has contents.
  [[nodiscard]] const Section* Find(std::string_view name) const;
  // The address that the linker gave to this byte of the file.
  [[nodiscard]] std::uint64_t AddressOf(std::uint64_t offset) const;
  [[nodiscard]] std::uint64_t entry() const { return entry_; }

  // This image, or that of its separate debug file, whichever has the section; or null.
  ElfImage* Having(std::string_view section);
  // Null if it cannot be read.
  Dwarf* OpenDwarf();

 private:
  [[nodiscard]] std::string BuildId() const;
  [[nodiscard]] std::vector<std::string> DebugFilePaths(const std::string& build_id) const;
  void FindDebugFile();

  const CodeFile& file_;
  Elf* elf_;
  Dwarf* dwarf_ = nullptr;
  std::uint64_t entry_ = 0;
  std::vector<GElf_Phdr> segments_;
  std::vector<Section> sections_;
  bool sought_debug_file_ = false;
  CodeFile debug_file_;
  std::unique_ptr<ElfImage> debug_image_;
};

}  // namespace ludus::trace::stacks
