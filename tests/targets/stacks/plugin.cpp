#include "tests/targets/stacks/burn.hpp"

extern "C" void InPlugin() { work::Burn(100'000); }
