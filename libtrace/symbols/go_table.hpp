#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/symbols/elf_image.hpp"
#include "libtrace/symbols/frame_rule.hpp"
#include "libtrace/symbols/namer.hpp"

namespace ludus::trace::stacks {

// The table from which Go's runtime prints its own stacks, and which stripping therefore leaves. The layout is that of
// runtime/symtab.go since Go 1.18. For any other program the table is empty.
class GoTable {
 public:
  explicit GoTable(ElfImage& image);

  // As Namer::CallsAt, but empty if the address is not in Go code.
  [[nodiscard]] std::vector<Call> CallsAt(std::uint64_t address) const;
  [[nodiscard]] bool KnowsInlining() const { return !function_data_.empty(); }
  [[nodiscard]] FrameRule RuleAt(std::uint64_t address) const;

 private:
  // A function's record, and an offset in its code.
  struct Position {
    std::string_view record;
    std::uint32_t offset;
  };

  bool ReadHeader(std::string_view table);
  void ReadModuleData(const ElfImage& image, std::uint64_t table_address, std::uint64_t names_address);
  [[nodiscard]] std::optional<Position> Locate(std::uint64_t address) const;
  [[nodiscard]] std::int32_t ValueAt(const Position& position, std::size_t field) const;
  [[nodiscard]] Call CallAt(const Position& position, std::uint32_t name) const;
  [[nodiscard]] std::size_t RecordBytes() const { return since_1_20_ ? 44 : 40; }

  bool since_1_20_ = false;
  std::uint32_t instruction_bytes_ = 1;
  std::uint64_t function_count_ = 0;
  std::uint64_t code_start_ = 0;
  std::string_view names_, files_of_units_, file_names_, values_, functions_, function_data_;
};

}  // namespace ludus::trace::stacks
