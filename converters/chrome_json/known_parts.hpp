#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "libtrace/base/hash.hpp"
#include "libtrace/model/event.hpp"

namespace ludus::trace::chrome_json {

// What a stretch of an entry says. What it does not say is zero.
struct PartMeaning {
  enum Field : std::uint8_t { kHasName = 1, kHasCategory = 2, kHasPhase = 4, kHasThread = 8 };

  TrackId track{};
  StringId name{};
  StringId category{};
  Kind kind{};
  std::uint8_t fields = 0;
  std::uint16_t size = 0;  // Of its text.
  std::uint16_t next = 0;  // The place of the part that came after it last time.
};

// Stretches of entries, by their text. Each text lies right behind its meaning, so that a lookup touches little memory.
// When it is full it starts afresh.
class KnownParts {
 public:
  static constexpr std::size_t kLongest = 240;

  // Null if it is not known. Valid until the next Add.
  [[nodiscard, gnu::always_inline]] PartMeaning* Find(std::string_view text) {
    const std::uint16_t place = slots_[SlotOf(text)];
    return place == 0 ? nullptr : &cells_[place];
  }
  void Add(std::string_view text, PartMeaning meaning);

  // Programs do things in the same order again and again, and checking a guess costs half as much as a search.
  [[nodiscard, gnu::always_inline]] PartMeaning* FindAfter(const PartMeaning& last, std::string_view ahead) {
    PartMeaning& guess = cells_[last.next];
    __builtin_prefetch(&cells_[guess.next]);
    return last.next != 0 && guess.size <= ahead.size() && Same(TextOf(guess), {ahead.data(), guess.size}) ? &guess
                                                                                                           : nullptr;
  }
  void Link(PartMeaning& last, const PartMeaning& next) {
    last.next = static_cast<std::uint16_t>(&next - cells_.data());
  }

  [[nodiscard]] bool Empty() const { return count_ == 0; }
  static std::string_view TextOf(const PartMeaning& part) {
    return {reinterpret_cast<const char*>(&part + 1), part.size};
  }

 private:
  using Half = std::uint64_t __attribute__((vector_size(16)));
  static constexpr std::size_t kWindow = 2 * sizeof(Half);

  // Calls `visit` with the halves of three windows that cover a text of 32 to 96 bytes, and more for a longer one. So
  // no branch depends on a usual size, which the processor could not predict.
  template <class Visit>
  [[gnu::always_inline]] static void ForWindows(std::size_t size, Visit visit) {
    const auto window = [&](std::size_t at) __attribute__((always_inline)) {
      visit(at);
      visit(at + sizeof(Half));
    };
    for (; size > 3 * kWindow; size -= kWindow) window(size - kWindow);
    window(0);
    window((size - kWindow) / 2);
    window(size - kWindow);
  }

  [[nodiscard, gnu::always_inline]] std::size_t SlotOf(std::string_view text) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = Hash(text) & mask;
    while (slots_[slot] != 0 && !Same(TextOf(cells_[slots_[slot]]), text)) slot = (slot + 1) & mask;
    return slot;
  }

  [[gnu::always_inline]] static std::uint64_t Hash(std::string_view text) {
    if (text.size() < kWindow) return HashText(text);
    Half sum{};
    ForWindows(text.size(), [&](std::size_t at) { sum = (sum << 11U | sum >> 53U) + Load<Half>(&text[at]); });
    return HashWords(HashWords(sum[0], sum[1]), text.size());
  }

  [[gnu::always_inline]] static bool Same(std::string_view first, std::string_view second) {
    if (first.size() != second.size() || first.size() < kWindow) return SameText(first, second);
    Half differences{};
    ForWindows(first.size(), [&](std::size_t at) { differences |= Load<Half>(&first[at]) ^ Load<Half>(&second[at]); });
    return (differences[0] | differences[1]) == 0;
  }

  std::vector<std::uint16_t> slots_ = std::vector<std::uint16_t>(64);
  std::vector<PartMeaning> cells_ = std::vector<PartMeaning>(1);  // Place 0 stands for none.
  std::size_t count_ = 0;
};

}  // namespace ludus::trace::chrome_json
