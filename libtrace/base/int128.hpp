#pragma once

namespace ludus::trace {

// Holds any sum of 64-bit times or counts that a trace can have.
__extension__ using Int128 = __int128;

}  // namespace ludus::trace
