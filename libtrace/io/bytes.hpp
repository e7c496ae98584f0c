#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/model/hash.hpp"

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

}  // namespace ludus::trace
