#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "converters/format.hpp"
#include "libtrace/base/hash.hpp"

// What every target does with what it read. A refusal (Error) is a fine outcome; anything else that is thrown is a
// finding, and so is output that is not sound.

namespace ludus::fuzz {

// Options, drawn from a hash of the input: a run tries one combination, and a finding repeats.
class Choices {
 public:
  explicit Choices(std::string_view input) : state_(trace::HashText(input)) {}

  std::size_t Below(std::size_t bound) { return ((state_ = trace::HashWords(state_, 1)) >> 8U) % bound; }
  bool OneIn(std::size_t times) { return Below(times) == 0; }

 private:
  std::uint64_t state_;
};

// Ends the run as a finding unless it holds.
void Expect(bool holds, std::string_view what);

// Takes ordered events through an analysis and its report, and through a writer.
void Consume(trace::Source& ordered, trace::Trace& trace, Choices& choices);

// Reads the bytes as a file, with cuts and resources chosen by them, and consumes it.
void ReadFile(std::string_view format, std::string_view input);

// The number of events in a file; nothing if it is refused.
std::optional<std::uint64_t> CountEvents(std::string_view format, std::string_view input);

}  // namespace ludus::fuzz
