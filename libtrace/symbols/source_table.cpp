#include "libtrace/symbols/source_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "libtrace/symbols/demangle.hpp"

namespace ludus::trace::stacks {
namespace {

// Bounds the walks that a damaged file could make endless.
constexpr unsigned kDeepestEntry = 256;

// Until `visit` says false.
template <class Visit>
void ForEachChild(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child{};
  for (int status = Dw().dwarf_child(&parent, &child); status == 0 && visit(child);)
    status = Dw().dwarf_siblingof(&child, &child);
}

template <class Value>
void AssignRanges(Dwarf_Die entry, const Value& value, AddressRanges<Value>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = Dw().dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start > 1) ranges.Assign(start, end, value);  // Code that the linker dropped is left at 0 or 1.
  }
}

bool IsNamedScope(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
         tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

void IndexFunctions(const Dwarf_Die& scope, unsigned depth, AddressRanges<Dwarf_Die>& functions) {
  ForEachChild(scope, [&](Dwarf_Die& entry) {
    const int tag = Dw().dwarf_tag(&entry);
    if (!IsNamedScope(tag) && tag != DW_TAG_lexical_block) return true;
    if (tag == DW_TAG_subprogram) {
      if (Dw().dwarf_hasattr(&entry, DW_AT_declaration) != 0) return true;
      AssignRanges(entry, entry, functions);
    }
    if (depth < kDeepestEntry) IndexFunctions(entry, depth + 1, functions);
    return true;
  });
}

// The outermost call that was inlined into this scope at the address.
std::optional<Dwarf_Die> InlinedAt(const Dwarf_Die& scope, std::uint64_t address, unsigned depth = 0) {
  std::optional<Dwarf_Die> found;
  ForEachChild(scope, [&](Dwarf_Die& entry) {
    const int tag = Dw().dwarf_tag(&entry);
    if (tag == DW_TAG_inlined_subroutine && Dw().dwarf_haspc(&entry, address) > 0) found = entry;
    if (tag == DW_TAG_lexical_block && depth < kDeepestEntry && Dw().dwarf_haspc(&entry, address) > 0)
      found = InlinedAt(entry, address, depth + 1);
    return !found;
  });
  return found;
}

const char* TextOf(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute{};
  return Dw().dwarf_formstring(Dw().dwarf_attr_integrate(&entry, name, &attribute));
}

std::optional<Dwarf_Word> NumberOf(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  if (Dw().dwarf_formudata(Dw().dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

Dwarf_Die UnitOf(Dwarf_Die entry) {
  Dwarf_Die unit{};
  Dw().dwarf_diecu(&entry, &unit, nullptr, nullptr);
  return unit;
}

Dwarf_Die DeclarationOf(Dwarf_Die entry) {
  for (unsigned depth = 0; depth < kDeepestEntry; ++depth) {
    Dwarf_Attribute link{};
    Dwarf_Die earlier{};
    const bool linked = Dw().dwarf_attr(&entry, DW_AT_abstract_origin, &link) != nullptr ||
                        Dw().dwarf_attr(&entry, DW_AT_specification, &link) != nullptr;
    if (!linked || Dw().dwarf_formref_die(&link, &earlier) == nullptr) break;
    entry = earlier;
  }
  return entry;
}

// Such as "game::World::". An entry does not know its parent, but lies between it and the parent's next sibling.
std::string ScopesOf(const Dwarf_Die& declaration) {
  std::string scopes;
  Dwarf_Die scope = UnitOf(declaration);
  const int language = Dw().dwarf_srclang(&scope);
  if (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11) return scopes;
  for (unsigned depth = 0; depth < kDeepestEntry; ++depth) {
    Dwarf_Die inner{};
    ForEachChild(scope, [&](const Dwarf_Die& entry) {
      if (entry.addr <= declaration.addr) inner = entry;
      return entry.addr < declaration.addr;
    });
    if (inner.addr == nullptr || inner.addr == declaration.addr) break;
    scope = inner;
    const int tag = Dw().dwarf_tag(&scope);
    if (!IsNamedScope(tag)) continue;
    const char* const name = Dw().dwarf_diename(&scope);
    scopes.append(name != nullptr ? name : tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}") += "::";
  }
  return scopes;
}

void SetSite(Call& call, const Dwarf_Die& unit, const char* file, std::uint64_t line) {
  if (file == nullptr) return;
  const char* const folder = file[0] != '/' ? TextOf(unit, DW_AT_comp_dir) : nullptr;
  call.file = folder != nullptr && folder[0] == '/' ? std::string(folder) + '/' + file : file;
  call.line = static_cast<std::uint32_t>(line);
}

void SetCallSite(Call& caller, const Dwarf_Die& inlined) {
  Dwarf_Die unit = UnitOf(inlined);
  Dwarf_Files* files = nullptr;
  const std::optional<Dwarf_Word> file = NumberOf(inlined, DW_AT_call_file);
  if (!file || Dw().dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return;
  SetSite(caller, unit, Dw().dwarf_filesrc(files, *file, nullptr, nullptr),
          NumberOf(inlined, DW_AT_call_line).value_or(0));
}

}  // namespace

SourceTable::SourceTable(ElfImage& image) : image_(image) {
  ElfImage* const holder = image.Having(".debug_info");
  Dwarf* const dwarf = holder != nullptr ? holder->OpenDwarf() : nullptr;
  if (dwarf == nullptr) return;
  Dwarf_CU* unit = nullptr;
  int status = 0;
  for (Dwarf_Die root{}; (status = Dw().dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr)) == 0;) {
    if (root.addr == nullptr) continue;
    AssignRanges(root, units_.size(), unit_ranges_);
    units_.push_back({root});
  }
  if (status < 0 || units_.empty()) image.Complain("its debug information is damaged, or too new for this libdw");
}

void SourceTable::Index(Unit& unit) {
  std::uint8_t type = 0;
  Dwarf_Die split{};  // In a .dwo or .dwp file.
  Dw().dwarf_cu_info(unit.root.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  IndexFunctions(split.addr != nullptr ? split : unit.root, 0, unit.functions);
  if (type != DW_UT_skeleton || split.addr != nullptr) return;
  const char* name = TextOf(unit.root, DW_AT_dwo_name);
  if (name == nullptr) name = TextOf(unit.root, DW_AT_GNU_dwo_name);
  const std::string package = image_.file().path() + ".dwp";
  if (CodeFile(package)) {
    image_.Complain(fmt::format(
        "its split debug information cannot be read from {}, which takes libdw 0.191 or later; keep the .dwo files",
        package));
  } else if (name != nullptr && std::string_view(name).ends_with(".o")) {
    image_.Complain(fmt::format(
        "its debug information is in object files such as {}, where libdw does not look; use -gsplit-dwarf=split",
        name));
  } else {
    image_.Complain(
        fmt::format("its split debug information, such as {}, is missing, of another build, or compressed with zstd; "
                    "build it again",
                    name != nullptr ? name : "a .dwo file"));
  }
}

const std::string& SourceTable::NameOf(Dwarf_Die function) {
  const Dwarf_Die declaration = DeclarationOf(function);
  const auto [known, added] = names_.try_emplace(declaration.addr);
  if (!added) return known->second;
  const char* const symbol = TextOf(function, DW_AT_linkage_name);
  const char* const name = TextOf(function, DW_AT_name);
  if (symbol != nullptr && (name == nullptr || IsMangled(symbol))) {
    known->second = FunctionNameOf(symbol);
  } else if (name != nullptr) {
    known->second = ScopesOf(declaration) + name;
  }
  return known->second;
}

std::vector<Call> SourceTable::CallsAt(std::uint64_t address) {
  std::vector<Call> calls(1);
  const std::size_t* const index = unit_ranges_.Find(address);
  if (index == nullptr) return calls;
  Unit& unit = units_[*index];
  if (!std::exchange(unit.indexed, true)) Index(unit);
  if (const Dwarf_Die* const function = unit.functions.Find(address)) {
    calls[0].function = NameOf(*function);
    for (auto inlined = InlinedAt(*function, address); inlined && calls.size() < kDeepestEntry;
         inlined = InlinedAt(*inlined, address)) {
      SetCallSite(calls.back(), *inlined);
      calls.push_back({NameOf(*inlined)});
    }
  }
  Dwarf_Line* const row = Dw().dwarf_getsrc_die(&unit.root, address);
  if (int line = 0; row != nullptr && Dw().dwarf_lineno(row, &line) == 0)
    SetSite(calls.back(), unit.root, Dw().dwarf_linesrc(row, nullptr, nullptr), std::max(line, 0));
  return calls;
}

}  // namespace ludus::trace::stacks
