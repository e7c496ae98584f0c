#pragma once

#include <cstddef>
#include <cstdint>

#include "converters/chrome_json/byte_masks.hpp"

namespace ludus::trace::chrome_json {

// Follows strings, escapes and brackets through the inside of a JSON array, 64 bytes at a time, to find where its
// elements end and where it does. It validates nothing: the parser of each piece does that.
class ListScanner {
 public:
  static constexpr std::size_t kBlock = 64;

  // Bare events stand in no array. Their list ends with the last object before anything that may not be an event.
  enum class Form { kArray, kBareEvents };

  explicit ListScanner(Form form, Kernel kernel = Kernel::kBest) : form_(form), kernel_(kernel) {}

  // Scans on from where it stopped, over whole blocks: pad the last with spaces. `text` must begin between elements.
  void Scan(const char* text, std::size_t size);

  // Just past the last whole element that is an object, where a piece may end; 0 if there was none.
  [[nodiscard]] std::size_t last_cut() const { return last_cut_; }
  // Whether the list has ended, after which Scan does nothing. An array ends at its closing bracket.
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] std::size_t end() const { return end_; }
  // In the blocks scanned, which are the first scanned() bytes.
  [[nodiscard]] std::uint64_t newlines() const { return newlines_; }
  [[nodiscard]] std::size_t scanned() const { return scanned_; }

 private:
  template <class Masks>
  void ScanWith(const char* text, std::size_t size);
  void Walk(const char* text, std::size_t at);
  [[nodiscard]] bool EndsBareEvents(const char* text, std::size_t at) const;

  Form form_;
  Kernel kernel_;
  std::size_t scanned_ = 0;
  std::uint64_t in_string_ = 0;  // All ones or all zeros.
  bool escape_next_ = false;
  std::int64_t braces_ = 0;
  std::int64_t brackets_ = 0;
  std::uint64_t newlines_ = 0;
  std::size_t last_cut_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
};

}  // namespace ludus::trace::chrome_json
