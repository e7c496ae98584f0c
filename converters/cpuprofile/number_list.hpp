#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libtrace/io/spill_file.hpp"
#include "libtrace/json/cursor.hpp"

namespace ludus::trace::cpuprofile {

// A JSON array of numbers, which is put aside until the arrays that go with it have been read.
class NumberList {
 public:
  // Reads an array, with each number times 10^shift.
  void Read(json::Cursor& cursor, int shift);
  // The next number; nothing if it is no number, or after the last.
  std::optional<std::int64_t> Take();

  [[nodiscard]] std::uint64_t size() const { return kept_.size() / sizeof(std::int64_t); }
  [[nodiscard]] bool AllTaken() const { return taken_ == size(); }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  void ReadPlainRun(json::Cursor& cursor, int shift);
  void Add(std::optional<std::int64_t> number);
  void Flush();

  SpillFile kept_;
  std::vector<std::int64_t> stretch_;
  std::uint64_t taken_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace ludus::trace::cpuprofile
