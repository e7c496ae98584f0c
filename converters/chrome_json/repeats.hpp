#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converters/chrome_json/decoder.hpp"
#include "converters/chrome_json/splitter.hpp"

namespace ludus::trace::chrome_json {

// Most entries of a long trace are spans that differ from earlier ones only in their times:
//
//     ,\n{"name":"Cull","ph":"X","ts":  1250.5  ,"dur":17  ,"pid":1,"tid":2}
//     head                              time    duration   tail
//
// Heads and tails are learnt from entries that have been parsed and checked. Known ones around a number make a sound
// entry again, whose meaning is that of its two parts, so it needs no parsing.
class Repeats {
 public:
  // What a head or a tail says, or both together. What it does not say is zero.
  struct Meaning {
    TrackId track{};
    StringId name{};
    StringId category{};
    Kind kind{};
    std::uint8_t fields = 0;  // Which of these it has.
    std::uint16_t size = 0;   // Of a part's text.
  };
  struct Found {
    std::int64_t time;
    std::int64_t duration;
    std::uint64_t offset;
    Meaning meaning;
  };
  struct Gap {
    std::uint32_t at;
    std::uint32_t size;
  };
  // A piece without its repeats, padded like one. Valid until this thread asks for another.
  struct Rest {
    std::string_view text;
    std::span<const Gap> gaps;
  };

  explicit Repeats(const Decoder& decoder) : decoder_(decoder) {}

  // False, for a while, after a search that found few.
  bool WorthSeeking(const Piece& piece);
  // Both replace found().
  Rest TakeFrom(const Piece& piece);
  Rest Leave(const Piece& piece);
  // `entry` is what the decoder got last, from the end of the entry before it.
  void Learn(std::string_view entry, const RawEvent& raw);

  [[nodiscard]] const std::vector<Found>& found() const { return found_; }

 private:
  // Each text lies right behind its meaning, so that a lookup touches little memory.
  class Parts {
   public:
    [[nodiscard]] const char* Find(std::string_view text) const;
    void Add(std::string_view text, Meaning meaning);
    [[nodiscard]] bool Empty() const { return count_ == 0; }

   private:
    [[nodiscard]] std::size_t SlotOf(std::string_view text) const;

    std::vector<std::uint32_t> slots_;
    std::string records_;
    std::size_t count_ = 0;
  };

  template <class Classifier>
  class Search;

  Rest TakeWithAvx2(const Piece& piece);

  const Decoder& decoder_;
  Parts heads_;
  Parts tails_;
  Piece::List list_ = Piece::List::kEvents;
  std::vector<Found> found_;
  unsigned pieces_to_skip_ = 0;
  unsigned poor_searches_ = 0;
};

}  // namespace ludus::trace::chrome_json
