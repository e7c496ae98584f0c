#include "libtrace/record/stacks/waiting_samples.hpp"

namespace ludus::trace::stacks {

void WaitingSamples::Add(const Sample& sample, std::span<Place* const> places) {
  std::uint64_t caller = 0;
  for (auto outermost = places.rbegin(); outermost != places.rend(); ++outermost) {
    Place* const place = *outermost;
    const auto [index, added] = steps_.Intern({place, caller});
    caller = std::uint64_t{index} + 1;
    if (added) modules_.insert(place->module.weak_from_this().lock());
    if (place->nameless) nameless_.insert(place);
  }
  samples_.emplace_back(sample, caller);
}

WaitingSamples::Sample WaitingSamples::Take(std::vector<Place*>& places) {
  auto [sample, next] = samples_.front();
  samples_.pop_front();
  places.clear();
  while (next != 0) {
    const Step& step = steps_[static_cast<std::uint32_t>(next - 1)];
    places.push_back(step.place);
    next = step.caller;
  }
  return sample;
}

}  // namespace ludus::trace::stacks
