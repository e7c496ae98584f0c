#include "converters/chrome_json/templates.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace ludus::trace::chrome_json {
namespace {

constexpr std::size_t kMostSteps = 2048;
constexpr std::size_t kMostChoices = 128;
// Where this many steps can follow one, the keys of nested objects are probably data, and become holes.
constexpr std::size_t kChoicesWithLiteralKeys = 48;

}  // namespace

void Templates::Choices::Link() {
  Step* first = nullptr;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) (*step)->alternative = std::exchange(first, *step);
  for (Step* step : before) step->next = first;
}

void Templates::Learn(std::string_view text) {
  if (steps_.size() >= kMostSteps) {
    steps_.clear();
    first_ = {};
    following_.clear();
  }
  StepCutter cutter(text);
  for (Choices* choices = &first_; steps_.size() < kMostSteps;) {
    std::string key = cutter.Context();
    const std::size_t context_size = key.size();
    std::optional<Step> cut = cutter.Next(choices->steps.size() >= kChoicesWithLiteralKeys);
    if (!cut) return;
    key.append(cut->literal, cut->size).push_back(static_cast<char>(cut->hole));
    auto& [kept_key, following] = *following_.try_emplace(std::move(key)).first;
    cut->literal = kept_key.data() + context_size;

    const auto known = std::ranges::find(choices->steps, cut->literal, &Step::literal);
    Step& step = known != choices->steps.end() ? **known : steps_.emplace_back(*cut);
    if (known == choices->steps.end()) {
      if (choices->steps.size() == kMostChoices) choices->steps.pop_back();
      choices->steps.push_back(&step);
      following.before.push_back(&step);
      choices->Link();
      following.Link();
    }
    if (step.ends_entry) return;
    if (step.hole == Step::Hole::kLabels) cutter.TakeLabels(step);
    choices = &following;
  }
}

void Templates::Adapt() {
  const auto reorder = [](Choices& choices) {
    if (choices.steps.size() < 2) return;
    std::ranges::sort(choices.steps, std::greater{}, &Step::matches);
    choices.Link();
  };
  reorder(first_);
  for (auto& [key, choices] : following_) reorder(choices);
  for (Step& step : steps_) {
    step.is_predictable = step.last_run != nullptr && step.surprises < step.matches / 2;
    step.matches /= 2;
    step.surprises /= 2;
  }
}

}  // namespace ludus::trace::chrome_json
