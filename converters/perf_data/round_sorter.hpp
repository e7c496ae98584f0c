#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "converters/perf_data/layout.hpp"
#include "libtrace/io/spill_file.hpp"

namespace ludus::trace::perf_data {

// Puts the kernel's records in time order, since a sample means nothing without the mappings of its moment.
//
// In each round perf empties every CPU's buffer once. So when a round ends, no record to come is older than the newest
// of the round before, and all up to that one are due. Only two rounds are ever held.
class RoundSorter {
 public:
  struct Timed {
    Record record;
    std::uint64_t time;
  };

  // What does not fit in `memory` waits in a temporary file.
  explicit RoundSorter(std::size_t memory) : memory_per_round_(memory / 2) {}

  // Only while no record is due. Those of one time keep their order.
  void Add(const Record& record, std::uint64_t time);
  void EndRound() { Release(std::exchange(newest_before_, newest_)); }
  void Finish() { Release(UINT64_MAX); }
  // The next record that is due. It lasts until the next call.
  std::optional<Timed> Take();

  // How often a round was too long to wait for its end.
  [[nodiscard]] std::uint64_t rounds_cut() const { return rounds_cut_; }

 private:
  struct Entry {
    std::uint64_t time, offset;
    std::uint64_t place;  // In its round's bytes.
    std::uint16_t size;
    std::uint8_t round;
    bool is_spilled;
  };
  struct Round {
    std::string bytes;
    SpillFile spilled;
    std::size_t count = 0;
  };

  void Release(std::uint64_t until);

  std::size_t memory_per_round_;
  std::array<Round, 2> rounds_;
  std::uint8_t filling_ = 0;
  std::vector<Entry> entries_;
  std::size_t taken_ = 0, due_ = 0;
  bool is_releasing_ = false;
  std::uint64_t newest_ = 0, newest_before_ = 0;
  std::uint64_t rounds_cut_ = 0;
  std::string read_back_;
};

}  // namespace ludus::trace::perf_data
