#include "libtrace/base/number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

namespace ludus::trace {
namespace {

// digits x 10^exponent, where the digits are those of `whole` and then `fraction`.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  std::int64_t exponent = 0;

  [[nodiscard]] std::int64_t Length() const { return static_cast<std::int64_t>(whole.size() + fraction.size()); }
  [[nodiscard]] int Digit(std::int64_t index) const {
    if (index < 0 || index >= Length()) return 0;
    const auto at = static_cast<std::size_t>(index);
    return (at < whole.size() ? whole[at] : fraction[at - whole.size()]) - '0';
  }
  [[nodiscard]] std::int64_t FirstNonZero(std::int64_t from) const {
    while (from < Length() && Digit(from) == 0) ++from;
    return from;
  }
};

std::string_view TakeDigits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<Decimal> Split(std::string_view text) {
  Decimal decimal;
  decimal.negative = Take(text, '-');
  decimal.whole = TakeDigits(text);
  if (decimal.whole.empty() || (decimal.whole.size() > 1 && decimal.whole[0] == '0')) return std::nullopt;
  if (Take(text, '.') && (decimal.fraction = TakeDigits(text)).empty()) return std::nullopt;
  if (Take(text, 'e') || Take(text, 'E')) {
    const bool negative = !Take(text, '+') && Take(text, '-');
    const std::string_view digits = TakeDigits(text);
    if (digits.empty()) return std::nullopt;
    constexpr std::int64_t kBeyondAnyRange = 1'000'000'000'000;
    for (const char digit : digits) decimal.exponent = std::min(decimal.exponent * 10 + digit - '0', kBeyondAnyRange);
    if (negative) decimal.exponent = -decimal.exponent;
  }
  decimal.exponent -= static_cast<std::int64_t>(decimal.fraction.size());
  return text.empty() ? std::optional(decimal) : std::nullopt;
}

// Nothing if the result has more than 20 digits.
std::optional<Int128> Round(const Decimal& decimal, int shift) {
  const std::int64_t first = decimal.FirstNonZero(0);
  if (first == decimal.Length()) return 0;
  const std::int64_t point = decimal.Length() + decimal.exponent + shift;
  if (point - first > 20) return std::nullopt;
  Int128 value = 0;
  for (std::int64_t index = first; index < point; ++index) value = value * 10 + decimal.Digit(index);
  if (decimal.Digit(point) >= 5) ++value;
  return decimal.negative ? -value : value;
}

long double Widen(Number number) {
  return number.IsReal() ? static_cast<long double>(number.Approximate()) : static_cast<long double>(number.Integer());
}

}  // namespace

Number Number::Nearest(Int128 value) {
  if (value < INT64_MIN || value > Int128{UINT64_MAX}) return Real(static_cast<double>(value));
  return value < 0 ? Signed(static_cast<std::int64_t>(value)) : Unsigned(static_cast<std::uint64_t>(value));
}

std::string Number::ToString() const {
  if (!IsReal()) return fmt::format("{}", Integer());
  return std::isfinite(Approximate()) ? fmt::format("{}", Approximate()) : "null";
}

bool operator<(Number left, Number right) {
  return left.IsReal() || right.IsReal() ? Widen(left) < Widen(right) : left.Integer() < right.Integer();
}

Number operator+(Number left, Number right) {
  if (left.IsReal() || right.IsReal()) return Number::Real(left.Approximate() + right.Approximate());
  return Number::Nearest(left.Integer() + right.Integer());
}

Number operator-(Number left, Number right) {
  if (left.IsReal() || right.IsReal()) return Number::Real(left.Approximate() - right.Approximate());
  return Number::Nearest(left.Integer() - right.Integer());
}

bool IsJsonNumber(std::string_view text) { return Split(text).has_value(); }

std::optional<Number> ParseNumber(std::string_view text) {
  const std::optional<Decimal> decimal = Split(text);
  if (!decimal) return std::nullopt;
  const std::int64_t point = decimal->Length() + decimal->exponent;
  if (decimal->FirstNonZero(std::max<std::int64_t>(point, 0)) >= decimal->Length()) {
    if (const std::optional<Int128> whole = Round(*decimal, 0)) return Number::Nearest(*whole);
  }
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{}) return Number::Real(value);
  const bool too_small = point <= decimal->FirstNonZero(0);
  return too_small ? std::optional(Number{}) : std::nullopt;
}

std::optional<std::int64_t> ParseScaled(std::string_view text, int shift) {
  const std::optional<Decimal> decimal = Split(text);
  const std::optional<Int128> value = decimal ? Round(*decimal, shift) : std::nullopt;
  if (!value || *value < INT64_MIN || *value > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string CanonicalNumber(std::string_view text) {
  constexpr std::int64_t kLongestExpansion = 100;
  const std::optional<Decimal> decimal = Split(text);
  if (!decimal || std::abs(decimal->exponent) > kLongestExpansion) return std::string(text);
  const std::int64_t first = decimal->FirstNonZero(0);
  if (first == decimal->Length()) return "0";
  const std::int64_t point = decimal->Length() + decimal->exponent;
  std::int64_t end = decimal->Length();
  while (decimal->Digit(end - 1) == 0) --end;
  std::string result = decimal->negative ? "-" : "";
  for (std::int64_t index = std::min(first, point - 1); index < std::max(end, point); ++index) {
    if (index == point) result += '.';
    result += static_cast<char>('0' + decimal->Digit(index));
  }
  return result;
}

}  // namespace ludus::trace
