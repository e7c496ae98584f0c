#ifndef LUDUS_PROBE_H
#define LUDUS_PROBE_H

/* The probe for C, and for any language that can call C: those load libludus-probe-ffi.so. Each function does what its
 * namesake in <ludus/profiling.hpp> does; ludus-probe(3) is the reference. Strings end in a zero byte, are copied, and
 * may be null, which means empty. */

#include <stddef.h>
#include <stdint.h>

#if !defined(LUDUS_PROFILING_ENABLED) || LUDUS_PROFILING_ENABLED
#define LUDUS_PROBE_C_API __attribute__((visibility("default")))
#define LUDUS_PROBE_C_OR(...)
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wpedantic"
#define LUDUS_PROBE_C_API static inline
#define LUDUS_PROBE_C_OR(...) \
  { return __VA_ARGS__; }
#endif

#ifdef __cplusplus
extern "C" {
#endif

LUDUS_PROBE_C_API int ludus_is_capture_active(void) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API uint64_t ludus_now_ticks(void) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API void ludus_register_thread(const char* name) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API uint64_t ludus_mark_frame(void) LUDUS_PROBE_C_OR(0);

/* Gives the id that the next six take. */
LUDUS_PROBE_C_API uint32_t ludus_register_site(const char* name, const char* category, const char* file, uint32_t line)
    LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API void ludus_begin_site(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_end_site(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_record_instant(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_sample_counter(uint32_t site, uint64_t value) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_start_flow(uint32_t site, uint64_t flow) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_finish_flow(uint32_t site, uint64_t flow) LUDUS_PROBE_C_OR();

LUDUS_PROBE_C_API void ludus_enter_fiber(const void* fiber, const char* name) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_leave_fiber(void) LUDUS_PROBE_C_OR();

LUDUS_PROBE_C_API void ludus_begin(const char* name) LUDUS_PROBE_C_OR();
/* The block's nanoseconds, or -1 if there was none to finish. */
LUDUS_PROBE_C_API int64_t ludus_finish(const char* name) LUDUS_PROBE_C_OR(-1);
LUDUS_PROBE_C_API void ludus_set_caller(const char* key) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_add_tally(const char* name, uint64_t amount) LUDUS_PROBE_C_OR();

enum { LUDUS_GAUGE_COUNT, LUDUS_GAUGE_BYTES, LUDUS_GAUGE_NANOSECONDS, LUDUS_GAUGE_SIGNED, LUDUS_GAUGE_REAL };
enum { LUDUS_GAUGE_LEVEL, LUDUS_GAUGE_CUMULATIVE, LUDUS_GAUGE_CAPACITY };
struct ludus_gauge_value {
  uint32_t id;
  uint32_t is_real; /* 0 or 1 */
  union {
    uint64_t integer;
    double real;
  } value;
};
LUDUS_PROBE_C_API int ludus_declare_gauge(uint16_t id, const char* name, int kind, int behaviour,
                                          const char* bounded_by) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API int ludus_declare_capacity(uint16_t id, const char* name, int kind, uint64_t capacity)
    LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API int ludus_record_gauges(const struct ludus_gauge_value* values, size_t count) LUDUS_PROBE_C_OR(0);

/* A domain lasts as long as the process. Null, which the others accept, if the name is taken or there are too many. */
struct ludus_domain;
LUDUS_PROBE_C_API struct ludus_domain* ludus_create_domain(const char* name) LUDUS_PROBE_C_OR(NULL);
LUDUS_PROBE_C_API void ludus_domain_allocated(struct ludus_domain* domain, uint64_t bytes) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_domain_freed(struct ludus_domain* domain, uint64_t bytes) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_domain_failed(struct ludus_domain* domain) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_domain_rejected(struct ludus_domain* domain) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API int ludus_record_memory_gauges(void) LUDUS_PROBE_C_OR(0);

#ifdef __cplusplus
}
#endif

#if defined(LUDUS_PROFILING_ENABLED) && !LUDUS_PROFILING_ENABLED
#pragma GCC diagnostic pop
#endif

#endif
