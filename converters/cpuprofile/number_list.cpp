#include "converters/cpuprofile/number_list.hpp"

#include <algorithm>
#include <charconv>

#include "libtrace/json/view.hpp"

namespace ludus::trace::cpuprofile {
namespace {

constexpr std::size_t kStretchSize = 8192;
constexpr std::int64_t kNoNumber = INT64_MIN;

}  // namespace

void NumberList::Read(json::Cursor& cursor, int shift) {
  *this = {};
  offset_ = cursor.place().offset;
  std::string value;
  if (!cursor.Take('[')) {
    cursor.TakeValue(value);  // Such as null.
    return;
  }
  for (bool first = true; cursor.NextItem(']', first) && cursor.TakeValue(value = ""); first = false) {
    Add(JsonView(value).Scaled(shift));
    ReadPlainRun(cursor, shift);
  }
  Flush();
}

// Nearly all of a file is ",12,7,-3". A number is taken here only if a comma follows, so that it is known to be whole.
void NumberList::ReadPlainRun(json::Cursor& cursor, int shift) {
  std::int64_t factor = 1;
  for (int digit = 0; digit < shift; ++digit) factor *= 10;
  const std::string_view ahead = cursor.Ahead();
  const char* const end = ahead.data() + ahead.size();
  const char* at = ahead.data();
  while (at != end && *at == ',') {
    std::int32_t number = 0;
    const std::from_chars_result read = std::from_chars(at + 1, end, number);
    if (read.ec != std::errc() || read.ptr == end || *read.ptr != ',') break;
    Add(number * factor);
    at = read.ptr;
  }
  cursor.Consume(static_cast<std::size_t>(at - ahead.data()));
}

void NumberList::Add(std::optional<std::int64_t> number) {
  stretch_.push_back(number.value_or(kNoNumber));
  if (stretch_.size() == kStretchSize) Flush();
}

void NumberList::Flush() {
  if (!stretch_.empty())
    kept_.Append({reinterpret_cast<const char*>(stretch_.data()), stretch_.size() * sizeof(std::int64_t)});
  stretch_.clear();
}

std::optional<std::int64_t> NumberList::Take() {
  if (AllTaken()) return std::nullopt;
  if (taken_ % kStretchSize == 0) {
    stretch_.resize(std::min<std::uint64_t>(kStretchSize, size() - taken_));
    kept_.ReadAt(taken_ * sizeof(std::int64_t), reinterpret_cast<char*>(stretch_.data()),
                 stretch_.size() * sizeof(std::int64_t));
  }
  const std::int64_t number = stretch_[taken_++ % kStretchSize];
  return number != kNoNumber ? std::optional(number) : std::nullopt;
}

}  // namespace ludus::trace::cpuprofile
