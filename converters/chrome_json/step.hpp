#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "converters/chrome_json/raw_event.hpp"

namespace ludus::trace::chrome_json {

// A part of a template: literal text, and perhaps a hole after it. See Templates. A member here is one of the entry's
// own, not of a nested object.
struct alignas(32) Step {
  enum class Hole : std::uint8_t { kNone, kValue, kKey, kLabels };

  std::array<char, 32> head{};  // The start of the literal.
  std::uint32_t past_head = 0;  // Bit n is set if the literal has no byte n.
  std::uint8_t size = 0;        // Of the literal.
  Hole hole = Hole::kNone;
  const char* literal = nullptr;

  Step* next = nullptr;         // The first step to try after this one.
  Step* alternative = nullptr;  // The step to try if this one does not match.
  std::uint32_t matches = 0;

  bool begins_member = false;
  bool ends_member = false;
  bool ends_entry = false;
  std::uint8_t key_at = 0;  // In the literal.
  std::uint8_t key_size = 0;
  std::uint8_t key_to_value = 0;
  RawEvent::Field field = nullptr;

  // How to find the end of a run of labels: pass this many quotes, and then the gap and the digits of a last number.
  std::uint8_t label_count = 0;
  std::uint8_t label_quotes = 0;
  bool labels_end_bare = false;
  std::uint8_t bare_value_gap = 0;
  // Programs do things in the same order again and again. Where they do, checking the run that followed last time is
  // much quicker than a lookup.
  bool is_predictable = false;
  std::uint32_t surprises = 0;
  LabelReader::Run* last_run = nullptr;
};

// Cuts a separator and an entry, which are strict JSON, into steps.
class StepCutter {
 public:
  explicit StepCutter(std::string_view text) : rest_(text) {}

  // All that decides whether a step may come next, and what it means.
  [[nodiscard]] std::string Context() const { return brackets_ + (after_key_ ? ':' : ',') + member_key_ + '\n'; }

  // Nothing if the step cannot be learnt. Its literal points into the text. Call TakeLabels next if it has labels.
  std::optional<Step> Next(bool nested_keys_are_holes);
  // Passes the step's run of labels, and describes it in the step. If the step has had a run before, this one is cut
  // to no more labels than that had: the step must suit every entry that starts its run with this literal.
  void TakeLabels(Step& step);

 private:
  bool TakeKey(std::string_view key, std::size_t& at, Step& step);
  bool Describe(Step& step, std::size_t size, std::size_t hole_size);

  std::string_view rest_;
  std::string brackets_;    // Those that are open.
  std::string member_key_;  // Empty between members.
  bool after_key_ = false;
};

}  // namespace ludus::trace::chrome_json
