#pragma once

#include <cstdint>
#include <vector>

#include "libtrace/base/dense_index.hpp"

namespace ludus::trace {

// Call paths, numbered in the order of their first appearance. A path is its parent and one more step, so a parent's
// number is lower than its children's. The rows of a summary, the gate's metrics and call trees all number theirs so.
class PathTable {
 public:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  enum class Step : std::uint32_t { kRoot, kSpan, kThread, kFrame, kRest };
  struct Path {
    std::uint32_t parent = kNone;
    Step step = Step::kRoot;
    std::uint32_t id = 0;  // Of the name, the track or the stack frame.

    bool operator==(const Path&) const = default;
  };

  // kNone if it is new.
  [[nodiscard]] std::uint32_t Find(const Path& path) const { return paths_.Find(path); }
  std::uint32_t Intern(const Path& path) {
    const auto [number, added] = paths_.Intern(path);
    const bool is_call = path.step != Step::kRoot && path.step != Step::kThread;
    if (added) lengths_.push_back((path.parent == kNone ? 0 : lengths_[path.parent]) + (is_call ? 1 : 0));
    return number;
  }

  [[nodiscard]] const Path& operator[](std::uint32_t number) const { return paths_[number]; }
  // How many calls the path has. The root and a thread are not calls.
  [[nodiscard]] std::uint32_t Length(std::uint32_t number) const { return lengths_[number]; }
  [[nodiscard]] const std::vector<Path>& paths() const { return paths_.keys(); }
  [[nodiscard]] std::uint32_t size() const { return paths_.size(); }

 private:
  DenseIndex<Path> paths_;
  std::vector<std::uint32_t> lengths_;
};

}  // namespace ludus::trace
