#include <sys/mman.h>

#include "libtrace/target/frames/loader.hpp"
#include "libtrace/target/frames/wrappers.hpp"
#include "libtrace/target/shared/control.hpp"
#include "libtrace/target/shared/imports.hpp"

// A program may ask whether it has a function by a weak reference, which the loader has by now bound to our export.
// Where there is no other definition, that reference is made null, as it would have been.

namespace ludus::frames {
namespace {

// What the loader left the page with; nothing if it is not a page of data.
int ProtectionOf(const dl_phdr_info& object, std::uintptr_t address, std::uintptr_t page_size) {
  int protection = PROT_NONE;
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const std::uintptr_t begin = object.dlpi_addr + segment.p_vaddr;
    const std::uintptr_t end = begin + segment.p_memsz;
    if (address < begin || address >= end) continue;
    if (segment.p_type == PT_GNU_RELRO && address < end - end % page_size) return PROT_READ;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) protection = PROT_READ | PROT_WRITE;
  }
  return protection;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
void ClearIfOnlyOurs(const dl_phdr_info& object, const probe::Imports::Import& import) {
  if (!import.is_weak || WrappedFunctionNamed(import.name) == kNotHooked) return;
  auto* const reference = reinterpret_cast<void**>(import.place);
  if (!IsOurs(*reference) || FindQuietly(RTLD_NEXT, import.name) != nullptr) return;
  const auto page_size = static_cast<std::uintptr_t>(getpagesize());
  auto* const page = reinterpret_cast<void*>(import.place - import.place % page_size);
  const int protection = ProtectionOf(object, import.place, page_size);
  if (protection == PROT_NONE) return;
  if (protection == PROT_READ && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return;
  *reference = nullptr;
  if (protection == PROT_READ) mprotect(page, page_size, PROT_READ);
}
// NOLINTEND(performance-no-int-to-ptr)

// The loader runs this, so it is safe to call the loader while walking its list.
[[gnu::constructor]] void ClearWeakReferences() {
  const probe::KeepErrno keep_errno;
  const auto clear = [](dl_phdr_info* object, std::size_t, void*) {
    probe::Imports(*object).ForEachAddressed([&](const auto& import) { ClearIfOnlyOurs(*object, import); });
    return 0;
  };
  dl_iterate_phdr(clear, nullptr);
}

}  // namespace
}  // namespace ludus::frames
