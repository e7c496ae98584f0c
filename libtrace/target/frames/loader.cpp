#include "libtrace/target/frames/loader.hpp"

#include <link.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstring>
#include <optional>

// musl has none. It also ignores all that we export but the Vulkan layer, and so never gets as far as needing it.
#pragma weak dlvsym

namespace ludus::frames {
namespace {

#if defined(__x86_64__)
constexpr const char* kFirstDlsymVersion = "GLIBC_2.2.5";
#elif defined(__aarch64__)
constexpr const char* kFirstDlsymVersion = "GLIBC_2.17";
#else
constexpr const char* kFirstDlsymVersion = "GLIBC_2.34";
#endif

// Visits the program, and then its libraries in the order of their loading, until `visit` gives true. It holds the
// loader's lock, so `visit` must not call the loader.
template <class Visit>
bool AnyObject(Visit visit) {
  const auto call = [](dl_phdr_info* object, std::size_t, void* context) {
    return (*static_cast<Visit*>(context))(*object) ? 1 : 0;
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

// In that order.
std::optional<std::size_t> PlaceOfObjectAt(const void* address) {
  std::size_t place = 0;
  const bool found = AnyObject([&](const dl_phdr_info& object) {
    for (std::size_t index = 0; index < object.dlpi_phnum; ++index) {
      const ElfW(Phdr)& segment = object.dlpi_phdr[index];
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - object.dlpi_addr - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && offset < segment.p_memsz) return true;
    }
    ++place;
    return false;
  });
  return found ? std::optional(place) : std::nullopt;
}

std::optional<std::size_t> OurPlace() { return PlaceOfObjectAt(reinterpret_cast<const void*>(&OurPlace)); }

// Nothing if there are not so many objects.
std::optional<void*> FindInObject(std::size_t place, const char* name) {
  std::array<char, PATH_MAX> path{};
  const bool exists = AnyObject([&](const dl_phdr_info& object) {
    if (place-- > 0) return false;
    std::strncpy(path.data(), object.dlpi_name, path.size() - 1);
    return true;
  });
  if (!exists) return std::nullopt;
  void* const handle = path[0] != 0 ? dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) {
    dlerror();
    return nullptr;
  }
  void* const found = FindQuietly(handle, name);
  dlclose(handle);
  return found;
}

}  // namespace

// An allocator or a sanitizer may need this before any constructor has run.
[[gnu::noinline]] Dlsym NextDlsym() {
  static constinit std::atomic<Dlsym> next{nullptr};
  if (next == nullptr) {
    const auto of_libc = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", kFirstDlsymVersion));
    // An overlay that the user preloads may have one too, which has no version.
    next = reinterpret_cast<Dlsym>(of_libc(RTLD_NEXT, "dlsym"));
  }
  return next;
}

void* FindQuietly(void* handle, const char* name) {
  void* const found = NextDlsym()(handle, name);
  if (found == nullptr) dlerror();
  return found;
}

void* FindNear(const void* address, const char* name) {
  const std::optional<std::size_t> place = PlaceOfObjectAt(address);
  return place ? FindInObject(*place, name).value_or(nullptr) : nullptr;
}

void* FindAnywhere(const char* name) {
  for (std::size_t place = 0; const std::optional<void*> found = FindInObject(place, name); ++place) {
    if (*found != nullptr) return *found;
  }
  return nullptr;
}

bool HasOurNext(const void* address, const char* name) {
  const std::size_t ours = OurPlace().value_or(0);
  const std::size_t theirs = PlaceOfObjectAt(address).value_or(SIZE_MAX);
  for (std::size_t between = ours; between-- > 0 && between > theirs;) {
    if (FindInObject(between, name).value_or(nullptr) != nullptr) return false;
  }
  return theirs < ours;
}

bool IsOurs(const void* address) { return PlaceOfObjectAt(address) == OurPlace(); }

std::uint64_t CountUnloads() {
  std::uint64_t count = 0;
  AnyObject([&](const dl_phdr_info& object) {
    count = object.dlpi_subs;
    return true;
  });
  return count;
}

}  // namespace ludus::frames
