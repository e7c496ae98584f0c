// Stands in for the Ludus engine's header of this name, unless that is later on the include path.

#pragma GCC system_header

#if __has_include_next(<ludus/foundation/base/types.h>)
#include_next <ludus/foundation/base/types.h>
#elif !defined(LUDUS_PROBE_ENGINE_TYPES)
#define LUDUS_PROBE_ENGINE_TYPES

#include <cstddef>
#include <cstdint>

namespace ludus::foundation {

using int8 = std::int8_t;
using uint8 = std::uint8_t;
using int16 = std::int16_t;
using uint16 = std::uint16_t;
using int32 = std::int32_t;
using uint32 = std::uint32_t;
using int64 = std::int64_t;
using uint64 = std::uint64_t;
using isize = std::ptrdiff_t;
using usize = std::size_t;
using float32 = float;
using float64 = double;

}  // namespace ludus::foundation

#endif
