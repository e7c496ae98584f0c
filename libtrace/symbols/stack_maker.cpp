#include "libtrace/symbols/stack_maker.hpp"

#include <utility>

#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/missing_names.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::stacks {

void StackMaker::NoteProblem(const Module& module, std::string_view problem) {
  constexpr std::size_t kMostTroubledModules = 16;
  if (problem.empty() || troubled_modules_.size() > kMostTroubledModules) return;
  if (!troubled_modules_.insert(module.name()).second) return;
  const std::string where = troubled_modules_.size() > kMostTroubledModules ? "further modules" : module.name();
  run_.unavailable.push_back({ToValidUtf8(kSomeNamesIn + where), ToValidUtf8(std::string(problem))});
}

void StackMaker::MakeFrames(Place& place) {
  StringTable& strings = trace_.strings;
  const StringId module = strings.Intern(ToValidUtf8(place.module.name()));
  const bool crowded = kNameLimit.IsNear(strings.size()) || kNameBytesLimit.IsNear(strings.bytes());
  const bool has_inlining = place.module.name() != kKernel;
  place.frames.clear();
  place.nameless = place.module.Changes() && place.calls.front().function == kGeneratedCode;
  for (const Call& call : std::exchange(place.calls, {})) {
    if (crowded) return place.frames.push_back({.function = module, .module = module});
    place.frames.push_back({.function = strings.Intern(ToValidUtf8(call.function)),
                            .module = module,
                            .file = strings.Intern(ToValidUtf8(call.file)),
                            .line = call.line,
                            .fields = strings.Intern(place.frames.empty() || !has_inlining ? "" : kInlinedFrame)});
  }
}

StackId StackMaker::StackOf(std::span<Place* const> places, Unwound ending) {
  const auto marked = [&](std::string_view why) {
    return trace_.InternStack({.function = trace_.strings.Intern(why)});
  };
  if (kStackLimit.IsNear(trace_.StackCount())) {
    const StackId caller = marked(kTooManyStacks);
    if (places.empty() || trace_.StackCount() > kStackLimit.most / 8 * 7) return caller;
    const StackFrame& leaf = places.front()->frames.back();
    return trace_.InternStack({caller, leaf.function, leaf.module, leaf.file});
  }
  StackId stack = ending == Unwound::kOutermost
                      ? StackId::kNone
                      : marked(ending == Unwound::kCutShort ? kStackCutShort : kCallerUnknown);
  for (std::size_t place = places.size(); place-- > 0;) {
    for (StackFrame frame : places[place]->frames) {
      frame.caller = stack;
      stack = trace_.InternStack(frame);
    }
  }
  return stack;
}

}  // namespace ludus::trace::stacks
