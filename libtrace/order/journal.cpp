#include "libtrace/order/journal.hpp"

#include <algorithm>
#include <utility>

namespace ludus::trace {

void Journal::AddRow(const Event& half, const Batch& batch) { rows_.Add(half, batch.TextOf(half)); }

void Journal::WriteWords() {
  word_file_.Append({reinterpret_cast<const char*>(words_.data()), std::exchange(word_count_, 0) * sizeof words_[0]});
}

void Journal::Replay(const std::function<void(const Event&, std::string_view)>& take) {
  WriteWords();
  std::ranges::fill(categories_, StringId::kEmpty);
  const std::uint64_t total = word_file_.size() / sizeof words_[0];
  std::uint64_t taken = 0;
  const auto next = [&] {
    if (taken % words_.size() == 0) {
      word_file_.ReadAt(taken * sizeof words_[0], reinterpret_cast<char*>(words_.data()),
                        std::min<std::uint64_t>(words_.size(), total - taken) * sizeof words_[0]);
    }
    return words_[taken++ % words_.size()];
  };
  const auto has_more = [&] { return taken < total; };
  for (Event half; has_more();) {
    std::uint64_t word = next();
    if (word == kRestart) {
      half.time = static_cast<std::int64_t>(next());
      half.position = next();
      continue;
    }
    if (word == kCategory) {
      StringId& category = categories_[next()];
      category = static_cast<StringId>(next());
      continue;
    }
    const auto field = [&](unsigned bits) {
      return static_cast<std::uint32_t>(std::exchange(word, word >> bits) & ((1U << bits) - 1));
    };
    half.kind = field(1) == 1 ? Kind::kEnd : Kind::kBegin;
    half.track = TrackId{field(kTrackBits)};
    half.name = StringId{field(kNameBits)};
    half.category = categories_[Index(half.name)];
    half.position += field(kPositionBits);
    half.time = ApplyZigZag(field(kTimeBits), half.time);
    take(half, {});
  }
  for (RowReader reader(row_file_, rows_.Finish()); reader.Advance();) {
    Event row;
    const std::string_view text = reader.Read(row);
    take(row, text);
  }
}

}  // namespace ludus::trace
