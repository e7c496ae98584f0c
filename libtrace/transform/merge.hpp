#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libtrace/model/stream.hpp"
#include "libtrace/order/merger.hpp"
#include "libtrace/transform/alignment.hpp"

namespace ludus::trace {

struct MergeOptions {
  Alignment alignment;
  bool as_runs = false;  // Each run of each input stays a run, with its own times.
};

// Joins traces into one ordered source. Add them one after another, call Arrange, and read.
//
// An input's offset on the joint timeline is known only once all inputs have been read. So each is first copied,
// unshifted, to a temporary file. That way, neither open files nor buffers grow with the number of inputs.
class Merge final : public Source {
 public:
  Merge(Trace& merged, MergeOptions options, Resources resources);

  // A sink for the ordered events of the next input. No two may have the same `origin`.
  std::unique_ptr<Sink> Add(const Trace& input, std::string origin, std::int64_t offset_ns);
  // Adds to the offset of one run that has been added. False if none has this origin.
  bool Move(const std::string& origin, std::int64_t offset_ns);
  // Returns what the user should know about the alignment. Throws Error.
  std::vector<std::string> Arrange();
  bool Next(Batch& batch) override;

 private:
  class InputSink;

  Trace& merged_;
  MergeOptions options_;
  std::size_t merger_memory_;
  SpillFile file_;
  std::vector<MergePart> parts_;
  std::vector<Stretch> stretches_;  // One for each part.
  std::uint64_t position_ = 0;
  std::uint32_t runs_begun_ = 0;
  std::optional<Merger> merger_;
};

}  // namespace ludus::trace
