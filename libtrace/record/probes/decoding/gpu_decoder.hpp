#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libtrace/model/gpu.hpp"
#include "libtrace/record/probes/decoding/probe_context.hpp"
#include "libtrace/target/shared/gpu_record.hpp"

namespace ludus::trace {

// Turns a probe's GPU frames into passes on lanes.
class GpuDecoder {
 public:
  explicit GpuDecoder(ProbedProcess& process) : process_(process) {}

  // False if the payload is not what it should be. In a program that marks no frames, the GPU's are the frames.
  bool Add(std::span<const probe::Word> payload, bool has_frame_marks, Batch& batch);

 private:
  class Cursor;

  [[nodiscard]] std::string_view TextOf(probe::Word id) const;
  GpuTimeline::Pass TakePass(Cursor& cursor, bool calibrated) const;
  std::string TakeGraph(Cursor& cursor, const probe::GpuFrameHead& head) const;
  [[nodiscard]] std::int64_t TimeOf(probe::Word monotonic_ns) const;

  ProbedProcess& process_;
  std::optional<GpuTimeline> timeline_;
};

}  // namespace ludus::trace
