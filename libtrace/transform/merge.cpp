#include "libtrace/transform/merge.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/transform/merged_run.hpp"

namespace ludus::trace {
namespace {

// A graph's key is a hash of it, so one that several inputs have is kept once.
void MoveGraphs(Run& from, Run& to) {
  for (const auto& [key, graph] : std::exchange(from.graphs, {})) {
    if (to.graphs.try_emplace(key, graph).second) kGraphBytesLimit.Check(to.graph_bytes += graph.size());
  }
}

}  // namespace

class Merge::InputSink final : public Sink {
 public:
  InputSink(Merge& merge, const Trace& input, std::string origin, std::int64_t offset_ns)
      : merge_(merge), input_(input), origin_(std::move(origin)), offset_ns_(offset_ns) {}

  void BeginRun(std::uint32_t run) override {
    const std::string origin =
        run == 0 || merge_.options_.as_runs ? origin_ : fmt::format("{} run {}", origin_, run + 1);
    current_ = std::make_unique<OpenPart>(merge_, MergePart{origin, {}, offset_ns_});
    current_->importer = NewImporter();
  }

  void Write(const Batch& batch) override {
    MergePart& part = current_->part;
    const bool by_marker = merge_.options_.alignment.by == Alignment::By::kMarker;
    for (Event event : batch.events) {
      if (event.HasTime() && !IsTimelessSample(event)) {
        part.first_time = std::min(part.first_time, event.time);
        part.last_time = std::max(part.last_time, event.End());
        if (by_marker && !part.marker_time && IsMarker(event)) part.marker_time = event.time;
      }
      current_->importer->Import(event);
      event.position = merge_.position_++;
      current_->writer.Add(event, current_->importer->ImportText(batch.TextOf(event)));
    }
  }

  void EndRun(std::uint32_t run) override {
    // Names may have come after a track's first event, or for a track that has none.
    const std::unique_ptr<Importer> again = NewImporter();
    for (const TrackId track : input_.TracksOfRun(run)) {
      if (input_.Info(track) != TrackInfo{}) again->Import(track);
    }
    current_->part.run = input_.runs[run];
    if (!merge_.options_.as_runs) MoveGraphs(current_->part.run, merge_.merged_.EnsureRun(0));
    merge_.parts_.push_back(std::move(current_->part));
    merge_.stretches_.push_back(current_->writer.Finish());
    kRunLimit.Check(merge_.parts_.size());
  }

 private:
  struct OpenPart {
    OpenPart(Merge& merge, MergePart begun) : part(std::move(begun)), writer(merge.file_) {}

    MergePart part;
    RowWriter writer;
    std::unique_ptr<Importer> importer;
  };

  [[nodiscard]] std::unique_ptr<Importer> NewImporter() const {
    auto importer = std::make_unique<Importer>(input_, merge_.merged_, current_->part.origin);
    importer->SetRun(merge_.options_.as_runs ? static_cast<std::uint32_t>(merge_.parts_.size()) : 0);
    return importer;
  }

  [[nodiscard]] bool IsMarker(const Event& event) const {
    return event.kind <= Kind::kInstant && input_.strings[event.name] == merge_.options_.alignment.marker;
  }

  Merge& merge_;
  const Trace& input_;
  std::string origin_;
  std::int64_t offset_ns_;
  std::unique_ptr<OpenPart> current_;
};

// Two passes of 64 at once join 4096 inputs.
Merge::Merge(Trace& merged, MergeOptions options, Resources resources)
    : merged_(merged),
      options_(std::move(options)),
      merger_memory_(std::min(resources.memory / 4, 64 * rows::kBlockBytes)) {}

std::unique_ptr<Sink> Merge::Add(const Trace& input, std::string origin, std::int64_t offset_ns) {
  return std::make_unique<InputSink>(*this, input, std::move(origin), offset_ns);
}

bool Merge::Move(const std::string& origin, std::int64_t offset_ns) {
  const auto part = std::find_if(parts_.begin(), parts_.end(), [&](const auto& each) { return each.origin == origin; });
  if (part == parts_.end()) return false;
  if (__builtin_add_overflow(part->offset_ns, offset_ns, &part->offset_ns))
    throw Error(fmt::format("{}: would lie beyond 64-bit nanoseconds; try a smaller --offset", origin));
  return true;
}

std::vector<std::string> Merge::Arrange() {
  std::vector<MergePart> parts = std::move(parts_);
  if (options_.as_runs) {
    for (MergePart& part : parts) merged_.runs.push_back(std::move(part.run));
    return {};
  }
  Run& run = merged_.EnsureRun(0);
  std::vector<std::string> remarks = Align(options_.alignment, parts, run);
  DescribeMerge(parts, run);
  for (std::size_t index = 0; index < parts.size(); ++index) stretches_[index].shift_ns = parts[index].shift_ns;
  return remarks;
}

bool Merge::Next(Batch& batch) {
  while (!merger_ || !merger_->Next(batch)) {
    if (runs_begun_ == merged_.runs.size()) return false;
    merger_.emplace(file_, options_.as_runs ? std::vector{stretches_[runs_begun_]} : stretches_, merger_memory_);
    ++runs_begun_;
  }
  batch.run = runs_begun_ - 1;
  batch.ordered = true;
  return true;
}

}  // namespace ludus::trace
