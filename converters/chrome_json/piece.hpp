#pragma once

#include <cstdlib>
#include <memory>
#include <string_view>

#include "libtrace/json/repair.hpp"

namespace ludus::trace::chrome_json {

// Whole entries of one list, as they stand in the file, with the padding that a parser needs.
class Piece {
 public:
  static constexpr std::size_t kPadding = 128;  // Readable bytes after the text.
  static constexpr std::size_t kPage = 4096;
  // With its events, a piece of this size stays in a core's second-level cache.
  static constexpr std::size_t kUsualBytes = 128U << 10U;

  enum class List {
    kEvents,
    kSamples,     // The top-level "samples".
    kBareEvents,  // Objects that stand in no list, with or without commas between them.
  };

  // The text becomes `front` and then `more` bytes that are yet to be filled in. Those start on a page, because the
  // kernel copies faster to such an address.
  void Assign(std::string_view front, std::size_t more);
  void Extend(std::size_t more) { Assign(text(), more); }
  void Shorten(std::size_t size) { size_ = size; }

  [[nodiscard]] char* data() { return storage_.get() + start_; }
  [[nodiscard]] std::string_view text() const { return {storage_.get() + start_, size_}; }

  List list = List::kEvents;
  json::Place place;
  bool opens_list = false;  // Else it follows an entry, and should start with a comma.
  bool closes_list = false;
  bool cut_off = false;  // The input ends here, perhaps inside an entry.

 private:
  std::unique_ptr<char, decltype(&std::free)> storage_{nullptr, std::free};
  std::size_t capacity_ = 0;
  std::size_t start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace ludus::trace::chrome_json
