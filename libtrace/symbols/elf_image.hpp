#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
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
  static std::unique_ptr<ElfImage> Owning(CodeFile file);

  [[nodiscard]] const CodeFile& file() const { return file_; }
  [[nodiscard]] Elf* elf() const { return elf_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  // Null unless it is there and has contents.
  [[nodiscard]] const Section* Find(std::string_view name) const;
  // Empty for null.
  [[nodiscard]] static std::string_view BytesOf(const Section* section);
  // From an address to the end of its section.
  [[nodiscard]] std::string_view BytesFrom(std::uint64_t address) const;
  // The address that the linker gave to this byte of the file.
  [[nodiscard]] std::uint64_t AddressOf(std::uint64_t offset) const;
  [[nodiscard]] std::uint64_t entry() const { return entry_; }

  // This image, or that of its separate debug file or its MiniDebugInfo, whichever has the section; or null.
  ElfImage* Having(std::string_view section);
  // Null if it cannot be read.
  Dwarf* OpenDwarf();

  // The first thing that could not be read, here or in a debug file, with the remedy. Empty if there is none.
  [[nodiscard]] const std::string& problem() const;
  void Complain(const std::string& problem);

 private:
  bool Decompress(const Section& section);

  std::unique_ptr<CodeFile> owned_file_;
  const CodeFile& file_;
  Elf* elf_;
  std::optional<Dwarf*> dwarf_;
  std::uint64_t entry_ = 0;
  std::vector<GElf_Phdr> segments_;
  std::vector<Section> sections_;
  std::deque<std::string> decompressed_;
  std::string problem_;
  bool sought_debug_file_ = false;
  std::unique_ptr<ElfImage> debug_image_, mini_image_, supplement_;
};

}  // namespace ludus::trace::stacks
