#include "converters/pprof/frame_filter.hpp"

#include <algorithm>
#include <array>

namespace ludus::trace::pprof {
namespace {

// The library recurses over an expression, and a counted repetition copies its part. A lookahead is not in pprof's
// syntax, and could take any time. What is left is matched without backtracking.
std::regex Compiled(std::string_view expression) {
  constexpr std::size_t kLongestExpression = 4096;
  constexpr std::ptrdiff_t kMostGroups = 256;
  bool is_safe = expression.size() <= kLongestExpression && std::ranges::count(expression, '(') <= kMostGroups;
  for (std::size_t at = 0; at < expression.size(); at += expression[at] == '\\' ? 2 : 1) {
    const std::string_view rest = expression.substr(at);
    is_safe = is_safe && !rest.starts_with('{') && !rest.starts_with("(?=") && !rest.starts_with("(?!");
  }
  if (!is_safe) throw std::regex_error(std::regex_constants::error_complexity);
  return {expression.begin(), expression.end(),
          std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial};
}

std::string_view WithoutParameters(std::string_view function) {
  constexpr std::array<std::string_view, 2> kPartsOfNames{"(anonymous namespace)", "operator()"};
  if (function.starts_with('.')) function.remove_prefix(1);
  for (std::size_t at = 0; at < function.size(); ++at) {
    for (const std::string_view part : kPartsOfNames) {
      if (function.substr(at).starts_with(part)) at += part.size() - 1;
    }
    if (function[at] == '(') return function.substr(0, at);
  }
  return function;
}

}  // namespace

FrameFilter::FrameFilter(std::string_view drop, std::string_view keep) : drop_(Compiled(drop)) {
  if (!keep.empty()) keep_ = Compiled(keep);
}

bool FrameFilter::Drops(std::string_view function) const {
  const std::string_view name = WithoutParameters(function);
  return std::regex_match(name.begin(), name.end(), drop_) &&
         !(keep_ && std::regex_match(name.begin(), name.end(), *keep_));
}

}  // namespace ludus::trace::pprof
