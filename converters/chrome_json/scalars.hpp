#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "converters/chrome_json/byte_masks.hpp"

// Checks and reads strings, numbers and words, many bytes at a time. Every text here must be followed by 64 readable
// bytes, of which the first cannot continue a number.

namespace ludus::trace::chrome_json {

// How many digits stand at the front, up to 16. The addition moves the digits to the bottom of the signed range.
[[gnu::always_inline]] inline std::size_t CountDigits(const char* text) {
  using Unsigned = unsigned char __attribute__((vector_size(16)));
  const auto moved = std::bit_cast<Bytes>(Load<Unsigned>(text) + (0x80 - '0'));
  return static_cast<std::size_t>(__builtin_ctzll(MaskOf(moved > INT8_MIN + 9) | std::uint64_t{1} << 16U));
}

// The functions named Past return where the value ends, or null unless it is strict JSON that ends by `end`.

[[gnu::noinline]] const char* PastEscapeOrCharacter(const char* at, const char* end, bool& has_escapes);
[[gnu::noinline]] const char* PastUnusualBareValue(const char* at, const char* end);

template <class Masks>
inline const char* PastString(const char* quote, const char* end, bool& has_escapes) {
  for (const char* at = quote + 1;;) {
    const std::uint64_t special = Masks::Special(at);
    if (special != 0) [[likely]] {
      at += __builtin_ctzll(special);
      if (*at == '"') [[likely]] {
        return at + 1;
      }
      if (at >= end || (at = PastEscapeOrCharacter(at, end, has_escapes)) == nullptr) return nullptr;
    } else if (at += 32; at >= end) {
      return nullptr;
    }
  }
}

// A number, or true, false or null.
[[gnu::always_inline]] inline const char* PastBareValue(const char* at, const char* end) {
  const std::size_t digits = CountDigits(at);
  const char* stop = at + digits;
  if (digits == 0 || (*at == '0' && digits > 1)) [[unlikely]] {
    return PastUnusualBareValue(at, end);
  }
  if (*stop == ',') return stop;
  if (*stop == '.') {
    const std::size_t decimals = CountDigits(stop + 1);
    if (decimals == 0) return nullptr;
    stop += 1 + decimals;
  }
  return *stop <= ',' || *stop == '}' ? stop : PastUnusualBareValue(at, end);
}

template <class Masks = PortableKernel>
inline const char* PastScalar(const char* at, const char* end, bool& has_escapes) {
  return *at == '"' ? PastString<Masks>(at, end, has_escapes) : PastBareValue(at, end);
}

// The value of the first 1 to 8 digits. Neighbours join into pairs, pairs into fours, and fours into the whole.
[[gnu::always_inline]] inline std::uint64_t UpToEightDigits(const char* text, std::size_t count) {
  std::uint64_t value = (Load<std::uint64_t>(text) & 0x0F0F0F0F0F0F0F0F) << (64 - 8 * count);
  value = (value * 10 + (value >> 8U)) & 0x00FF00FF00FF00FF;
  value = (value * 100 + (value >> 16U)) & 0x0000FFFF0000FFFF;
  return (value * 10000 + (value >> 32U)) & 0xFFFFFFFF;
}

// The value of the first 1 to 16 digits.
[[gnu::always_inline]] inline std::uint64_t UpToSixteenDigits(const char* text, std::size_t count) {
  if (count <= 8) return UpToEightDigits(text, count);
  return UpToEightDigits(text, count - 8) * 100'000'000 + UpToEightDigits(text + count - 8, 8);
}

// Whether the text is an integer of up to 16 digits, in its only spelling.
[[gnu::always_inline]] inline bool IsPlainInteger(std::string_view text) {
  return !text.empty() && CountDigits(text.data()) == text.size() && (text[0] != '0' || text.size() == 1);
}

// Reads microseconds with up to 16 digits on each side of the point, rounding as ParseScaled does. False for any other
// spelling, and near the end of the range.
[[gnu::always_inline]] inline bool ReadUsualTime(std::string_view text, std::int64_t& nanoseconds) {
  constexpr std::uint64_t kMostMicroseconds = INT64_MAX / 1000 - 1;
  if (text.empty()) return false;
  const std::size_t digits = CountDigits(text.data());
  if (digits == 0 || (text[0] == '0' && digits > 1)) return false;
  const std::uint64_t microseconds = UpToSixteenDigits(text.data(), digits);
  std::uint64_t fraction = 0;
  if (digits != text.size()) {
    const char* const after_point = text.data() + digits + 1;
    const std::size_t decimals = CountDigits(after_point);
    if (text[digits] != '.' || decimals == 0 || digits + 1 + decimals != text.size()) return false;
    static constexpr std::array<std::uint32_t, 5> kKept{0, 0x0F, 0x0F0F, 0x0F0F0F, 0x0F0F0F0F};
    const std::uint32_t four = Load<std::uint32_t>(after_point) & kKept[std::min<std::size_t>(decimals, 4)];
    fraction = (four & 0xFFU) * 100 + (four >> 8U & 0xFFU) * 10 + (four >> 16U & 0xFFU) + (four >> 24U >= 5 ? 1 : 0);
  }
  nanoseconds = static_cast<std::int64_t>(microseconds * 1000 + fraction);
  return microseconds <= kMostMicroseconds;
}

}  // namespace ludus::trace::chrome_json
