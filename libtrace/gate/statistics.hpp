#pragma once

#include <cstddef>
#include <vector>

#include "libtrace/base/number.hpp"

namespace ludus::trace {

// The value that Student's t exceeds with this probability.
double StudentQuantile(double upper_tail, std::size_t degrees_of_freedom);

struct Mean {
  double value = 0;
  double error = 0;  // The standard error; zero for one value.
};

// These need at least one value.
Mean MeanOf(const std::vector<double>& values);
// One of the values, so an integer stays exact: of an even number, the lower of the middle two.
Number MedianOf(std::vector<Number> values);

// Of an even number, halfway between the middle two; zero for none.
double Median(const std::vector<Number>& values);
// To an integer, if one can hold it.
Number Rounded(double value);
std::vector<double> Approximately(const std::vector<Number>& values);

}  // namespace ludus::trace
