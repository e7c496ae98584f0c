#include "libtrace/base/glob.hpp"

#include <algorithm>

#include "libtrace/base/utf8.hpp"

// Not fnmatch: that one depends on the locale, and stops at a NUL, which names may hold.

namespace ludus::trace {
namespace {

char32_t TakeCharacter(std::string_view& text) {
  const Utf8Character character = DecodeUtf8(text);
  text.remove_prefix(character.size);
  return character.code;
}

bool InSet(std::string_view set, char32_t code) {
  const bool negated = set.starts_with('!') || set.starts_with('^');
  if (negated) set.remove_prefix(1);
  while (!set.empty()) {
    const char32_t low = TakeCharacter(set);
    char32_t high = low;
    if (set.size() > 1 && set[0] == '-') {
      set.remove_prefix(1);
      high = TakeCharacter(set);
    }
    if (code >= low && code <= high) return !negated;
  }
  return negated;
}

// Consumes one element of the pattern, which is not a star.
bool TakeMatches(std::string_view& pattern, char32_t code) {
  const char32_t first = TakeCharacter(pattern);
  if (first == '?') return true;
  if (first == '\\' && !pattern.empty()) return TakeCharacter(pattern) == code;
  const std::size_t close = first == '[' ? pattern.find(']', 1) : std::string_view::npos;
  if (close == std::string_view::npos) return first == code;
  const bool found = InSet(pattern.substr(0, close), code);
  pattern.remove_prefix(close + 1);
  return found;
}

}  // namespace

bool GlobMatches(std::string_view pattern, std::string_view text) {
  if (pattern == text) return true;
  bool starred = false;
  std::string_view after_star;
  std::string_view retry;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      starred = true;
      after_star = pattern;
      retry = text;
    } else if (pattern.empty() || !TakeMatches(pattern, TakeCharacter(text))) {
      if (!starred) return false;
      TakeCharacter(retry);
      pattern = after_star;
      text = retry;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

bool AnyGlobMatches(const std::vector<std::string>& patterns, std::string_view text) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& glob) { return GlobMatches(glob, text); });
}

}  // namespace ludus::trace
