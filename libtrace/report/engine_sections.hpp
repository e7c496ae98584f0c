#pragma once

#include "libtrace/analysis/summary.hpp"
#include "libtrace/report/document.hpp"

// The parts of a summary that only an engine's trace has.

namespace ludus::trace {

Section GpuSection(const GpuFigures& gpu, std::size_t most_rows);
void WriteGpu(JsonWriter& json, const GpuFigures& gpu);

Section MemorySection(const MemoryFigures& memory, std::size_t most_rows);
void WriteMemory(JsonWriter& json, const MemoryFigures& memory);

}  // namespace ludus::trace
