#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "libtrace/symbols/registers.hpp"

namespace ludus::trace::stacks {

// The top of a thread's stack, as the kernel copied it.
struct StackCopy {
  std::uint64_t address;
  std::string_view bytes;
};

enum class Unwound : std::uint8_t {
  kCaller,     // There is more to come.
  kOutermost,  // The stack is whole.
  kCutShort,   // The caller lies beyond what was copied.
  kUnknown,    // Nothing says where the caller is.
};

// How to get from the registers at one address to those of the caller: what libdw says of it, kept as one short
// program.
struct FrameRule {
  // These end a DWARF expression and say what becomes of its result. No DWARF operation has their numbers.
  enum Ending : std::uint16_t { kSetFrame = 256, kSetRegister, kLoadRegister, kLoadFromFrame };

  struct Operation {
    std::uint16_t code;
    std::uint16_t which = 0;  // A register.
    std::uint64_t number = 0;
  };

  std::vector<Operation> program;  // With none, the frame pointer is followed.
  bool outermost = false;
  bool interrupts = false;  // The caller was interrupted by a signal, and made no call.

  // For code that has moved the stack pointer down by `bytes` since it was called. Where a call leaves the return
  // address in a register, code that has a frame keeps the address at the bottom of it.
  static FrameRule OfSize(std::uint64_t bytes);
  // For code that is not at hand, where following the frame pointer would be a guess.
  static FrameRule Unknown();

  [[nodiscard]] bool NeedsFramePointer() const;
  Unwound Apply(const StackCopy& stack, Registers& registers) const;
};

}  // namespace ludus::trace::stacks
