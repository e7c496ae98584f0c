#pragma once

#include <utility>
#include <vector>

#include "libtrace/model/stack_names.hpp"
#include "libtrace/model/trace.hpp"

namespace ludus::trace {

// Takes the inlined frames out of stacks, so that their samples count for the functions that hold them.
class InlineFolder {
 public:
  explicit InlineFolder(Trace& trace) : trace_(trace) {}

  StackId Fold(StackId stack) {
    std::vector<StackId> unknown;
    for (; stack != StackId::kNone && GrowTo(folded_, Index(stack)) == StackId::kNone;
         stack = trace_.Frame(stack).caller)
      unknown.push_back(stack);
    StackId folded = stack == StackId::kNone ? stack : folded_[Index(stack)];
    for (; !unknown.empty(); unknown.pop_back()) {
      StackFrame frame = trace_.Frame(unknown.back());
      const bool is_inlined = folded != StackId::kNone && trace_.strings[frame.fields] == kInlinedFrame;
      any_folded_ |= is_inlined;
      const bool is_unchanged = std::exchange(frame.caller, folded) == folded;
      if (!is_inlined) folded = is_unchanged ? unknown.back() : trace_.InternStack(frame);
      folded_[Index(unknown.back())] = folded;
    }
    return folded;
  }

  [[nodiscard]] bool any_folded() const { return any_folded_; }

 private:
  Trace& trace_;
  std::vector<StackId> folded_;  // By stack.
  bool any_folded_ = false;
};

}  // namespace ludus::trace
