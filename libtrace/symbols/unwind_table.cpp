#include "libtrace/symbols/unwind_table.hpp"

#include <dwarf.h>

#include <cstdlib>
#include <span>

namespace ludus::trace::stacks {
namespace {

using Operation = FrameRule::Operation;

// The dynamic loader's first instructions have no table.
constexpr std::uint64_t kEntryCodeBytes = 64;

Operation ReadRegister(std::uint64_t which, std::uint64_t offset) {
  if (which >= kSampledRegisters.size()) return {DW_OP_lo_user};
  return {DW_OP_bregx, static_cast<std::uint16_t>(which), offset};
}

// One spelling for each family of operations.
Operation Simplified(const Dwarf_Op& operation) {
  const unsigned code = operation.atom;
  if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return {DW_OP_constu, 0, code - DW_OP_lit0};
  if (code >= DW_OP_const1u && code <= DW_OP_consts) return {DW_OP_constu, 0, operation.number};
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) return ReadRegister(code - DW_OP_breg0, operation.number);
  if (code == DW_OP_bregx) return ReadRegister(operation.number, operation.number2);
  if (code == DW_OP_regx) return ReadRegister(operation.number, 0);
  return {operation.atom, 0, operation.number};
}

void AppendRegisterRule(std::span<const Dwarf_Op> expression, std::uint16_t which, std::vector<Operation>& program) {
  if (expression.size() == 2 && expression[0].atom == DW_OP_call_frame_cfa && expression[1].atom == DW_OP_plus_uconst)
    return program.push_back({FrameRule::kLoadFromFrame, which, expression[1].number});
  for (const Dwarf_Op& operation : expression) {
    if (operation.atom != DW_OP_stack_value) program.push_back(Simplified(operation));
  }
  const bool is_value = expression.back().atom == DW_OP_stack_value || expression.back().atom == DW_OP_regx;
  program.push_back({is_value ? FrameRule::kSetRegister : FrameRule::kLoadRegister, which});
}

FrameRule Compile(Dwarf_Frame* frame) {
  FrameRule rule;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  const int return_address = Dw().dwarf_frame_info(frame, nullptr, nullptr, &rule.interrupts);
  if (Dw().dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) return {};
  for (const Dwarf_Op& operation : std::span(operations, count)) rule.program.push_back(Simplified(operation));
  rule.program.push_back({FrameRule::kSetFrame});
  for (const std::uint8_t which : kSampledRegisters) {
    std::array<Dwarf_Op, 3> room{};
    const int column = which == kReturnAddress ? return_address : which;
    if (Dw().dwarf_frame_register(frame, column, room.data(), &operations, &count) != 0) return {};
    if (count > 0) AppendRegisterRule({operations, count}, which, rule.program);
    // No operations mean "undefined" here, and "unchanged" if there is no pointer either.
    if (which == kReturnAddress) rule.outermost = count == 0 && operations != nullptr;
  }
  rule.program.shrink_to_fit();
  return rule;
}

}  // namespace

UnwindTable::UnwindTable(const CodeFile& file)
    : image_(file), go_(image_), exception_frames_(Dw().dwarf_getcfi_elf(image_.elf())) {}

UnwindTable::~UnwindTable() { Dw().dwarf_cfi_end(exception_frames_); }

Dwarf_Frame* UnwindTable::FrameAt(std::uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (Dw().dwarf_cfi_addrframe(exception_frames_, address, &frame) == 0) return frame;
  ElfImage* const image = image_.Having(".debug_frame");
  if (image == nullptr) return nullptr;
  return Dw().dwarf_cfi_addrframe(Dw().dwarf_getcfi(image->OpenDwarf()), address, &frame) == 0 ? frame : nullptr;
}

FrameRule UnwindTable::RuleAt(std::uint64_t offset) {
  const std::uint64_t address = image_.AddressOf(offset);
  if (FrameRule rule = go_.RuleAt(address); rule.outermost || !rule.program.empty()) return rule;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> frame(FrameAt(address), std::free);
  if (frame) return Compile(frame.get());
  return {.program = {}, .outermost = image_.entry() != 0 && address - image_.entry() < kEntryCodeBytes};
}

}  // namespace ludus::trace::stacks
