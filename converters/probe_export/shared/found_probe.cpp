#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string>

#include "libtrace/base/error.hpp"
#include "libtrace/io/output_path.hpp"
#include "libtrace/target/shared/probe_entry.hpp"

namespace ludus::probe {
namespace {

const Entry* EntryInNotes(const char* notes, std::size_t size, std::size_t alignment) {
  const auto aligned = [&](std::size_t offset) { return (offset + alignment - 1) / alignment * alignment; };
  for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + at, sizeof note);
    const std::string_view name(notes + at + sizeof note, note.n_namesz);
    const std::size_t content = aligned(at + sizeof note + name.size());
    at = aligned(content + note.n_descsz);
    std::int32_t distance = 0;
    if (at > size || note.n_type != kEntryVersion || note.n_descsz != sizeof distance || name != kEntryNoteName)
      continue;
    std::memcpy(&distance, notes + content, sizeof distance);
    return reinterpret_cast<decltype(&ludus_probe_entry)>(reinterpret_cast<std::uintptr_t>(notes + content) +
                                                          distance)();
  }
  return nullptr;
}

// The executable's probe comes first, and then those of libraries in the order of their loading.
const Entry* LoadedProbe() {
  const Entry* entry = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* result) {
        const Entry*& found = *static_cast<const Entry**>(result);
        for (std::size_t index = 0; found == nullptr && index < module->dlpi_phnum; ++index) {
          const ElfW(Phdr)& segment = module->dlpi_phdr[index];
          if (segment.p_type != PT_NOTE) continue;
          found = EntryInNotes(reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr), segment.p_memsz,
                               segment.p_align == 8 ? 8 : 4);
        }
        return found != nullptr ? 1 : 0;
      },
      &entry);
  return entry;
}

// It is installed beside this library, or two folders above the Lua module. Failing that, the loader may know where.
void LoadProbeLibrary() {
  const std::string name = "libludus-probe-ffi.so";
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&LoadProbeLibrary), &self);
  const std::string folder = trace::FolderOf(trace::ResolvedPath(self.dli_fname != nullptr ? self.dli_fname : "/"));
  const bool is_lua_module = folder.ends_with("/lua/5.1/") || folder.ends_with("/lua/5.4/");
  const std::string installed = folder + (is_lua_module ? "../../" : "") + name;
  for (const std::string& path : {installed, name}) {
    if (dlopen(path.c_str(), RTLD_NOW) != nullptr) return;
  }
  throw trace::Error(std::string("cannot load the probe: ") + dlerror() +
                     "; keep this library where it was installed, or set LD_LIBRARY_PATH");
}

// A second probe beside the program's own would see none of the program's frames and spans.
const Entry& FindProbe() {
  if (const Entry* const entry = LoadedProbe()) return *entry;
  LoadProbeLibrary();
  if (const Entry* const entry = LoadedProbe()) return *entry;
  throw trace::Error("libludus-probe-ffi.so is of another release; use the one that was installed with this library");
}

}  // namespace

const Entry& TheProbe() {
  static const Entry& entry = FindProbe();
  return entry;
}

}  // namespace ludus::probe
