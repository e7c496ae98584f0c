#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "libtrace/json/writer.hpp"
#include "libtrace/model/trace.hpp"

// The top-level "stackFrames" object, to which samples refer by label.

namespace ludus::trace::chrome_json {

class StackFrameReader {
 public:
  explicit StackFrameReader(Trace& trace) : trace_(trace) {}

  StackId Reserve(StringId label);
  // Fills in the frames reserved so far and their callers. Returns the members that no sample reaches.
  std::string Resolve(JsonView stack_frames);

 private:
  void Describe(StackId stack, JsonView entry);

  Trace& trace_;
  DenseMap<std::uint64_t, StackId> stacks_;  // By label.
};

class StackFrameWriter {
 public:
  explicit StackFrameWriter(const Trace& trace) : trace_(trace) {}

  // The JSON value of "sf" for this stack.
  const std::string& Reference(StackId stack);
  // The frames referred to since the last call, as a member list.
  std::string TakeMembers();

 private:
  const Trace& trace_;
  std::vector<std::string> references_;  // By stack.
  std::unordered_set<std::string> taken_;
  std::vector<StackId> unwritten_;
  std::uint64_t next_fresh_ = 1;
};

}  // namespace ludus::trace::chrome_json
