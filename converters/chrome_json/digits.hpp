#pragma once

#include <cstdint>

#include "libtrace/model/hash.hpp"

// Eight decimal digits at a time, in an ordinary register.

namespace ludus::trace::chrome_json {

// Bit n is set if byte n of the eight is not a digit.
inline unsigned NonDigits(const char* text) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::uint64_t values = Load<std::uint64_t>(text) ^ (kOnes * '0');
  const std::uint64_t above_nine = (((values & (kOnes * 0x7F)) + kOnes * 0x76) | values) & (kOnes * 0x80);
  return static_cast<unsigned>((above_nine >> 7U) * 0x0102040810204080 >> 56U);
}

// Neighbours join into pairs, pairs into fours, and fours into the whole.
inline std::uint64_t EightDigits(const char* text) {
  std::uint64_t value = Load<std::uint64_t>(text) & 0x0F0F0F0F0F0F0F0F;
  value = (value * 10 + (value >> 8U)) & 0x00FF00FF00FF00FF;
  value = (value * 100 + (value >> 16U)) & 0x0000FFFF0000FFFF;
  return (value * 10000 + (value >> 32U)) & 0xFFFFFFFF;
}

}  // namespace ludus::trace::chrome_json
