#include "libtrace/analysis/series/envelope.hpp"

#include <algorithm>

namespace ludus::trace {
namespace {

void Absorb(Envelope::Cell& into, const Envelope::Cell& cell) {
  if (cell.high > into.high) into.mark = cell.mark;
  if (cell.end >= into.end) into.last = cell.last;
  into.begin = std::min(into.begin, cell.begin);
  into.end = std::max(into.end, cell.end);
  into.low = std::min(into.low, cell.low);
  into.high = std::max(into.high, cell.high);
  into.count += cell.count;
}

}  // namespace

void Envelope::Add(std::uint64_t begin, std::uint64_t end, double value, std::uint64_t mark) {
  const Cell cell{begin, end, value, value, value, 1, mark};
  auto after = cells_.end();
  while (after != cells_.begin() && after[-1].begin >> shift_ > begin >> shift_) --after;
  if (after != cells_.begin() && after[-1].begin >> shift_ == begin >> shift_) {
    Absorb(after[-1], cell);
  } else {
    cells_.insert(after, cell);
  }
}

void Envelope::ShrinkTo(std::size_t most_cells) {
  while (cells_.size() > most_cells) {
    ++shift_;
    std::size_t kept = 0;
    for (std::size_t index = 1; index < cells_.size(); ++index) {
      if (cells_[index].begin >> shift_ == cells_[kept].begin >> shift_) {
        Absorb(cells_[kept], cells_[index]);
      } else {
        cells_[++kept] = cells_[index];
      }
    }
    cells_.resize(kept + 1);
  }
  if (cells_.capacity() > 4 * most_cells) cells_.shrink_to_fit();
}

}  // namespace ludus::trace
