#include "libtrace/symbols/demangle.hpp"

#include <cstdlib>
#include <memory>

#define HAVE_DECL_BASENAME 1  // Without this, libiberty declares a basename that clashes with the C library's.
#include <libiberty/demangle.h>

namespace ludus::trace::stacks {
namespace {

// The demanglers' stacks grow with the symbol.
constexpr std::size_t kLongestSymbol = 4096;
// Rust's symbols refer back to their own parts, so a short one can stand for a name of any length.
constexpr std::size_t kLongestName = 64U << 10U;

// A clone's suffix is followed by a number or by another suffix. In Go, "main.coldStart" is a function of its own.
std::string_view WithoutSuffixes(std::string_view symbol) {
  symbol = symbol.substr(0, symbol.find('@', 1));
  for (const std::string_view suffix :
       {".cold", ".part", ".isra", ".constprop", ".lto_priv", ".llvm", ".__uniq", ".localalias"}) {
    const std::size_t at = symbol.find(suffix, 1);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = symbol.substr(at + suffix.size());
    if (rest.empty() || (rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9'))
      symbol = symbol.substr(0, at);
  }
  return symbol;
}

void AppendPiece(const char* piece, std::size_t size, void* name) {
  std::string& text = *static_cast<std::string*>(name);
  if (text.size() < kLongestName) text.append(piece, size);
}

}  // namespace

bool IsMangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || symbol.starts_with("_D");
}

std::string FunctionNameOf(std::string_view symbol) {
  std::string plain(WithoutSuffixes(symbol));
  if (!IsMangled(plain) || plain.size() > kLongestSymbol) return plain;
  // Rust is asked first, since its older symbols are also valid C++.
  if (std::string name; rust_demangle_callback(plain.c_str(), 0, AppendPiece, &name) != 0) return name;
  if (std::string name; cplus_demangle_v3_callback(plain.c_str(), DMGL_NO_RECURSE_LIMIT, AppendPiece, &name) != 0)
    return name;
  const std::unique_ptr<char, void (*)(void*)> name(dlang_demangle(plain.c_str(), DMGL_DLANG), std::free);
  return name ? name.get() : plain;
}

}  // namespace ludus::trace::stacks
