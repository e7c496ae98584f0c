#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "libtrace/target/shared/probe_layout.hpp"

namespace ludus::trace {

// Chunks are read thread by thread, so records that follow one another on different threads arrive in any order. This
// holds them until all the earlier ones are known to have arrived.
template <class Owner>
class HeldRecords {
 public:
  // Records with the same `order` keep the order of their adding.
  void Add(std::int64_t order, const Owner& owner, std::span<const probe::Word> record, std::int64_t time) {
    if (stretches_.empty() || stretches_.back().order != order || !(stretches_.back().owner == owner))
      stretches_.push_back({order, owner, words_.size(), 0});
    stretches_.back().size += record.size();
    words_.insert(words_.end(), record.begin(), record.end());
    words_[words_.size() - record.size() + 1] = static_cast<probe::Word>(time);
  }

  // Passes on those whose order is before `until`, as (owner, head, time, payload).
  template <class Use>
  void Release(std::int64_t until, Use use) {
    if (stretches_.empty()) return;
    if (Bytes() > kMostBytes) until = INT64_MAX;  // Only times that were overwritten can hold back so much.
    std::stable_sort(stretches_.begin(), stretches_.end(),
                     [](const Stretch& first, const Stretch& second) { return first.order < second.order; });
    HeldRecords later;
    for (const Stretch& stretch : stretches_) {
      for (auto words = std::span(words_).subspan(stretch.start, stretch.size); !words.empty();) {
        const auto head = std::bit_cast<probe::Head>(words[0]);
        const auto time = static_cast<std::int64_t>(words[1]);
        if (stretch.order < until || until == INT64_MAX) {
          use(stretch.owner, head, time, words.subspan(probe::kHeadWords, head.words - probe::kHeadWords));
        } else {
          later.Add(stretch.order, stretch.owner, words.first(head.words), time);
        }
        words = words.subspan(head.words);
      }
    }
    stretches_.assign(later.stretches_.begin(), later.stretches_.end());
    words_.assign(later.words_.begin(), later.words_.end());
  }

  [[nodiscard]] std::size_t Bytes() const { return words_.size() * sizeof(probe::Word); }

 private:
  static constexpr std::size_t kMostBytes = 256U << 20U;

  struct Stretch {
    std::int64_t order;
    Owner owner;
    std::size_t start;
    std::size_t size;
  };

  std::vector<Stretch> stretches_;
  std::vector<probe::Word> words_;
};

}  // namespace ludus::trace
