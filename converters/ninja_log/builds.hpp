#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/model/ids.hpp"

// A log holds the steps of many builds and does not say where one ends. Each build's times count from its own start.

namespace ludus::trace::ninja_log {

// One line: an output, and the run of the command that made it.
struct Entry {
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::int64_t mtime = 0;  // Unix time in nanoseconds, except from old versions of Ninja and on Windows.
  std::uint64_t command = 0;
  std::uint64_t offset = 0;
  StringId output{};
  // Lines that could have been appended by one build have the same number here. It rises through the file.
  std::uint64_t stretch = 0;
};

// One run of a command, which may have made several outputs.
struct Step {
  Entry entry;  // Of the output that names it.
  std::vector<StringId> outputs;
};

using Build = std::vector<Step>;

// Takes steps in the order of the file, and gives the builds from the oldest on, each in the order of starting.
std::vector<Build> SplitIntoBuilds(std::vector<Step> steps);

}  // namespace ludus::trace::ninja_log
