#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/order/spilled_rows.hpp"

namespace ludus::trace {

// Keeps begins and ends in case they are needed again, which is rare, so writing is what must be cheap. One with small
// numbers and nothing unusual is a single word; any other is a row.
class Journal {
 public:
  [[gnu::always_inline]] void Add(const Event& half, const Batch& batch) {
    const std::uint64_t track = Index(half.track);
    const std::uint64_t name = Index(half.name);
    if ((track >> kTrackBits | name >> kNameBits | half.text_size | half.id | half.flags | Index(half.thread) |
         static_cast<std::uint64_t>(half.value)) != 0 ||
        half.phase != 0) {
      AddRow(half, batch);
      return;
    }
    std::uint64_t time_step = ZigZagDelta(half.time, time_);
    std::uint64_t position_step = half.position - position_;
    time_ = half.time;
    position_ = half.position;
    if ((time_step >> kTimeBits | position_step >> kPositionBits) != 0) [[unlikely]] {
      for (const std::uint64_t word : {kRestart, static_cast<std::uint64_t>(time_), position_}) Put(word);
      time_step = position_step = 0;
    }
    if (StringId& category = GrowTo(categories_, name); category != half.category && half.kind == Kind::kBegin) {
      category = half.category;
      for (const std::uint64_t word : {kCategory, name, std::uint64_t{Index(category)}}) Put(word);
    }
    std::uint64_t word = time_step << kPositionBits | position_step;
    word = (word << kNameBits | name) << kTrackBits | track;
    Put(word << 1U | (half.kind == Kind::kEnd ? 1U : 0U));
  }

  // In no particular order. An end may come back with another category, which pairing ignores.
  void Replay(const std::function<void(const Event&, std::string_view text)>& take);

 private:
  static constexpr unsigned kTimeBits = 24, kPositionBits = 11, kNameBits = 16, kTrackBits = 12;
  // No event is on track 0, so these words are free.
  static constexpr std::uint64_t kRestart = 0;   // A whole time and position follow.
  static constexpr std::uint64_t kCategory = 1;  // A name follows, and its category from now on.

  void Put(std::uint64_t word) {
    words_[word_count_++] = word;
    if (word_count_ == words_.size()) [[unlikely]] {
      WriteWords();
    }
  }
  void WriteWords();
  void AddRow(const Event& half, const Batch& batch);

  std::int64_t time_ = 0;
  std::uint64_t position_ = 0;
  std::uint32_t word_count_ = 0;
  std::array<std::uint64_t, 512> words_{};
  std::vector<StringId> categories_;  // By name.
  SpillFile word_file_;
  SpillFile row_file_;
  RowWriter rows_{row_file_};
};

}  // namespace ludus::trace
