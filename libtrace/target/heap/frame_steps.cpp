#include "libtrace/target/heap/frame_steps.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ludus::heap {
namespace {

// By their numbers in DWARF.
#if defined(__aarch64__)
constexpr std::uint64_t kFrameRegister = 29;
constexpr std::uint64_t kStackRegister = 31;
#else
constexpr std::uint64_t kFrameRegister = 6;
constexpr std::uint64_t kStackRegister = 7;
#endif

class Cursor {
 public:
  explicit Cursor(const std::uint8_t* start) : at(start) {}

  template <class Value>
  Value Read() {
    Value value;
    __builtin_memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }

  std::uint64_t Unsigned(bool is_signed = false) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t byte = 0;
    do {
      byte = *at++;
      value |= shift < 64 ? std::uint64_t{byte & 0x7FU} << shift : 0;
      shift += 7;
    } while (byte >= 0x80);
    return is_signed && shift < 64 && (byte & 0x40U) != 0 ? value | ~std::uint64_t{0} << shift : value;
  }
  std::int64_t Signed() { return static_cast<std::int64_t>(Unsigned(true)); }

  // A number in one of the encodings of pointers, without what it is relative to.
  std::uint64_t Encoded(std::uint8_t encoding) {
    switch (encoding & 7U) {
      case 1: return Unsigned();
      case 2: return Read<std::uint16_t>();
      case 3: return Read<std::uint32_t>();
      default: return Read<std::uint64_t>();
    }
  }

  const std::uint8_t* at;
};

// What the entries of many functions have in common.
struct CommonEntry {
  explicit CommonEntry(const std::uint8_t* start) : program(start) {
    end = start + 4 + program.Read<std::uint32_t>();
    program.Read<std::uint32_t>();
    const auto version = program.Read<std::uint8_t>();
    const auto* const extensions = reinterpret_cast<const char*>(program.at);
    program.at += std::strlen(extensions) + 1;
    code_unit = program.Unsigned();
    data_unit = program.Signed();
    return_register = version == 1 ? program.Read<std::uint8_t>() : program.Unsigned();
    has_extensions = extensions[0] == 'z';
    if (!has_extensions) return;
    const std::uint64_t size = program.Unsigned();
    Cursor data(program.at);
    program.at += size;
    for (const char* letter = extensions + 1; *letter != 0; ++letter) {
      if (*letter == 'R') address_encoding = data.Read<std::uint8_t>();
      if (*letter == 'L') data.Read<std::uint8_t>();
      if (*letter == 'P') data.Encoded(data.Read<std::uint8_t>());
    }
  }

  Cursor program;
  const std::uint8_t* end;
  std::uint64_t code_unit;
  std::int64_t data_unit;
  std::uint64_t return_register;
  std::uint8_t address_encoding = 0;
  bool has_extensions;
};

// Runs call frame instructions, as section 6.4 of DWARF 5 defines them, up to an address.
class RowFinder {
 public:
  RowFinder(const CommonEntry& common, std::uintptr_t function, std::uintptr_t address)
      : common_(common), left_(address - function) {
    Run(common.program, common.end);
    first_ = row_;
  }

  void Run(Cursor program, const std::uint8_t* end) {
    while (program.at < end && !done_) Step(program);
  }

  [[nodiscard]] FrameStep Result() const {
    if (failed_) return {};
    if (row_.return_address == kUndefined) return {.base = FrameStep::kOutermost};
    const bool keeps_frame_pointer =
        row_.base == FrameStep::kStoredByFramePointer || row_.frame_pointer == 0 || row_.frame_pointer == kUndefined;
    const std::int64_t between = keeps_frame_pointer ? 0 : row_.frame_pointer - row_.return_address;
    const FrameStep step{static_cast<std::int32_t>(row_.offset), static_cast<std::int16_t>(row_.return_address / 8),
                         static_cast<std::int8_t>(between / 8), row_.base};
    const bool fits = step.offset == row_.offset && step.return_address_at * std::int64_t{8} == row_.return_address &&
                      step.frame_pointer_at * std::int64_t{8} == between;
    return fits && row_.return_address < 0 ? step : FrameStep{};
  }

 private:
  // In place of the offset at which a register is saved.
  static constexpr std::int64_t kUndefined = 1;
  static constexpr std::int64_t kElsewhere = 3;

  struct Row {
    FrameStep::Base base = FrameStep::kUnknown;
    std::int64_t offset = 0;
    std::int64_t frame_pointer = 0;
    std::int64_t return_address = 0;
  };

  void Advance(std::uint64_t units) { done_ = __builtin_sub_overflow(left_, units * common_.code_unit, &left_); }
  void SetBase(std::uint64_t which) {
    row_.base = which == kStackRegister   ? FrameStep::kStackPointer
                : which == kFrameRegister ? FrameStep::kFramePointer
                                          : FrameStep::kUnknown;
  }
  void Save(std::uint64_t which, std::int64_t at) {
    if (which == kFrameRegister) row_.frame_pointer = at;
    if (which == common_.return_register) row_.return_address = at;
  }
  void Restore(std::uint64_t which) {
    Save(which, which == kFrameRegister ? first_.frame_pointer : first_.return_address);
  }
  std::int64_t Scaled(Cursor& program, bool is_signed) const {
    return static_cast<std::int64_t>(program.Unsigned(is_signed)) * common_.data_unit;
  }

  // The only one that compilers write adds to the frame pointer, and loads from there.
  void SetExpression(Cursor& program) {
    constexpr std::uint8_t kFirstRegister = 0x70;
    constexpr std::uint8_t kLoad = 0x06;
    const std::uint64_t size = program.Unsigned();
    Cursor expression(program.at);
    program.at += size;
    row_.base = FrameStep::kUnknown;
    if (size < 3 || expression.Read<std::uint8_t>() != kFirstRegister + kFrameRegister) return;
    row_.offset = expression.Signed();
    if (expression.Read<std::uint8_t>() == kLoad && expression.at == program.at)
      row_.base = FrameStep::kStoredByFramePointer;
  }

  void Step(Cursor& program) {
    const auto code = program.Read<std::uint8_t>();
    const std::uint64_t small = code & 0x3FU;
    if (code >= 0xC0) return Restore(small);
    if (code >= 0x80) return Save(small, Scaled(program, false));
    if (code >= 0x40) return Advance(small);
    constexpr std::array<std::uint8_t, 13> kOfRegister{0x05, 0x06, 0x07, 0x08, 0x09, 0x0C, 0x0D,
                                                       0x10, 0x11, 0x12, 0x14, 0x15, 0x16};
    const std::uint64_t which = std::ranges::count(kOfRegister, code) > 0 ? program.Unsigned() : 0;
    switch (code) {
      case 0x00:         // nop
      case 0x2D: break;  // negate_ra_state: signatures are taken off every return address.
      case 0x02: return Advance(program.Read<std::uint8_t>());
      case 0x03: return Advance(program.Read<std::uint16_t>());
      case 0x04: return Advance(program.Read<std::uint32_t>());
      case 0x05:  // offset_extended, and its signed form
      case 0x11: return Save(which, Scaled(program, code == 0x11));
      case 0x06: return Restore(which);
      case 0x07: return Save(which, kUndefined);
      case 0x08: return Save(which, 0);  // same_value
      case 0x09:                         // register, and val_offset in its two forms
      case 0x14:
      case 0x15: program.Unsigned(); return Save(which, kElsewhere);
      case 0x10:  // expression, and val_expression
      case 0x16: {
        const std::uint64_t size = program.Unsigned();
        program.at += size;
        return Save(which, kElsewhere);
      }
      case 0x0A:  // remember_state
        failed_ = done_ = depth_ == remembered_.size();
        if (!failed_) remembered_[depth_++] = row_;
        break;
      case 0x0B:  // restore_state
        failed_ = done_ = depth_ == 0;
        if (!failed_) row_ = remembered_[--depth_];
        break;
      case 0x0C: row_.offset = static_cast<std::int64_t>(program.Unsigned()); return SetBase(which);  // def_cfa
      case 0x12: row_.offset = Scaled(program, true); return SetBase(which);
      case 0x0D: return SetBase(which);
      case 0x0E: row_.offset = static_cast<std::int64_t>(program.Unsigned()); break;  // def_cfa_offset
      case 0x13: row_.offset = Scaled(program, true); break;
      case 0x0F: return SetExpression(program);
      case 0x2E: program.Unsigned(); break;  // GNU_args_size
      default: failed_ = done_ = true;
    }
  }

  const CommonEntry& common_;
  std::uint64_t left_;  // Bytes of code until the address.
  Row row_;
  Row first_;
  std::array<Row, 4> remembered_{};
  std::size_t depth_ = 0;
  bool done_ = false;
  bool failed_ = false;
};

}  // namespace

FrameStep StepAt(const std::uint8_t* index, std::uintptr_t address) {
  // Linkers write one form of the index: version 1, a count, and sorted pairs of offsets from its start.
  constexpr std::array<std::uint8_t, 4> kUsualForm{1, 0x1B, 0x03, 0x3B};
  struct Pair {
    std::int32_t function, entry;
  };
  if (index == nullptr || !std::equal(kUsualForm.begin(), kUsualForm.end(), index)) return {};
  const auto* const pairs = reinterpret_cast<const Pair*>(index + 12);
  const auto wanted = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(index));
  const Pair* const after = std::partition_point(pairs, pairs + Cursor(index + 8).Read<std::uint32_t>(),
                                                 [&](const Pair& pair) { return pair.function <= wanted; });
  if (after == pairs) return {};
  const auto function = reinterpret_cast<std::uintptr_t>(index + after[-1].function);
  Cursor entry(index + after[-1].entry);
  const auto size = entry.Read<std::uint32_t>();
  if (size == UINT32_MAX) return {};
  const std::uint8_t* const start = entry.at;
  const CommonEntry common(start - entry.Read<std::uint32_t>());
  entry.Encoded(common.address_encoding);
  if (address - function >= entry.Encoded(common.address_encoding)) return {};
  const std::uint64_t extension_bytes = common.has_extensions ? entry.Unsigned() : 0;
  RowFinder finder(common, function, address);
  finder.Run(Cursor(entry.at + extension_bytes), start + size);
  return finder.Result();
}

}  // namespace ludus::heap
