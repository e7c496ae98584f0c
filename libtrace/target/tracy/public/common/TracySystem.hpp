#pragma once

#include "../client/ludus_tracy.h"

namespace tracy {

#ifdef TRACY_ENABLE
inline void SetThreadName(const char* name) { ___tracy_set_thread_name(name); }
inline void SetThreadNameWithHint(const char* name, int32_t /*group*/) { ___tracy_set_thread_name(name); }
#else
// They are static so that the linker cannot take them for those of a file that has TRACY_ENABLE.
static inline void SetThreadName(const char* /*name*/) {}
static inline void SetThreadNameWithHint(const char* /*name*/, int32_t /*group*/) {}
#endif

}  // namespace tracy
