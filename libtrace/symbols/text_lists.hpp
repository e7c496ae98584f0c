#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

// For the lists of addresses and names that the kernel and runtimes write.

namespace ludus::trace::stacks {

// Removes a hexadecimal number and the spaces after it. Zero if there is none.
inline std::uint64_t TakeHex(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  std::uint64_t number = 0;
  line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), number, 16).ptr - line.data());
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return number;
}

// Returns how many bytes the whole lines take.
template <class Visit>
std::size_t ForEachLine(std::string_view text, Visit visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find('\n', start)) != std::string_view::npos; start = end + 1)
    visit(text.substr(start, end - start));
  return start;
}

}  // namespace ludus::trace::stacks
