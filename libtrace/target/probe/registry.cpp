#include "libtrace/target/probe/registry.hpp"

#include <cstring>

#include "libtrace/target/probe/process.hpp"

namespace ludus::probe {
namespace {

// By id, with open addressing: one more than an index into the region's definitions. Never more than half full.
constinit std::array<std::atomic<std::uint16_t>, 2 * kMostDefinitions> slots{};
static_assert(kMostDefinitions < UINT16_MAX);

// Private, so that a forked child sees them as they were at the fork.
constinit std::atomic<std::uint32_t> definitions_used{0};
constinit std::atomic<std::uint64_t> text_used{0};
constinit std::atomic<std::uint32_t> tallies_used{0};
constinit std::atomic<std::uint64_t> refused{0};

constexpr const auto& kDefinitions = kTables.definitions;

profiling::ProfileBuffer DefinitionsIn(const RegionViews& views) { return {{}, views.definitions.start<char>(), 0}; }

bool ReachDefinition(std::size_t index) {
  const profiling::ProfileBuffer buffer = DefinitionsIn(process.views);
  const auto* const end = reinterpret_cast<const char*>(&kDefinitions.Draft(buffer, index) + 1);
  return process.views.definitions.Reach(static_cast<std::size_t>(end - buffer.At<char>(0)));
}

std::string_view Shortened(std::string_view text) {
  return {text.data(), std::min<std::size_t>(text.size(), kLongestName)};
}

bool Holds(Text text, std::string_view wanted) {
  return std::string_view(process.views.text.start<char>() + text.offset, text.size) == Shortened(wanted);
}

bool Keep(std::string_view whole, Text& kept) {
  const std::string_view text = Shortened(whole);
  const std::uint64_t offset = text_used.fetch_add(text.size());
  if (offset + text.size() > kTextBytes || !process.views.text.Reach(offset + text.size())) return false;
  std::copy(text.begin(), text.end(), process.views.text.start<char>() + offset);
  kept = {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(text.size())};
  return true;
}

// What would go in a slot for it, or zero if there is no room.
std::uint16_t Draft(const Defining& wanted) {
  if (wanted.gives_way && (definitions_used > kMostDefinitions / 4 * 3 || text_used > kTextBytes / 4 * 3)) return 0;
  Definition definition = wanted.rest;
  definition.kind = wanted.kind;
  if (wanted.kind == DefinitionKind::kTally &&
      (tallies_used.load() >= kMostTallies || (definition.number = ++tallies_used) > kMostTallies)) {
    return 0;
  }
  const auto index = static_cast<std::uint32_t>(kDefinitions.Reserve(DefinitionsIn(process.views)));
  if (index == kMostDefinitions || !ReachDefinition(index) || !Keep(wanted.name, definition.name) ||
      !Keep(wanted.detail, definition.detail) || !Keep(wanted.file, definition.file)) {
    return 0;
  }
  for (std::uint32_t used = 0; used <= index && !definitions_used.compare_exchange_weak(used, index + 1);) {
  }
  kDefinitions.Draft(DefinitionsIn(process.views), index) = definition;
  return static_cast<std::uint16_t>(index + 1);
}

}  // namespace

// A definition is published only once it has won its slot. Whoever finds it there publishes it too, since the winner
// may not have got that far, and an id must never be used before its name can be read.
const Definition* Define(const Defining& wanted) {
  if (!Initialize()) return nullptr;
  std::uint32_t id = wanted.preferred_id != 0 ? wanted.preferred_id : profiling::HashZoneName(Shortened(wanted.name));
  id += static_cast<std::uint32_t>(wanted.kind) * 0x9E3779B9U;
  std::uint16_t draft = 0;
  for (std::uint32_t place = id;; ++place) {
    while (id <= kUnnamed) place = ++id;
    std::atomic<std::uint16_t>& slot = slots[place % slots.size()];
    std::uint16_t entry = slot.load(std::memory_order_acquire);
    if (entry == 0) {
      if (draft == 0 && (draft = Draft(wanted)) == 0) break;
      kDefinitions.Draft(DefinitionsIn(process.views), draft - 1).id = id;
      if (slot.compare_exchange_strong(entry, draft)) entry = draft;
    }
    const profiling::ProfileBuffer buffer = DefinitionsIn(process.views);  // Only now is it sure to reach that far.
    const Definition& found = kDefinitions.Draft(buffer, entry - 1);
    if (found.id != id) continue;
    if (found.kind == wanted.kind && Holds(found.name, wanted.name) && Holds(found.detail, wanted.detail)) {
      if (kDefinitions.Find(buffer, entry - 1) == nullptr) kDefinitions.Publish(buffer, entry - 1);
      return &found;
    }
    place = id++;  // Another name has this id: start over with the next.
  }
  ++refused;
  ++process.header->refused_names;
  return nullptr;
}

std::uint32_t TallyCount() { return std::min(tallies_used.load(), kMostTallies); }
std::uint64_t RefusedDefinitions() { return refused.load(); }

void CopyDefinitions(const RegionViews& from, const RegionViews& to) {
  const std::size_t text_bytes = std::min<std::size_t>(text_used.load(), from.text.mapped());
  const profiling::ProfileBuffer source = DefinitionsIn(from);
  const profiling::ProfileBuffer copy = DefinitionsIn(to);
  for (std::uint32_t index = 0; index < definitions_used.load(); ++index) {
    kDefinitions.Draft(copy, kDefinitions.Reserve(copy)) = kDefinitions.Draft(source, index);
    if (kDefinitions.Find(source, index) != nullptr) kDefinitions.Publish(copy, index);
  }
  std::memcpy(to.text.start<char>(), from.text.start<char>(), text_bytes);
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
