#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "libtrace/base/hash.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// Tests on many bytes at once. Each gives a mask, with bit n for byte n. There is a kernel for any processor and a
// faster one for AVX2; a hot loop is a template that is compiled for both.

namespace ludus::trace::chrome_json {

enum class Kernel { kPortable, kBest };

using Bytes = signed char __attribute__((vector_size(16)));

[[gnu::always_inline]] inline std::uint32_t MaskOf(Bytes comparison) {
#if defined(__x86_64__)
  return static_cast<std::uint32_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(comparison)));
#else
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2> >(comparison);
  const auto gather = [](std::uint64_t half) { return (half & 0x8040201008040201) * 0x0101010101010101 >> 56U; };
  return static_cast<std::uint32_t>(gather(halves[0]) | gather(halves[1]) << 8U);
#endif
}

// Each test reads 32 bytes.
struct PortableKernel {
  static std::uint32_t Same(const char* text, const char* other) {
    return Test([=](int at) { return Load<Bytes>(text + at) == Load<Bytes>(other + at); });
  }

  static std::uint32_t Equal(const char* text, char wanted) {
    return Test([=](int at) { return Load<Bytes>(text + at) == static_cast<signed char>(wanted); });
  }

  // Quotes, backslashes, control characters and all that is not ASCII.
  static std::uint32_t Special(const char* text) {
    return Test([=](int at) {
      const auto bytes = Load<Bytes>(text + at);
      return (bytes == '"') | (bytes == '\\') | (bytes < ' ');
    });
  }

  // '[', '\' and ']', which are neighbours in ASCII.
  static std::uint32_t BracketsAndBackslashes(const char* text) {
    return Test([=](int at) { return (Load<Bytes>(text + at) >= '[') & (Load<Bytes>(text + at) <= ']'); });
  }

  // Bit n of the result is the parity of bits 0 to n.
  static std::uint64_t PrefixXor(std::uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }

  // The position of the set bit that has `index` others below it.
  static int NthBit(std::uint64_t bits, int index) {
    for (; index > 0; --index) bits &= bits - 1;
    return std::countr_zero(bits);
  }

 private:
  template <class Half>
  [[gnu::always_inline]] static std::uint32_t Test(Half half) {
    return MaskOf(half(0)) | MaskOf(half(16)) << 16U;
  }
};

#if defined(__x86_64__)
#define LUDUS_AVX2 gnu::target("avx2,bmi,bmi2,popcnt,pclmul")

struct Avx2Kernel {
  static bool IsSupported() {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
  }

  [[LUDUS_AVX2]] static std::uint32_t Same(const char* text, const char* other) {
    return Mask(_mm256_cmpeq_epi8(Read(text), Read(other)));
  }

  [[LUDUS_AVX2]] static std::uint32_t Equal(const char* text, char wanted) {
    return Mask(_mm256_cmpeq_epi8(Read(text), _mm256_set1_epi8(wanted)));
  }

  // With its second bit flipped a quote becomes a space, so that one comparison finds all but the backslash.
  [[LUDUS_AVX2]] static std::uint32_t Special(const char* text) {
    const __m256i bytes = Read(text);
    const __m256i low = _mm256_cmpgt_epi8(_mm256_set1_epi8(' ' + 1), _mm256_xor_si256(bytes, _mm256_set1_epi8(2)));
    return Mask(_mm256_or_si256(low, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
  }

  // The addition moves the three to the top of the signed range.
  [[LUDUS_AVX2]] static std::uint32_t BracketsAndBackslashes(const char* text) {
    const __m256i moved = _mm256_add_epi8(Read(text), _mm256_set1_epi8(INT8_MAX - ']'));
    return Mask(_mm256_cmpgt_epi8(moved, _mm256_set1_epi8(INT8_MAX - 3)));
  }

  [[LUDUS_AVX2]] static std::uint64_t PrefixXor(std::uint64_t bits) {
    const __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<long long>(bits)), _mm_set1_epi8(-1), 0);
    return static_cast<std::uint64_t>(_mm_cvtsi128_si64(product));
  }

  [[LUDUS_AVX2]] static int NthBit(std::uint64_t bits, int index) {
    return std::countr_zero(_pdep_u64(std::uint64_t{1} << index, bits));
  }

 private:
  [[LUDUS_AVX2]] static __m256i Read(const char* text) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
  }
  [[LUDUS_AVX2]] static std::uint32_t Mask(__m256i bytes) {
    return static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes));
  }
};

template <class Loop>
[[LUDUS_AVX2, gnu::flatten]] auto RunWithAvx2(const Loop& loop) {
  return loop(Avx2Kernel{});
}
#endif

// Calls `loop` with the kernel. All that it calls is compiled into it, but for functions that are marked noinline.
template <class Loop>
auto RunWith([[maybe_unused]] Kernel kernel, const Loop& loop) {
#if defined(__x86_64__)
  if (kernel == Kernel::kBest && Avx2Kernel::IsSupported()) return RunWithAvx2(loop);
#endif
  return loop(PortableKernel{});
}

}  // namespace ludus::trace::chrome_json
