#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libtrace/io/input.hpp"

namespace ludus::trace {

// The lines of a text input, without their LF or CRLF.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // The line is valid until the next call. Throws Error for one past the limit.
  std::optional<std::string_view> Next();

  // These three are about the last line.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] bool lacked_newline() const { return lacked_newline_; }

 private:
  Input& input_;
  std::string text_;
  std::size_t taken_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t number_ = 0;
  bool lacked_newline_ = false;
};

}  // namespace ludus::trace
