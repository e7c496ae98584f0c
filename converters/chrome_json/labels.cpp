#include "converters/chrome_json/labels.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace::chrome_json {
namespace {

const char* PastSpace(const char* at, const char* end) { return std::find_if_not(at, end, IsJsonSpace); }

// Passes the punctuation and the white space around it, or returns null.
const char* PastPunctuation(const char* at, const char* end, char wanted) {
  at = PastSpace(at, end);
  return at != end && *at == wanted ? PastSpace(at + 1, end) : nullptr;
}

}  // namespace

Labels::Key Labels::KeyFor(std::string_view key) {
  static constexpr std::array<std::string_view, kNoLabel> kKeys{"name", "cat", "pid", "tid", "ph"};
  return static_cast<Key>(std::ranges::find(kKeys, key) - kKeys.begin());
}

void LabelReader::Set(Labels& labels, Labels::Key key, JsonView value) {
  labels.marks |= 1U << key;
  if (key == Labels::kPhase) {
    const std::string letters = value.String();
    const unsigned letter = letters.size() == 1 ? static_cast<std::uint8_t>(letters[0]) : 0;
    labels.marks = static_cast<std::uint8_t>(labels.marks) | letter << Labels::kLetterShift;
  } else if (value.IsString() && value.text().find('\\') == std::string_view::npos) {
    labels.ids[key] = Index(strings_.Intern(value.Inside())) + 1;
  } else {
    const std::optional<std::string> label = value.Label();
    labels.ids[key] = label ? Index(strings_.Intern(*label)) + 1 : 0;
  }
}

const char* LabelReader::Parse(const char* at, const char* end, unsigned count, const char* expected, Labels& labels) {
  const char* const start = at;
  for (bool has_escapes = false;;) {
    const char* const key_end = *at == '"' ? PastScalar(at, end, has_escapes) : nullptr;
    if (key_end == nullptr) return nullptr;
    const Labels::Key key = Labels::KeyFor({at + 1, key_end - 1});
    const char* const value = PastPunctuation(key_end, end, ':');
    if (key == Labels::kNoLabel || value == nullptr) return nullptr;
    if (at = PastScalar(value, end, has_escapes); at == nullptr) return nullptr;
    Set(labels, key, JsonView({value, at}));
    if (--count == 0) break;
    if (at = PastPunctuation(at, end, ','); at == nullptr) return nullptr;
  }
  ++paths_.parsed;
  if (at == expected && static_cast<std::size_t>(at - start) <= kLongestRun) Remember({start, at}, labels);
  return at;
}

void LabelReader::Remember(std::string_view text, const Labels& labels) {
  const std::size_t room = 1 + (text.size() + sizeof(Run) - 1) / sizeof(Run);
  if (used_ + room > kPageRuns) {
    pages_.emplace_back(kPageRuns + kBlock / sizeof(Run));  // Whole blocks are read, so a page ends with a spare one.
    used_ = 0;
  }
  Run* const run = &pages_.back()[std::exchange(used_, used_ + room)];
  run->Join(labels);
  run->size = static_cast<std::uint32_t>(text.size());
  text.copy(reinterpret_cast<char*>(run + 1), text.size());
  // Spare slots save mispredicted probes.
  if (++count_ * 4 > slots_.size()) {
    for (Run* known : std::exchange(slots_, std::vector<Run*>(slots_.size() * 2))) {
      if (known != nullptr) AddSlot(known);
    }
  }
  AddSlot(run);
}

void LabelReader::AddSlot(Run* run) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = Hash({run->text(), run->size}) & mask;
  while (slots_[slot] != nullptr) slot = (slot + 1) & mask;
  slots_[slot] = run;
}

}  // namespace ludus::trace::chrome_json
