#pragma once

#include <deque>

#include "libtrace/analysis/partial_result.hpp"
#include "libtrace/io/background.hpp"
#include "libtrace/model/stream.hpp"

namespace ludus::trace {

// Folds slices on several threads, each into a partial result of its own. The caller is one of the threads: it folds
// a slice itself when the others are busy, so it never waits for them.
class SliceFolder {
 public:
  SliceFolder(const PartialResult::Options& options, Resources resources);

  // Leaves in the slice's place one that has been folded. `group_count` is of the whole trace so far.
  void Fold(Slice& slice, std::uint32_t group_count);
  // Folds the last slice of a run, and merges the partial results.
  void Finish(const Slice& slice, std::uint32_t group_count);

  // Of the runs that have been finished.
  [[nodiscard]] const PartialResult& result() const { return result_; }

 private:
  struct Worker {
    explicit Worker(const PartialResult::Options& options) : partial(options) {}

    PartialResult partial;
    Slice slice;
    Background thread{2};  // Last, so that it stops before what it uses goes.
  };

  PartialResult result_;
  unsigned jobs_;
  std::size_t most_groups_;
  std::deque<Worker> workers_;
};

}  // namespace ludus::trace
