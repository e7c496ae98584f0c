#include "libtrace/symbols/unwinder.hpp"

#include <utility>

namespace ludus::trace::stacks {

Unwound Unwind(Processes& processes, int pid, Process& process, Registers registers, const StackCopy& stack,
               std::vector<Place*>& places, const FramePointerFinder& finder) {
  constexpr std::size_t kDeepestStack = 8192;
  bool made_call = false;
  bool in_chain = false;
  for (std::size_t depth = 0; depth < kDeepestStack; ++depth) {
    // A return address may be the first of another line, or of another function.
    Place* const place = processes.PlaceAt(pid, process, registers[kProgramCounter] - (made_call ? 1 : 0), true);
    if (place == nullptr) return Unwound::kUnknown;
    places.push_back(place);
    if (finder && registers[kFramePointer] == 0 && place->rule.NeedsFramePointer()) {
      registers[kFramePointer] = finder(place->rule, registers);
      if (registers[kFramePointer] == 0) return Unwound::kUnknown;
    }
    // A chain of frame pointers ends in a null one; anywhere else that is only a number.
    const bool has_table = !place->rule.program.empty();
    if (std::exchange(in_chain, !has_table) && !has_table && registers[kFramePointer] == 0) return Unwound::kOutermost;
    if (const Unwound result = place->rule.Apply(stack, registers); result != Unwound::kCaller) return result;
    made_call = !place->rule.interrupts;
  }
  return Unwound::kCutShort;
}

}  // namespace ludus::trace::stacks
