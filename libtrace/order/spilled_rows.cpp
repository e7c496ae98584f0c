#include "libtrace/order/spilled_rows.hpp"

#include <algorithm>

#include "libtrace/base/limits.hpp"

namespace ludus::trace {

static_assert(kNameLimit.most < (1U << 24U) && kTrackLimit.most < (1U << 24U) && kKindCount <= 16);

void RowWriter::WriteBlock() {
  if (size_ == 4) return;
  const auto size = static_cast<std::uint32_t>(size_);
  std::memcpy(block_.data(), &size, 4);
  file_.Append(std::string_view(block_).substr(0, size_));
  size_ = 4;
}

void RowWriter::MakeRoom(std::size_t text_size) {
  WriteBlock();
  block_.resize(std::max(rows::kBlockBytes, 4 + text_size + rows::kSlack));
}

RowRange RowWriter::Finish() {
  WriteBlock();
  return {begin_, file_.size()};
}

bool RowReader::ReadBlock() {
  // Gives back the room that a huge event took, and at the end all of it.
  if (range_.begin == range_.end || block_.size() > 2 * rows::kBlockBytes) std::string().swap(block_);
  if (range_.begin == range_.end) return false;
  const std::size_t first = std::min<std::uint64_t>(rows::kBlockBytes, range_.end - range_.begin);
  block_.resize(first + rows::kSlack);
  file_->ReadAt(range_.begin, block_.data(), first);
  size_ = Load<std::uint32_t>(block_.data());
  if (size_ > first) {
    block_.resize(size_ + rows::kSlack);
    file_->ReadAt(range_.begin + first, block_.data() + first, size_ - first);
  }
  range_.begin += size_;
  at_ = 4;
  return true;
}

}  // namespace ludus::trace
