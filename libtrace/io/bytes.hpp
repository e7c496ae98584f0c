#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/base/hash.hpp"

namespace ludus::trace {

static_assert(std::endian::native == std::endian::little, "binary formats are read and written in place");

// Differences wrap, so that any two 64-bit values have one, and small ones of either sign become small numbers.
inline std::uint64_t ZigZagDelta(std::int64_t value, std::int64_t previous) {
  const std::uint64_t delta = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(previous);
  return (delta << 1U) ^ (0 - (delta >> 63U));
}

inline std::int64_t ApplyZigZag(std::uint64_t code, std::int64_t previous) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(previous) + ((code >> 1U) ^ (0 - (code & 1U))));
}

template <class Fixed>
void AppendFixed(std::string& out, Fixed value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

inline void AppendVarint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

inline constexpr std::size_t kLongestVarint = 10;

// Needs room for kLongestVarint bytes, and returns the end. Up to four bytes, no branch depends on the length.
inline char* PutVarint(char* at, std::uint64_t value) {
  for (; value >> 28U != 0; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
  const auto bits = static_cast<std::uint32_t>(value);
  const std::uint32_t groups = (bits & 0x7FU) | (bits << 1U & 0x7F00U) | (bits << 2U & 0x7F0000U) | bits >> 21U << 24U;
  const unsigned more = unsigned{bits >= 1U << 7U} + unsigned{bits >= 1U << 14U} + unsigned{bits >= 1U << 21U};
  const std::uint32_t bytes = groups | 0x808080U >> (24 - 8 * more);
  std::memcpy(at, &bytes, sizeof bytes);
  return at + more + 1;
}

// Reads little-endian values from untrusted bytes. Past the end it gives zeros and remembers that it overran, so a
// decoder checks once rather than after every field.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  std::string_view Bytes(std::uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      overran_ = true;
      at_ = end_;
      return {};
    }
    at_ += size;
    return {at_ - size, size};
  }

  template <class Fixed>
  Fixed Read() {
    const std::string_view bytes = Bytes(sizeof(Fixed));
    return bytes.empty() ? Fixed{} : Load<Fixed>(bytes.data());
  }

  std::uint64_t Varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(*at_++);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    overran_ = true;
    return 0;
  }

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }
  [[nodiscard]] bool overran() const { return overran_; }

 private:
  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool overran_ = false;
};

// The opposite of PutVarint, for lengths that vary without a pattern: up to `kUsual` bytes, no branch depends on the
// length. It needs kLongestVarint readable bytes, and passes them all if the number does not end within them.
template <unsigned kUsual>
[[gnu::always_inline]] inline std::uint64_t TakeVarint(const char*& at) {
  const auto word = Load<std::uint32_t>(at);
  const std::uint32_t stops = ~word & 0x80808080U >> (32 - 8 * kUsual);
  if (stops == 0) [[unlikely]] {
    ByteReader reader({at, kLongestVarint});
    const std::uint64_t value = reader.Varint();
    at += kLongestVarint - reader.remaining();
    return value;
  }
  at += static_cast<unsigned>(std::countr_zero(stops)) / 8 + 1;
  const std::uint32_t bytes = word & (stops ^ (stops - 1));
  std::uint32_t value = 0;
#pragma GCC unroll 4
  for (unsigned byte = 0; byte < kUsual; ++byte) value |= bytes >> byte & 0x7FU << (7 * byte);
  return value;
}

}  // namespace ludus::trace
