#include "converters/chrome_json/viewer_losses.hpp"

#include "converters/chrome_json/conventions.hpp"

namespace ludus::trace::chrome_json {

void ViewerLosses::BeginAsync(TrackId track, std::uint64_t id) {
  if (++async_depths_[{track, id}] > kMostLevels) ++deep_spans_;
}

void ViewerLosses::EndAsync(TrackId track, std::uint64_t id) {
  const auto operation = async_depths_.find({track, id});
  if (--operation->second == 0) async_depths_.erase(operation);
}

void ViewerLosses::AddSample(const Event& sample) { ++samples_[trace_.ProcessOf(sample.track)].count; }

void ViewerLosses::AddOther(const Event& event) {
  if (event.phase == 'P' && trace_.strings[event.name] == kV8Chunk)
    samples_[trace_.ProcessOf(event.track)].are_in_v8_profile = true;
}

std::uint64_t ViewerLosses::UnreadSamples() const {
  std::uint64_t count = 0;
  samples_.ForEach([&](TrackId, const Samples& samples) { count += samples.are_in_v8_profile ? 0 : samples.count; });
  return count;
}

}  // namespace ludus::trace::chrome_json
