#include "libtrace/json/cursor.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/limits.hpp"
#include "libtrace/json/scan.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace::json {

std::uint64_t CountLines(std::string_view text) {
  return static_cast<std::uint64_t>(std::count(text.begin(), text.end(), '\n'));
}

void RefuseLongValue(Place place) {
  throw Error(fmt::format("line {} (byte {}): more than {} {}, which is the limit; a quote there may be unclosed",
                          place.line, place.offset, kTextLimit.most, kTextLimit.what));
}

std::size_t NextReadSize(std::size_t held, std::size_t least) {
  return std::max(least, std::min({held, kTextLimit.most / 4, kTextLimit.most - std::min(held, kTextLimit.most)}));
}

// Doubles what is ahead, so that parsing a long value again after each fetch stays linear.
bool Cursor::Fetch() {
  ahead_.erase(0, std::exchange(taken_, 0));
  const std::size_t size = ahead_.size();
  // Little at first, since the room is zeroed and a small file would never fill it.
  const std::size_t wanted = NextReadSize(size, std::clamp<std::size_t>(place_.offset, 4U << 10U, 64U << 10U));
  if (size > kLongValueBytes) ahead_.reserve(kRoomForLongestValue);
  ahead_.resize(size + wanted);
  ahead_.resize(size + read_(ahead_.data() + size, wanted));
  return ahead_.size() > size;
}

void Cursor::Consume(std::size_t size) {
  place_.line += CountLines(Ahead().substr(0, size));
  place_.offset += size;
  taken_ += size;
}

void Cursor::Resume(Place place, std::string_view ahead) {
  place_ = place;
  ahead_ = ahead;
  taken_ = 0;
}

bool Cursor::More() {
  do {
    Consume(std::min(Ahead().find_first_not_of(" \t\r\n"), Ahead().size()));
  } while (Ahead().empty() && Fetch());
  return !Ahead().empty();
}

bool Cursor::Take(char wanted) {
  if (!More() || Ahead()[0] != wanted) return false;
  Consume(1);
  return true;
}

// Finds the value's end first, so that a value past the limit is refused without being parsed or copied.
void Cursor::FetchWholeValue() {
  for (ValueScanner scanner; More() && scanner.SizeIn(Ahead()) == kUnended;) {
    if (Ahead().size() > kTextLimit.most) RefuseLongValue(place_);
    if (!Fetch()) return;
  }
}

bool Cursor::TakeValue(std::string& out) {
  do {
    if (Ahead().size() > kLongValueBytes) FetchWholeValue();
    Defects defects;
    Repairer repairer(Ahead(), place_, defects);
    if (repairer.Value(out, false)) {
      defects_.Add(defects);
      Consume(repairer.offset() - place_.offset);
      return true;
    }
    if (Ahead().size() > kTextLimit.most) RefuseLongValue(place_);
  } while (Fetch());
  return End();
}

bool Cursor::NextItem(char closer, bool first) {
  if (ended_ || Take(closer)) return false;
  if (!More()) return End();
  if (!first && !Take(',')) Fail(fmt::format("',' or '{}'", closer));
  if (!Take(closer)) return More() || End();
  defects_.Add(Defect::kComma, place_.offset - 1);
  return false;
}

std::optional<std::string> Cursor::TakeKey() {
  if (More() && Ahead()[0] != '"') Fail("a key in double quotes");
  std::string quoted;
  if (TakeValue(quoted) && More() && !Take(':')) Fail("':'");
  if (!ended_ && More()) return JsonView(quoted).String();
  End();
  return std::nullopt;
}

void Cursor::Fail(std::string_view expected) const { Repairer(Ahead(), place_, defects_).Fail(expected); }

}  // namespace ludus::trace::json
