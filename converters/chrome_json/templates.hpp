#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converters/chrome_json/raw_event.hpp"
#include "converters/chrome_json/scalars.hpp"
#include "converters/chrome_json/step.hpp"

namespace ludus::trace::chrome_json {

// A producer spells all its entries in a few ways. The values change, and the text between them repeats. So an entry is
// cut into steps, each of them literal text that may be followed by a hole. A hole takes one string, number or word, or
// a run of labels (see LabelReader):
//
//     literal   ,\n{"name":       ,"ts":   ,"pid":      ,"args":{"lod":   ,"mesh":   }   }
//     hole      "Cull","ph":"B"   1250.5   1,"tid":2    2                 "tree"
//
// Steps are learnt from entries that the parser has accepted, together with the steps that may follow each. A step is
// known by its text and by the brackets that are open before it. Any path through the steps is therefore strict JSON if
// what fills its holes is, also where it joins parts of different entries or repeats an element of an array.
//
// The first step includes the separator before the entry, so lists with different separators need their own Templates.
class Templates {
 public:
  explicit Templates(LabelReader& labels) : labels_(labels) {}

  // Reads the separator and the entry at the front of the text, which must be padded as a Piece is. Returns the entry's
  // end, or null if it has a step that is not known or a value that is not strict JSON.
  template <class Masks>
  const char* Match(const char* at, const char* end, RawEvent& raw);

  // The text is a separator and an object that is strict JSON.
  void Learn(std::string_view text);

  // Adapts to what has matched lately: the commonest steps are tried first.
  void Adapt();

 private:
  // The steps that may come at one point, in the order in which they are tried.
  struct Choices {
    std::vector<Step*> steps;
    std::vector<Step*> before;  // Those whose `next` is the first of `steps`.

    void Link();
  };

  template <class Masks>
  static const char* GuessEndOfLabels(const Step& step, const char* value, const char* end);
  template <class Masks>
  const char* PastLabels(Step& step, const char* at, const char* end, Labels& labels);
  template <class Masks>
  const char* PastStep(Step& step, const char* at, const char* end, RawEvent& raw);

  LabelReader& labels_;
  std::deque<Step> steps_;
  Choices first_;
  std::unordered_map<std::string, Choices> following_;  // By the context, literal and hole of the step before.
};

// A wrong guess does no harm: it finds no remembered run. Null if the run is too long to remember.
template <class Masks>
inline const char* Templates::GuessEndOfLabels(const Step& step, const char* value, const char* end) {
  const char* at = value;
  for (int wanted = step.label_quotes; wanted != 0; at += 64) {
    if (at >= end || static_cast<std::size_t>(at - value) > LabelReader::kLongestRun) return nullptr;
    const std::uint64_t quotes = Masks::Equal(at, '"') | std::uint64_t{Masks::Equal(at + 32, '"')} << 32U;
    if (wanted <= std::popcount(quotes)) {
      at += Masks::NthBit(quotes, wanted - 1) + 1;
      break;
    }
    wanted -= std::popcount(quotes);
  }
  if (!step.labels_end_bare) return at;
  at += step.bare_value_gap;
  return at < end ? at + CountDigits(at) : nullptr;
}

template <class Masks>
inline const char* Templates::PastLabels(Step& step, const char* at, const char* end, Labels& labels) {
  const char* const start = at + step.key_at;
  LabelReader::Run* const last = step.last_run;
  if (LabelReader::Run* const guess = step.is_predictable ? last->next : nullptr) {
    __builtin_prefetch(guess->next);
    const char* const after = start + guess->size;
    if (guess->size < end - start && guess->IsStartOf<Masks>(start) && (*after <= ',' || *after == '}')) {
      step.last_run = guess;
      return labels.Join(*guess) ? after : nullptr;
    }
  }
  const char* after = GuessEndOfLabels<Masks>(step, at + step.size, end);
  if (LabelReader::Run* const run = after != nullptr ? labels_.Find<Masks>({start, after}) : nullptr) [[likely]] {
    if (last != nullptr) step.surprises += std::exchange(last->next, run) != run ? 1 : 0;
    step.last_run = run;
    return labels.Join(*run) ? after : nullptr;
  }
  ++step.surprises;
  Labels parsed;
  after = labels_.Parse(start, end, step.label_count, after, parsed);
  return after != nullptr && labels.Join(parsed) ? after : nullptr;
}

// Null if this is not the step.
template <class Masks>
inline const char* Templates::PastStep(Step& step, const char* at, const char* end, RawEvent& raw) {
  if ((Masks::Same(at, step.head.data()) | step.past_head) != UINT32_MAX) return nullptr;
  if (step.size > step.head.size() && (step.size > end - at || !SameText({at, step.size}, {step.literal, step.size})))
    return nullptr;
  const char* const value = at + step.size;
  if (step.hole == Step::Hole::kLabels) return PastLabels<Masks>(step, at, end, raw.labels);
  if (step.hole == Step::Hole::kNone) return value;
  if (*value == '"') return PastString<Masks>(value, end, raw.has_escapes);
  return step.hole == Step::Hole::kValue ? PastBareValue(value, end) : nullptr;
}

template <class Masks>
inline const char* Templates::Match(const char* at, const char* const end, RawEvent& raw) {
  raw.Clear();
  __builtin_prefetch(at + 512);
  __builtin_prefetch(at + 576);
  const char* key = nullptr;
  const Step* begun = nullptr;  // The step that began the current member, whose key is at `key`.
  for (Step* step = first_.steps.empty() ? nullptr : first_.steps.front(); step != nullptr;) {
    const char* const after = PastStep<Masks>(*step, at, end, raw);
    if (after == nullptr) {
      step = step->alternative;
      continue;
    }
    ++step->matches;
    if (step->hole != Step::Hole::kLabels) {
      if (step->ends_entry) return after;
      if (step->begins_member) {
        begun = step;
        key = at + step->key_at;
      }
      if (step->ends_member)
        raw.Set(step->field, JsonView({key, begun->key_size}), JsonView({key + begun->key_to_value, after}));
    }
    at = after;
    step = step->next;
  }
  return nullptr;
}

}  // namespace ludus::trace::chrome_json
