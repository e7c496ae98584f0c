#include "converters/chrome_json/step.hpp"

#include <algorithm>

#include "libtrace/json/scan.hpp"

namespace ludus::trace::chrome_json {

std::optional<Step> StepCutter::Next(bool nested_keys_are_holes) {
  Step step;
  std::size_t at = 0;
  std::size_t hole_size = 0;
  for (bool done = false; !done;) {
    const char byte = rest_[at];
    if (byte == ',' || byte == ':' || IsJsonSpace(byte)) {
      ++at;
    } else if (byte == '}' || byte == ']') {
      ++at;
      brackets_.pop_back();
      done = brackets_.size() <= 1;
    } else if (brackets_.ends_with('{') && !after_key_) {
      const std::string_view key = rest_.substr(at, json::StringSize(rest_.substr(at)));
      after_key_ = true;
      done = nested_keys_are_holes && brackets_.size() > 1;
      hole_size = done ? key.size() : 0;
      if (!done && !TakeKey(key, at, step)) return std::nullopt;
    } else {
      after_key_ = false;
      if (brackets_.size() == 1) step.key_to_value = static_cast<std::uint8_t>(at - step.key_at);
      done = byte != '{' && byte != '[';
      hole_size = done ? json::ValueSize(rest_.substr(at)) : 0;
      if (!done) brackets_ += rest_[at++];
    }
  }
  return Describe(step, at, hole_size) ? std::optional(step) : std::nullopt;
}

// A key with an escape is left to the parser, so that a literal never changes RawEvent::has_escapes.
bool StepCutter::TakeKey(std::string_view key, std::size_t& at, Step& step) {
  if (brackets_.size() == 1) {
    member_key_ = key;
    step.begins_member = true;
    step.key_at = static_cast<std::uint8_t>(at);
    step.key_size = static_cast<std::uint8_t>(key.size());
  }
  at += key.size();
  return key.find('\\') == std::string_view::npos;
}

bool StepCutter::Describe(Step& step, std::size_t size, std::size_t hole_size) {
  constexpr std::size_t kDeepest = 32;
  if (size > UINT8_MAX || brackets_.size() > kDeepest) return false;
  step.literal = rest_.data();
  step.size = static_cast<std::uint8_t>(size);
  const std::size_t head_size = rest_.copy(step.head.data(), std::min(size, step.head.size()));
  step.past_head = static_cast<std::uint32_t>(UINT64_MAX << head_size);
  step.hole = hole_size == 0 ? Step::Hole::kNone : after_key_ ? Step::Hole::kKey : Step::Hole::kValue;
  step.ends_member = brackets_.size() == 1;
  step.ends_entry = brackets_.empty();
  const std::string_view key = JsonView(member_key_).Inside();
  step.field = RawEvent::FieldFor(key);
  if (Labels::KeyFor(key) != Labels::kNoLabel) {
    if (!step.ends_member || step.hole != Step::Hole::kValue) return false;
    step.hole = Step::Hole::kLabels;
  }
  if (step.ends_member) member_key_.clear();
  rest_.remove_prefix(step.hole == Step::Hole::kLabels ? step.key_at : size + hole_size);
  return true;
}

void StepCutter::TakeLabels(Step& step) {
  const unsigned most = step.label_count != 0 ? step.label_count : unsigned{Labels::kNoLabel};
  unsigned count = 0;
  unsigned quotes = 0;
  JsonMember last;
  for (std::string_view members = rest_; count < most; ++count) {
    const std::optional<JsonMember> member = TakeMember(members);
    if (!member || Labels::KeyFor(member->key.Inside()) == Labels::kNoLabel || member->value.IsObject() ||
        member->value.IsArray()) {
      break;
    }
    quotes += (count > 0 ? 2 : 0) + (member->value.IsString() ? 2 : 0);
    last = *member;
    rest_ = members;
  }
  if (count == step.label_count) return;
  step.label_count = static_cast<std::uint8_t>(count);
  step.label_quotes = static_cast<std::uint8_t>(quotes);
  step.labels_end_bare = !last.value.IsString();
  const auto gap = last.value.text().data() - last.key.text().data() - std::ssize(last.key.text());
  step.bare_value_gap = static_cast<std::uint8_t>(count > 1 ? gap : 0);
  step.last_run = nullptr;
  step.is_predictable = false;
}

}  // namespace ludus::trace::chrome_json
