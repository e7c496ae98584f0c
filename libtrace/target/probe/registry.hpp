#pragma once

#include <string_view>

#include "libtrace/target/probe/region_views.hpp"

// Every name that records refer to, each under an id of its own. Nothing here blocks or allocates.

namespace ludus::probe {

// The kind, the name and the detail make a definition what it is; of the rest, the first to arrive is kept.
struct Defining {
  DefinitionKind kind = DefinitionKind::kSite;
  std::string_view name;
  std::string_view detail{};
  std::string_view file{};
  std::uint32_t preferred_id = 0;  // Zero: the name's hash.
  Definition rest{};
  bool gives_way = false;  // A program may make such names without end, so they leave a quarter of the room to others.
};

// Finds or adds it. Null if the registry is full.
const Definition* Define(const Defining& wanted);

inline std::uint32_t IdOf(const Definition* definition) { return definition != nullptr ? definition->id : kUnnamed; }
inline std::uint32_t TextId(std::string_view text) {
  return text.empty() ? 0 : IdOf(Define({.kind = DefinitionKind::kText, .name = text}));
}

// For the name of a thread or a plot.
inline std::uint32_t PassingTextId(std::string_view text) {
  return text.empty() ? 0 : IdOf(Define({.kind = DefinitionKind::kText, .name = text, .gives_way = true}));
}

std::uint32_t TallyCount();
std::uint64_t RefusedDefinitions();

// For a forked child, which must have mapped as much as its parent.
void CopyDefinitions(const RegionViews& from, const RegionViews& to);

}  // namespace ludus::probe
