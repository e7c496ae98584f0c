#pragma once

#include <string_view>

#include "libtrace/model/event.hpp"

// How the model's extras are spelt in Chrome JSON, in ways that other viewers show sensibly or ignore.

namespace ludus::trace::chrome_json {

// The top-level members that hold lists of any length.
inline constexpr std::string_view kEventsKey = "traceEvents";
inline constexpr std::string_view kSamplesKey = "samples";

inline constexpr std::string_view kFrameMarkName = "FrameMark";

// Categories of X events and instants that stand for other kinds.
inline constexpr std::string_view kFrameCategory = "ludus.frame";
inline constexpr std::string_view kLossCategory = "ludus.loss";

// Metadata events. A run's comes after its events; any event after it belongs to the next run.
inline constexpr std::string_view kRunEvent = "ludus_run";
inline constexpr std::string_view kTrackEvent = "ludus_track";

// V8's events. They are carried along for the viewers that know them, with a field that says that their samples have
// become events of their own.
inline constexpr std::string_view kV8Profile = "Profile";
inline constexpr std::string_view kV8Chunk = "ProfileChunk";
inline constexpr std::string_view kSampledField = "ludus_sampled";

// Event fields.
inline constexpr std::string_view kFlagsField = "ludus_flags";
inline constexpr std::string_view kFrameField = "ludus_frame";     // The number of a frame.
inline constexpr std::string_view kPassField = "ludus_pass_ns";    // Makes an instant a GPU pass with no place.
inline constexpr std::string_view kCountField = "ludus_count";     // Of a loss.
inline constexpr std::string_view kIdTextField = "ludus_id_text";  // An id that was not a number.
// The true phase and id of an event that is written with others, because Perfetto would not read it as it is.
inline constexpr std::string_view kPhaseField = "ludus_ph";
inline constexpr std::string_view kIdField = "ludus_id";
inline constexpr std::string_view kLocalIdField = "ludus_local_id";
inline constexpr unsigned kWrittenFlags = kClipped | kEstimated | kNoDuration | kMeasuresInText;

// The async phase that is written for a legacy one. Any other phase stands for itself.
constexpr char StandInFor(char phase) {
  return phase == 'S' ? 'b' : phase == 'F' ? 'e' : phase == 'T' || phase == 'p' ? 'n' : phase;
}

}  // namespace ludus::trace::chrome_json
