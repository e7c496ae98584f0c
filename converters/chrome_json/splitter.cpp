#include "converters/chrome_json/splitter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "converters/chrome_json/conventions.hpp"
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
      case State::kTop: AtTop(); break;
      case State::kFirstMember:
      case State::kNextMember: AtMember(); break;
      case State::kList: CutList(piece); return true;
      case State::kDone: return false;
    }
  }
}

void Splitter::AtTop() {
  if (after_bare_event_ && cursor_.Take(',')) return;
  after_bare_event_ = false;
  if (!cursor_.More()) {
    state_ = State::kDone;
  } else if (cursor_.Take('[')) {
    OpenList(Piece::List::kEvents, State::kTop);
  } else if (cursor_.Ahead()[0] != '{') {
    if (outline_.event_lists == 0) cursor_.Fail("'[' or '{'");
    outline_.defects.Add(Defect::kTrailingText, cursor_.place().offset);
    state_ = State::kDone;
  } else if (IsBareEvent()) {
    OpenList(Piece::List::kBareEvents, State::kTop);
    after_bare_event_ = true;
  } else {
    cursor_.Consume(1);
    state_ = State::kFirstMember;
    lists_before_object_ = outline_.event_lists;
  }
}

// An object is an event unless it has a list that must be streamed, or is cut off: those are read member by member.
bool Splitter::IsBareEvent() {
  bool has_phase = false;
  std::size_t passed = 1;  // The brace, and the members that are known to be whole.
  do {
    for (std::string_view rest = cursor_.Ahead().substr(passed); !rest.empty();) {
      passed = cursor_.Ahead().size() - rest.size();
      const std::optional<JsonMember> member = TakeMember(rest);
      if (!member && !rest.empty()) return true;
      if (!member) break;
      has_phase = has_phase || member->Is("ph");
      if (member->Is(kEventsKey) || (!has_phase && member->Is(kSamplesKey))) return false;
    }
  } while (cursor_.Ahead().size() <= kTextLimit.most && cursor_.Fetch());
  return false;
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
  if (key == kEventsKey) {
    if (!cursor_.Take('[')) {
      throw Error(fmt::format("line {} (byte {}): traceEvents is not an array, so this is not a Chrome trace",
                              cursor_.place().line, cursor_.place().offset));
    }
    return OpenList(Piece::List::kEvents, State::kNextMember);
  }
  if (key == kSamplesKey && cursor_.Take('[')) return OpenList(Piece::List::kSamples, State::kNextMember);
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

// Reads and scans until the piece holds enough whole entries, or the list or the input ends. Returns how many of its
// bytes the cursor had read ahead.
std::size_t Splitter::Fill(Piece& piece, ListScanner& scanner) {
  piece.cut_off = false;
  piece.Assign({}, 0);
  // A new list may well be short, so one page of it is scanned before the rest.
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
  return from_ahead;
}

void Splitter::CutList(Piece& piece) {
  const bool bare = list_ == Piece::List::kBareEvents;
  piece.list = list_;
  piece.place = cursor_.place();
  piece.opens_list = std::exchange(list_is_new_, false);
  ListScanner scanner(bare ? ListScanner::Form::kBareEvents : ListScanner::Form::kArray);
  const std::size_t from_ahead = Fill(piece, scanner);

  // What follows bare events is left for AtTop. The first of them is whole, so if it gave no cut the parser will say
  // why.
  const std::string_view text = piece.text();
  piece.closes_list = !bare && scanner.ended();
  piece.cut_off = bare ? scanner.last_cut() == 0 : piece.cut_off && !scanner.ended();
  const std::size_t size = piece.closes_list ? scanner.end() : piece.cut_off ? text.size() : scanner.last_cut();
  const std::size_t used = size + (piece.closes_list ? 1 : 0);
  if (text.size() == from_ahead) {
    cursor_.Consume(used);
  } else {
    const std::uint64_t lines = scanner.newlines() - json::CountLines(text.substr(size, scanner.scanned() - size));
    cursor_.Resume({piece.place.offset + used, piece.place.line + lines}, text.substr(used));
  }
  piece.Shorten(size);
  if (piece.closes_list || bare) state_ = after_list_;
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
