#include "libtrace/base/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t size;
};

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::array<Unit, 8> kTimeUnits{{{"ns", 1},
                                          {"us", 1000},
                                          {"ms", 1'000'000},
                                          {"s", kSecond},
                                          {"µs", 1000},
                                          {"m", 60 * kSecond},
                                          {"min", 60 * kSecond},
                                          {"h", 3600 * kSecond}}};
constexpr std::array<Unit, 5> kSizeUnits{
    {{"B", 1}, {"KiB", 1L << 10}, {"MiB", 1L << 20}, {"GiB", 1L << 30}, {"TiB", 1L << 40}}};
constexpr std::array<Unit, 5> kAmountUnits{
    {{"", 1}, {"k", 1000}, {"M", 1'000'000}, {"G", kSecond}, {"T", 1000 * kSecond}}};

struct Quantity {
  std::string amount;
  std::string_view unit;
};

Quantity SplitQuantity(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::size_t end = std::min(text.find_first_not_of("-0123456789."), text.size());
  Quantity quantity{std::string(text.substr(0, end)), text.substr(end)};
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  if (text.substr(sign).starts_with('.')) quantity.amount.insert(sign, 1, '0');
  if (quantity.unit.starts_with(' ')) quantity.unit.remove_prefix(1);
  return quantity;
}

std::optional<std::int64_t> Multiply(const std::string& amount, std::int64_t unit) {
  const std::size_t point = amount.find('.');
  const int places = point == std::string::npos ? 0 : std::min(static_cast<int>(amount.size() - point - 1), 9);
  const std::optional<std::int64_t> digits = ParseScaled(amount, places);
  if (!digits) return std::nullopt;
  const Int128 product = Int128{*digits} * unit / *ParseScaled("1", places);
  if (product < INT64_MIN || product > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(product);
}

std::string InBestUnit(double amount, std::span<const Unit> units, std::string_view gap) {
  std::size_t best = 0;
  while (best + 1 < units.size() && std::abs(amount) >= 999.5 * static_cast<double>(units[best].size)) ++best;
  const double scaled = amount / static_cast<double>(units[best].size);
  const double size = std::abs(scaled);
  if (size >= 1e6 || (size < 0.1 && size > 0)) return fmt::format("{:.3g}{}{}", scaled, gap, units[best].name);
  const bool whole = best == 0 && scaled == std::floor(scaled);
  const int places = whole || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}{}", scaled, places, gap, units[best].name);
}

}  // namespace

std::int64_t ParseTime(std::string_view text) {
  if (text == "0") return 0;
  const Quantity quantity = SplitQuantity(text);
  for (const Unit& unit : kTimeUnits) {
    if (unit.name != quantity.unit) continue;
    if (const std::optional<std::int64_t> time = Multiply(quantity.amount, unit.size)) return *time;
  }
  throw Error(fmt::format("'{}' is not a time; write a number and a unit (ns, us, ms, s, min, h), as in 16.6ms", text));
}

std::uint64_t ParseSize(std::string_view text) {
  const Quantity quantity = SplitQuantity(text);
  std::string name(quantity.unit.empty() ? "B" : quantity.unit);
  if (name[0] >= 'a' && name[0] <= 'z') name[0] = static_cast<char>(name[0] - 'a' + 'A');
  if (name[0] != 'B' && (name.size() == 1 || name.substr(1) == "B" || name.substr(1) == "b"))
    name = name.substr(0, 1) + "iB";
  for (const Unit& unit : kSizeUnits) {
    if (unit.name != name) continue;
    const std::optional<std::int64_t> size = Multiply(quantity.amount, unit.size);
    if (size && *size >= 0) return static_cast<std::uint64_t>(*size);
  }
  throw Error(fmt::format("'{}' is not a size; write a number of bytes, or add K, M, G or T, as in 256M", text));
}

std::string FormatTime(double nanoseconds) { return InBestUnit(nanoseconds, std::span(kTimeUnits).first(4), " "); }
std::string FormatSize(double bytes) { return InBestUnit(bytes, kSizeUnits, " "); }
std::string FormatAmount(double amount) { return InBestUnit(amount, kAmountUnits, ""); }

std::string FormatCount(Int128 count) {
  std::string digits = fmt::format("{}", count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t at = digits.size(); at > sign + 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string FormatValue(Number value, std::string_view unit) {
  if (unit == "bytes") return FormatSize(value.Approximate());
  if (unit == "ns") return FormatTime(value.Approximate());
  if (unit == "percent_x100") return fmt::format("{:.2f}%", value.Approximate() / 100);
  return value.IsReal() ? FormatAmount(value.Approximate()) : FormatCount(value.Integer());
}

std::string Plural(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", FormatCount(count), noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

}  // namespace ludus::trace
