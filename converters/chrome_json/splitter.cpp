#include "converters/chrome_json/splitter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "converters/chrome_json/list_scanner.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::size_t kPieceBytes = Piece::kUsualBytes;

// A stray quote or bracket makes the rest of a file look like one entry. Finding the error early saves reading it all.
void CheckLongEntry(std::string_view text, json::Place place) {
  Defects ignored;
  json::Repairer repairer(text, place, ignored);
  for (std::string entry; repairer.Take(',') || repairer.Value(entry, false);) entry.clear();
}

}  // namespace

bool Splitter::Next(Piece& piece) {
  for (;;) {
    switch (state_) {
      case State::kTop:
        if (AtTop(piece)) return true;
        break;
      case State::kFirstMember:
      case State::kNextMember: AtMember(); break;
      case State::kList: CutList(piece); return true;
      case State::kDone: return false;
    }
  }
}

bool Splitter::AtTop(Piece& piece) {
  if (!cursor_.More()) {
    state_ = State::kDone;
  } else if (cursor_.Take('[')) {
    OpenList(Piece::List::kEvents, State::kTop);
  } else if (cursor_.Ahead()[0] == '{') {
    if (TakeBareEvents(piece)) return true;
    cursor_.Consume(1);
    state_ = State::kFirstMember;
    lists_before_object_ = outline_.event_lists;
  } else {
    if (outline_.event_lists == 0) cursor_.Fail("'[' or '{'");
    outline_.defects.Add(Defect::kTrailingText, cursor_.place().offset);
    state_ = State::kDone;
  }
  return false;
}

bool Splitter::TakeBareEvents(Piece& piece) {
  std::size_t end = 0;
  for (std::size_t start = 0; start < std::min(cursor_.Ahead().size(), kPieceBytes) && cursor_.Ahead()[start] == '{' &&
                              IsBareEvent(start, end);) {
    start = cursor_.Ahead().find_first_not_of(" \t\r\n", end);
  }
  if (end == 0) return false;
  piece.Assign(cursor_.Ahead().substr(0, end), 0);
  piece.list = Piece::List::kBareEvents;
  piece.place = cursor_.place();
  piece.opens_list = piece.closes_list = piece.cut_off = false;
  cursor_.Consume(end);
  return true;
}

// An object is an event unless it has a list that must be streamed, or is cut off: those are read member by member.
bool Splitter::IsBareEvent(std::size_t start, std::size_t& end) {
  std::size_t depth = 0;
  std::size_t string_start = 0;
  std::string_view last_string;
  bool in_string = false;
  bool has_phase = false;
  std::string_view text = cursor_.Ahead();
  for (std::size_t at = start;; ++at) {
    while (at >= text.size()) {
      if (at - start > kTextLimit.most || !cursor_.Fetch()) return false;
      text = cursor_.Ahead();
      last_string = text.substr(string_start, last_string.size());
    }
    const char byte = text[at];
    if (in_string) {
      if (byte == '\\') ++at;
      in_string = byte != '"';
      if (!in_string) last_string = text.substr(string_start, at + 1 - string_start);
    } else if (byte == '"') {
      in_string = true;
      string_start = at;
    } else if (byte == ':' && depth == 1) {
      const JsonMember member{JsonView(last_string), {}};
      has_phase = has_phase || member.Is("ph");
      if (member.Is("traceEvents") || (!has_phase && member.Is("samples"))) return false;
    } else if (byte == '{' || byte == '[') {
      ++depth;
    } else if ((byte == '}' || byte == ']') && --depth == 0) {
      end = at + 1;
      return true;
    }
  }
}

void Splitter::AtMember() {
  const bool more = cursor_.NextItem('}', std::exchange(state_, State::kNextMember) == State::kFirstMember);
  const std::string key = more ? cursor_.TakeKey().value_or("") : "";
  if (cursor_.ended()) return Truncate();
  if (!more) {
    if (outline_.event_lists == lists_before_object_) {
      outline_.saw_stray_object = true;
      outline_.defects.Add(Defect::kBadEvent, cursor_.place().offset - 1, "no usable ph");
    }
    KeepMetadata();
    state_ = State::kTop;
    return;
  }
  if (key == "traceEvents") {
    if (!cursor_.Take('[')) {
      throw Error(fmt::format("line {} (byte {}): traceEvents is not an array, so this is not a Chrome trace",
                              cursor_.place().line, cursor_.place().offset));
    }
    return OpenList(Piece::List::kEvents, State::kNextMember);
  }
  if (key == "samples" && cursor_.Take('[')) return OpenList(Piece::List::kSamples, State::kNextMember);
  std::string value;
  if (!cursor_.TakeValue(value)) return Truncate();
  std::string& kept = members_[key];
  metadata_bytes_ += (kept.empty() ? key.size() + 4 : 0) + value.size() - kept.size();
  kTextLimit.Check(metadata_bytes_);
  kept = std::move(value);
}

void Splitter::KeepMetadata() {
  for (auto& [key, value] : std::exchange(members_, {})) {
    if (outline_.event_lists > lists_before_object_) outline_.metadata[key] = std::move(value);
  }
}

void Splitter::OpenList(Piece::List list, State after) {
  if (list == Piece::List::kEvents && ++outline_.event_lists > 1) {
    outline_.defects.Add(Defect::kConcatenated, cursor_.place().offset - 1);
  }
  list_ = list;
  list_is_new_ = true;
  after_list_ = after;
  state_ = State::kList;
}

void Splitter::CutList(Piece& piece) {
  piece.list = list_;
  piece.place = cursor_.place();
  piece.opens_list = std::exchange(list_is_new_, false);
  piece.cut_off = false;
  piece.Assign({}, 0);

  // What was read ahead is scanned first, and a page of it before the rest, since a short list may well end in it.
  ListScanner scanner;
  std::size_t from_ahead = 0;
  for (std::size_t step = piece.opens_list ? Piece::kPage : kPieceBytes; !scanner.ended() && !piece.cut_off;) {
    const std::size_t size = piece.text().size();
    const std::string_view front = cursor_.Ahead().substr(from_ahead, step);
    from_ahead += front.size();
    const std::size_t wanted = front.size() < step ? step : 0;
    if (size == 0) {
      piece.Assign(front, wanted);
    } else {
      piece.Extend(front.size() + wanted);
      front.copy(piece.data() + size, front.size());
    }
    const std::size_t got = input_.Read(piece.data() + size + front.size(), wanted);
    const std::size_t filled = size + front.size() + got;
    piece.Shorten(filled);
    piece.cut_off = got < wanted;
    std::memset(piece.data() + filled, ' ', Piece::kPadding);
    scanner.Scan(piece.data(), piece.cut_off ? filled : filled / ListScanner::kBlock * ListScanner::kBlock);
    if (scanner.last_cut() > 0 && filled >= kPieceBytes) break;
    if (filled > kTextLimit.most + kPieceBytes) json::RefuseLongValue(cursor_.place());
    if (filled >= 16 * kPieceBytes && size < 16 * kPieceBytes) CheckLongEntry(piece.text(), cursor_.place());
    step = json::NextReadSize(filled, kPieceBytes);
  }

  const std::string_view text = piece.text();
  piece.closes_list = scanner.ended();
  piece.cut_off = piece.cut_off && !scanner.ended();
  const std::size_t size = scanner.ended() ? scanner.end() : piece.cut_off ? text.size() : scanner.last_cut();
  const std::size_t used = size + (scanner.ended() ? 1 : 0);
  if (text.size() == from_ahead) {
    cursor_.Consume(used);
  } else {
    const std::uint64_t lines = scanner.newlines() - json::CountLines(text.substr(size, scanner.scanned() - size));
    cursor_.Resume({piece.place.offset + used, piece.place.line + lines}, text.substr(used));
  }
  piece.Shorten(size);
  if (piece.closes_list) state_ = after_list_;
  if (piece.cut_off) {
    // Only the array form may go without its closing bracket.
    if (after_list_ != State::kTop) Truncate();
    state_ = State::kDone;
  }
}

void Splitter::Truncate() {
  KeepMetadata();
  outline_.truncated = true;
  state_ = State::kDone;
}

}  // namespace ludus::trace::chrome_json
