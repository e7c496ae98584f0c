#include "libtrace/analysis/running_stats.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "libtrace/base/limits.hpp"

namespace ludus::trace {
namespace {

double Smoothed(double average, double value, bool first) {
  return first ? value : average + RunningStats::kSmoothing * (value - average);
}

std::uint64_t Pair(std::uint32_t block, TrackId track) { return std::uint64_t{block} << 32U | Index(track); }

}  // namespace

void RunningStats::Share::AdvanceTo(std::uint64_t frames_ended) {
  if (frames_ended == frame) return;
  avg_ns = Smoothed(avg_ns, in_frame_ns, frame == 0);
  if (frames_ended > frame + 1) avg_ns *= std::pow(1 - kSmoothing, static_cast<double>(frames_ended - frame - 1));
  in_frame_ns = 0;
  frame = frames_ended;
}

void RunningStats::Tally::AdvanceTo(std::uint64_t frames_ended) {
  if (frames_ended == frame) return;
  figures.prev_frame = frames_ended == frame + 1 ? figures.frame : Number{};
  figures.max_frame = std::max(figures.max_frame.value_or(figures.frame), figures.frame);
  figures.frame = {};
  frame = frames_ended;
}

void RunningStats::EndRun() {
  for (std::optional<FrameCount>& count : frame_counts_) {
    if (count && count->last_is_whole) count = {count->frames_ended + 1, false};
  }
}

std::uint64_t RunningStats::FramesEnded(TrackId owner) const {
  return Index(owner) < frame_counts_.size() ? frame_counts_[Index(owner)].value_or(FrameCount{}).frames_ended : 0;
}

void RunningStats::Add(const Event& event) {
  if (event.kind == Kind::kSpan && !event.Has(kClipped | kNoDuration)) {
    AddSpan(event);
  } else if (FrameClock::BeginsFrame(event)) {
    std::optional<FrameCount>& count = GrowTo(frame_counts_, Index(trace_.ProcessOf(event.track)));
    count = {count ? count->frames_ended + 1 : 0, event.kind == Kind::kFrame};
  } else if (event.kind == Kind::kCounter && trace_.Info(event.track).behaviour == Behaviour::kPerFrame) {
    AddTally(event);
  } else if (event.kind == Kind::kLoss) {
    lost_ += static_cast<std::uint64_t>(event.value);
  }
}

void RunningStats::AddSpan(const Event& span) {
  const std::uint32_t index = block_names_.Intern(span.name).index;
  Block& block = GrowTo(blocks_, index);
  block = {span.name, block.count + 1, Smoothed(block.avg_ns, static_cast<double>(span.value), block.count == 0),
           std::max(block.max_ns, span.value)};
  const TrackId owner = frames_.OwnerOf(span.track);
  if (owner == TrackId::kNone) return;
  if (!trace_.Key(span.track).IsAsync()) {
    const std::int64_t* const outer_end = outer_ends_.Find(Pair(index, span.track));
    if (outer_end != nullptr && span.End() <= *outer_end) return;
    outer_ends_[Pair(index, span.track)] = span.End();
  }
  const auto [place, added] = share_keys_.Intern(Pair(index, owner));
  if (added) shares_.push_back({index, owner});
  kGroupLimit.Check(shares_.size());
  shares_[place].AdvanceTo(FramesEnded(owner));
  shares_[place].in_frame_ns += static_cast<double>(span.value);
}

void RunningStats::AddTally(const Event& sample) {
  Tally& tally = GrowTo(tallies_, tally_series_.Intern(sample.track).index);
  const TrackId owner = frames_.OwnerOf(sample.track);
  // What came before the first frame of its own belongs to no frame.
  if (tally.owner != owner) tally = {.figures = {.name = {}, .total = tally.figures.total}};
  tally.series = sample.track;
  tally.owner = owner;
  tally.AdvanceTo(FramesEnded(owner));
  tally.figures.frame = tally.figures.frame + sample.Value();
  tally.figures.total = tally.figures.total + sample.Value();
}

// A name that several processes or runs have gets the mean of its shares of their frames.
std::vector<Stats::Block> RunningStats::Blocks() const {
  std::vector<Stats::Block> rows;
  rows.reserve(blocks_.size());
  for (const Block& block : blocks_)
    rows.push_back({std::string(trace_.strings[block.name]), block.count, block.avg_ns, {}, block.max_ns});
  std::vector<double> owners(rows.size());
  for (Share share : shares_) {
    if (FramesEnded(share.owner) == 0) continue;
    share.AdvanceTo(FramesEnded(share.owner));
    const double mean = rows[share.block].avg_frame_ns.value_or(0);
    rows[share.block].avg_frame_ns = mean + (share.avg_ns - mean) / ++owners[share.block];
  }
  std::sort(rows.begin(), rows.end(), [](const Stats::Block& first, const Stats::Block& second) {
    return std::tie(second.avg_frame_ns, second.avg_ns, first.name) <
           std::tie(first.avg_frame_ns, first.avg_ns, second.name);
  });
  return rows;
}

// Of series with one name, the frames shown are those of the last to appear.
std::vector<Stats::Tally> RunningStats::Tallies() const {
  std::map<std::string, Stats::Tally> by_name;
  for (Tally tally : tallies_) {
    if (tally.owner == TrackId::kNone) {  // Frames may have begun since.
      if (const TrackId process = trace_.ProcessOf(tally.series); FramesEnded(process) > 0)
        tally = {tally.series, process, 0, {.name = {}, .total = tally.figures.total}};
    }
    tally.AdvanceTo(FramesEnded(tally.owner));
    Stats::Tally& row = by_name[trace_.TrackName(tally.series)];
    const Stats::Tally& own = tally.figures;
    row = {trace_.TrackName(tally.series), own.frame, own.prev_frame, std::max(row.max_frame, own.max_frame),
           row.total + own.total};
  }
  std::vector<Stats::Tally> rows;
  rows.reserve(by_name.size());
  for (auto& [name, row] : by_name) rows.push_back(std::move(row));
  return rows;
}

Stats RunningStats::Result() const {
  Stats stats{.source = {}, .lost = lost_, .blocks = Blocks(), .tallies = Tallies()};
  for (const std::optional<FrameCount>& count : frame_counts_) stats.frames += count ? count->frames_ended : 0;
  return stats;
}

}  // namespace ludus::trace
