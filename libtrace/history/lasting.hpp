#pragma once

#include <cstddef>

#include "libtrace/history/change.hpp"

// A machine can slow a program for a spell, but slower code is slow in every capture. These are the signs that a change
// did not last.

namespace ludus::trace {

// On a machine with spells, a level must last for this many points.
inline constexpr std::size_t kOutlastsSpell = 5;

// Whether some captures of a step's slower level are as fast as the other level.
bool ComesAndGoes(const Change& change);
// Whether the fastest captures on each side show under half of the change. A spell only adds time, so it spares them.
bool FastestAreAlike(const Change& change);
// Whether one side of a step lasts for under kOutlastsSpell points.
bool HasBriefLevel(const Change& change);

}  // namespace ludus::trace
