#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "libtrace/model/importer.hpp"
#include "libtrace/record/flight/event_ring.hpp"
#include "libtrace/record/process/thread_tracks.hpp"

namespace ludus::trace {

struct RingOptions {
  std::int64_t length_ns = 0;
  std::optional<std::int64_t> trigger_frame_ns{};
};

// Keeps the recent events of one live run, and makes a run of another trace from each window that is triggered. Times
// count from the start of the live run.
//
// Whatever lies in the latest window is given out as soon as it is known. That window stays open for as long as a later
// one could overlap it, and then takes the later one in.
class Windows {
 public:
  Windows(const Trace& live, ThreadTracks& threads, Trace& kept, RingOptions options)
      : live_(live), threads_(threads), kept_(kept), options_(options) {}

  void Add(const Batch& batch);
  // For the window that ends then.
  void Trigger(std::int64_t time);
  // After each batch.
  void Advance(std::int64_t now);
  // Once the live run is over and described. Triggers the last window.
  void Finish();

  // False if there is none.
  bool TakeBatch(Batch& batch);

 private:
  struct Window {
    std::int64_t begin, end;
    std::uint32_t run;
    const char* trigger;  // The first, if several were joined.
    Importer importer;
    std::map<TrackId, std::pair<int, TrackId>> threads{};  // The thread that a live track last stood for, and its copy.
    // By position: the spans whose begins have been given out, and whose ends not, with the names that they had then.
    std::map<std::uint64_t, StringId> begun{};
  };
  struct OpenSpan {
    Event begin;
    std::string text;
  };

  void Add(const Event& event, std::string_view text);
  void End(const Event& end, std::string_view text);
  void NoteFrame(const Event& event);
  void Keep(std::int64_t begin, std::int64_t end, const char* trigger);
  void Open(std::int64_t begin, std::int64_t end, const char* trigger);
  void Close(bool is_last);
  void Describe(bool is_last);
  // True if the event is still needed.
  bool Offer(const Event& event, std::string_view text);
  void BeginOpenSpans();
  void GiveOut(Event event, std::string_view text);
  void MapThread(TrackId track);
  [[nodiscard]] std::int64_t TimeAfterFrame() const;

  const Trace& live_;
  ThreadTracks& threads_;
  Trace& kept_;
  RingOptions options_;
  EventRing ring_;
  std::int64_t whole_since_ = 0;  // The ring has all that ended since.
  std::int64_t overflowed_until_ = INT64_MIN;
  std::int64_t next_recycling_ = 0;
  std::map<TrackId, std::vector<OpenSpan>> open_;
  std::map<TrackId, Event> lasting_readings_;
  std::map<TrackId, Event> last_marks_;  // By process.
  std::optional<Window> window_;
  std::deque<Batch> out_;
  std::uint64_t position_ = 0;
  bool saw_frames_ = false;
};

}  // namespace ludus::trace
