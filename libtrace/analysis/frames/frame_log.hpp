#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "libtrace/analysis/frames/frame.hpp"
#include "libtrace/order/sorter.hpp"

namespace ludus::trace {

// Keeps every frame, on disk once they are many, to give them back in order when all the columns are known.
class FrameLog {
 public:
  explicit FrameLog(Resources resources) : sorter_(resources) {}

  void Add(const Frame& frame);
  // Only once. Their work is sorted by group.
  void ForEach(const std::function<void(const Frame&)>& visit);

 private:
  Sorter sorter_;  // Each frame is the text of an event, whose time is its sequence number.
};

// What a table of frames is made from.
struct FrameTable {
  struct Series {
    std::string name;
    std::string unit;
    bool is_rise;
  };
  struct Group {
    std::uint32_t number;
    std::string name;
  };

  FrameLog& log;
  const Trace& trace;
  std::vector<Group> groups{};
  std::vector<std::pair<std::uint32_t, Series>> series{};
};

}  // namespace ludus::trace
