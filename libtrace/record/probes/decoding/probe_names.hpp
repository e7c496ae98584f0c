#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "libtrace/model/trace.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/target/shared/probe_layout.hpp"

namespace ludus::trace {

// What the probes of one run say of it as a whole.
class ProbeManifest {
 public:
  void WriteTo(Run& run) const;

  bool accounts_heap = false;                    // The recorder has the domain kHeapDomain.
  std::map<std::string, std::uint32_t> domains;  // Those that were sampled, with their ids.
  std::map<std::string, std::string> excluded_paths;
  std::map<std::string, SpanSite> sites;
  std::vector<std::string> app_info;
};

// A private copy of a region's definitions, with every bound checked.
class ProbeNames {
 public:
  struct Name {
    StringId text{};
    StringId detail{};
  };
  struct Gauge {
    Name name;
    probe::Definition definition;
  };

  ProbeNames(const probe::Region& region, StringTable& strings, ProbeManifest& manifest);

  // Takes in what has been published since the last call.
  void Refresh();

  // "?" for an id that has no name.
  [[nodiscard]] Name Find(std::uint32_t id) const {
    const Name* const found = names_.Find(id);
    return found != nullptr ? *found : unnamed_;
  }
  [[nodiscard]] const Gauge* FindGauge(std::uint32_t stable_id) const { return gauges_.Find(stable_id); }
  // Null unless the program has given one.
  [[nodiscard]] const StringId* FindPlotUnit(StringId plot) const { return plot_units_.Find(plot); }
  // The fixed capacities that were declared since the last call.
  std::vector<Gauge> TakeCapacities() { return std::exchange(capacities_, {}); }
  // By place; empty for a place that has no tally.
  [[nodiscard]] const std::vector<StringId>& tallies() const { return tallies_; }

 private:
  bool TryToTake(std::size_t index);
  std::string Copy(probe::Text text);

  probe::Region region_;
  StringTable& strings_;
  ProbeManifest& manifest_;
  Name unnamed_;
  std::size_t next_index_ = 0;
  std::vector<std::size_t> unpublished_;
  std::size_t text_bytes_ = 0;
  DenseMap<std::uint32_t, Name> names_;
  DenseMap<std::uint32_t, Gauge> gauges_;
  DenseMap<StringId, StringId> plot_units_;
  std::vector<Gauge> capacities_;
  std::vector<StringId> tallies_;
};

}  // namespace ludus::trace
