#include "converters/folded/line.hpp"

#include <algorithm>

#include "converters/folded/folded.hpp"
#include "libtrace/base/number.hpp"

namespace ludus::trace::folded {
namespace {

constexpr std::string_view kBlanks = " \t\r";

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

// As 12, 012, 12., 1.5, .5, or 1e+06, which is how awk prints a million.
std::optional<Int128> CountIn(std::string_view word) {
  constexpr int kScaleDigits = 9;
  Int128 whole = 0;
  std::size_t digits = 0;
  for (; digits < word.size() && IsDigit(word[digits]) && whole <= INT64_MAX; ++digits)
    whole = whole * 10 + (word[digits] - '0');
  const std::string_view rest = word.substr(digits);
  if (whole > INT64_MAX || word.empty() || word == "." || (digits == 0 && word[0] != '.')) return std::nullopt;
  if (rest.empty() || rest == ".") return whole * kCountScale;
  if (rest.find_first_of("eE") != std::string_view::npos) {
    if (const std::optional<std::int64_t> scaled = ParseScaled(word, kScaleDigits)) return *scaled;
    const std::optional<std::int64_t> large = ParseScaled(word, 0);
    return large ? std::optional(Int128{*large} * kCountScale) : std::nullopt;
  }
  const std::optional<std::int64_t> fraction =
      rest[0] == '.' ? ParseScaled("0" + std::string(rest), kScaleDigits) : std::nullopt;
  return fraction ? std::optional(whole * kCountScale + *fraction) : std::nullopt;
}

// A stack may start with "[unknown]" or "{main}", but not as a trace in JSON does.
bool StartsLikeJson(std::string_view head) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = head.find_first_not_of(kSpace);
  if (first == std::string_view::npos || (head[first] != '[' && head[first] != '{')) return false;
  const std::size_t second = head.find_first_not_of(kSpace, first + 1);
  return second != first + 1 || std::string_view("\"{[").find(head[second]) != std::string_view::npos;
}

}  // namespace

std::string_view WithoutBlanks(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(kBlanks), line.size()));
  return line.substr(0, line.find_last_not_of(kBlanks) + 1);
}

// "#private;draw 3" is a stack: JavaScript has such names.
bool IsBlankOrComment(std::string_view line) {
  if (line.empty() || line.starts_with("# ") || line.starts_with("// ")) return true;
  return (line.starts_with('#') || line.starts_with("//")) && !TakeCount(line);
}

std::optional<Int128> TakeCount(std::string_view& line) {
  const std::size_t start = line.find_last_of(kBlanks) + 1;
  const std::optional<Int128> count = CountIn(line.substr(start));
  if (count) line = WithoutBlanks(line.substr(0, start));
  return count;
}

Survey SurveyOf(std::string_view head, bool is_whole) {
  if (!is_whole) head = head.substr(0, head.rfind('\n') + 1);
  Survey survey;
  while (!head.empty()) {
    const std::size_t end = std::min(head.find('\n'), head.size());
    std::string_view line = WithoutBlanks(head.substr(0, end));
    head.remove_prefix(std::min(end + 1, head.size()));
    if (IsBlankOrComment(line)) continue;
    if (!TakeCount(line)) {
      ++survey.others;
      continue;
    }
    if (line.empty()) continue;
    ++survey.stacks;
    if (line.find(';') != std::string_view::npos) ++survey.with_callers;
    if (std::string_view rest = line; TakeCount(rest) && !rest.empty()) {
      ++survey.with_two_counts;
      line = rest;
    }
    if (line.find_first_of(kBlanks) == std::string_view::npos && !IsDigit(line[0]) &&
        std::string_view(":=,").find(line.back()) == std::string_view::npos) {
      ++survey.like_names;
    }
  }
  return survey;
}

// Many texts have lines that end in a number. So nearly all lines must, and they must look like stacks as well.
bool Recognises(std::string_view head) {
  constexpr std::size_t kStacksForEachOther = 4;
  constexpr std::size_t kBytesForEachControl = 50;  // A name may have the odd one.
  constexpr std::ptrdiff_t kFramesOfLongLine = 16;
  const auto is_binary = [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t'; };
  const auto binary_bytes = static_cast<std::size_t>(std::ranges::count_if(head, is_binary));
  if (StartsLikeJson(head) || binary_bytes * kBytesForEachControl > head.size()) return false;
  const bool is_whole = head.size() < kHeadBytes;
  const Survey survey = SurveyOf(head, is_whole);
  // One deep stack can fill the whole head.
  if (survey.stacks + survey.others == 0) return !is_whole && std::ranges::count(head, ';') >= kFramesOfLongLine;
  if (survey.with_callers > 0 && survey.with_callers * kStacksForEachOther >= survey.stacks - survey.like_names)
    return survey.stacks >= kStacksForEachOther * survey.others;
  return survey.others == 0 && 2 * survey.like_names >= survey.stacks;
}

}  // namespace ludus::trace::folded
