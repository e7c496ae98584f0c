#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/json/view.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::chrome_json {

// One entry of a list, as validated JSON text.
struct RawEvent {
  JsonView name, cat, ph, ts, dur, pid, tid, args;
  std::vector<JsonMember> others;
  std::uint64_t offset = 0;
  std::size_t member_count = 0;

  void Clear() {
    name = {}, cat = {}, ph = {}, ts = {}, dur = {}, pid = {}, tid = {}, args = {};
    others.clear();
    member_count = 0;
  }
  [[nodiscard]] JsonView Other(std::string_view key) const;
};

// Gives entries their meaning, in a Trace of its own. Three things are left for the reader, which sees the whole file:
// a sample's value is the StringId of its stack frame's label, metadata events always have their text, and an event
// with an id has the id's spelling in `value_type`.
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

  // `has_escapes` is false if no backslash is in the text that the entries will come from.
  void Restart(bool has_escapes);
  void AddEvent(const RawEvent& raw);
  void AddSample(const RawEvent& raw);
  void AddNonObject(std::uint64_t offset);

  // What the entry that AddEvent just got became, if that is a span, or half of one, with only the usual fields.
  [[nodiscard]] const Event* PlainSpanFrom(const RawEvent& raw) const;
  [[nodiscard]] StringId frame_category() const { return frame_category_; }

  // Whether it has gathered so many names that a fresh decoder would do better.
  [[nodiscard]] bool IsCrowded() const;

  Result& result() { return result_; }
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  // A token that was interned lately. Neighbouring events mostly share their thread and category.
  struct Recent {
    std::string_view token;
    StringId id{};
  };

  StringId Label(const JsonView& token, StringId fallback);
  StringId Label(const JsonView& token, StringId fallback, Recent& recent);
  StringId RareLabel(const JsonView& token, StringId fallback);
  TrackId ThreadOf(const RawEvent& raw);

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
  Recent pid_, tid_, category_;
  StringId thread_pid_{}, thread_tid_{};
  TrackId thread_{};
  std::vector<std::string_view> understood_;  // Keys of the current entry that need not be carried.
  std::string added_fields_;
  std::string text_;
};

}  // namespace ludus::trace::chrome_json
