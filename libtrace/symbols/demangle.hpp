#pragma once

#include <string>
#include <string_view>

namespace ludus::trace::stacks {

// A symbol's function as its source names it, with scopes and template arguments. The return type, the parameters, the
// symbol's version and the suffixes of the compiler's clones are left out.
std::string FunctionNameOf(std::string_view symbol);

}  // namespace ludus::trace::stacks
