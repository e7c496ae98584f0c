#include "libtrace/symbols/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace ludus::trace::stacks {
namespace {

// The demangler's stack grows with the symbol.
constexpr std::size_t kLongestSymbol = 4096;

std::string_view WithoutSuffixes(std::string_view symbol) {
  for (const char* suffix : {"@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias"}) {
    const std::size_t at = symbol.find(suffix, 1);
    const std::string_view found = at == std::string_view::npos ? "" : symbol.substr(at);
    // In Go, "main.coldStart" is a function of its own.
    if (!found.starts_with(".cold") || found.size() == 5 || found[5] == '.') symbol = symbol.substr(0, at);
  }
  return symbol;
}

std::string_view WithoutParameters(std::string_view name) {
  const std::size_t close = name.rfind(')');
  if (close == std::string_view::npos || name.find_first_of(":>}", close) != std::string_view::npos) return name;
  for (std::size_t at = close, depth = 0; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// Only a template has one. It ends at the last space that is in no bracket and no operator's name.
std::string_view WithoutReturnType(std::string_view name) {
  constexpr std::string_view kOperator = "operator";
  if (!name.ends_with('>')) return name;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < name.size() && depth >= 0; ++at) {
    if (depth == 0 && name.substr(at).starts_with(kOperator)) break;
    if (std::string_view("<({[").find(name[at]) != std::string_view::npos) ++depth;
    if (std::string_view(">)}]").find(name[at]) != std::string_view::npos) --depth;
    if (depth == 0 && name[at] == ' ' && !name.substr(at).starts_with(" const::")) start = at + 1;
  }
  return name.substr(start);
}

// Rust ends a name with a hash that changes from build to build.
std::string_view WithoutHash(std::string_view name) {
  constexpr std::size_t kHashSize = 19;
  if (name.size() <= kHashSize) return name;
  const std::string_view tail = name.substr(name.size() - kHashSize);
  const bool is_hash = tail.starts_with("::h") && tail.find_first_not_of("0123456789abcdef", 3) == std::string::npos;
  return is_hash ? name.substr(0, name.size() - kHashSize) : name;
}

}  // namespace

std::string FunctionNameOf(std::string_view symbol) {
  std::string plain(WithoutSuffixes(symbol));
  if (!plain.starts_with("_Z") || plain.size() > kLongestSymbol) return plain;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? std::string(WithoutHash(WithoutReturnType(WithoutParameters(name.get())))) : plain;
}

}  // namespace ludus::trace::stacks
