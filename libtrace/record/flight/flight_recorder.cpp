#include "libtrace/record/flight/flight_recorder.hpp"

#include "libtrace/io/clock.hpp"

namespace ludus::trace {

bool FlightRecorder::Next(Batch& batch) {
  while (!windows_ || !windows_->TakeBatch(batch)) {
    if (ended_) return false;
    ended_ = !recorder_.Next(incoming_);
    if (live_.runs.empty()) continue;
    if (!windows_) windows_.emplace(live_, recorder_.threads(), kept_, options_);
    const Run& run = live_.runs.front();
    const std::int64_t now = run.wall_ns.value_or(ClockNs() - run.base_ns);
    windows_->Add(incoming_);
    if (recorder_.TakeUserSignal()) windows_->Trigger(now);
    ended_ ? windows_->Finish() : windows_->Advance(now);
    if (ended_) kept_.notices = live_.notices;
  }
  return true;
}

}  // namespace ludus::trace
