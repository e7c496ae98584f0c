#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libtrace/record/probes/decoding/probe_context.hpp"

namespace ludus::trace {

// An InlineText of a record, with its bounds checked.
struct RecordText {
  probe::Word value;
  std::uint32_t kind;
  std::string_view text;
  std::span<const probe::Word> rest;  // Of the payload.

  static std::optional<RecordText> From(std::span<const probe::Word> payload);
};

// The spans that are open on one thread or fiber.
struct SpanStack {
  struct Open {
    std::uint32_t id;
    StringId name;
    probe::Word cpu_ns;
    std::uint64_t batch_number;
    std::uint32_t index;
    std::uint32_t notes;  // One more than their place, or zero.
  };

  TrackId track{};
  bool of_fiber = false;
  bool suspended = false;  // The innermost span says so.
  std::int64_t time = 0;
  std::vector<Open> open{};
  std::vector<probe::Word> counts{};  // At the begin of each of those.
  // A thread's readings run on through whatever it runs. With these added, they count only this stack's own work.
  std::vector<probe::Word> shifts{};
  std::vector<probe::Word> paused_at{};
};

// Turns the records that belong to a thread or a fiber into events: spans, and the moments inside them.
//
// A begin goes out at once, so that the file has it even if the recorder is killed. If its end comes while the batch
// is still at hand, the two become one span.
class SpanDecoder {
 public:
  explicit SpanDecoder(ProbedProcess& process)
      : process_(process), trace_(process.run.trace), count_words_(process.run.count_types.size()) {}

  static bool Takes(probe::RecordType type);
  // Events added so far may be gone from the next batch that is passed in.
  void ForgetBatch() { ++batch_number_; }
  // At the stack's time. False if no probe writes such a record.
  bool Decode(SpanStack& stack, probe::Head head, std::span<const probe::Word> payload, Batch& batch);

  // These take readings as an end has them. The time between the two is no span's own.
  [[nodiscard]] bool AreReadings(std::span<const probe::Word> words) const;
  void Suspend(SpanStack& stack, std::span<const probe::Word> readings, Batch& batch);
  void Resume(SpanStack& stack, std::span<const probe::Word> readings, Batch& batch);

  // Marks the open spans as having lasted until the stack's time.
  void Abandon(SpanStack& stack, Batch& batch);

 private:
  // What the program has said of an open span.
  struct Notes {
    std::optional<StringId> name;
    bool has_site = true;
    std::string refused_name;
    std::string text;
    std::vector<probe::Word> values;
  };

  bool Begin(SpanStack& stack, std::uint32_t id, ProbeNames::Name name, std::span<const probe::Word> payload,
             Batch& batch);
  bool End(SpanStack& stack, std::uint32_t id, std::span<const probe::Word> payload, Batch& batch);
  void AbandonInnermost(SpanStack& stack, Batch& batch);
  void AddCounts(std::span<const probe::Word> at_begin, std::span<const probe::Word> at_end);
  std::span<const probe::Word> Shifted(const SpanStack& stack, std::span<const probe::Word> payload, std::size_t first);
  bool AddNote(SpanStack& stack, std::uint32_t id, const RecordText& note);
  void Name(Notes& notes, const RecordText& note);
  // Adds them to `arguments_`, and gives the span's name.
  StringId TakeNotes(const SpanStack::Open& open);
  void AddEnd(const SpanStack& stack, const SpanStack::Open& open, StringId name, unsigned flags, Batch& batch);
  bool AddMoment(SpanStack& stack, probe::Head head, std::span<const probe::Word> payload, Batch& batch);

  ProbedProcess& process_;
  Trace& trace_;
  std::size_t count_words_;
  DenseMap<StringId, std::string> caller_arguments_;
  std::vector<Notes> notes_;
  std::vector<std::uint32_t> free_notes_;
  // Of the span that is ending.
  std::vector<Measure> measures_;
  std::string arguments_;
  std::string text_;
  std::vector<probe::Word> shifted_;
  std::uint64_t batch_number_ = 0;
};

}  // namespace ludus::trace
