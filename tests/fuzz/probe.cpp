#include <sys/mman.h>

#include "libtrace/base/error.hpp"
#include "libtrace/order/orderer.hpp"
#include "libtrace/record/probes/decoding/probe_reader.hpp"
#include "tests/fuzz/pipeline.hpp"
#include "tests/fuzz/region_image.hpp"
#include "tests/fuzz/target.hpp"

namespace ludus::fuzz {
namespace {

// Plays a program that writes one image after another over its region, with a drain after each.
class RegionPlayer final : public trace::Source {
 public:
  RegionPlayer(trace::Trace& trace, std::string_view images)
      : images_(images), run_{trace, 0, trace::TickClock({}), false} {
    constexpr std::int64_t kLongUptime = std::int64_t{1} << 56U;
    trace.EnsureRun(0);
    run_.clock.Add({kLongUptime, kLongUptime});
    reader_.emplace(run_, trace::ProbeReader::Origin{region_, region_.buffer, 1, 7, "probed", true});
  }
  ~RegionPlayer() override { munmap(memory_, kSize); }

  bool Next(trace::Batch& batch) override {
    batch.Clear();
    if (!reader_) return false;
    if (images_.empty()) {
      reader_->Finish(0, batch);
      reader_.reset();
      run_.manifest.WriteTo(run_.run());
    } else {
      Overwrite();
      reader_->Drain(batch);
    }
    for (trace::Event& event : batch.events) event.position = position_++;
    return true;
  }

 private:
  static constexpr std::size_t kSize = probe::Region::SizeFor(kImageChunks);

  void Overwrite() {
    for (const std::span<char> part : PartsOf(region_, region_.buffer)) {
      const std::string_view bytes = images_.substr(0, images_.find(kEndOfPart));
      bytes.copy(part.data(), part.size());
      images_.remove_prefix(std::min(bytes.size() + kEndOfPart.size(), images_.size()));
    }
  }

  std::string_view images_;
  void* memory_ = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  probe::Region region_{memory_, kImageChunks};
  trace::ProbeRun run_;
  std::optional<trace::ProbeReader> reader_;
  std::uint64_t position_ = 0;
};

}  // namespace

void ReadProbeRegion(std::string_view input) {
  Choices choices(input);
  trace::Trace trace;
  RegionPlayer player(trace, input);
  trace::Orderer ordered(player, trace, {});
  try {
    Consume(ordered, trace, choices);
  } catch (const trace::Error&) {
    return;
  }
}

}  // namespace ludus::fuzz
