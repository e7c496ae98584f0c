#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "converters/perf_data/description.hpp"
#include "libtrace/symbols/code_file.hpp"

namespace ludus::trace::perf_data {

// What a mapping says of its file: a build id or an inode, or in old files neither.
struct MappedFile {
  std::string path;
  std::string build_id{};
  std::uint64_t inode = 0, generation = 0;

  auto operator<=>(const MappedFile&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct FoundFile {
  stacks::CodeFile file{};
  std::string problem{};     // Why it is closed, with the remedy.
  bool is_by_inode = false;  // Which a file keeps when it is overwritten.
};

// Opens the very file that was mapped, or none. `recorded_by_ns` is a Unix time at which the recording was over.
FoundFile FindMappedFile(const MappedFile& mapped, const Description& description,
                         std::optional<std::int64_t> recorded_by_ns);

}  // namespace ludus::trace::perf_data
