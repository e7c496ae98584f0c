#pragma once

#include <array>
#include <cstdint>

#include "libtrace/base/hash.hpp"

// Eight decimal digits at a time, in an ordinary register.

namespace ludus::trace::chrome_json {

// The top bit of each of the eight bytes is set if it is not a digit.
inline std::uint64_t NonDigitBytes(const char* text) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::uint64_t values = Load<std::uint64_t>(text) ^ (kOnes * '0');
  return (((values & (kOnes * 0x7F)) + kOnes * 0x76) | values) & (kOnes * 0x80);
}

// The same as bit n for byte n.
inline unsigned NonDigits(const char* text) {
  return static_cast<unsigned>((NonDigitBytes(text) >> 7U) * 0x0102040810204080 >> 56U);
}

// Neighbours join into pairs, pairs into fours, and fours into the whole.
inline std::uint64_t EightDigits(const char* text) {
  std::uint64_t value = Load<std::uint64_t>(text) & 0x0F0F0F0F0F0F0F0F;
  value = (value * 10 + (value >> 8U)) & 0x00FF00FF00FF00FF;
  value = (value * 100 + (value >> 16U)) & 0x0000FFFF0000FFFF;
  return (value * 10000 + (value >> 32U)) & 0xFFFFFFFF;
}

// Reads microseconds in their usual spelling, up to 15 digits and up to 3 decimals, which needs no rounding and cannot
// overflow. Returns where the digits end, or null for any other spelling. The text must be padded.
[[gnu::always_inline]] inline const char* ReadUsualTime(const char* const start, std::int64_t& nanoseconds) {
  static constexpr std::array<std::int64_t, 4> kScaleForDecimals{1000, 100, 10, 1};
  const char* at = start;
  const auto digit = [&at] { return static_cast<unsigned char>(*at - '0'); };
  std::uint64_t value = 0;
  if (NonDigitBytes(at) == 0) {
    value = EightDigits(at);
    at += 8;
  }
  for (; digit() < 10; ++at) value = value * 10 + digit();
  if (at == start || at - start > 15 || (*start == '0' && at - start > 1)) return nullptr;
  std::size_t decimals = 0;
  if (*at == '.') {
    const auto decimal = [&] {
      if (digit() >= 10) return false;
      value = value * 10 + digit();
      ++at;
      ++decimals;
      return true;
    };
    ++at;
    if (!decimal()) return nullptr;
    if (decimal()) decimal();
    if (digit() < 10) return nullptr;
  }
  nanoseconds = static_cast<std::int64_t>(value) * kScaleForDecimals[decimals];
  return at;
}

}  // namespace ludus::trace::chrome_json
