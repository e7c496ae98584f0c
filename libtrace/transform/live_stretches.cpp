#include "libtrace/transform/live_stretches.hpp"

#include <utility>

#include "libtrace/io/clock.hpp"
#include "libtrace/order/orderer.hpp"

namespace ludus::trace {

// The live source, as one that ends when the time is up.
class LiveStretches::Stretch final : public Source {
 public:
  Stretch(LiveStretches& owner, std::int64_t length_ns) : owner_(owner), length_ns_(length_ns) {}

  bool Next(Batch& batch) override {
    if (!owner_.open_spans_.events.empty()) {
      batch = std::exchange(owner_.open_spans_, {});
      return true;
    }
    if (owner_.ended_ || ClockNs() - began_ns_ >= length_ns_) return false;
    owner_.ended_ = !owner_.live_.Next(batch);
    return !owner_.ended_;
  }

 private:
  LiveStretches& owner_;
  std::int64_t length_ns_;
  std::int64_t began_ns_ = ClockNs();
};

// Passes an ordered stretch on, and keeps the spans that it leaves open.
class LiveStretches::OpenSpanKeeper final : public Source {
 public:
  OpenSpanKeeper(Source& ordered, Batch& open_spans) : ordered_(ordered), open_spans_(open_spans) {}

  bool Next(Batch& batch) override {
    if (!ordered_.Next(batch)) return false;
    for (Event event : batch.events) {
      if (event.kind != Kind::kUnfinished || event.value != 0) continue;
      event.kind = Kind::kBegin;
      open_spans_.Add(event);
    }
    return true;
  }

 private:
  Source& ordered_;
  Batch& open_spans_;
};

bool LiveStretches::WriteNext(std::int64_t length_ns, Sink& sink) {
  if (ended_) return false;
  Stretch stretch(*this, length_ns);
  Orderer ordered(stretch, trace_, resources_);
  OpenSpanKeeper keeper(ordered, open_spans_);
  Cutter cut(keeper, trace_, cuts_);
  for (Batch batch; cut.Next(batch);) sink.Write(batch);
  return true;
}

}  // namespace ludus::trace
