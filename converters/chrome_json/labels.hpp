#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "converters/chrome_json/scalars.hpp"
#include "libtrace/json/view.hpp"
#include "libtrace/model/string_table.hpp"

namespace ludus::trace::chrome_json {

// What some of an entry's labels say. The labels are the members name, cat, pid, tid and ph: those whose values come
// again and again. What is absent is zero, so that the labels of one entry can be joined without a branch.
struct Labels {
  enum Key : std::uint8_t { kName, kCategory, kPid, kTid, kPhase, kNoLabel };

  using Ids = std::uint32_t __attribute__((vector_size(16)));
  static constexpr unsigned kLetterShift = 8;

  Ids ids{};                // By Key: one more than the StringId, or zero if the value is no string or number.
  std::uint32_t marks = 0;  // A bit for each Key that is present, and above them the letter of a usable ph.

  static Key KeyFor(std::string_view key);

  [[nodiscard]] bool Has(Key key) const { return (marks >> key & 1U) != 0; }
  [[nodiscard]] char Phase() const { return static_cast<char>(marks >> kLetterShift); }
  [[nodiscard]] StringId Or(Key key, StringId fallback) const {
    return ids[key] != 0 ? StringId{ids[key] - 1} : fallback;
  }

  // False if both have the same key.
  [[gnu::always_inline]] bool Join(const Labels& other) {
    const bool apart = (marks & other.marks) == 0;
    ids |= other.ids;
    marks |= other.marks;
    return apart;
  }
};

// Reads labels, and remembers each run of neighbouring labels by its text, such as `"name":"Cull","cat":"ai","ph":"B"`.
// A run that comes again then costs one lookup, which both proves it sound and says what it means.
class LabelReader {
 public:
  // A remembered run. Its text lies right behind it, so that a lookup touches little memory.
  struct Run : Labels {
    std::uint32_t size = 0;
    Run* next = nullptr;  // The run that came after it last time, in the same place of an entry.

    [[nodiscard]] const char* text() const { return reinterpret_cast<const char*>(this + 1); }
    // The other text must be readable for 64 bytes past this run's size.
    template <class Masks>
    [[nodiscard]] bool IsStartOf(const char* other) const;
  };

  // How many runs were found by their text, and how many had to be parsed.
  struct Paths {
    std::uint64_t looked_up = 0;
    std::uint64_t parsed = 0;
  };

  static constexpr std::size_t kLongestRun = 1024;

  explicit LabelReader(StringTable& strings) : strings_(strings) {}

  // The value is strict JSON. Of repeated keys the last wins.
  void Set(Labels& labels, Labels::Key key, JsonView value);

  // All texts below must be padded as a Piece is.

  // Null if it is not remembered. A Run lasts as long as the reader.
  template <class Masks>
  [[nodiscard]] Run* Find(std::string_view text) {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t slot = Hash(text) & mask;; slot = (slot + 1) & mask) {
      Run* const run = slots_[slot];
      if (run == nullptr) return nullptr;
      if (run->size != text.size() || !run->IsStartOf<Masks>(text.data())) continue;
      ++paths_.looked_up;
      return run;
    }
  }

  // Parses `count` labels from the first one's key on, and remembers them if they end at `expected`. Returns their end,
  // or null unless that many follow in strict JSON.
  [[gnu::noinline]] const char* Parse(const char* at, const char* end, unsigned count, const char* expected,
                                      Labels& labels);

  [[nodiscard]] const Paths& paths() const { return paths_; }
  [[nodiscard]] std::size_t bytes() const { return pages_.size() * kPageRuns * sizeof(Run); }

 private:
  static constexpr std::size_t kBlock = 64;
  static constexpr std::size_t kPageRuns = 512;

  // Takes whole blocks, with what follows the run masked out, so that no branch depends on a usual size.
  [[gnu::always_inline]] static std::uint64_t Hash(std::string_view run) {
    using Pair = std::uint64_t __attribute__((vector_size(16)));
    static constexpr std::array<std::int64_t, 2 * kBlock / 8> kOnesThenZeros{-1, -1, -1, -1, -1, -1, -1, -1};
    Pair sum{};
    for (std::size_t at = 0; at < run.size(); at += kBlock) {
      const char* const kept =
          reinterpret_cast<const char*>(kOnesThenZeros.data()) + kBlock - std::min(run.size() - at, kBlock);
      const auto part = [&](std::size_t from) { return Load<Pair>(run.data() + at + from) & Load<Pair>(kept + from); };
      const Pair front = part(0) + (part(16) << 3U);
      const Pair back = part(32) + (part(48) << 3U);
      sum = (sum << 1U) + front + (back << 13U | back >> 51U);
    }
    return HashWords(sum[0], sum[1]);
  }

  void Remember(std::string_view text, const Labels& labels);
  void AddSlot(Run* run);

  StringTable& strings_;
  std::vector<Run*> slots_ = std::vector<Run*>(64);
  std::vector<std::vector<Run>> pages_;  // Runs and their texts.
  std::size_t used_ = kPageRuns;         // Of the last page.
  std::size_t count_ = 0;
  Paths paths_;
};

template <class Masks>
inline bool LabelReader::Run::IsStartOf(const char* other) const {
  const char* own = text();
  for (std::size_t left = size;; left -= kBlock, own += kBlock, other += kBlock) {
    const std::uint64_t same = Masks::Same(own, other) | std::uint64_t{Masks::Same(own + 32, other + 32)} << 32U;
    const auto agreed = static_cast<std::size_t>(std::countr_one(same));
    if (agreed >= left) return true;
    if (agreed < kBlock) return false;
  }
}

}  // namespace ludus::trace::chrome_json
