#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "converters/chrome_json/decoder.hpp"
#include "converters/chrome_json/known_parts.hpp"
#include "converters/chrome_json/splitter.hpp"

namespace ludus::trace::chrome_json {

// Most entries of a long trace are spans that differ from earlier ones only in their times and arguments:
//
//     ,\n{"name":"Cull","ph":"X","ts":  1250.5  ,"pid":1,"tid":2  ,"dur":17,"args":{"lod":2}}
//     head                              time    tail              ending
//
// Heads and tails are learnt from entries that have been parsed and checked. Known ones around a number, with an ending
// of this simple kind, make a sound entry whose meaning is that of its parts, so it needs no parsing. The duration may
// also come before the tail.
class Repeats {
 public:
  struct Found {
    std::int64_t time;
    std::int64_t duration;
    std::uint32_t offset;   // In the piece.
    std::uint32_t args_at;  // Likewise.
    TrackId track;
    StringId name;
    StringId category;
    std::uint16_t args_size;
    Kind kind;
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
  template <class Classifier>
  class Search;

  Rest TakeWithAvx2(const Piece& piece);

  const Decoder& decoder_;
  KnownParts heads_;
  KnownParts tails_;
  Piece::List list_ = Piece::List::kEvents;
  std::vector<Found> found_;
  unsigned pieces_to_skip_ = 0;
  unsigned poor_searches_ = 0;
};

}  // namespace ludus::trace::chrome_json
