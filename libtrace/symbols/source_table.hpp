#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "libtrace/symbols/address_ranges.hpp"
#include "libtrace/symbols/elf_image.hpp"
#include "libtrace/symbols/namer.hpp"

namespace ludus::trace::stacks {

// A file's debug information, by address. libdw would search a whole unit for each; this indexes a unit when it is
// first met.
class SourceTable {
 public:
  explicit SourceTable(ElfImage& image);

  // As Namer::CallsAt. Where nothing is known, there is one call with no name.
  std::vector<Call> CallsAt(std::uint64_t address);

 private:
  struct Unit {
    Dwarf_Die root;
    bool indexed = false;
    AddressRanges<Dwarf_Die> functions{};
  };

  void Index(Unit& unit);
  const std::string& NameOf(Dwarf_Die function);

  ElfImage& image_;
  std::vector<Unit> units_;
  AddressRanges<std::size_t> unit_ranges_;
  std::unordered_map<const void*, std::string> names_;  // By declaration.
};

}  // namespace ludus::trace::stacks
