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
  stretch_.largest_block = std::max(stretch_.largest_block, size_);
  size_ = 4;
}

void RowWriter::MakeRoom(std::size_t text_size) {
  WriteBlock();
  block_.resize(std::max(rows::kBlockBytes, 4 + text_size + rows::kSlack));
}

Stretch RowWriter::Finish() {
  WriteBlock();
  stretch_.end = file_.size();
  return stretch_;
}

bool RowReader::ReadBlock() {
  // Gives back the room that a huge event took, and at the end all of it.
  if (unread_.begin == unread_.end || block_.size() > 2 * rows::kBlockBytes) std::string().swap(block_);
  if (unread_.begin == unread_.end) return false;
  const std::size_t first = std::min<std::uint64_t>(rows::kBlockBytes, unread_.end - unread_.begin);
  block_.resize(first + rows::kSlack);
  file_->ReadAt(unread_.begin, block_.data(), first);
  size_ = Load<std::uint32_t>(block_.data());
  if (size_ > first) {
    block_.resize(size_ + rows::kSlack);
    file_->ReadAt(unread_.begin + first, block_.data() + first, size_ - first);
  }
  unread_.begin += size_;
  at_ = 4;
  return true;
}

void ForEachRow(const SpillFile& file, const Stretch& stretch,
                const std::function<void(const Event&, std::string_view)>& visit) {
  for (RowReader reader(file, stretch); reader.Advance();) {
    Event event;
    const std::string_view text = reader.Read(event);
    visit(event, text);
  }
}

}  // namespace ludus::trace
