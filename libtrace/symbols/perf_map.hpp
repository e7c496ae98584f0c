#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libtrace/symbols/address_ranges.hpp"
#include "libtrace/symbols/frame_rule.hpp"
#include "libtrace/symbols/namer.hpp"

namespace ludus::trace::stacks {

// A process that may write a map. A file last written before it started is another process's.
struct MapWriter {
  int pid;
  std::int64_t started_unix_ns;
  bool is_running = true;  // If not, whoever has its number in /proc is another process.
};

// One /tmp/perf-PID.map, in which a runtime lists the code that it generates. It is read as it grows.
class PerfMap {
 public:
  struct Entry {
    std::uint64_t start, size;
    std::string name;
  };

  // Best made while the process lives: that is the only time to find the /tmp of its container.
  explicit PerfMap(const MapWriter& writer);

  // Null if it is not listed. The entry lasts until the next call.
  const Entry* Find(std::uint64_t address);
  // Whether the first line is one of Python's.
  bool IsPythons();
  [[nodiscard]] bool WasFound() const { return static_cast<bool>(file_); }

 private:
  bool Open();
  void ReadNewLines();

  MapWriter writer_;
  Descriptor inner_folder_;
  std::string inner_pid_;
  CodeFile file_;
  std::int64_t read_ = 0;
  AddressRanges<Entry> entries_;
};

// The code that one process generated. A forked process has that of its ancestors too, which follow it in `writers`.
class GeneratedCode final : public UnwindingNamer {
 public:
  explicit GeneratedCode(const std::vector<MapWriter>& writers) : maps_(writers.begin(), writers.end()) {}

  std::vector<Call> CallsAt(std::uint64_t address) override;
  [[nodiscard]] std::string_view Problem() const override;
  // Python's trampolines have neither unwind tables nor frame pointers. Any other code gets an empty rule.
  FrameRule RuleAt(std::uint64_t address) override;

 private:
  std::vector<PerfMap> maps_;
};

// Whether the process was told to write its map when it ends, as Java can be.
bool WritesMapAtExit(int pid);

}  // namespace ludus::trace::stacks
