#pragma once

#include <array>
#include <cstdint>

// The processor's registers, by their numbers in DWARF.

namespace ludus::trace::stacks {

#if defined(__x86_64__)

inline constexpr std::uint64_t kSampledRegisterMask = 0xff01ff;
// In the order in which the kernel gives them.
inline constexpr std::array<std::uint8_t, 17> kSampledRegisters{0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr unsigned kFramePointer = 6;
inline constexpr unsigned kStackPointer = 7;
inline constexpr unsigned kProgramCounter = 16;
inline constexpr unsigned kReturnAddress = 16;
inline constexpr std::uint64_t kCodeAddressMask = UINT64_MAX;
inline constexpr bool kCallPushesAddress = true;

#elif defined(__aarch64__)

inline constexpr std::uint64_t kSampledRegisterMask = 0x1ffffffff;
inline constexpr std::array<std::uint8_t, 33> kSampledRegisters{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                                11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                                22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
inline constexpr unsigned kFramePointer = 29;
inline constexpr unsigned kStackPointer = 31;
inline constexpr unsigned kProgramCounter = 32;
inline constexpr unsigned kReturnAddress = 30;
// Pointer authentication signs a return address in the bits above these.
inline constexpr std::uint64_t kCodeAddressMask = (std::uint64_t{1} << 48U) - 1;
inline constexpr bool kCallPushesAddress = false;

#else

// With no mask the kernel refuses to sample registers, which leaves --stacks=fp.
inline constexpr std::uint64_t kSampledRegisterMask = 0;
inline constexpr std::array<std::uint8_t, 3> kSampledRegisters{0, 1, 2};
inline constexpr unsigned kFramePointer = 0;
inline constexpr unsigned kStackPointer = 1;
inline constexpr unsigned kProgramCounter = 2;
inline constexpr unsigned kReturnAddress = 2;
inline constexpr std::uint64_t kCodeAddressMask = UINT64_MAX;
inline constexpr bool kCallPushesAddress = false;

#endif

using Registers = std::array<std::uint64_t, kSampledRegisters.size()>;

}  // namespace ludus::trace::stacks
