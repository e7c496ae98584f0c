#include "libtrace/symbols/go_table.hpp"

#include <algorithm>
#include <array>

#include "libtrace/io/bytes.hpp"

namespace ludus::trace::stacks {
namespace {

constexpr std::uint32_t kGo118 = 0xfffffff0;
constexpr std::uint32_t kGo120 = 0xfffffff1;
constexpr std::size_t kDeepestInlining = 256;

// Offsets in a function's record. It ends with a byte of flags, a spare one, and the count of its data. Then come its
// further tables of values, and the offsets of those data.
enum GoField : std::size_t { kName = 4, kFrameSizes = 16, kFiles = 20, kLines = 24, kTableCount = 28, kUnit = 32 };
constexpr std::size_t kInliningTable = 2;
constexpr std::size_t kInliningData = 3;
constexpr unsigned kTopOfStack = 1;
constexpr unsigned kSwitchesStacks = 2;

// These give nothing or zero past the end, so a damaged table gives nonsense but stays in bounds.
std::string_view From(std::string_view bytes, std::uint64_t offset) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
}

template <class Number = std::uint32_t>
Number NumberAt(std::string_view bytes, std::uint64_t offset) {
  return ByteReader(From(bytes, offset)).Read<Number>();
}

std::string TextAt(std::string_view bytes, std::uint64_t offset) {
  const std::string_view rest = From(bytes, offset);
  return std::string(rest.substr(0, rest.find('\0')));
}

}  // namespace

GoTable::GoTable(ElfImage& image) {
  if (image.Find(".go.buildinfo") == nullptr && image.Find(".gopclntab") == nullptr) return;
  // An external linker may have merged the table into another section.
  for (const char* name : {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"}) {
    const ElfImage::Section* const section = image.Find(name);
    const std::string_view bytes = ElfImage::BytesOf(section);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
      if (!ReadHeader(bytes.substr(at))) continue;
      const std::uint64_t address = section->header.sh_addr;
      ReadModuleData(image, address + at, address + (names_.data() - bytes.data()));
      if (const ElfImage::Section* const code = image.Find(".text"); code_start_ == 0 && code != nullptr)
        code_start_ = code->header.sh_addr;
      return;
    }
  }
  if (image.Having(".symtab") == nullptr)
    image.Complain("it is stripped, and not a 64-bit program of Go 1.18 or later; link it without -s");
}

bool GoTable::ReadHeader(std::string_view table) {
  ByteReader header(table);
  const auto magic = header.Read<std::uint32_t>();
  if (magic != kGo118 && magic != kGo120) return false;
  const auto [zero, second_zero, instruction_bytes, word_bytes] = header.Read<std::array<std::uint8_t, 4>>();
  const auto [count, file_count, code_start, names, units, files, values, functions] =
      header.Read<std::array<std::uint64_t, 8>>();
  if (zero + second_zero != 0 || word_bytes != 8 || count >= From(table, functions).size() / 8) return false;
  since_1_20_ = magic == kGo120;
  instruction_bytes_ = instruction_bytes;
  function_count_ = count;
  code_start_ = code_start;
  names_ = From(table, names);
  files_of_units_ = From(table, units);
  file_names_ = From(table, files);
  values_ = From(table, values);
  functions_ = From(table, functions);
  return true;
}

// The runtime's moduledata begins with the addresses of the table and of its names.
void GoTable::ReadModuleData(const ElfImage& image, std::uint64_t table_address, std::uint64_t names_address) {
  constexpr std::size_t kCodeStartWord = 22;
  const std::size_t function_data_word = since_1_20_ ? 40 : 38;
  std::string beginning;
  AppendFixed(beginning, std::array{table_address, names_address});
  for (const char* name : {".go.module", ".noptrdata"}) {
    const std::string_view bytes = ElfImage::BytesOf(image.Find(name));
    const std::string_view module = From(bytes, bytes.find(beginning));
    if (module.empty()) continue;
    code_start_ = NumberAt<std::uint64_t>(module, 8 * kCodeStartWord);
    function_data_ = image.BytesFrom(NumberAt<std::uint64_t>(module, 8 * function_data_word));
  }
}

// The list has the start of each function's code and the offset of its record, and then the end of all code.
std::optional<GoTable::Position> GoTable::Locate(std::uint64_t address) const {
  const std::uint64_t offset = address - code_start_;
  const auto start = [&](std::uint64_t index) { return NumberAt(functions_, 8 * index); };
  if (offset < start(0) || offset >= start(function_count_)) return std::nullopt;
  std::uint64_t low = 0;
  for (std::uint64_t high = function_count_; high - low > 1;) {
    const std::uint64_t middle = (low + high) / 2;
    (start(middle) <= offset ? low : high) = middle;
  }
  return Position{From(functions_, NumberAt(functions_, 8 * low + 4)), static_cast<std::uint32_t>(offset - start(low))};
}

// A table of values is a list of pairs: a change in the value, and for how many instructions it then holds. Gives -1
// where it has no value.
std::int32_t GoTable::ValueAt(const Position& position, std::size_t field) const {
  const std::uint32_t table = NumberAt(position.record, field);
  ByteReader pairs(table == 0 ? "" : From(values_, table));
  std::int64_t value = -1;
  for (std::uint64_t end = 0; end <= position.offset;) {
    const std::uint64_t change = pairs.Varint();
    if (pairs.overran() || (change == 0 && end > 0)) return -1;
    value = ApplyZigZag(change, value);
    end += pairs.Varint() * instruction_bytes_;
  }
  return static_cast<std::int32_t>(value);
}

Call GoTable::CallAt(const Position& position, std::uint32_t name) const {
  const std::int32_t file = ValueAt(position, kFiles);
  const std::int32_t line = ValueAt(position, kLines);
  if (file < 0 || line < 0) return {TextAt(names_, name)};
  const std::uint64_t entry = std::uint64_t{NumberAt(position.record, kUnit)} + file;
  return {TextAt(names_, name), TextAt(file_names_, NumberAt(files_of_units_, 4 * entry)),
          static_cast<std::uint32_t>(line)};
}

// Each inlined call has its name, and the offset of an instruction whose line is that of the call itself.
std::vector<Call> GoTable::CallsAt(std::uint64_t address) const {
  std::optional<Position> position = Locate(address);
  if (!position) return {};
  const std::string_view record = position->record;
  const std::uint64_t table_count = NumberAt(record, kTableCount);
  const bool has_inlining =
      table_count > kInliningTable && NumberAt<std::uint8_t>(record, RecordBytes() - 1) > kInliningData;
  const std::string_view inlined =
      has_inlining ? From(function_data_, NumberAt(record, RecordBytes() + 4 * (table_count + kInliningData))) : "";
  std::vector<Call> calls;
  while (!inlined.empty() && calls.size() < kDeepestInlining) {
    const std::int64_t index = ValueAt(*position, RecordBytes() + 4 * kInliningTable);
    if (index < 0) break;
    const std::string_view call = From(inlined, since_1_20_ ? 16 * index + 4 : 20 * index + 12);
    calls.push_back(CallAt(*position, NumberAt(call, 0)));
    position->offset = NumberAt(call, 4);
  }
  calls.push_back(CallAt(*position, NumberAt(record, kName)));
  std::ranges::reverse(calls);
  return calls;
}

// Go keeps frame pointers, but not in a function that calls no other. The size of the frame finds the caller of any.
FrameRule GoTable::RuleAt(std::uint64_t address) const {
  const std::optional<Position> position = Locate(address);
  if (!position) return {};
  const auto flags = NumberAt<std::uint8_t>(position->record, RecordBytes() - 3);
  if ((flags & kTopOfStack) != 0) return {.program = {}, .outermost = true};
  const std::int32_t size = ValueAt(*position, kFrameSizes);
  if (size < 0 || (flags & kSwitchesStacks) != 0) return {};
  FrameRule rule = FrameRule::OfSize(size);
  if (size == 0) return rule;
  // Where a call pushes the return address, Go saves the frame pointer below that, and elsewhere below the frame.
  const std::int64_t saved_at = kCallPushesAddress ? -16 : -size - 8;
  rule.program.push_back({FrameRule::kLoadFromFrame, kFramePointer, static_cast<std::uint64_t>(saved_at)});
  return rule;
}

}  // namespace ludus::trace::stacks
