#include "libtrace/record/probes/decoding/probe_names.hpp"

#include "libtrace/base/utf8.hpp"

namespace ludus::trace {

void ProbeManifest::WriteTo(Run& run) const {
  run.sites = sites;
  if (!app_info.empty()) {
    std::string list;
    for (const std::string& line : app_info) list.append(list.empty() ? "[" : ",").append(Quoted(line));
    run.metadata["appInfo"] = list + "]";
  }
  if (domains.empty()) return;
  std::map<std::string, std::string> excluded = excluded_paths;
  excluded.try_emplace("everything else", "memory that no code accounts to a domain, such as plain malloc and new");
  run.memory_coverage = MemoryCoverage{domains, {}};
  for (const auto& [name, reason] : excluded) run.memory_coverage->excluded.push_back({name, reason});
}

ProbeNames::ProbeNames(const probe::Region& region, StringTable& strings, ProbeManifest& manifest)
    : region_(region), strings_(strings), manifest_(manifest), unnamed_{strings.Intern("?")} {}

void ProbeNames::Refresh() {
  std::erase_if(unpublished_, [&](std::size_t index) { return TryToTake(index); });
  for (const std::size_t size = probe::kTables.definitions.Size(region_.memory); next_index_ < size; ++next_index_) {
    if (!TryToTake(next_index_)) unpublished_.push_back(next_index_);
  }
}

std::string ProbeNames::Copy(probe::Text text) {
  if (text.size > probe::kLongestName || text.offset > probe::kTextBytes - text.size ||
      (text_bytes_ += text.size) > probe::kTextBytes) {
    return {};
  }
  return ToValidUtf8(std::string(region_.text + text.offset, text.size));
}

bool ProbeNames::TryToTake(std::size_t index) {
  const probe::Definition* const published = probe::kTables.definitions.Find(region_.memory, index);
  if (published == nullptr) return false;
  const probe::Definition definition = *published;
  const std::string text = Copy(definition.name);
  if (text.empty()) return true;
  const std::string detail = Copy(definition.detail);
  const Name name{strings_.Intern(text), strings_.Intern(detail)};
  names_[definition.id] = name;
  if (definition.kind == probe::DefinitionKind::kSite && definition.file.size > 0) {
    manifest_.sites.try_emplace(text, SpanSite{Copy(definition.file), definition.number});
  } else if (definition.kind == probe::DefinitionKind::kGauge && definition.number <= UINT16_MAX) {
    gauges_[definition.number] = {name, definition};
    if (definition.has_value != 0) capacities_.push_back({name, definition});
  } else if (definition.kind == probe::DefinitionKind::kTally && definition.number - 1 < probe::kMostTallies) {
    GrowTo(tallies_, definition.number - 1) = name.text;
  } else if (definition.kind == probe::DefinitionKind::kExcludedPath) {
    manifest_.excluded_paths[text] = detail;
  } else if (definition.kind == probe::DefinitionKind::kPlotUnit) {
    plot_units_[name.text] = name.detail;
  } else if (definition.kind == probe::DefinitionKind::kAppInfo) {
    constexpr std::size_t kMostLines = 256;
    std::vector<std::string>& lines = manifest_.app_info;
    if (lines.size() < kMostLines && std::count(lines.begin(), lines.end(), text) == 0) lines.push_back(text);
  }
  return true;
}

}  // namespace ludus::trace
