#pragma once

#include <memory>
#include <span>
#include <vector>

#include "converters/pprof/tables.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace::pprof {

class FrameFilter;

// Makes the trace's stacks of a profile's locations.
class Stacks {
 public:
  Stacks(const Tables& tables, Trace& trace);
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks();

  // The innermost location is first. Throws protobuf::Malformed if one refers to what the file does not have.
  StackId Of(std::span<const std::uint64_t> location_ids);

 private:
  struct Named {
    StringId name{};
    StringId file{};
    bool dropped = false;
  };
  // The frames of one location, from the outermost in.
  struct Frames {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
    std::uint32_t before_drop = 0;  // How many come before the first that drop_frames names.
  };

  Named FunctionOf(std::uint64_t id);
  Frames FramesOf(std::uint64_t location_id);

  const Tables& tables_;
  Trace& trace_;
  std::unique_ptr<FrameFilter> filter_;
  DenseMap<std::uint64_t, Named> functions_;
  DenseMap<std::uint64_t, Frames> locations_;
  std::vector<StackFrame> frames_;
};

}  // namespace ludus::trace::pprof
