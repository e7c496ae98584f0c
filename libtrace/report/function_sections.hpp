#pragma once

#include "libtrace/analysis/summary.hpp"
#include "libtrace/gate/function_gains.hpp"
#include "libtrace/report/document.hpp"

// What the reports say of stack samples.

namespace ludus::trace {

// The tree, if the figures have one.
Section FunctionSection(const FunctionFigures& functions);
void WriteFunctions(JsonWriter& json, const FunctionFigures& functions);

Section GainSection(const std::vector<FunctionGain>& gains);
void WriteGains(JsonWriter& json, const std::vector<FunctionGain>& gains);

}  // namespace ludus::trace
