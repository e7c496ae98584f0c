#pragma once

#include "libtrace/target/shared/probe_layout.hpp"

// The probe maps only as much of its region as it uses. Address space counts against mlockall and ulimit -v even where
// no page is ever touched, and the whole region is over 70 MiB.

namespace ludus::probe {

// The beginning of one part of the region. It grows by mapping the same pages again, four times as many, at a new
// address. The earlier mappings stay, so that every pointer stays good and no thread waits for another.
class GrowingView {
 public:
  // Without a file, the part is in memory that no recorder can reach. These two give false if there is no memory.
  bool Open(int file, std::size_t offset, std::size_t size, std::size_t first_bytes);
  bool Reach(std::size_t bytes) { return std::min(bytes, size_) <= mapped() || Grow(bytes); }
  void Close();

  // Good for all that has been reached so far.
  template <class Item>
  [[nodiscard]] Item* start() const {
    return reinterpret_cast<Item*>(std::atomic_ref(mappings_[Top()]).load() + lead_);
  }
  [[nodiscard]] std::size_t mapped() const { return std::max(BytesAt(Top()), lead_) - lead_; }

 private:
  static constexpr std::size_t kSmallestBytes = 16U << 10U;

  [[nodiscard]] unsigned Top() const { return std::atomic_ref(top_).load(); }
  [[nodiscard]] std::size_t BytesAt(unsigned level) const {
    return std::min(kSmallestBytes << (2 * level), lead_ + size_);
  }
  [[nodiscard]] unsigned LevelFor(std::size_t bytes) const;
  [[nodiscard]] void* MapAgain(std::size_t bytes) const;
  bool Grow(std::size_t bytes);

  std::size_t page_offset_ = 0;  // In the file.
  std::size_t lead_ = 0;         // From the start of that page to the part.
  std::size_t size_ = 0;
  // Used through atomic_ref, so that a forked child can copy a view.
  mutable std::array<char*, 11> mappings_{};
  mutable unsigned top_ = 0;
};

struct RegionViews {
  // How much of each is mapped at first.
  struct FirstBytes {
    std::size_t definitions = sizeof(Header);
    std::size_t text = 1;
    std::size_t buffer = 1;
  };

  // Without a file there is no buffer. False if there is no memory.
  bool Open(int file, std::uint32_t chunk_count, const FirstBytes& first);
  void Close();

  bool ReachBucket(std::uint32_t bucket);
  bool ReachAllTables();
  // What has been reached so far.
  [[nodiscard]] Region Mapped() const;

  GrowingView definitions;  // The header comes before them.
  GrowingView text;
  GrowingView drops;
  GrowingView tallies;
  GrowingView chunks;
  GrowingView words;
  Buffer buffer;  // Without its words.
};

}  // namespace ludus::probe
