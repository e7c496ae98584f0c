#include "converters/chrome_json/splitter.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include <fmt/core.h>

#include "converters/chrome_json/list_scanner.hpp"
#include "libtrace/model/json_view.hpp"
#include "libtrace/model/limits.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::size_t kPage = 4096;
// With its index and its events, a piece of this size stays in a core's second-level cache.
constexpr std::size_t kPieceBytes = 128U << 10U;

std::size_t RoundUp(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::uint64_t CountLines(std::string_view text) {
  return static_cast<std::uint64_t>(std::count(text.begin(), text.end(), '\n'));
}

// A stray quote or bracket makes the rest of a file look like one entry. Finding the error early saves reading it all.
void CheckLongEntry(std::string_view text, json::Place place) {
  Defects ignored;
  json::Repairer repairer(text, place, ignored);
  for (std::string entry; repairer.Take(',') || repairer.Value(entry, false);) entry.clear();
}

[[noreturn]] void RefuseLongEntry(json::Place place) {
  throw Error(fmt::format("line {} (byte {}): more than {} {}, which is the limit; a quote there may be unclosed",
                          place.line, place.offset, kTextLimit.most, kTextLimit.what));
}

}  // namespace

void Piece::Assign(std::string_view front, std::size_t more) {
  const std::size_t start = RoundUp(front.size(), kPage) - front.size();
  const std::size_t needed = RoundUp(start + front.size() + more + kPadding, kPage);
  auto old = std::move(storage_);  // `front` may be in it.
  if (needed <= capacity_ && capacity_ <= std::max(needed, 2 * kPieceBytes)) {
    storage_ = std::move(old);
  } else {
    capacity_ = needed + 4 * kPage;
    storage_ = {static_cast<char*>(std::aligned_alloc(kPage, capacity_)), std::free};
    if (!storage_) throw std::bad_alloc();
  }
  if (!front.empty()) std::memmove(storage_.get() + start, front.data(), front.size());
  start_ = start;
  size_ = front.size() + more;
}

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
  if (!SkipSpace()) {
    state_ = State::kDone;
  } else if (Take('[')) {
    OpenList(Piece::List::kEvents, State::kTop);
  } else if (Rest()[0] == '{') {
    if (TakeBareEvents(piece)) return true;
    Consume(1);
    state_ = State::kFirstMember;
    lists_before_object_ = outline_.event_lists;
  } else {
    if (outline_.event_lists == 0) Fail("'[' or '{'");
    outline_.defects.Add(Defect::kTrailingText, place_.offset);
    state_ = State::kDone;
  }
  return false;
}

bool Splitter::TakeBareEvents(Piece& piece) {
  std::size_t end = 0;
  for (std::size_t start = 0;
       start < std::min(Rest().size(), kPieceBytes) && Rest()[start] == '{' && IsBareEvent(start, end);) {
    start = Rest().find_first_not_of(" \t\r\n", end);
  }
  if (end == 0) return false;
  piece.Assign(Rest().substr(0, end), 0);
  piece.list = Piece::List::kBareEvents;
  piece.place = place_;
  piece.opens_list = piece.closes_list = piece.cut_off = false;
  Consume(end);
  return true;
}

// An object is an event unless it has a list that must be streamed, or is cut off: those are read member by member.
bool Splitter::IsBareEvent(std::size_t start, std::size_t& end) {
  std::size_t depth = 0;
  std::size_t string_start = 0;
  std::string_view last_string;
  bool in_string = false;
  bool has_phase = false;
  std::string_view text = Rest();
  for (std::size_t at = start;; ++at) {
    while (at >= text.size()) {
      if (at - start > kTextLimit.most || !Fetch()) return false;
      text = Rest();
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
  if (state_ == State::kNextMember && Take(',')) {
    if (SkipSpace() && Rest()[0] == '}') outline_.defects.Add(Defect::kComma, place_.offset);
  } else if (state_ == State::kNextMember && SkipSpace() && Rest()[0] != '}') {
    Fail("',' or '}'");
  }
  state_ = State::kNextMember;
  if (Take('}')) {
    if (outline_.event_lists == lists_before_object_) {
      outline_.saw_stray_object = true;
      outline_.defects.Add(Defect::kBadEvent, place_.offset - 1, "no usable ph");
    }
    KeepMetadata();
    state_ = State::kTop;
    return;
  }
  if (SkipSpace() && Rest()[0] != '"') Fail("a key in double quotes");
  std::string quoted_key;
  if (!TakeValue(quoted_key) || !SkipSpace()) return Truncate();
  if (!Take(':')) Fail("':'");
  if (!SkipSpace()) return Truncate();

  const std::string key = JsonView(quoted_key).String();
  if (key == "traceEvents") {
    if (!Take('[')) {
      throw Error(fmt::format("line {} (byte {}): traceEvents is not an array, so this is not a Chrome trace",
                              place_.line, place_.offset));
    }
    return OpenList(Piece::List::kEvents, State::kNextMember);
  }
  if (key == "samples" && Take('[')) return OpenList(Piece::List::kSamples, State::kNextMember);
  std::string value;
  if (!TakeValue(value)) return Truncate();
  std::string& kept = members_[key];
  metadata_bytes_ += (kept.empty() ? quoted_key.size() + 2 : 0) + value.size() - kept.size();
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
    outline_.defects.Add(Defect::kConcatenated, place_.offset - 1);
  }
  list_ = list;
  list_is_new_ = true;
  after_list_ = after;
  state_ = State::kList;
}

void Splitter::CutList(Piece& piece) {
  piece.list = list_;
  piece.place = place_;
  piece.opens_list = std::exchange(list_is_new_, false);
  piece.cut_off = false;
  piece.Assign({}, 0);

  // What was read ahead is scanned first, and a page of it before the rest, since a short list may well end in it.
  ListScanner scanner;
  std::size_t from_ahead = 0;
  for (std::size_t step = piece.opens_list ? kPage : kPieceBytes; !scanner.ended() && !piece.cut_off;) {
    const std::size_t size = piece.text().size();
    const std::string_view front = Rest().substr(from_ahead, step);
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
    if (filled > kTextLimit.most + kPieceBytes) RefuseLongEntry(place_);
    if (filled >= 16 * kPieceBytes && size < 16 * kPieceBytes) CheckLongEntry(piece.text(), place_);
    step = std::clamp(filled, kPieceBytes, kTextLimit.most / 4);
  }

  const std::string_view text = piece.text();
  piece.closes_list = scanner.ended();
  piece.cut_off = piece.cut_off && !scanner.ended();
  const std::size_t size = scanner.ended() ? scanner.end() : piece.cut_off ? text.size() : scanner.last_cut();
  const std::size_t used = size + (scanner.ended() ? 1 : 0);
  place_.line += scanner.newlines() - CountLines(text.substr(size, scanner.scanned() - size));
  place_.offset += used;
  if (text.size() == from_ahead) {
    taken_ += used;
  } else {
    ahead_ = text.substr(used);
    taken_ = 0;
  }
  piece.Shorten(size);
  if (piece.closes_list) state_ = after_list_;
  if (piece.cut_off) {
    // Only the array form may go without its closing bracket.
    if (after_list_ != State::kTop) Truncate();
    state_ = State::kDone;
  }
}

// Doubles what is ahead, so that parsing a long value again after each fetch stays linear.
bool Splitter::Fetch() {
  ahead_.erase(0, std::exchange(taken_, 0));
  const std::size_t size = ahead_.size();
  const std::size_t wanted = std::clamp(size, 16 * kPage, kTextLimit.most / 4);
  ahead_.resize(size + wanted);
  ahead_.resize(size + input_.Read(ahead_.data() + size, wanted));
  return ahead_.size() > size;
}

bool Splitter::SkipSpace() {
  do {
    Consume(std::min(Rest().find_first_not_of(" \t\r\n"), Rest().size()));
  } while (Rest().empty() && Fetch());
  return !Rest().empty();
}

bool Splitter::Take(char wanted) {
  if (!SkipSpace() || Rest()[0] != wanted) return false;
  Consume(1);
  return true;
}

bool Splitter::TakeValue(std::string& out) {
  do {
    Defects defects;
    json::Repairer repairer(Rest(), place_, defects);
    if (repairer.Value(out, false)) {
      outline_.defects.Add(defects);
      Consume(repairer.offset() - place_.offset);
      return true;
    }
    if (Rest().size() > kTextLimit.most) RefuseLongEntry(place_);
  } while (Fetch());
  return false;
}

void Splitter::Consume(std::size_t size) {
  place_.line += CountLines(Rest().substr(0, size));
  place_.offset += size;
  taken_ += size;
}

void Splitter::Truncate() {
  KeepMetadata();
  outline_.truncated = true;
  state_ = State::kDone;
}

void Splitter::Fail(std::string_view expected) { json::Repairer(Rest(), place_, outline_.defects).Fail(expected); }

}  // namespace ludus::trace::chrome_json
