#include "converters/profile/profile_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/model/measure_arguments.hpp"
#include "libtrace/model/summed_sample.hpp"

namespace ludus::trace {
namespace {

// These formats spell out every path, so a file grows with the square of the depth.
constexpr std::uint32_t kDeepestCall = 2048;
// A path takes a fifth of this while it is written; the sorter has most of the memory.
constexpr std::size_t kMemoryPerPath = 1024;

}  // namespace

ProfileWriter::ProfileWriter(const Trace& trace, const WriteOptions& options, Holds holds)
    : trace_(trace),
      holds_(holds),
      fold_(trace, nullptr,
            {.call_trees = {{.by_thread = holds == Holds::kThreadsAndTypes,
                             .most_paths = options.resources.memory / kMemoryPerPath,
                             .in_pieces = true,
                             .deepest = kDeepestCall}}}) {}

void ProfileWriter::CopyNewTypes() {
  if (trace_.measures.size() > with_lifted_types_.measures.size()) with_lifted_types_.measures = trace_.measures;
}

void ProfileWriter::Write(const Batch& batch) {
  census_.Add(batch, trace_);
  const auto may_spell_weights = [&](const Event& event) {
    return event.kind == Kind::kSample && event.text_size != 0 && Measures(batch.TextOf(event)).empty();
  };
  if (batch.text.empty() || std::ranges::none_of(batch.events, may_spell_weights)) return Add(batch);
  CopyNewTypes();
  LiftMeasures(lifted_ = batch, with_lifted_types_, false);
  Add(lifted_);
}

void ProfileWriter::Add(const Batch& batch) {
  fold_.Write(batch);
  for (const Event& event : batch.events) {
    if (event.kind != Kind::kSample) continue;
    const auto samples = static_cast<double>(SamplesIn(event, batch.TextOf(event)));
    ForEachWeight(batch.TextOf(event), [&](const Measure& weight) {
      const auto value = static_cast<double>(weight.value);
      WeightSums& sums = sums_[weight.id];
      sums = {sums.plain + value, sums.squared + value / samples * value};
    });
  }
}

double ProfileWriter::TypicalWeight(std::size_t type) const {
  const auto sums = sums_.find(written_[type]);
  return sums != sums_.end() && sums->second.plain > 0 ? sums->second.squared / sums->second.plain : 0;
}

std::int64_t ProfileWriter::Fitted(Int128 weight) {
  if (weight > INT64_MAX) Lose("weights above 2^63 - 1; they were lowered to that");
  return static_cast<std::int64_t>(std::min<Int128>(weight, INT64_MAX));
}

void ProfileWriter::Finish() {
  CopyNewTypes();
  const CallTreeBuilder& trees = fold_.call_trees();
  const bool sampled = !trees.sample_counts().empty();
  for (const auto& [id, count] : trees.sample_counts()) {
    const MeasureType& type = with_lifted_types_.measures[id];
    if (holds_ == Holds::kOneProfile && !written_.empty()) {
      const bool needs_unit = type.name == types_[0].type;
      Lose(fmt::format("samples of the type '{}' beside those of '{}'; choose with --weight",
                       needs_unit ? type.name + '/' + type.unit : type.name,
                       needs_unit ? type.name + '/' + types_[0].unit : types_[0].type),
           count);
      continue;
    }
    written_.push_back(id);
    types_.push_back({type.name, type.unit});
  }
  if (!sampled && !trace_.weights_left_out.empty())
    throw Error("the cuts leave no samples of the type that --weight chose");
  if (!sampled) {
    written_.push_back(MeasureId::kNone);
    types_.push_back({"wall", "ns"});
  }
  std::uint64_t too_deep = 0;
  for (std::size_t type = 0; type < written_.size(); ++type) {
    const CallPaths& paths = trees.PathsOf(written_[type]);
    paths.ForEachTree(sampled ? CallTree::Unit::kSamples : CallTree::Unit::kNanoseconds,
                      [&](const CallTree& tree) { WriteTree(tree, type); });
    too_deep += paths.too_deep_count();
  }
  WriteEnd();

  if (const auto [what, count] = census_.AllBut({Kind::kSample, Kind::kSpan}); count > 0) Lose(what, count);
  if (const std::uint64_t spans = census_.Count(Kind::kSpan); spans > 0)
    Lose(sampled ? "spans beside stack samples" : "single spans; their self time was summed by call path", spans);
  if (too_deep > 0)
    Lose(fmt::format("calls more than {} deep; they were moved up to that depth", kDeepestCall), too_deep);
}

}  // namespace ludus::trace
