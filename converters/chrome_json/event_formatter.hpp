#pragma once

#include <cstdint>
#include <queue>
#include <string>
#include <vector>

#include "converters/chrome_json/stack_frames.hpp"
#include "converters/chrome_json/thread_numbers.hpp"
#include "converters/chrome_json/viewer_losses.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// Spells ordered events as entries of the event list, each after ",\n".
class EventFormatter {
 public:
  EventFormatter(const Trace& trace, StackFrameWriter& stack_frames)
      : trace_(trace), stack_frames_(stack_frames), threads_(trace), viewer_losses_(trace) {}

  // What is added to the times of this run. Until it is set, metadata events get the time 0.
  void SetShift(Int128 shift) { shift_ = shift; }

  void Format(const Event& event, std::string_view text, std::string& out);
  // For a sample that goes in a list of its own.
  std::string FormatApart(const Event& sample, std::string_view text);
  // Writes what was waiting for a later event.
  void EndRun(std::string& out);
  // Once its run has ended.
  void DescribeTrack(TrackId track, std::string& out);
  // Metadata events for the threads met since the last call.
  std::string TakeNames() { return threads_.TakeNames(); }
  // A pid and tid for an event that belongs to no thread.
  [[nodiscard]] std::string AnyIds() const { return threads_.AnyIds(); }

  [[nodiscard]] std::uint64_t moved_spans() const { return moved_spans_; }
  [[nodiscard]] const ViewerLosses& viewer_losses() const { return viewer_losses_; }

 private:
  struct AsyncEnd {
    std::int64_t time;
    std::uint64_t sequence;
    TrackId track;
    std::uint64_t id;
    std::string entry;

    // The queue's top is the earliest, and of equals the innermost.
    bool operator<(const AsyncEnd& other) const {
      return time != other.time ? time > other.time : sequence < other.sequence;
    }
  };
  // Samples of one name and time share an entry, whose arguments stay open until another kind of event comes.
  struct OpenCounter {
    std::int64_t time = 0;
    unsigned flags = 0;
    std::vector<TrackId> series;
  };

  void FormatOnThread(const Event& event, const EventText& text, std::string& out);
  void FormatAsync(const Event& event, const EventText& text, std::string& out);
  void FormatCounter(const Event& event, const EventText& text, std::string& out);
  void CloseCounter(std::string& out);
  void EndAsyncSpans(std::int64_t until, std::string& out);

  void Head(std::string_view quoted_name, std::string_view quoted_category, char phase, std::int64_t time,
            const ThreadNumbers::Lane& lane, std::string& out);
  const std::string& QuotedName(StringId name);

  const Trace& trace_;
  StackFrameWriter& stack_frames_;
  ThreadNumbers threads_;
  ViewerLosses viewer_losses_;
  std::deque<std::string> quoted_;
  std::optional<Int128> shift_;
  std::priority_queue<AsyncEnd> async_ends_;
  std::uint64_t async_count_ = 0;
  OpenCounter counter_;
  std::uint64_t moved_spans_ = 0;
};

}  // namespace ludus::trace::chrome_json
