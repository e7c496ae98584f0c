#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

#include "libtrace/io/input.hpp"
#include "libtrace/json/cursor.hpp"

namespace ludus::trace::chrome_json {

// Whole entries of one list, as they stand in the file, with the padding that a parser needs.
class Piece {
 public:
  static constexpr std::size_t kPadding = 128;  // Readable bytes after the text.

  enum class List {
    kEvents,
    kSamples,     // The top-level "samples".
    kBareEvents,  // Objects that stand in no list, and so have no commas.
  };

  // The text is `front` and then `more` bytes yet to be filled in, which start on a page: the kernel copies faster so.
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

// Follows the top level of the input, whichever of its forms it has, and cuts the lists in it into pieces.
class Splitter {
 public:
  // What there was to see at the top level. Complete when Next has returned false.
  struct Outline {
    std::map<std::string, std::string> metadata;
    Defects defects;
    std::uint64_t event_lists = 0;
    bool saw_stray_object = false;  // Neither an event nor a trace.
    bool truncated = false;
  };

  explicit Splitter(Input& input) : input_(input), cursor_(input, outline_.defects) {}

  bool Next(Piece& piece);
  Outline& outline() { return outline_; }

 private:
  enum class State { kTop, kFirstMember, kNextMember, kList, kDone };

  bool AtTop(Piece& piece);
  bool TakeBareEvents(Piece& piece);
  bool IsBareEvent(std::size_t start, std::size_t& end);
  void AtMember();
  void KeepMetadata();
  void OpenList(Piece::List list, State after);
  void CutList(Piece& piece);

  void Truncate();

  Input& input_;
  Outline outline_;
  json::Cursor cursor_;
  State state_ = State::kTop;
  State after_list_ = State::kTop;
  Piece::List list_ = Piece::List::kEvents;
  bool list_is_new_ = false;
  std::map<std::string, std::string> members_;  // Of the current object: metadata, if it has events.
  std::uint64_t lists_before_object_ = 0;
  std::size_t metadata_bytes_ = 0;
};

}  // namespace ludus::trace::chrome_json
