#include "converters/chrome_json/known_parts.hpp"

namespace ludus::trace::chrome_json {
namespace {

std::size_t CellsFor(std::size_t text_size) { return 1 + (text_size + sizeof(PartMeaning) - 1) / sizeof(PartMeaning); }

}  // namespace

void KnownParts::Add(std::string_view text, PartMeaning meaning) {
  constexpr std::size_t kMostCells = 1U << 15U;
  if (text.size() > kLongest || Find(text) != nullptr) return;
  if (cells_.size() > kMostCells) *this = {};
  // Spare slots save mispredicted probes.
  if (++count_ * 8 > slots_.size()) {
    slots_.assign(slots_.size() * 2, 0);
    for (std::size_t place = 1; place < cells_.size(); place += CellsFor(cells_[place].size))
      slots_[SlotOf(TextOf(cells_[place]))] = static_cast<std::uint16_t>(place);
  }
  const std::size_t place = cells_.size();
  slots_[SlotOf(text)] = static_cast<std::uint16_t>(place);
  meaning.size = static_cast<std::uint16_t>(text.size());
  cells_.resize(place + CellsFor(text.size()), meaning);
  text.copy(reinterpret_cast<char*>(cells_.data() + place + 1), text.size());
}

}  // namespace ludus::trace::chrome_json
