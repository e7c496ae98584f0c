#ifndef LUDUS_TRACY_GPU_H
#define LUDUS_TRACY_GPU_H

/* The GPU functions of Tracy's C interface, which are accepted and ignored. */

#include <stdint.h>

/* clang-format off */
struct ___tracy_gpu_new_context_data { int64_t gpuTime; float period; uint8_t context; uint8_t flags; uint8_t type; };
struct ___tracy_gpu_context_name_data { uint8_t context; const char* name; uint16_t len; };
struct ___tracy_gpu_zone_begin_data { uint64_t srcloc; uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_zone_end_data { uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_time_data { int64_t gpuTime; uint16_t queryId; uint8_t context; };
struct ___tracy_gpu_time_sync_data { int64_t gpuTime; uint8_t context; };
struct ___tracy_gpu_calibration_data { int64_t gpuTime; int64_t cpuDelta; uint8_t context; };

#define LUDUS_TRACY_GPU(function, data)                                                                     \
  static inline void ___tracy_emit_gpu_##function(struct ___tracy_gpu_##data##_data what) { (void)what; }   \
  static inline void ___tracy_emit_gpu_##function##_serial(struct ___tracy_gpu_##data##_data what) { (void)what; }
LUDUS_TRACY_GPU(new_context, new_context)
LUDUS_TRACY_GPU(context_name, context_name)
LUDUS_TRACY_GPU(zone_begin, zone_begin)
LUDUS_TRACY_GPU(zone_begin_alloc, zone_begin)
LUDUS_TRACY_GPU(zone_end, zone_end)
LUDUS_TRACY_GPU(time, time)
LUDUS_TRACY_GPU(time_sync, time_sync)
LUDUS_TRACY_GPU(calibration, calibration)
#undef LUDUS_TRACY_GPU
/* clang-format on */

#endif
