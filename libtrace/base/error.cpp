#include "libtrace/base/error.hpp"

#include <system_error>

namespace ludus::trace {

Error SystemError(std::string_view action, int code) {
  return Error{std::string(action) + ": " + std::generic_category().message(code)};
}

}  // namespace ludus::trace
