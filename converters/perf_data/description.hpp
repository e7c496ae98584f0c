#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "converters/perf_data/event_table.hpp"

namespace ludus::trace::perf_data {

// What perf says about a recording: in the sections around a file's data, or in records at the start of a pipe.
struct Description {
  static constexpr const char* kKernelPath = "[kernel.kallsyms]";

  EventTable events;
  std::map<std::string, std::set<std::string>> build_ids;  // By path. Containers can have different files at one.
  std::map<std::string, std::string> machine;              // As in a Run.
  std::optional<std::int64_t> clock_to_unix_ns;
  std::size_t most_branches = 32;

  // Whether ReadFeature has any use for it. Throws Error if it marks a kind of file that cannot be read.
  static bool Wants(std::uint64_t feature);
  // These two give false if the bytes are damaged.
  bool ReadFeature(std::uint64_t feature, std::string_view bytes);
  // Takes any record of perf's own.
  bool Read(const Record& record);

  // These are empty if not known.
  [[nodiscard]] std::string OfMachine(const std::string& key) const;
  [[nodiscard]] std::string OnlyBuildIdOf(const std::string& path) const;

 private:
  bool ReadBuildId(const Record& record);
  bool ReadBuildIds(std::string_view bytes);
  void ReadEventNames(ByteReader& fields);

  std::size_t build_id_count_ = 0;
};

}  // namespace ludus::trace::perf_data
