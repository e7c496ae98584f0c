#include "libtrace/symbols/frame_rule.hpp"

#include <dwarf.h>

#include <cstring>
#include <optional>

namespace ludus::trace::stacks {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint64_t);
// A frame pointer further off than this is some other value.
constexpr std::uint64_t kLargestFrame = 8U << 20U;

bool Load(const StackCopy& stack, std::uint64_t address, std::uint64_t& value) {
  const std::uint64_t offset = address - stack.address;
  if (stack.bytes.size() < kWord || offset > stack.bytes.size() - kWord) return false;
  std::memcpy(&value, stack.bytes.data() + offset, kWord);
  return true;
}

std::optional<std::uint64_t> Combine(unsigned code, std::uint64_t left, std::uint64_t right) {
  const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
  switch (code) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_ge: return std::is_gteq(order);
    case DW_OP_gt: return std::is_gt(order);
    case DW_OP_le: return std::is_lteq(order);
    case DW_OP_lt: return std::is_lt(order);
    case DW_OP_eq: return std::is_eq(order);
    case DW_OP_ne: return std::is_neq(order);
    default: return std::nullopt;
  }
}

// Runs the expressions that compilers, linkers and libc put in unwind tables. Its stack wraps, so that a damaged table
// gives nonsense but stays in bounds.
class RuleInterpreter {
 public:
  RuleInterpreter(const StackCopy& stack, Registers& registers)
      : stack_(stack), callee_(registers), caller_(registers) {}

  Unwound Run(const FrameRule::Operation& operation) {
    switch (operation.code) {
      case FrameRule::kSetFrame: caller_[kStackPointer] = frame_ = Top(); break;
      case FrameRule::kSetRegister: caller_[operation.which] = Top(); break;
      case FrameRule::kLoadRegister: return Restore(operation.which, Top());
      case FrameRule::kLoadFromFrame: return Restore(operation.which, frame_ + operation.number);
      case DW_OP_call_frame_cfa: Push(frame_); break;
      case DW_OP_bregx: Push(callee_[operation.which] + operation.number); break;
      case DW_OP_constu: Push(operation.number); break;
      case DW_OP_plus_uconst: Top() += operation.number; break;
      case DW_OP_dup: Push(Top()); break;
      case DW_OP_drop: --depth_; break;
      case DW_OP_deref: return Load(stack_, Top(), Top()) ? Unwound::kCaller : Unwound::kCutShort;
      default: {
        const std::uint64_t right = Top();
        --depth_;
        const std::optional<std::uint64_t> result = Combine(operation.code, Top(), right);
        if (!result) return Unwound::kUnknown;
        Top() = *result;
      }
    }
    return Unwound::kCaller;
  }

 private:
  std::uint64_t& Top() { return values_[depth_ % values_.size()]; }
  void Push(std::uint64_t value) { values_[++depth_ % values_.size()] = value; }

  // In an epilogue the table still points below the stack pointer, for registers that have been restored already.
  Unwound Restore(unsigned which, std::uint64_t address) {
    return Load(stack_, address, caller_[which]) || which != kReturnAddress ? Unwound::kCaller : Unwound::kCutShort;
  }

  const StackCopy& stack_;
  const Registers callee_;
  Registers& caller_;
  std::uint64_t frame_ = 0;
  std::array<std::uint64_t, 8> values_{};
  std::size_t depth_ = 0;
};

Unwound FollowFramePointer(const StackCopy& stack, Registers& registers) {
  const std::uint64_t frame = registers[kFramePointer];
  if (frame - registers[kStackPointer] > kLargestFrame) return Unwound::kUnknown;
  registers[kStackPointer] = frame + 2 * kWord;
  if (!Load(stack, frame, registers[kFramePointer]) || !Load(stack, frame + kWord, registers[kReturnAddress]))
    return Unwound::kCutShort;
  return registers[kReturnAddress] != 0 ? Unwound::kCaller : Unwound::kUnknown;
}

}  // namespace

FrameRule FrameRule::OfSize(std::uint64_t bytes) {
  FrameRule rule{{{DW_OP_bregx, kStackPointer, bytes + (kCallPushesAddress ? kWord : 0)}, {kSetFrame}}};
  const std::uint64_t below_frame = kCallPushesAddress ? kWord : bytes;
  if (below_frame > 0) rule.program.push_back({kLoadFromFrame, kReturnAddress, 0 - below_frame});
  return rule;
}

FrameRule FrameRule::Unknown() { return {{{DW_OP_lo_user}}}; }

bool FrameRule::NeedsFramePointer() const {
  return !program.empty() && program[0].code == DW_OP_bregx && program[0].which == kFramePointer;
}

Unwound FrameRule::Apply(const StackCopy& stack, Registers& registers) const {
  if (outermost) return Unwound::kOutermost;
  const std::uint64_t stack_pointer = registers[kStackPointer];
  const std::uint64_t address = registers[kProgramCounter];
  RuleInterpreter machine(stack, registers);
  Unwound result = program.empty() ? FollowFramePointer(stack, registers) : Unwound::kCaller;
  for (auto next = program.begin(); next != program.end() && result == Unwound::kCaller; ++next)
    result = machine.Run(*next);
  if (result != Unwound::kCaller) return result;
  registers[kProgramCounter] = registers[kReturnAddress] & kCodeAddressMask;
  if (registers[kProgramCounter] == 0) return Unwound::kOutermost;
  const bool moved_on = registers[kStackPointer] > stack_pointer ||
                        (registers[kStackPointer] == stack_pointer && registers[kProgramCounter] != address);
  return moved_on || interrupts ? Unwound::kCaller : Unwound::kUnknown;
}

}  // namespace ludus::trace::stacks
