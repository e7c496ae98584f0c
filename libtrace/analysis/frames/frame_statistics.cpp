#include "libtrace/analysis/frames/frame_statistics.hpp"

namespace ludus::trace {

void FrameStatistics::Add(const Frame& frame) {
  constexpr std::size_t kGaugeSample = 1024;
  ++count_;
  History& own = histories_[Index(frame.origin)];
  ++own.frames;
  frame.gauges.ForEach([&](std::uint64_t series, Number amount) {
    GrowTo(has_readings_, series) = 1;
    GaugeHistory& history = own.gauges[series];
    if (history.count++ % history.stride == 0) history.sample.push_back(amount.Approximate());
    if (history.sample.size() < kGaugeSample) return;
    for (std::size_t index = 0; index < kGaugeSample / 2; ++index) history.sample[index] = history.sample[2 * index];
    history.sample.resize(kGaugeSample / 2);
    history.stride *= 2;
  });

  if (!frame.duration) return;
  durations_.Add(*frame.duration);
  if (*frame.duration > budget_ns_) ++over_budget_;
}

}  // namespace ludus::trace
