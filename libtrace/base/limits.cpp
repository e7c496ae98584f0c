#include "libtrace/base/limits.hpp"

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {

void Limit::Refuse() const {
  throw PastLimit(fmt::format("more than {} {}, which is the limit; {}", most, what, way_out));
}

}  // namespace ludus::trace
