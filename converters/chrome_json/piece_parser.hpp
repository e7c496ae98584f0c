#pragma once

#include "converters/chrome_json/decoder.hpp"
#include "converters/chrome_json/repeats.hpp"
#include "converters/chrome_json/splitter.hpp"

namespace ludus::trace::chrome_json {

// Passes every entry of the piece to the decoder, having checked all of its text. Throws Error for a syntax error.
void ParsePiece(Piece& piece, Decoder& decoder, Repeats& repeats);

}  // namespace ludus::trace::chrome_json
