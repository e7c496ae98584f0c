#pragma once

#include <cstdint>

// Reads .eh_frame inside the program. The unwinders of libgcc and libunwind would bring libraries, locks or descriptors
// into it, and libgcc's takes a microsecond for each frame.

#pragma GCC visibility push(hidden)

namespace ludus::heap {

// How to get from a function's stack pointer and frame pointer to its caller's. Compilers need no other register for
// it.
struct FrameStep {
  // Where the frame's address comes from. That is the caller's stack pointer.
  enum Base : std::uint8_t {
    kUnknown,
    kOutermost,
    kStackPointer,
    kFramePointer,
    kStoredByFramePointer,  // A function that realigns its stack stores it, and has the caller's frame pointer at its
                            // own.
  };

  std::int32_t offset = 0;
  std::int16_t return_address_at = 0;  // In words from the frame's address.
  std::int8_t frame_pointer_at = 0;    // In words from the return address. Zero if it has not been saved.
  Base base = kUnknown;
};
static_assert(sizeof(FrameStep) == 8);

// `index` is the .eh_frame_hdr of the module that holds the address.
FrameStep StepAt(const std::uint8_t* index, std::uintptr_t address);

}  // namespace ludus::heap

#pragma GCC visibility pop
