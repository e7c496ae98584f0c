#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libtrace/base/int128.hpp"

// One line of folded stacks.

namespace ludus::trace::folded {

// Counts may have fractions, so they are read in units of one over this.
inline constexpr std::int64_t kCountScale = 1'000'000'000;

std::string_view WithoutBlanks(std::string_view line);
bool IsBlankOrComment(std::string_view line);
// Removes the count from the end of a line, with the blanks before it. Without one, the line stays as it is.
std::optional<Int128> TakeCount(std::string_view& line);

// What the lines at the start of a file look like.
struct Survey {
  std::size_t stacks = 0;
  std::size_t others = 0;           // Neither stacks nor comments.
  std::size_t with_callers = 0;     // The stacks that have a semicolon.
  std::size_t with_two_counts = 0;  // Or with a name that ends in a number.
  std::size_t like_names = 0;       // One word, which does not start with a digit or end like a label.
};
// Unless `is_whole`, the last line may be cut off and is left out.
Survey SurveyOf(std::string_view head, bool is_whole);

}  // namespace ludus::trace::folded
