#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "libtrace/symbols/code_file.hpp"

// Finding code by its build id, long after it ran. An id is raw bytes, and is empty where there is none.

namespace ludus::trace::stacks {

// The kernel and perf keep no more of an id than this.
inline constexpr std::size_t kLongestBuildId = 20;

// At most kLongestBuildId bytes.
std::string BuildIdOf(const CodeFile& file);
std::string BuildIdOfRunningKernel();
std::string SpellBuildId(std::string_view build_id);
// FOLDER/.build-id/XX/REST, for an id that is not empty.
std::string PathByBuildId(std::string_view folder, std::string_view build_id);

// A program or library with this id, from perf's build-id cache, the debug folders, or `path`. Closed if there is none.
CodeFile FindByBuildId(std::string_view build_id, const std::string& path);
// The copy of /proc/kallsyms that perf keeps for this kernel. Empty if there is none.
std::string CachedKernelSymbols(std::string_view build_id);

}  // namespace ludus::trace::stacks
