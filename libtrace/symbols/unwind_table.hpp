#pragma once

#include <cstdint>

#include "libtrace/symbols/elf_image.hpp"
#include "libtrace/symbols/frame_rule.hpp"
#include "libtrace/symbols/go_table.hpp"

namespace ludus::trace::stacks {

// A file's .eh_frame and .debug_frame, and Go's own table.
class UnwindTable {
 public:
  explicit UnwindTable(const CodeFile& file);
  UnwindTable(const UnwindTable&) = delete;
  UnwindTable& operator=(const UnwindTable&) = delete;
  ~UnwindTable();

  // `offset` is in the file.
  FrameRule RuleAt(std::uint64_t offset);

 private:
  Dwarf_Frame* FrameAt(std::uint64_t address);

  ElfImage image_;
  GoTable go_;
  Dwarf_CFI* exception_frames_;
};

}  // namespace ludus::trace::stacks
