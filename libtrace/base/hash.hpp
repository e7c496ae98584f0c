#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace ludus::trace {

template <class Word>
Word Load(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

inline std::uint64_t HashWords(std::uint64_t first, std::uint64_t second) {
  __extension__ using Wide = unsigned __int128;
  const Wide product = Wide{first ^ 0xa0761d6478bd642fULL} * (second ^ 0xe7037ed1a0b428dbULL);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

// Names of 8 to 32 bytes, which are most, take four overlapping loads and no branch that depends on their length.
[[gnu::always_inline]] inline std::uint64_t HashText(std::string_view text) {
  const char* at = text.data();
  const std::size_t size = text.size();
  const char* end = at + size;
  if (size >= 8) {
    std::uint64_t hash = size;
    for (; end - at > 32; at += 16) hash = HashWords(Load<std::uint64_t>(at), Load<std::uint64_t>(at + 8) ^ hash);
    const std::ptrdiff_t inset = std::min<std::ptrdiff_t>(end - at - 8, 8);
    hash = HashWords(Load<std::uint64_t>(at), Load<std::uint64_t>(at + inset) ^ hash);
    return HashWords(Load<std::uint64_t>(end - 8 - inset), Load<std::uint64_t>(end - 8) ^ hash);
  }
  if (size >= 4) return HashWords(std::uint64_t{Load<std::uint32_t>(at)} << 32U | Load<std::uint32_t>(end - 4), size);
  if (size == 0) return 0;
  const auto byte = [&](std::size_t index) { return std::uint64_t{static_cast<std::uint8_t>(at[index])}; };
  return HashWords(byte(0) << 16U | byte(size / 2) << 8U | byte(size - 1), size);
}

// Equality without a call into libc, which costs more than comparing a short name does.
[[gnu::always_inline]] inline bool SameText(std::string_view first, std::string_view second) {
  const std::size_t size = first.size();
  if (size != second.size()) return false;
  const char* a = first.data();
  const char* b = second.data();
  if (size > 64) return std::memcmp(a, b, size) == 0;
  if (size > 32) return std::memcmp(a, b, 32) == 0 && std::memcmp(a + size - 32, b + size - 32, 32) == 0;
  if (size >= 8) {
    const auto differs = [&](std::size_t at) { return Load<std::uint64_t>(a + at) ^ Load<std::uint64_t>(b + at); };
    const std::size_t inset = std::min<std::size_t>(size - 8, 8);
    return (differs(0) | differs(inset) | differs(size - 8 - inset) | differs(size - 8)) == 0;
  }
  if (size >= 4) {
    return Load<std::uint32_t>(a) == Load<std::uint32_t>(b) &&
           Load<std::uint32_t>(a + size - 4) == Load<std::uint32_t>(b + size - 4);
  }
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

// Hashes a struct that has no padding by its bytes.
struct HashBytes {
  template <class Key>
  std::uint64_t operator()(const Key& key) const {
    static_assert(__has_unique_object_representations(Key));
    if constexpr (sizeof key == 8) {
      return HashWords(Load<std::uint64_t>(reinterpret_cast<const char*>(&key)), 0);
    } else {
      return HashText({reinterpret_cast<const char*>(&key), sizeof key});
    }
  }
};

}  // namespace ludus::trace
