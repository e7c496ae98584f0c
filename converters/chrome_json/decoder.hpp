#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "converters/chrome_json/raw_event.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// Turns entries into events, in a Trace of its own. Three things can be settled only by the reader, which sees the
// whole file, so they are passed on in a provisional form:
//
//   - A sample's value is the StringId of its stack frame's label, and not yet a StackId.
//   - A metadata event keeps its text, even if text was not asked for.
//   - An event with an id says in `value_type` how the id was spelt.
class Decoder {
 public:
  static constexpr NumberType kDecimalId = NumberType::kSigned;
  static constexpr NumberType kOtherId = NumberType::kReal;
  // Of a "P" event that V8Profiles must be given, and that always has its text.
  static constexpr NumberType kUnreadProfile = NumberType::kReal;

  struct Result {
    Batch batch;
    Defects defects;
    bool saw_entry = false;
    bool saw_phase = false;
    bool truncated = false;
  };

  explicit Decoder(bool keep_text);

  // Empties the result.
  void Restart();
  [[gnu::noinline]] void AddEvent(const RawEvent& raw);
  [[gnu::noinline]] void AddSample(const RawEvent& raw);
  void AddNonObject(std::uint64_t offset);

  // Whether it has gathered so many names that a fresh decoder would do better.
  [[nodiscard]] bool IsCrowded() const;

  LabelReader& labels() { return labels_; }
  Result& result() { return result_; }
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  StringId Label(JsonView token);
  TrackId ThreadOf(const RawEvent& raw);
  std::string_view LabelText(JsonView token);

  // Each returns why the event is unusable, or nothing.
  const char* Decode(const RawEvent& raw, char phase, Event& event);
  const char* DecodeSpan(const RawEvent& raw, char phase, Event& event);
  const char* DecodeIdentified(const RawEvent& raw, char phase, Event& event);
  const char* DecodeInstant(const RawEvent& raw, Event& event);
  void DecodeSample(const RawEvent& raw, Event& event);
  void DecodeV8Profile(const RawEvent& raw, Event& event);
  void AddCounters(const RawEvent& raw, Event event);
  void DecodeRareFields(const RawEvent& raw, Event& event);
  void SetId(JsonView id, Event& event);
  void AttachText(const RawEvent& raw, Event& event, JsonView args);

  bool keep_text_;
  bool has_escapes_ = true;
  Trace trace_;
  Result result_;
  StringId zero_, no_name_, frame_mark_, frame_category_, loss_category_;
  LabelReader labels_{trace_.strings};
  std::uint64_t thread_key_ = UINT64_MAX;  // Of the last thread. Neighbouring events mostly share theirs.
  TrackId thread_{};
  DenseMap<std::uint64_t, TrackId> threads_;  // By the labels of pid and tid.
  TrackKey async_key_;                        // Of the last async track.
  TrackId async_track_{};
  std::vector<std::string_view> understood_;  // Keys of the current entry that need not be carried.
  std::vector<JsonMember> series_;
  std::string added_fields_;
  std::string text_;
  std::string label_;
};

}  // namespace ludus::trace::chrome_json
