#pragma once

#include "libtrace/gate/comparison.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {

inline Strings Blamed(const trace::Comparison& comparison) {
  Strings names;
  for (const trace::Finding& finding : comparison.findings) names.push_back(finding.name);
  return names;
}

}  // namespace ludus::test
