#include "libtrace/analysis/slice_folder.hpp"

#include <algorithm>

#include "libtrace/io/busy_thread.hpp"

namespace ludus::trace {
namespace {

// Nesting, on the caller's thread, makes slices about as fast as one thread folds them. More than this would be idle.
constexpr unsigned kMostFoldingThreads = 4;
// Two full histograms. Each partial result may come to hold every group.
constexpr std::size_t kBytesPerGroup = 4096;

}  // namespace

SliceFolder::SliceFolder(const PartialResult::Options& options, Resources resources)
    : result_(options), jobs_(resources.jobs) {
  const unsigned threads = options.on_frame ? 1 : std::clamp(resources.jobs, 1U, kMostFoldingThreads);
  most_groups_ = resources.memory / threads / kBytesPerGroup;
  while (workers_.size() + 1 < threads) workers_.emplace_back(options);
}

void SliceFolder::Fold(Slice& slice, std::uint32_t group_count) {
  const auto idle = std::ranges::find_if(workers_, [](const Worker& worker) { return worker.thread.IsIdle(); });
  const bool core_is_free = BusyThread::count() + 1 < jobs_;
  if (idle == workers_.end() || !core_is_free || group_count > most_groups_) return result_.Add(slice, group_count);
  Worker& worker = *idle;
  worker.thread.Wait();
  worker.slice.swap(slice);
  worker.thread.Start([&worker, group_count] { worker.partial.Add(worker.slice, group_count); });
}

void SliceFolder::Finish(const Slice& slice, std::uint32_t group_count) {
  result_.Add(slice, group_count);
  for (Worker& worker : workers_) {
    worker.thread.Wait();
    result_.Merge(worker.partial);
  }
}

}  // namespace ludus::trace
