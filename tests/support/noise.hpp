#pragma once

#include <random>

namespace ludus::test {

// Nearly normal, and unlike the standard distributions the same with every library.
inline double Normal(std::mt19937& random) {
  double sum = -6;
  for (int draw = 0; draw < 12; ++draw) sum += static_cast<double>(random() % 10'000) / 1e4;
  return sum;
}

}  // namespace ludus::test
