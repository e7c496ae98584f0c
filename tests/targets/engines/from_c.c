#include <pthread.h>
#include <string.h>

#include <ludus/probe.h>

#include "expect.h"

/* The C header's macros, GPU frames, captures, sessions and profiler, in C99, with profiling on or compiled out. */

#if defined(LUDUS_PROFILING_ENABLED) && !LUDUS_PROFILING_ENABLED
enum { ON = 0 };
#else
enum { ON = 1 };
#endif

static int evaluated;

static void* Work(void* result) {
  int count;
  LUDUS_C_FUNCTION();
  for (count = 0; count < 100; ++count) {
    LUDUS_C_SCOPE_IN("jobs", "Step");
    if (count % 2 == 0) continue;
    LUDUS_C_SCOPE("Odd");
  }
  return result;
}

static void UseMacros(void) {
  pthread_t threads[4];
  uint64_t flow;
  int index;
  LUDUS_C_BEGIN(spawning, "Spawn");
  LUDUS_C_FLOW_OUT("Job", flow);
  for (index = 0; index < 4; ++index) pthread_create(&threads[index], NULL, Work, NULL);
  for (index = 0; index < 4; ++index) pthread_join(threads[index], NULL);
  LUDUS_C_FLOW_IN("Job", flow);
  LUDUS_C_END(spawning);
  LUDUS_C_INSTANT("Joined");
  LUDUS_C_COUNTER("Evaluated", ++evaluated);
}

static int CommitFrame(uint64_t frame) {
  const uint32_t first = 0;
  const struct ludus_gpu_resource depth = {"Depth", 4096};
  const struct ludus_gpu_graph_pass node = {"Shadows", NULL, 0, &first, 1};
  const struct ludus_gpu_graph graph = {&node, 1, &depth, 1};
  const struct ludus_gpu_work work = {.draw_count = 5, .pipeline = "depth only"};
  const struct ludus_gpu_pass passes[] = {
      {.label = "Shadows", .is_timed = 1, .begin_ns = 1000, .end_ns = 3000, .is_in_graph = 1, .work = &work},
      {.label = "Untimed", .is_compute = 1}};
  const struct ludus_gpu_ticket ticket = ludus_begin_gpu_frame(frame);
  const struct ludus_gpu_calibration clocks = {0, ticket.submission_ticks};
  return ludus_commit_gpu_frame(&ticket, passes, 2, &graph, &clocks);
}

static void Keep(const char* name, void* bytes, size_t size) {
  FILE* file;
  EXPECT((bytes != NULL) == ON);
  if (bytes == NULL) return;
  file = fopen(name, "wb");
  EXPECT(fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
  ludus_free(bytes);
}

static void Capture(void) {
  struct ludus_recording_hold hold;
  size_t size = 0;
  char* text;
  UseMacros();
  EXPECT(evaluated == 0 && !ludus_get_recording_hold(&hold) && ludus_begin_capture(16) == ON);
  EXPECT(ludus_get_recording_hold(&hold) == ON && ludus_get_trace_health().chunk_capacity == 16 * ON);
  UseMacros();
  ludus_end_capture();
  EXPECT(!ludus_export_perfetto_trace("no/such/file.json") && (strstr(ludus_last_error(), "no/such") != NULL) == ON);
  EXPECT(ludus_has_unexported_trace() == ON && ludus_export_perfetto_trace("macros.json") == ON);

  EXPECT(ludus_begin_capture(1) == ON && CommitFrame(0) == ON);
  ludus_end_capture();
  text = ludus_serialize_perfetto_trace(&size);
  Keep("memory.json", text, size);
}

static void Warn(const char* message, void* count) { *(int*)count += strstr(message, "workload") != NULL; }

static void Session(void) {
  int warnings = 0;
  const struct ludus_session_options options = {LUDUS_GPU_WORKLOAD, 3, "from C", 1, Warn, &warnings};
  struct ludus_session* const session = ludus_session_start(&options);
  size_t size;
  uint8_t* bytes;
  EXPECT(ludus_session_start(NULL) == NULL && ludus_session_wait(session, 0) == !ON);
  EXPECT(strcmp(ludus_gpu_level_name(ludus_get_gpu_level()), ON ? "workload" : "off") == 0);
  EXPECT(CommitFrame(0) + CommitFrame(1) + CommitFrame(2) + CommitFrame(3) == 3 * ON);
  EXPECT(ludus_session_wait(session, UINT64_MAX) && warnings == ON && (ludus_session_byte_count(session) > 0) == ON);
  EXPECT(ludus_session_frame_count(session) == 3 * ON && ludus_session_topology_count(session) == ON);
  bytes = ludus_session_stop(session, &size);
  Keep("session.sgpt", bytes, size);
}

static void Profile(void) {
  size_t count;
  struct ludus_profiler_stat* stats;
  struct ludus_profiler_count* counts;
  char* text;
  ludus_profiler_set_capture_folder(".");
  EXPECT(ludus_profiler_start_capture("from-c") == ON && ludus_profiler_is_capturing() == ON);
  text = ludus_profiler_recording_hold();
  Keep("hold.json", text, text != NULL ? strlen(text) : 0);
  LUDUS_C_FRAME();
  EXPECT(ludus_profiler_measure("job.run", Work, &count) == &count);
  ludus_add_tally("jobs", 3);
  LUDUS_C_FRAME();
  ludus_free(ludus_profiler_stop_capture());
  text = ludus_profiler_last_capture();
  Keep("last.json", text, text != NULL ? strlen(text) : 0);
  stats = ludus_profiler_stats("job.*", &count);
  EXPECT(count == ON && (!ON || (strcmp(stats->name, "job.run") == 0 && stats->avg_ms > 0 && stats->is_live)));
  counts = ludus_profiler_counters("jobs", &count);
  EXPECT(count == ON && (!ON || (counts->prev_frame == 3 && counts->frame == 0)));
  ludus_free(stats);
  ludus_free(counts);
}

int main(void) {
  Capture();
  Session();
  Profile();
  return 0;
}
