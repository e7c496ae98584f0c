#pragma once

#include <sstream>
#include <string>
#include <vector>

namespace ludus::test {

// A separator at the very end starts no further part.
inline std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

inline std::vector<std::string> LinesOf(const std::string& text) { return Split(text, '\n'); }

}  // namespace ludus::test
