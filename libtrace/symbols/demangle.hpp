#pragma once

#include <string>
#include <string_view>

namespace ludus::trace::stacks {

// A symbol's function as C++, Rust or D names it, with scopes and template arguments. Left out are the symbol's
// version, the suffixes of the compiler's clones, Rust's hashes, and C++'s return type and parameters.
std::string FunctionNameOf(std::string_view symbol);

bool IsMangled(std::string_view symbol);

}  // namespace ludus::trace::stacks
