#include "libtrace/analysis/slice_folder.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

// Nesting, on the caller's thread, makes slices about as fast as one thread folds them. More than this would be idle.
constexpr unsigned kMostFoldingThreads = 4;
// Two full histograms. Each partial result may come to hold every group.
constexpr std::size_t kBytesPerGroup = 4096;

}  // namespace

SliceFolder::SliceFolder(const PartialResult::Options& options, Resources resources) : result_(options) {
  const unsigned threads = options.on_frame ? 1 : std::clamp(resources.jobs, 1U, kMostFoldingThreads);
  most_groups_ = resources.memory / threads / kBytesPerGroup;
  while (workers_.size() + 1 < threads) workers_.emplace_back(options);
}

void SliceFolder::Fold(Slice& slice, std::size_t group_count) {
  const auto idle = std::ranges::find_if(workers_, [](const Worker& worker) { return worker.thread.IsIdle(); });
  if (idle == workers_.end() || group_count > most_groups_) return result_.Add(slice);
  Worker& worker = *idle;
  worker.thread.Wait();
  worker.slice.swap(slice);
  worker.thread.Start([&worker] { worker.partial.Add(worker.slice); });
}

void SliceFolder::Finish(const Slice& slice) {
  result_.Add(slice);
  for (Worker& worker : workers_) {
    worker.thread.Wait();
    result_.Merge(worker.partial);
  }
}

}  // namespace ludus::trace
