#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "libtrace/analysis/frames/frame_work.hpp"
#include "libtrace/analysis/series/counter_table.hpp"
#include "libtrace/order/frame_clock.hpp"

namespace ludus::trace {

// One frame, and all that began in it on any thread.
struct Frame {
  using Work = FrameWork::Work;

  std::uint64_t sequence = 0;  // Among all frames of the trace, by start.
  std::uint32_t run = 0;
  TrackId process{};
  std::uint64_t index = 0;
  std::int64_t begin = 0;
  std::optional<std::int64_t> duration;  // A GPU frame without timestamps has none.
  FrameWork work;
  // By series: the last reading, or the sum of rises or tallies.
  DenseMap<std::uint64_t, Number> gauges;
};

// Gathers spans and counter samples into frames, and hands each frame over once the next has begun and all its spans
// have closed. So frames may come out of order, and only the few that are still waiting take memory.
class FrameTracker {
 public:
  // Keeps a frame waiting for one of its spans.
  enum class Ticket : std::uint32_t { kNone = UINT32_MAX };

  FrameTracker(const Trace& trace, std::function<void(const Frame&)> on_frame)
      : trace_(trace), on_frame_(std::move(on_frame)) {}

  void BeginRun(std::uint32_t run);
  // After every span has closed.
  void EndRun();

  void AddFrameEvent(const Event& event);
  // A sample between two ticks counts for the earlier one: engines take their snapshot just after a tick. A rise
  // that may have come in frames before this one is left out of it.
  void AddReading(const Event& sample, const CounterTable::Reading& reading, Behaviour behaviour);

  // Of a cumulative series, over all the frames that went by, whether or not they were sampled or even kept.
  [[nodiscard]] std::optional<double> RisePerFrame(std::uint32_t series) const;

  [[gnu::always_inline]] Ticket OpenSpan(const Event& span) {
    const Ticket ticket = Current(span.track);
    if (ticket == Ticket::kNone) return ticket;
    Slot& slot = *slots_[Index(ticket)];
    if (span.time > slot.last_moment) return Ticket::kNone;
    ++slot.waiting_for;
    return ticket;
  }

  // GPU frames may overlap, so a pass joins the frame that it names if that is still running.
  Ticket OpenPass(const Event& pass, std::uint64_t frame_index);

  // For a caller that only wants to know which frame a span is in: gives the ticket back.
  std::optional<std::uint64_t> Redeem(Ticket ticket) {
    if (ticket == Ticket::kNone) return std::nullopt;
    const std::uint64_t index = slots_[Index(ticket)]->frame.index;
    Release(ticket);
    return index;
  }
  // The frame that a counter's sample would count for now.
  std::optional<std::uint64_t> IndexOn(TrackId track) {
    const Ticket ticket = Current(track);
    return ticket == Ticket::kNone ? std::nullopt : std::optional(slots_[Index(ticket)]->frame.index);
  }

  [[gnu::always_inline]] void CloseSpan(Ticket ticket, std::uint32_t group, std::int64_t total_ns,
                                        std::int64_t self_ns) {
    if (ticket == Ticket::kNone) return;
    FrameWork& work = slots_[Index(ticket)]->frame.work;
    work.Note(group, 1, total_ns, self_ns);
    if (work.Crowded()) [[unlikely]] {
      work.AddUp(places_);
    }
    Release(ticket);
  }

 private:
  struct Slot {
    Frame frame;
    std::int64_t last_moment = 0;
    std::uint64_t waiting_for = 0;  // Its open spans, and one more while it is the current frame.
    bool of_gpu = false;
    bool whole = false;  // After the last mark of a run there is no frame.
  };

  struct Rise {
    double amount = 0;
    double frames = 0;
  };

  [[gnu::always_inline]] Ticket Current(TrackId track) {
    const TrackId owner = clock_->OwnerOf(track);
    return owner == TrackId::kNone ? Ticket::kNone : current_[Index(owner)];
  }
  void Release(Ticket ticket) {
    if (--slots_[Index(ticket)]->waiting_for == 0) Deliver(ticket);
  }
  void Deliver(Ticket ticket);

  const Trace& trace_;
  std::function<void(const Frame&)> on_frame_;
  std::optional<FrameClock> clock_;
  std::uint32_t run_ = 0;
  std::uint64_t sequence_ = 0;
  std::vector<Ticket> current_;  // By process.
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::optional<std::uint64_t>> sampled_in_;  // By track: the frame of its latest sample.
  std::vector<Rise> rises_;                               // By series.
  FrameWork::Places places_;
  std::vector<Ticket> free_;
  std::vector<Ticket> overtaken_;  // GPU frames that were still running when the next began.
};

}  // namespace ludus::trace
