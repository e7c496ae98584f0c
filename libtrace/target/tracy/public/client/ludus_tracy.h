#ifndef LUDUS_TRACY_H
#define LUDUS_TRACY_H

/* The functions behind the macros of Tracy.hpp and TracyC.h. Those that begin with ___tracy are the ones that Tracy's
 * manual offers to bindings. ludus-tracy(3) says what each records. */

#include <stddef.h>
#include <stdint.h>

#ifndef TracyFunction
#define TracyFunction __func__
#endif
#ifndef TracyFile
#define TracyFile __FILE__
#endif
#ifndef TracyLine
#define TracyLine __LINE__
#endif
#ifndef TRACY_CALLSTACK
#define TRACY_CALLSTACK 0
#endif
#ifndef TracyConcat
#define TracyConcat(first, second) TracyConcatIndirect(first, second)
#define TracyConcatIndirect(first, second) first##second
#endif

/* For an argument that is accepted and ignored. It still counts as used. */
#define LUDUS_TRACY_IGNORE(argument) (void)(argument)
#define LUDUS_TRACY_LOCATION(variable) TracyConcat(ludus_tracy_location_##variable, __LINE__)
#define LUDUS_TRACY_PRINTF(place) __attribute__((format(printf, place, place + 1)))
/* Without this, GCC warns that a new block is read before it is written. */
#if !defined(__clang__) && __GNUC__ >= 11
#define LUDUS_TRACY_UNREAD __attribute__((access(none, 1)))
#else
#define LUDUS_TRACY_UNREAD
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* It must last, unchanged, as long as the code that uses it. */
struct ___tracy_source_location_data {
  const char* name;
  const char* function;
  const char* file;
  uint32_t line;
  uint32_t color;
};

struct ___tracy_c_zone_context {
  uint32_t id;
  int32_t active;
};

struct __tracy_lockable_context_data;

enum TracyPlotFormatEnum {
  TracyPlotFormatNumber,
  TracyPlotFormatMemory,
  TracyPlotFormatPercentage,
  TracyPlotFormatWatt
};

#ifdef TRACY_ENABLE
#pragma GCC visibility push(default)

/* The location is laid out as above. Zero if nothing records. */
uint32_t ludus_tracy_begin(const void* location);
uint32_t ludus_tracy_begin_transient(uint32_t line, const char* file, size_t file_size, const char* name,
                                     size_t name_size);
void ludus_tracy_end(uint32_t zone);
LUDUS_TRACY_PRINTF(2) void ludus_tracy_format_text(uint32_t zone, const char* format, ...);
LUDUS_TRACY_PRINTF(2) void ludus_tracy_format_name(uint32_t zone, const char* format, ...);
LUDUS_TRACY_PRINTF(1) uint32_t ludus_tracy_enter_section(const char* format, ...);
void ludus_tracy_leave_section(uint32_t section);
void ludus_tracy_log(int severity, const char* text, size_t size);

/* What a wait for a lock is called. */
struct ludus_tracy_lock_name {
  const void* location;
  uint32_t site;
  char custom[60];
};
uint32_t ludus_tracy_begin_wait(struct ludus_tracy_lock_name* lock);
void ludus_tracy_name_lock(struct ludus_tracy_lock_name* lock, const char* name, size_t size);

void ___tracy_startup_profiler(void);
void ___tracy_shutdown_profiler(void);
int32_t ___tracy_profiler_started(void);
int32_t ___tracy_connected(void);
int64_t ___tracy_get_time(void);
void ___tracy_set_thread_name(const char* name);
void ___tracy_fiber_enter(const char* fiber);
void ___tracy_fiber_leave(void);

/* Since Tracy 0.11 a colour follows. */
uint64_t ___tracy_alloc_srcloc(uint32_t line, const char* source, size_t source_size, const char* function,
                               size_t function_size, ...);
uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char* source, size_t source_size, const char* function,
                                    size_t function_size, const char* name, size_t name_size, ...);
struct ___tracy_c_zone_context ___tracy_emit_zone_begin(const struct ___tracy_source_location_data* location,
                                                        int32_t active);
struct ___tracy_c_zone_context ___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data* location,
                                                                  int32_t depth, int32_t active);
struct ___tracy_c_zone_context ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active);
struct ___tracy_c_zone_context ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                                        int32_t active);
void ___tracy_emit_zone_end(struct ___tracy_c_zone_context zone);
void ___tracy_emit_zone_text(struct ___tracy_c_zone_context zone, const char* text, size_t size);
void ___tracy_emit_zone_name(struct ___tracy_c_zone_context zone, const char* name, size_t size);
void ___tracy_emit_zone_value(struct ___tracy_c_zone_context zone, uint64_t value);
void ___tracy_emit_zone_color(struct ___tracy_c_zone_context zone, uint32_t color);

/* A null name means the main frames. */
void ___tracy_emit_frame_mark(const char* name);
void ___tracy_emit_frame_mark_start(const char* name);
void ___tracy_emit_frame_mark_end(const char* name);
void ___tracy_emit_frame_image(const void* image, uint16_t width, uint16_t height, uint8_t offset, int32_t flip);

void ___tracy_emit_plot(const char* name, double value);
void ___tracy_emit_plot_float(const char* name, float value);
void ___tracy_emit_plot_int(const char* name, int64_t value);
void ___tracy_emit_plot_config(const char* name, int32_t format, int32_t step, int32_t fill, uint32_t color);

void ___tracy_emit_message(const char* text, size_t size, int32_t depth);
void ___tracy_emit_messageL(const char* text, int32_t depth);
void ___tracy_emit_messageC(const char* text, size_t size, uint32_t color, int32_t depth);
void ___tracy_emit_messageLC(const char* text, uint32_t color, int32_t depth);
void ___tracy_emit_message_appinfo(const char* text, size_t size);

/* A null pool is the default one. */
LUDUS_TRACY_UNREAD void ludus_tracy_allocated(const void* block, size_t size, const char* pool);
void ludus_tracy_freed(const void* block, const char* pool);
void ludus_tracy_discard(const char* pool);
LUDUS_TRACY_UNREAD void ___tracy_emit_memory_alloc(const void* block, size_t size, int32_t secure);
LUDUS_TRACY_UNREAD void ___tracy_emit_memory_alloc_callstack(const void* block, size_t size, int32_t depth,
                                                             int32_t secure);
LUDUS_TRACY_UNREAD void ___tracy_emit_memory_alloc_named(const void* block, size_t size, int32_t secure,
                                                         const char* pool);
LUDUS_TRACY_UNREAD void ___tracy_emit_memory_alloc_callstack_named(const void* block, size_t size, int32_t depth,
                                                                   int32_t secure, const char* pool);
void ___tracy_emit_memory_free(const void* block, int32_t secure);
void ___tracy_emit_memory_free_callstack(const void* block, int32_t depth, int32_t secure);
void ___tracy_emit_memory_free_named(const void* block, int32_t secure, const char* pool);
void ___tracy_emit_memory_free_callstack_named(const void* block, int32_t depth, int32_t secure, const char* pool);
void ___tracy_emit_memory_discard(const char* pool, int32_t secure);

struct __tracy_lockable_context_data* ___tracy_announce_lockable_ctx(
    const struct ___tracy_source_location_data* location);
void ___tracy_terminate_lockable_ctx(struct __tracy_lockable_context_data* lock);
int32_t ___tracy_before_lock_lockable_ctx(struct __tracy_lockable_context_data* lock);
void ___tracy_after_lock_lockable_ctx(struct __tracy_lockable_context_data* lock);
void ___tracy_after_try_lock_lockable_ctx(struct __tracy_lockable_context_data* lock, int32_t acquired);
void ___tracy_after_unlock_lockable_ctx(struct __tracy_lockable_context_data* lock);
void ___tracy_mark_lockable_ctx(struct __tracy_lockable_context_data* lock,
                                const struct ___tracy_source_location_data* location);
void ___tracy_custom_name_lockable_ctx(struct __tracy_lockable_context_data* lock, const char* name, size_t size);

/* Weak, so that including this header does not by itself need the library. */
__attribute__((weak)) void ludus_tracy_forget_locations(void);

#pragma GCC visibility pop

/* A library may be loaded where another was, and have its locations at the same addresses. */
#if defined(__PIC__) && !defined(__PIE__)
__attribute__((constructor(101))) static void ludus_tracy_on_load(void) {
  if (ludus_tracy_forget_locations) ludus_tracy_forget_locations();
}
#endif
#endif

#ifdef __cplusplus
}
#endif

#endif
