#include "converters/chrome_json/piece.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "libtrace/json/cursor.hpp"

namespace ludus::trace::chrome_json {
namespace {

std::size_t RoundUp(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

void Piece::Assign(std::string_view front, std::size_t more) {
  const std::size_t start = RoundUp(front.size(), kPage) - front.size();
  const std::size_t needed = RoundUp(start + front.size() + more + kPadding, kPage);
  auto old = std::move(storage_);  // `front` may be in it.
  const bool is_long = needed > json::kLongValueBytes;
  if (needed <= capacity_ && (is_long || capacity_ <= std::max(needed, 2 * kUsualBytes))) {
    storage_ = std::move(old);
  } else {
    capacity_ = std::max(needed + 4 * kPage, is_long ? json::kRoomForLongestValue : 0);
    storage_ = {static_cast<char*>(std::aligned_alloc(kPage, capacity_)), std::free};
    if (!storage_) throw std::bad_alloc();
  }
  if (!front.empty()) std::memmove(storage_.get() + start, front.data(), front.size());
  start_ = start;
  size_ = front.size() + more;
}

}  // namespace ludus::trace::chrome_json
