#include "libtrace/target/probe/fibers.hpp"
#include "libtrace/target/probe/live_figures.hpp"
#include "libtrace/target/probe/registry.hpp"
#include "libtrace/target/probe/thread.hpp"
#include "ludus/profiling/blocks.hpp"

// Instants, counters, flows and frames, and the tallies that frames divide.

namespace ludus::profiling {
inline namespace v1 {
namespace {

using probe::RecordType;
using probe::Word;
using probe::Writer;

constinit std::atomic<std::uint64_t> last_flow{0};
constinit std::atomic<std::uint64_t> next_frame{0};

bool WriteValue(RecordType type, std::uint32_t site_id, Word value) {
  const Writer writer;
  Word* const payload = writer && IsOnItsLane(writer) ? writer.TryStart(type, site_id, 1) : nullptr;
  if (payload == nullptr) return false;
  *payload = value;
  writer.Commit(1);
  return true;
}

}  // namespace

void detail::RecordMoment(Moment moment, std::uint32_t site_id, std::uint64_t value) noexcept {
  constexpr std::array kTypes{RecordType::kInstant, RecordType::kCounter, RecordType::kFlowStart, RecordType::kFlowEnd};
  if (moment != Moment::kFlowEnd || value != 0) WriteValue(kTypes[static_cast<std::size_t>(moment)], site_id, value);
}

std::uint64_t detail::StartNumberedFlow(std::uint32_t site_id) noexcept {
  const std::uint64_t id = last_flow.fetch_add(1, std::memory_order_relaxed) + 1;
  return WriteValue(RecordType::kFlowStart, site_id, id) ? id : 0;
}

std::uint64_t MarkFrame() noexcept {
  const std::uint64_t frame = next_frame.fetch_add(1, std::memory_order_relaxed);
  if (probe::KeepsLiveFigures()) probe::EndLiveFrame();
  const Writer writer;
  if (!writer) return frame;
  const std::uint32_t tallies = probe::TallyCount();
  if (Word* const payload = writer.TryStart(RecordType::kFrame, 0, 1 + tallies)) {
    payload[0] = frame;
    if (tallies > 0) probe::process.views.Mapped().SumTallies(payload + 1, tallies);
    writer.Commit(1 + tallies);
  }
  probe::Header& header = *probe::process.header;
  const Word frames_ended = header.frame_marks++;
  if (frames_ended > 0 && frames_ended == header.settings.frame_limit) StopCapture(header, writer->capture);
  return frame;
}

std::uint32_t detail::FindTally(std::string_view name) noexcept {
  const probe::Definition* const tally = probe::Define({.kind = probe::DefinitionKind::kTally, .name = name});
  return tally != nullptr ? tally->number : UINT32_MAX;
}

void detail::AddToTally(std::uint32_t tally, std::uint64_t amount) noexcept {
  if (probe::KeepsLiveFigures()) probe::AddToLiveTally(tally, amount);
  const Writer writer;
  if (!writer) return;
  if (tally - 1 >= probe::kMostTallies) return CountDropped(&writer.thread(), probe::Drop::kTooLarge);
  auto* const tallies = probe::process.views.tallies.start<std::atomic<Word>>();
  std::atomic<Word>& total = tallies[writer->bucket * probe::kMostTallies + tally - 1];
  total.store(total.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace v1
}  // namespace ludus::profiling
