#include "converters/profile/profile_writer.hpp"

#include <fmt/format.h>

namespace ludus::trace {
namespace {

// These formats spell out every path, so a file grows with the square of the depth.
constexpr std::uint32_t kDeepestCall = 2048;
// A path takes a fifth of this while it is written; the sorter has most of the memory.
constexpr std::size_t kMemoryPerPath = 1024;

}  // namespace

ProfileWriter::ProfileWriter(const Trace& trace, const WriteOptions& options, bool by_thread)
    : fold_(trace, nullptr,
            {.call_trees = {{.by_thread = by_thread,
                             .most_paths = options.resources.memory / kMemoryPerPath,
                             .in_pieces = true,
                             .deepest = kDeepestCall}}}) {}

void ProfileWriter::Write(const Batch& batch) {
  fold_.Write(batch);
  census_.Add(batch);
}

void ProfileWriter::Finish() {
  const bool sampled = census_.Count(Kind::kSample) > 0;
  fold_.call_trees().ForEachPiece([&](const CallTree& tree) { WriteTree(tree); });
  WriteEnd(sampled ? CallTree::Unit::kSamples : CallTree::Unit::kNanoseconds);

  if (const auto [what, count] = census_.AllBut({Kind::kSample, Kind::kSpan}); count > 0) Lose(what, count);
  if (const std::uint64_t spans = census_.Count(Kind::kSpan); spans > 0)
    Lose(sampled ? "spans beside stack samples" : "single spans; their self time was summed by call path", spans);
  if (fold_.call_trees().TooDeepCount() > 0) {
    Lose(fmt::format("calls more than {} deep; they were moved up to that depth", kDeepestCall),
         fold_.call_trees().TooDeepCount());
  }
}

}  // namespace ludus::trace
