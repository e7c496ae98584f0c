#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/symbols/elf_image.hpp"

// The other files in which a program's symbols and debug information may be. Each function gives null if there is no
// such file, and tells the image if there should have been one.

namespace ludus::trace::stacks {

// Those of LUDUS_PROF_DEBUG_PATH, and then the system's.
std::vector<std::string> DebugFolders();
// Empty if it has none.
std::string_view BuildIdOf(const ElfImage& image);

// By build id or by .gnu_debuglink.
std::unique_ptr<ElfImage> FindDebugFile(ElfImage& image);

// What dwz has moved out of several files' debug information, by .gnu_debugaltlink.
std::unique_ptr<ElfImage> FindSupplement(ElfImage& image);

// The symbols in .gnu_debugdata.
std::unique_ptr<ElfImage> UnpackMiniDebugInfo(ElfImage& image);

}  // namespace ludus::trace::stacks
