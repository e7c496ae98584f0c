#pragma once

namespace ludus::trace {

// While one of these lives, whatever its thread appends to a SpillFile stays in memory. It is for work inside other
// people's programs, which may have no folder to write in.
class SpillsInMemory {
 public:
  SpillsInMemory();
  SpillsInMemory(const SpillsInMemory&) = delete;
  SpillsInMemory& operator=(const SpillsInMemory&) = delete;
  ~SpillsInMemory();

 private:
  bool before_;
};

}  // namespace ludus::trace
