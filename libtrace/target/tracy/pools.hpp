#pragma once

namespace ludus::tracy {

// Samples the memory domains, if the program has told of any allocation.
void SamplePools();

}  // namespace ludus::tracy
