#include "libtrace/target/probe/registry.hpp"

#include <cstring>

#include "libtrace/target/probe/process.hpp"

namespace ludus::probe {
namespace {

// By id, with open addressing: one more than an index into the region's definitions. Never more than half full.
constinit std::array<std::atomic<std::uint32_t>, 2 * kMostDefinitions> slots{};

// Private, so that a forked child sees them as they were at the fork.
constinit std::atomic<std::uint32_t> definitions_used{0};
constinit std::atomic<std::uint64_t> text_used{0};
constinit std::atomic<std::uint32_t> tallies_used{0};
constinit std::atomic<std::uint64_t> refused{0};

constexpr const auto& kDefinitions = kTables.definitions;

std::string_view Shortened(std::string_view text) {
  return {text.data(), std::min<std::size_t>(text.size(), kLongestName)};
}

bool Holds(Text text, std::string_view wanted) {
  return std::string_view(process.region.text() + text.offset, text.size) == Shortened(wanted);
}

bool Keep(std::string_view whole, Text& kept) {
  const std::string_view text = Shortened(whole);
  const std::uint64_t offset = text_used.fetch_add(text.size());
  if (offset + text.size() > kTextBytes) return false;
  std::copy(text.begin(), text.end(), process.region.text() + offset);
  kept = {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(text.size())};
  return true;
}

// What would go in a slot for it, or zero if there is no room.
std::uint32_t Draft(const Defining& wanted) {
  Definition definition = wanted.rest;
  definition.kind = wanted.kind;
  if (wanted.kind == DefinitionKind::kTally &&
      (tallies_used.load() >= kMostTallies || (definition.number = ++tallies_used) > kMostTallies)) {
    return 0;
  }
  const auto index = static_cast<std::uint32_t>(kDefinitions.Reserve(process.region.buffer));
  if (index == kMostDefinitions || !Keep(wanted.name, definition.name) || !Keep(wanted.detail, definition.detail) ||
      !Keep(wanted.file, definition.file)) {
    return 0;
  }
  for (std::uint32_t used = 0; used <= index && !definitions_used.compare_exchange_weak(used, index + 1);) {
  }
  kDefinitions.Draft(process.region.buffer, index) = definition;
  return index + 1;
}

}  // namespace

// A definition is published only once it has won its slot. Whoever finds it there publishes it too, since the winner
// may not have got that far, and an id must never be used before its name can be read.
const Definition* Define(const Defining& wanted) {
  if (!Initialize()) return nullptr;
  const profiling::ProfileBuffer buffer = process.region.buffer;
  std::uint32_t id = wanted.preferred_id != 0 ? wanted.preferred_id : profiling::HashZoneName(Shortened(wanted.name));
  id += static_cast<std::uint32_t>(wanted.kind) * 0x9E3779B9U;
  std::uint32_t draft = 0;
  for (std::uint32_t place = id;; ++place) {
    while (id <= kUnnamed) place = ++id;
    std::atomic<std::uint32_t>& slot = slots[place % slots.size()];
    std::uint32_t entry = slot.load(std::memory_order_acquire);
    if (entry == 0) {
      if (draft == 0 && (draft = Draft(wanted)) == 0) break;
      kDefinitions.Draft(buffer, draft - 1).id = id;
      if (slot.compare_exchange_strong(entry, draft)) entry = draft;
    }
    const Definition& found = kDefinitions.Draft(buffer, entry - 1);
    if (found.id != id) continue;
    if (found.kind == wanted.kind && Holds(found.name, wanted.name) && Holds(found.detail, wanted.detail)) {
      if (kDefinitions.Find(buffer, entry - 1) == nullptr) kDefinitions.Publish(buffer, entry - 1);
      return &found;
    }
    place = id++;  // Another name has this id: start over with the next.
  }
  ++refused;
  return nullptr;
}

std::uint32_t TallyCount() { return std::min(tallies_used.load(), kMostTallies); }
std::uint64_t RefusedDefinitions() { return refused.load(); }

void CopyDefinitions(const Region& from, const Region& to) {
  for (std::uint32_t index = 0; index < definitions_used.load(); ++index) {
    kDefinitions.Draft(to.buffer, kDefinitions.Reserve(to.buffer)) = kDefinitions.Draft(from.buffer, index);
    if (kDefinitions.Find(from.buffer, index) != nullptr) kDefinitions.Publish(to.buffer, index);
  }
  std::memcpy(to.text(), from.text(), std::min<std::uint64_t>(text_used.load(), kTextBytes));
}

}  // namespace ludus::probe

void ludus::profiling::RegisterSite(const ZoneDescriptor& descriptor) noexcept {
  probe::Defining site{.name = descriptor.Name,
                       .detail = descriptor.Category.Name,
                       .file = descriptor.File,
                       .preferred_id = descriptor.SiteId};
  site.rest.number = descriptor.Line;
  if (const std::uint32_t id = probe::IdOf(probe::Define(site)); id != descriptor.SiteId) descriptor.SiteId = id;
}
