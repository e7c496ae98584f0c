#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/defects.hpp"
#include "libtrace/base/error.hpp"

// The slow path for JSON: it rewrites what producers get wrong into strict JSON, or says exactly where it cannot.

namespace ludus::trace::json {

// Where a text stands in its file.
struct Place {
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
};

Error SyntaxError(Place place, std::string_view cause);

class Repairer {
 public:
  // Repairs are added to `defects`.
  Repairer(std::string_view text, Place start, Defects& defects) : text_(text), start_(start), defects_(defects) {}

  // Skips white space; false if nothing follows it.
  bool More();
  bool Take(char wanted);
  // Passes text that the caller has read itself.
  void Skip(std::size_t size) { at_ += size; }
  // Appends the next value to `out`, without white space. If the text ends inside it, appends nothing and returns
  // false. `final` says that the text's end is not a cut, so a number that reaches it is whole. Throws Error.
  bool Value(std::string& out, bool final);

  [[nodiscard]] std::uint64_t offset() const { return start_.offset + at_; }
  [[noreturn]] void Fail(std::string_view expected) const;

 private:
  enum class Expect { kValue, kFirstItem, kNextItem, kColon, kCommaOrClose };

  bool Step(Expect& expect, std::string& out, bool final);
  bool Item(Expect& expect, std::string& out);
  bool String(std::string& out);
  void Escape(std::string& out);
  bool Word(std::string& out, bool final);

  std::string_view text_;
  Place start_;
  Defects& defects_;
  std::size_t at_ = 0;
  std::string closers_;
};

// Whether the text is one value that needs no repair and has no white space.
bool IsStrictAndMinimal(std::string_view text);

}  // namespace ludus::trace::json
