#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include <fmt/format.h>

#include "libtrace/symbols/demangle.hpp"
#include "libtrace/symbols/go_table.hpp"
#include "libtrace/symbols/namer.hpp"
#include "libtrace/symbols/source_table.hpp"
#include "libtrace/symbols/unwind_table.hpp"

// Names from an ELF file: its symbols, its debug information, and for want of both its offsets.

namespace ludus::trace::stacks {
namespace {

class SymbolTable {
 public:
  explicit SymbolTable(ElfImage& image) {
    if (const ElfImage* const full = image.Having(".symtab")) Add(*full, ".symtab", image);
    Add(image, ".dynsym", image);
    // Of several names for one function, the public one has the fewest underscores before it.
    const auto rank = [](const Symbol& symbol) {
      return std::tuple(symbol.start, symbol.is_label, symbol.size == 0, symbol.local, std::strspn(symbol.name, "_"),
                        std::strlen(symbol.name));
    };
    std::stable_sort(symbols_.begin(), symbols_.end(), [&](const Symbol& first, const Symbol& second) {
      return first.start != second.start ? first.start < second.start : rank(first) < rank(second);
    });
    const auto same_start = [](const Symbol& first, const Symbol& second) { return first.start == second.start; };
    symbols_.erase(std::unique(symbols_.begin(), symbols_.end(), same_start), symbols_.end());
    DropLabelsInsideFunctions();
  }

  // A symbol with no size, as assemblers leave them, is believed unless another function is known to begin after it.
  [[nodiscard]] const char* Find(std::uint64_t address, std::uint64_t function_start) const {
    const auto after = std::partition_point(symbols_.begin(), symbols_.end(),
                                            [&](const Symbol& symbol) { return symbol.start <= address; });
    if (after == symbols_.begin()) return nullptr;
    const Symbol& symbol = *std::prev(after);
    return (symbol.size > 0 ? address - symbol.start < symbol.size : symbol.start >= function_start) ? symbol.name
                                                                                                     : nullptr;
  }

 private:
  struct Symbol {
    std::uint64_t start, size;
    const char* name;
    bool local;
    bool is_label;  // It has no type, which assembly code often leaves out.
  };

  // Not those that assemblers and linkers make up, such as $x, .L1 and __start_SECTION.
  static bool IsLabelOfCode(const char* name, std::uint64_t address, const ElfImage& code) {
    const std::string_view text = name;
    if (text[0] == '$' || text[0] == '.' || text.starts_with("__start_") || text.starts_with("__stop_")) return false;
    return std::ranges::any_of(code.sections(), [&](const ElfImage::Section& section) {
      return (section.header.sh_flags & SHF_EXECINSTR) != 0 &&
             address - section.header.sh_addr < section.header.sh_size;
    });
  }

  void Add(const ElfImage& image, std::string_view section_name, const ElfImage& code) {
    const ElfImage::Section* const section = image.Find(section_name);
    Elf_Data* const data = section != nullptr ? Dw().elf_getdata(section->handle, nullptr) : nullptr;
    GElf_Sym symbol{};
    for (int index = 0; data != nullptr && Dw().gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const bool is_label = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE && symbol.st_shndx != SHN_ABS;
      if ((GELF_ST_TYPE(symbol.st_info) != STT_FUNC && !is_label) || symbol.st_shndx == SHN_UNDEF) continue;
      const char* const name = Dw().elf_strptr(image.elf(), section->header.sh_link, symbol.st_name);
      if (name == nullptr || *name == '\0' || (is_label && !IsLabelOfCode(name, symbol.st_value, code))) continue;
      symbols_.push_back({symbol.st_value, symbol.st_size, name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL, is_label});
    }
  }

  void DropLabelsInsideFunctions() {
    std::uint64_t function_end = 0;
    std::size_t kept = 0;
    for (const Symbol& symbol : symbols_) {
      if (!symbol.is_label) function_end = symbol.start + symbol.size;
      if (!symbol.is_label || symbol.start >= function_end) symbols_[kept++] = symbol;
    }
    symbols_.resize(kept);
  }

  std::vector<Symbol> symbols_;
};

// Even a stripped file lists where its functions begin, in the index of its unwind table.
std::vector<std::uint64_t> FunctionStarts(const ElfImage& image) {
  constexpr std::array<char, 4> kUsualLayout{1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
  constexpr std::size_t kHeaderBytes = 12;
  constexpr std::size_t kEntryBytes = 8;
  const ElfImage::Section* const section = image.Find(".eh_frame_hdr");
  const std::string_view bytes = ElfImage::BytesOf(section);
  if (!bytes.starts_with({kUsualLayout.data(), kUsualLayout.size()})) return {};
  std::vector<std::uint64_t> starts;
  for (std::size_t at = kHeaderBytes; at + kEntryBytes <= bytes.size(); at += kEntryBytes) {
    std::int32_t distance = 0;
    std::memcpy(&distance, bytes.data() + at, sizeof distance);
    starts.push_back(section->header.sh_addr + distance);
  }
  std::sort(starts.begin(), starts.end());
  return starts;
}

class FileNamer final : public Namer {
 public:
  FileNamer(const CodeFile& file, std::string module) : file_(file), module_(std::move(module)) {}

  std::vector<Call> CallsAt(std::uint64_t offset) override {
    if (!file_.IsIntact()) {
      file_was_lost_ = true;
      return {{Unnamed(offset)}};
    }
    if (!tables_) tables_ = std::make_unique<Tables>(file_);
    const std::uint64_t address = tables_->image.AddressOf(offset);
    for (const ElfImage::Section& section : tables_->image.sections()) {
      if (section.name.starts_with(".plt") && address - section.header.sh_addr < section.header.sh_size)
        return {{module_ + "+plt"}};
    }
    std::vector<Call> in_go = tables_->go.CallsAt(address);
    if (!in_go.empty() && tables_->go.KnowsInlining()) return in_go;
    std::vector<Call> calls = tables_->sources.CallsAt(address);
    if (!in_go.empty()) return calls.size() > 1 ? calls : in_go;
    const auto after = std::upper_bound(tables_->starts.begin(), tables_->starts.end(), address);
    const std::uint64_t start = after == tables_->starts.begin() ? 0 : *std::prev(after);
    if (const char* const symbol = tables_->symbols.Find(address, start)) calls[0].function = FunctionNameOf(symbol);
    if (calls[0].function.empty()) calls[0].function = Unnamed(start != 0 && HasUnwindRule(offset) ? start : address);
    return calls;
  }

  [[nodiscard]] std::string_view Problem() const override {
    if (file_was_lost_) return "the file was deleted or changed before it could be read, or may not be read";
    return tables_ ? tables_->image.problem() : std::string_view();
  }

  FrameRule RuleAt(std::uint64_t offset) {
    if (!unwind_table_) unwind_table_ = std::make_unique<UnwindTable>(file_);
    return unwind_table_->RuleAt(offset);
  }

 private:
  struct Tables {
    explicit Tables(const CodeFile& file)
        : image(file), symbols(image), starts(FunctionStarts(image)), sources(image), go(image) {}

    ElfImage image;
    SymbolTable symbols;
    std::vector<std::uint64_t> starts;
    SourceTable sources;
    GoTable go;
  };

  // Code without one is no part of the function that the index lists before it.
  bool HasUnwindRule(std::uint64_t offset) { return !RuleAt(offset).program.empty(); }

  [[nodiscard]] std::string Unnamed(std::uint64_t offset) const { return fmt::format("{}+{:#x}", module_, offset); }

  const CodeFile& file_;
  std::string module_;
  bool file_was_lost_ = false;
  std::unique_ptr<Tables> tables_;
  std::unique_ptr<UnwindTable> unwind_table_;
};

class UnwindingFileNamer final : public UnwindingNamer {
 public:
  UnwindingFileNamer(CodeFile file, std::string module) : file_(std::move(file)), namer_(file_, std::move(module)) {}

  std::vector<Call> CallsAt(std::uint64_t offset) override { return namer_.CallsAt(offset); }
  [[nodiscard]] std::string_view Problem() const override { return namer_.Problem(); }
  FrameRule RuleAt(std::uint64_t offset) override {
    return file_.IsIntact() ? namer_.RuleAt(offset) : FrameRule::Unknown();
  }

 private:
  CodeFile file_;
  FileNamer namer_;
};

}  // namespace

std::unique_ptr<UnwindingNamer> MakeUnwindingNamer(CodeFile file, std::string module) {
  return std::make_unique<UnwindingFileNamer>(std::move(file), std::move(module));
}

std::unique_ptr<Namer> MakeFileNamer(const CodeFile& file, std::string module) {
  return std::make_unique<FileNamer>(file, std::move(module));
}

}  // namespace ludus::trace::stacks
