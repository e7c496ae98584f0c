#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/base/number.hpp"

namespace ludus::trace {

// Nanoseconds from "16.6ms". The unit is required, except for zero. Throws Error.
std::int64_t ParseTime(std::string_view text);
// Bytes from "256M" or "1.5GiB"; K, M, G and T are powers of 1024. Throws Error.
std::uint64_t ParseSize(std::string_view text);

// Three significant digits, for people.
std::string FormatTime(double nanoseconds);
std::string FormatSize(double bytes);
std::string FormatAmount(double amount);
// Every digit, in groups of three.
std::string FormatCount(Int128 count);
// Whichever of these suits a series' unit.
std::string FormatValue(Number value, std::string_view unit);
// "1 run", "2 runs".
std::string Plural(std::uint64_t count, std::string_view noun);

}  // namespace ludus::trace
