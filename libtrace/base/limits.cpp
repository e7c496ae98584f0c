#include "libtrace/base/limits.hpp"

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {

void Limit::Refuse() const {
  throw PastLimit(
      fmt::format("more than {} {}, which is the limit; split the trace or have its producer write less", most, what));
}

}  // namespace ludus::trace
