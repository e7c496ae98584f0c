#pragma once

#include <optional>
#include <string_view>

#include "libtrace/target/shared/control.hpp"
#include "ludus/profiling/capture.hpp"

// All that the export library and the Lua module use of the probe, as one table. Whatever links the probe has an ELF
// note that leads to the table. So a module that is loaded later works on the program's probe and not on a second one,
// even though the program exports no symbol.
//
// The two sides may be of different releases. So kEntryVersion must rise whenever anything changes that can be reached
// from here, including Region and the virtual functions of the export library's Profiler.

namespace ludus::probe {

struct OwnCaptureRequest {
  std::size_t chunks = kDefaultChunks;
  profiling::GpuProfileLevel level = profiling::GpuProfileLevel::kVerbose;
  std::uint64_t frame_limit = 0;
  std::string_view label{};
  std::string_view owner{};
};

enum class StartOutcome { kStarted, kHeld, kNoMemory };

struct OwnCaptureView {
  Region region;
  Buffer buffer;
  std::uint32_t number;
  bool use_tsc;
  ClockPair began;
  ClockPair ended;
};

struct LiveBlock {
  std::string_view name;
  Word count;
  double avg_ns;
  double avg_frame_ns;
  Word max_ns;
};

struct LiveTally {
  std::string_view name;
  Word frame;
  Word prev_frame;
  Word max_frame;
  Word total;
  Word frames;  // Whole ones, since live figures were first kept.
};

// Its functions must not throw.
struct LiveVisitor {
  void* context;
  void (*block)(void* context, const LiveBlock& figures);
  void (*tally)(void* context, const LiveTally& figures);
};

struct Entry {
  // A stream is a capture whose chunks are read and freed as it goes. Its reader ends it, even if it has stopped.
  StartOutcome (*start_stream)(const OwnCaptureRequest& request);
  void (*halt_own_capture)(std::uint32_t number);  // And waits for writers. Any thread may call it, at any time.
  void (*end_stream)();
  OwnCaptureView (*view_own_capture)();
  void (*discard_exported_capture)();
  bool (*has_unexported_trace)();
  bool (*is_capture_active)();
  std::optional<profiling::RecordingHold> (*recording_hold)();

  // The block's caller is `caller`; or if that is empty, the thread's; or if the thread has none, `fallback`.
  void (*begin)(std::string_view name, std::uint32_t coroutine, std::string_view caller, std::string_view fallback);
  // A block of this coroutine is preferred to a later one of another. With `unwinds`, the blocks that the coroutine has
  // begun since are closed first.
  std::optional<std::uint64_t> (*finish)(std::string_view name, std::uint32_t coroutine, bool unwinds);
  std::string_view (*thread_caller)();
  std::uint64_t (*mark_frame)();
  void (*add_tally)(std::string_view name, std::uint64_t amount);

  void (*keep_live_figures)();
  void (*visit_live_figures)(const LiveVisitor& visitor);

  // The process's one Profiler, whichever copy of the export library made it.
  std::atomic<void*>* profiler;
};

// The note has this name and type. It holds the 32-bit distance from those bits to the function below.
inline constexpr std::string_view kEntryNoteName{"ludus\0", 6};
inline constexpr std::uint32_t kEntryVersion = 1;
extern "C" __attribute__((visibility("hidden"))) const Entry* ludus_probe_entry();

// For the export library. As an archive it links that function, and as a shared library it looks for the note.
const Entry& TheProbe();

}  // namespace ludus::probe
