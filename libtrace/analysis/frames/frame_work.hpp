#pragma once

#include <cstdint>
#include <vector>

namespace ludus::trace {

// What each group of spans did in one frame. Spans are only noted as they close, and added up later in one go, which
// is far cheaper than looking each one up.
class FrameWork {
 public:
  struct Work {
    std::uint64_t count = 0;
    std::int64_t total_ns = 0;
    std::int64_t self_ns = 0;
  };
  // Scratch space, which any number of frames may share.
  using Places = std::vector<std::uint32_t>;

  [[gnu::always_inline, gnu::flatten]] void Note(std::uint32_t group, std::uint64_t count, std::int64_t total_ns,
                                                 std::int64_t self_ns) {
    Row& row = rows_.emplace_back();
    row.group = group;
    row.work.count = count;
    row.work.total_ns = total_ns;
    row.work.self_ns = self_ns;
  }
  // True when the notes have piled up, and should be added up before the frame is over.
  [[nodiscard]] bool Crowded() const { return rows_.size() >= crowded_at_; }
  // Leaves one row for each group, in the order of their first notes.
  void AddUp(Places& places);
  void Clear();

  // These need rows that have been added up.
  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Row& row : rows_) visit(row.group, row.work);
  }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(rows_.size()); }

  void SortByGroup();
  // After SortByGroup. Null if the group did not run.
  [[nodiscard]] const Work* Find(std::uint32_t group) const;

 private:
  static constexpr std::size_t kFewestToCrowd = 1024;

  struct Row {
    std::uint32_t group;
    Work work;
  };

  std::vector<Row> rows_;
  std::size_t crowded_at_ = kFewestToCrowd;
};

}  // namespace ludus::trace
