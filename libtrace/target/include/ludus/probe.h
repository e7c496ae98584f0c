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
LUDUS_PROBE_C_API void ludus_unregister_thread(void) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API uint64_t ludus_mark_frame(void) LUDUS_PROBE_C_OR(0);

/* Gives the id that the next eight take. */
LUDUS_PROBE_C_API uint32_t ludus_register_site(const char* name, const char* category, const char* file, uint32_t line)
    LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API void ludus_begin_site(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_end_site(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_record_instant(uint32_t site) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_sample_counter(uint32_t site, uint64_t value) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_start_flow(uint32_t site, uint64_t flow) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API void ludus_finish_flow(uint32_t site, uint64_t flow) LUDUS_PROBE_C_OR();
/* For a flow that the probe numbers. Zero stands for no flow. */
LUDUS_PROBE_C_API uint64_t ludus_start_numbered_flow(uint32_t site) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API void ludus_finish_numbered_flow(uint32_t site, uint64_t flow) LUDUS_PROBE_C_OR();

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

/* GPU frames. */

enum { LUDUS_GPU_OFF, LUDUS_GPU_TIMING, LUDUS_GPU_STRUCTURE, LUDUS_GPU_WORKLOAD, LUDUS_GPU_VERBOSE };
struct ludus_gpu_ticket {
  uint64_t frame, submission_ticks;
  uint32_t capture;
};
struct ludus_gpu_work {
  uint64_t dispatch_count, indirect_dispatch_count, draw_count, indirect_draw_count;
  uint64_t vertex_count, index_count, instance_count;
  const char* pipeline;
  uint32_t workgroup_size[3];
};
struct ludus_gpu_pass {
  const char* label;
  int is_compute;
  int is_timed; /* Without it the next two are not read. */
  uint64_t begin_ns, end_ns;
  uint32_t query_set_id;
  int is_in_graph; /* Without it the next is not read. */
  uint32_t graph_pass_id;
  const struct ludus_gpu_work* work; /* Or null. */
};
struct ludus_gpu_resource {
  const char* name;
  uint64_t bytes;
};
struct ludus_gpu_graph_pass {
  const char* name;
  const uint32_t* reads;
  size_t read_count;
  const uint32_t* writes;
  size_t write_count;
};
struct ludus_gpu_graph {
  const struct ludus_gpu_graph_pass* passes;
  size_t pass_count;
  const struct ludus_gpu_resource* resources;
  size_t resource_count;
};
struct ludus_gpu_calibration {
  uint64_t device_ns, ticks;
};
LUDUS_PROBE_C_API int ludus_get_gpu_level(void) LUDUS_PROBE_C_OR(LUDUS_GPU_OFF);
LUDUS_PROBE_C_API struct ludus_gpu_ticket ludus_begin_gpu_frame(uint64_t frame)
    LUDUS_PROBE_C_OR((struct ludus_gpu_ticket){0, 0, 0});
/* The graph and the calibration may be null. */
LUDUS_PROBE_C_API int ludus_commit_gpu_frame(const struct ludus_gpu_ticket* ticket, const struct ludus_gpu_pass* passes,
                                             size_t count, const struct ludus_gpu_graph* graph,
                                             const struct ludus_gpu_calibration* calibration) LUDUS_PROBE_C_OR(0);

/* A program's capture of itself. */

struct ludus_trace_health {
  uint64_t events_dropped, chunks_in_use, chunk_capacity, threads_registered, names_refused;
};
struct ludus_recording_hold {
  char label[128];
  char owner[64];
  int64_t started_unix_ns;
  double held_seconds;
};
LUDUS_PROBE_C_API int ludus_begin_capture(size_t max_chunks) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API void ludus_end_capture(void) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API int ludus_has_unexported_trace(void) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API struct ludus_trace_health ludus_get_trace_health(void)
    LUDUS_PROBE_C_OR((struct ludus_trace_health){0, 0, 0, 0, 0});
/* Zero if nothing records. */
LUDUS_PROBE_C_API int ludus_get_recording_hold(struct ludus_recording_hold* hold) LUDUS_PROBE_C_OR(0);

/* The functions from here to the macros are in ludus::probe_export, and in libludus-probe-export-ffi.so. Text, bytes
 * and rows that they give are the caller's, to pass to ludus_free. Null means that there are none. */

LUDUS_PROBE_C_API void ludus_free(void* given) LUDUS_PROBE_C_OR();
/* Why the calling thread's latest call of one of these failed; empty if it did not. Not to be freed. */
LUDUS_PROBE_C_API const char* ludus_last_error(void) LUDUS_PROBE_C_OR("");

LUDUS_PROBE_C_API int ludus_export_perfetto_trace(const char* path) LUDUS_PROBE_C_OR(0);
/* The JSON text, which also ends in a zero byte. `size` may be null. */
LUDUS_PROBE_C_API char* ludus_serialize_perfetto_trace(size_t* size) LUDUS_PROBE_C_OR(NULL);

/* The calls of <ludus/profiler.hpp>; see ludus-profiler(3). Its begin and finish are ludus_begin and ludus_finish. */

struct ludus_profiler_stat {
  const char* name;
  uint64_t count;
  double avg_ms, avg_frame_ms, max_ms;
  int is_live;
};
struct ludus_profiler_count {
  const char* name;
  uint64_t frame, prev_frame, max_frame, total, frames;
};
LUDUS_PROBE_C_API int ludus_profiler_start_capture(const char* label) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API char* ludus_profiler_recording_hold(void) LUDUS_PROBE_C_OR(NULL);
LUDUS_PROBE_C_API char* ludus_profiler_stop_capture(void) LUDUS_PROBE_C_OR(NULL);
LUDUS_PROBE_C_API int ludus_profiler_is_capturing(void) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API char* ludus_profiler_last_capture(void) LUDUS_PROBE_C_OR(NULL);
LUDUS_PROBE_C_API void ludus_profiler_set_capture_folder(const char* folder) LUDUS_PROBE_C_OR();
LUDUS_PROBE_C_API struct ludus_profiler_stat* ludus_profiler_stats(const char* pattern, size_t* count)
    LUDUS_PROBE_C_OR((*count = 0, (struct ludus_profiler_stat*)NULL));
LUDUS_PROBE_C_API struct ludus_profiler_count* ludus_profiler_counters(const char* pattern, size_t* count)
    LUDUS_PROBE_C_OR((*count = 0, (struct ludus_profiler_count*)NULL));
/* Calls the function, even with profiling compiled out, and gives what it gave. */
static inline void* ludus_profiler_measure(const char* name, void* (*function)(void*), void* argument) {
  void* result;
  ludus_begin(name);
  result = function(argument);
  ludus_finish(name);
  return result;
}

/* The calls of <ludus/profiling/session.hpp>; see ludus-session(3). Each accepts a null session. */

struct ludus_session;
struct ludus_session_options {
  int level;            /* LUDUS_GPU_... */
  uint64_t frame_limit; /* Zero: none. */
  const char* note;
  uint64_t byte_budget;                             /* Zero: none. */
  void (*warn)(const char* message, void* context); /* Null: a line on standard error. */
  void* context;
};
LUDUS_PROBE_C_API const char* ludus_gpu_level_name(int level) LUDUS_PROBE_C_OR("off");
/* Null options give the defaults of GpuProfileOptions. */
LUDUS_PROBE_C_API struct ludus_session* ludus_session_start(const struct ludus_session_options* options)
    LUDUS_PROBE_C_OR(NULL);
LUDUS_PROBE_C_API uint64_t ludus_session_frame_count(struct ludus_session* session) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API uint64_t ludus_session_topology_count(struct ludus_session* session) LUDUS_PROBE_C_OR(0);
LUDUS_PROBE_C_API uint64_t ludus_session_byte_count(struct ludus_session* session) LUDUS_PROBE_C_OR(0);
/* Whether the session has ended, after waiting at most this long for it to. */
LUDUS_PROBE_C_API int ludus_session_wait(struct ludus_session* session, uint64_t most_ns) LUDUS_PROBE_C_OR(1);
/* Gives the bytes of the .sgpt file, and destroys the session. */
LUDUS_PROBE_C_API uint8_t* ludus_session_stop(struct ludus_session* session, size_t* size)
    LUDUS_PROBE_C_OR((*size = 0, (uint8_t*)NULL));

#ifdef __cplusplus
}
#endif

/* Macros that register their site once, when it is first recorded. A name is a constant. Other arguments are evaluated
 * only while something records. */

#if !defined(LUDUS_PROFILING_ENABLED) || LUDUS_PROFILING_ENABLED

/* Threads that get here together all register the same name, and so store the same id. */
static inline uint32_t ludus_site_once(uint32_t* slot, const char* name, const char* category, const char* file,
                                       uint32_t line) {
  uint32_t site = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  if (site != 0) return site;
  site = ludus_register_site(name, category, file, line);
  __atomic_store_n(slot, site, __ATOMIC_RELEASE);
  return site;
}
static inline uint32_t ludus_open_span(uint32_t site) {
  ludus_begin_site(site);
  return site;
}
static inline void ludus_close_span(const uint32_t* span) {
  if (*span != 0) ludus_end_site(*span);
}

#define LUDUS_C_PASTE(left, right) left##right
#define LUDUS_C_OPEN(span, slot, attribute, category, name) \
  static uint32_t slot;                                     \
  attribute const uint32_t span =                           \
      ludus_is_capture_active() ? ludus_open_span(ludus_site_once(&slot, name, category, __FILE__, __LINE__)) : 0
#define LUDUS_C_NUMBERED_SCOPE(number, category, name)                                 \
  LUDUS_C_OPEN(LUDUS_C_PASTE(ludus_span_, number), LUDUS_C_PASTE(ludus_slot_, number), \
               __attribute__((cleanup(ludus_close_span), unused)), category, name)
#define LUDUS_C_AT_SITE(name, statement)                                                        \
  do {                                                                                          \
    static uint32_t ludus_slot;                                                                 \
    if (ludus_is_capture_active()) {                                                            \
      const uint32_t ludus_site = ludus_site_once(&ludus_slot, name, NULL, __FILE__, __LINE__); \
      statement;                                                                                \
    }                                                                                           \
  } while (0)

#define LUDUS_C_SCOPE(name) LUDUS_C_NUMBERED_SCOPE(__COUNTER__, NULL, name)
#define LUDUS_C_SCOPE_IN(category, name) LUDUS_C_NUMBERED_SCOPE(__COUNTER__, category, name)
#define LUDUS_C_FUNCTION() LUDUS_C_SCOPE(__func__)
#define LUDUS_C_BEGIN(span, name) LUDUS_C_OPEN(span, ludus_slot_##span, , NULL, name)
#define LUDUS_C_END(span) ludus_close_span(&(span))
#define LUDUS_C_FRAME() ((void)ludus_mark_frame())
#define LUDUS_C_INSTANT(name) LUDUS_C_AT_SITE(name, ludus_record_instant(ludus_site))
#define LUDUS_C_COUNTER(name, value) LUDUS_C_AT_SITE(name, ludus_sample_counter(ludus_site, (uint64_t)(value)))
#define LUDUS_C_FLOW_OUT(name, id)                                       \
  do {                                                                   \
    (id) = 0;                                                            \
    LUDUS_C_AT_SITE(name, (id) = ludus_start_numbered_flow(ludus_site)); \
  } while (0)
#define LUDUS_C_FLOW_IN(name, id) LUDUS_C_AT_SITE(name, ludus_finish_numbered_flow(ludus_site, id))

#else

#define LUDUS_C_SCOPE(name) ((void)0)
#define LUDUS_C_SCOPE_IN(category, name) ((void)0)
#define LUDUS_C_FUNCTION() ((void)0)
#define LUDUS_C_BEGIN(span, name) ((void)0)
#define LUDUS_C_END(span) ((void)0)
#define LUDUS_C_FRAME() ((void)0)
#define LUDUS_C_INSTANT(name) ((void)0)
#define LUDUS_C_COUNTER(name, value) ((void)sizeof(value))
#define LUDUS_C_FLOW_OUT(name, id) ((void)((id) = 0))
#define LUDUS_C_FLOW_IN(name, id) ((void)sizeof(id))

#pragma GCC diagnostic pop
#endif

#endif
