#pragma once

#include <array>
#include <cstdint>

#include "converters/chrome_json/decoder.hpp"
#include "converters/chrome_json/piece.hpp"
#include "converters/chrome_json/templates.hpp"

namespace ludus::trace::chrome_json {

// Checks all the text of a piece and passes its entries to a decoder. Each entry takes the first path that can read it:
//
//   1. It matches the templates, which were learnt from earlier entries.
//   2. simdjson parses it, and the templates learn from it.
//   3. The repairer rewrites it as strict JSON for simdjson, or throws Error for a syntax error.
class PieceParser {
 public:
  // How many entries have taken each path.
  struct Paths {
    std::uint64_t matched = 0;
    std::uint64_t parsed = 0;
    std::uint64_t repaired = 0;
  };

  explicit PieceParser(Decoder& decoder, Kernel kernel = Kernel::kBest);

  // Replaces the decoder's result.
  void Parse(Piece& piece);
  [[nodiscard]] const Paths& paths() const { return paths_; }

 private:
  class Pass;

  Decoder& decoder_;
  Kernel kernel_;
  std::array<Templates, 2> templates_;  // For lists with commas, and for bare events.
  RawEvent raw_;
  std::uint64_t pieces_ = 0;
  Paths paths_;
};

}  // namespace ludus::trace::chrome_json
