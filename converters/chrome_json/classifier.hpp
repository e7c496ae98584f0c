#pragma once

#include <cstdint>

#include "libtrace/base/hash.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Each classifier turns a block of 64 bytes into bit masks, bit n for byte n.

namespace ludus::trace::chrome_json {

class PortableClassifier {
 public:
  explicit PortableClassifier(const char* block) : block_(block) {}

  [[nodiscard]] std::uint64_t Equal(char wanted) const {
    constexpr std::uint64_t kOnes = 0x0101010101010101;
    constexpr std::uint64_t kLow = 0x7F * kOnes;
    std::uint64_t mask = 0;
    for (unsigned at = 0; at < 64; at += 8) {
      const std::uint64_t differs = Load<std::uint64_t>(block_ + at) ^ (kOnes * static_cast<std::uint8_t>(wanted));
      const std::uint64_t equal = ~(((differs & kLow) + kLow) | differs | kLow);
      mask |= ((equal >> 7U) * 0x0102040810204080 >> 56U) << at;
    }
    return mask;
  }

  // Control characters, and all that is not ASCII.
  [[nodiscard]] std::uint64_t Unprintable() const {
    std::uint64_t mask = 0;
    for (unsigned at = 0; at < 64; ++at) mask |= std::uint64_t{static_cast<signed char>(block_[at]) < ' '} << at;
    return mask;
  }

  [[nodiscard]] bool HasRare() const { return (Equal('\\') | Equal('[') | Equal(']')) != 0; }

  static std::uint64_t PrefixXor(std::uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }

 private:
  const char* block_;
};

#if defined(__x86_64__)
#define LUDUS_AVX2 gnu::target("avx2,bmi,bmi2,popcnt,pclmul")

class Avx2Classifier {
 public:
  static bool IsSupported() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
  }

  [[LUDUS_AVX2]] explicit Avx2Classifier(const char* block)
      : low_(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(block))),
        high_(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(block + 32))) {}

  [[LUDUS_AVX2, nodiscard]] std::uint64_t Equal(char wanted) const {
    const __m256i all = _mm256_set1_epi8(wanted);
    return MaskOf(_mm256_cmpeq_epi8(low_, all), _mm256_cmpeq_epi8(high_, all));
  }

  [[LUDUS_AVX2, nodiscard]] std::uint64_t Unprintable() const {
    const __m256i space = _mm256_set1_epi8(' ');
    return MaskOf(_mm256_cmpgt_epi8(space, low_), _mm256_cmpgt_epi8(space, high_));
  }

  // '[', '\' and ']' are neighbours in ASCII, so one range test finds all three.
  [[LUDUS_AVX2, nodiscard]] bool HasRare() const {
    const __m256i first = _mm256_set1_epi8('[');
    const __m256i nearest = _mm256_min_epu8(_mm256_sub_epi8(low_, first), _mm256_sub_epi8(high_, first));
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_min_epu8(nearest, _mm256_set1_epi8(2)), nearest)) != 0;
  }

  [[LUDUS_AVX2]] static std::uint64_t PrefixXor(std::uint64_t bits) {
    const __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(bits)), _mm_set1_epi8(-1), 0);
    return static_cast<std::uint64_t>(_mm_cvtsi128_si64(product));
  }

 private:
  [[LUDUS_AVX2]] static std::uint64_t MaskOf(__m256i low, __m256i high) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(low)) |
           std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(high))} << 32U;
  }

  __m256i low_;
  __m256i high_;
};
#endif

}  // namespace ludus::trace::chrome_json
