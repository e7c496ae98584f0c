#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/base/limits.hpp"
#include "libtrace/json/repair.hpp"

namespace ludus::trace::json {

std::uint64_t CountLines(std::string_view text);
[[noreturn]] void RefuseLongValue(Place place);

// A buffer that grows past kLongValueBytes is given room for the longest value at once. Its pages cost nothing until
// they are written, whereas growing it by steps would hold a long value twice.
inline constexpr std::size_t kLongValueBytes = 4U << 20U;
inline constexpr std::size_t kRoomForLongestValue = kTextLimit.most + (1U << 20U);

// How much more to read of a value that has not ended: as much again, but no further than just past the limit.
std::size_t NextReadSize(std::size_t held, std::size_t least);

// Steps through the outer levels of a JSON document of any size, holding one value at a time.
class Cursor {
 public:
  // Reads on from where the input stands, through its Read. Repairs are added to `defects`.
  template <class Input>
  Cursor(Input& input, Defects& defects)
      : read_([&input](char* into, std::size_t size) { return input.Read(into, size); }),
        defects_(defects),
        place_{input.offset()} {}

  // Skips white space; false at the end of the input.
  bool More();
  bool Take(char wanted);
  // Appends the next value, repaired and without white space; false if the input ends inside it. Throws Error.
  bool TakeValue(std::string& out);
  // Inside an object or array: passes the comma before an item that is not the first. False at the closer, which it
  // takes, and at the end of the input, after which ended() is true.
  bool NextItem(char closer, bool first);
  // The key and its colon; nothing if the input ends first.
  std::optional<std::string> TakeKey();
  [[noreturn]] void Fail(std::string_view expected) const;

  // The input ran out where more was due.
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] Place place() const { return place_; }

  // For a reader with a faster way through some of the input: what has been read ahead, and how to get more or less.
  [[nodiscard]] std::string_view Ahead() const { return std::string_view(ahead_).substr(taken_); }
  bool Fetch();
  void Consume(std::size_t size);
  // After reading past all that was ahead.
  void Resume(Place place, std::string_view ahead);

 private:
  void FetchWholeValue();
  bool End() { return !(ended_ = true); }

  std::function<std::size_t(char*, std::size_t)> read_;
  Defects& defects_;
  Place place_;
  std::string ahead_;
  std::size_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace ludus::trace::json
