#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "converters/chrome_json/list_scanner.hpp"
#include "converters/chrome_json/piece.hpp"
#include "libtrace/io/input.hpp"
#include "libtrace/json/cursor.hpp"

namespace ludus::trace::chrome_json {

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

  void AtTop();
  bool IsBareEvent();
  void AtMember();
  void KeepMetadata();
  void OpenList(Piece::List list, State after);
  void CutList(Piece& piece);
  std::size_t Fill(Piece& piece, ListScanner& scanner);
  void Truncate();

  Input& input_;
  Outline outline_;
  json::Cursor cursor_;
  State state_ = State::kTop;
  State after_list_ = State::kTop;
  Piece::List list_ = Piece::List::kEvents;
  bool list_is_new_ = false;
  bool after_bare_event_ = false;
  std::map<std::string, std::string> members_;  // Of the current object: metadata, if it has events.
  std::uint64_t lists_before_object_ = 0;
  std::size_t metadata_bytes_ = 0;
};

}  // namespace ludus::trace::chrome_json
