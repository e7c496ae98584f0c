#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libtrace/symbols/processes.hpp"

namespace ludus::trace::stacks {

// Gives the frame pointer that a rule needs and the registers lack, or zero.
using FramePointerFinder = std::function<std::uint64_t(const FrameRule&, const Registers&)>;

// Appends the places on a thread's stack, from the innermost out.
Unwound Unwind(Processes& processes, int pid, Process& process, Registers registers, const StackCopy& stack,
               std::vector<Place*>& places, const FramePointerFinder& finder = {});

}  // namespace ludus::trace::stacks
