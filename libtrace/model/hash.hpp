#pragma once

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

// Short texts, which are nearly all of them, take two overlapping loads and one multiplication.
inline std::uint64_t HashText(std::string_view text) {
  const char* at = text.data();
  const std::size_t size = text.size();
  const char* end = at + size;
  if (size >= 8) {
    std::uint64_t hash = size;
    for (; end - at > 16; at += 16) hash = HashWords(Load<std::uint64_t>(at), Load<std::uint64_t>(at + 8) ^ hash);
    const char* last_but_one = size >= 16 ? end - 16 : at;
    return HashWords(Load<std::uint64_t>(last_but_one), Load<std::uint64_t>(end - 8) ^ hash);
  }
  if (size >= 4) return HashWords(std::uint64_t{Load<std::uint32_t>(at)} << 32U | Load<std::uint32_t>(end - 4), size);
  if (size == 0) return 0;
  const auto byte = [&](std::size_t index) { return std::uint64_t{static_cast<std::uint8_t>(at[index])}; };
  return HashWords(byte(0) << 16U | byte(size / 2) << 8U | byte(size - 1), size);
}

// Equality without a call into libc, which costs more than comparing a short name does.
inline bool SameText(std::string_view first, std::string_view second) {
  const std::size_t size = first.size();
  if (size != second.size()) return false;
  const char* a = first.data();
  const char* b = second.data();
  if (size >= 8) {
    std::uint64_t differs = Load<std::uint64_t>(a + size - 8) ^ Load<std::uint64_t>(b + size - 8);
    for (std::size_t at = 0; at + 8 < size; at += 8)
      differs |= Load<std::uint64_t>(a + at) ^ Load<std::uint64_t>(b + at);
    return differs == 0;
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
