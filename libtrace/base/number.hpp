#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/base/int128.hpp"

namespace ludus::trace {

enum class NumberType : std::uint8_t { kUnsigned, kSigned, kReal };

// A counter's value. Integers never pass through a double.
struct Number {
  std::uint64_t bits = 0;
  NumberType type = NumberType::kUnsigned;

  static Number Unsigned(std::uint64_t value) { return {value, NumberType::kUnsigned}; }
  static Number Signed(std::int64_t value) {
    return {static_cast<std::uint64_t>(value), value < 0 ? NumberType::kSigned : NumberType::kUnsigned};
  }
  static Number Real(double value) { return {std::bit_cast<std::uint64_t>(value), NumberType::kReal}; }
  // Exact if 64 bits can hold it.
  static Number Nearest(Int128 value);

  [[nodiscard]] bool IsReal() const { return type == NumberType::kReal; }
  // Not for a real.
  [[nodiscard]] Int128 Integer() const {
    return type == NumberType::kSigned ? Int128{static_cast<std::int64_t>(bits)} : Int128{bits};
  }
  [[nodiscard]] double Approximate() const {
    return IsReal() ? std::bit_cast<double>(bits) : static_cast<double>(Integer());
  }
  // The shortest JSON number that reads back as the same value.
  [[nodiscard]] std::string ToString() const;
};

bool operator<(Number left, Number right);
Number operator+(Number left, Number right);
Number operator-(Number left, Number right);

// The functions below take JSON's number grammar, and give nothing for any other text.

bool IsJsonNumber(std::string_view text);

// An integer wherever the value is one and fits ("1e3", "5.0"); nothing if even a double cannot hold it.
std::optional<Number> ParseNumber(std::string_view text);

// text x 10^shift from its digits, rounded to the nearest integer with halves away from zero; nothing past 64 bits.
std::optional<std::int64_t> ParseScaled(std::string_view text, int shift);

// One spelling for each value, so that 7, 7.0 and 0.7e1 name the same thread.
std::string CanonicalNumber(std::string_view text);

}  // namespace ludus::trace
