#include <cstring>

#include "libtrace/target/probe/on_demand.hpp"
#include "libtrace/target/tracy/text.hpp"

// Zones, at a source location that lasts or with one that is made at run time.

namespace ludus::tracy {
namespace {

using profiling::detail::NoteSpan;
using profiling::detail::SpanNote;
using Location = ___tracy_source_location_data;
using Zone = ___tracy_c_zone_context;

// A location is constant, so its site is kept here, by its address. All are forgotten when a library is loaded.
// The line is for a location that a program made at run time, in memory that an earlier one had.
struct KnownLocation {
  std::atomic<const void*> address;
  std::atomic<std::uint64_t> line_and_site;
};
constexpr unsigned kLocationBits = 14;
constexpr std::size_t kPlacesTried = 16;
constinit std::array<KnownLocation, (1U << kLocationBits) + kPlacesTried> known_locations{};
constinit std::atomic<bool> knows_locations{false};

KnownLocation* FirstPlaceOf(const void* address) {
  return &known_locations[reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15U >> (64U - kLocationBits)];
}

// Zero unless it is known there. The C and C++ types of a location are alike but not the same.
std::uint32_t SiteAt(const KnownLocation& place, const void* address) {
  std::uint32_t line = 0;
  std::memcpy(&line, static_cast<const char*>(address) + offsetof(Location, line), sizeof line);
  const std::uint64_t known = place.line_and_site.load(std::memory_order_acquire);
  return place.address.load(std::memory_order_relaxed) == address && known >> 32U == line
             ? static_cast<std::uint32_t>(known)
             : 0;
}

[[gnu::noinline]] std::uint32_t FindSite(const void* address) {
  KnownLocation* place = FirstPlaceOf(address);
  KnownLocation* const end = place + kPlacesTried;
  for (; place != end; ++place) {
    if (const std::uint32_t site = SiteAt(*place, address); site != 0) return site;
    const void* there = place->address.load();
    if (there == nullptr && place->address.compare_exchange_strong(there, address)) break;
    if (there == address) break;
  }
  Location location{};
  std::memcpy(&location, address, sizeof location);
  const profiling::ZoneDescriptor site{.Name = View(location.name != nullptr ? location.name : location.function),
                                       .File = View(location.file),
                                       .Line = location.line};
  RegisterSite(site);
  if (place != end) place->line_and_site = std::uint64_t{location.line} << 32U | site.SiteId;
  knows_locations = true;
  return site.SiteId;
}

[[gnu::always_inline]] inline std::uint32_t BeginAt(const void* location) {
  if (!profiling::IsCaptureActive()) return 0;
  std::uint32_t site = SiteAt(*FirstPlaceOf(location), location);
  if (site == 0) [[unlikely]] {
    site = FindSite(location);
  }
  profiling::BeginSite(site);
  return site;
}

Zone ZoneOf(std::uint32_t site) { return {site, site != 0 ? 1 : 0}; }

// A name, a zero byte and a file.
using Source = ShortText<1024>;

void Describe(Source& source, std::string_view name, std::string_view file) {
  constexpr char kSeparator = 0;
  constexpr std::size_t kLongestZoneName = 767;
  source.Append({name.data(), std::min(name.size(), kLongestZoneName)}).Append({&kSeparator, 1}).Append(file);
}

std::uint32_t BeginTransient(std::string_view source, std::uint32_t line) {
  static constexpr Location kTransient{"[transient zone]", nullptr, nullptr, 0, 0};
  const std::uint32_t site = BeginAt(&kTransient);
  if (site != 0) NoteSpan(site, SpanNote::kSource, source, line);
  return site;
}

// Locations that bindings have allocated and not yet begun. Nothing is lost if one is never begun: when all the places
// are taken, the oldest is used again.
struct AllocatedLocation {
  std::atomic<std::uint64_t> handle;  // Or one of the two values below.
  std::uint32_t line;
  Source source;
};
constinit probe::OnDemand<std::array<AllocatedLocation, 1024>> allocated_locations;
constinit std::atomic<std::uint64_t> last_handle{0};
constexpr std::uint64_t kFreePlace = 0;
constexpr std::uint64_t kPlaceInUse = UINT64_MAX;

std::uint64_t AllocateLocation(std::uint32_t line, std::string_view file, std::string_view name) {
  auto* const places = profiling::IsCaptureActive() ? allocated_locations.Get() : nullptr;
  for (std::size_t tries = 0; places != nullptr && tries < 2 * places->size(); ++tries) {
    const std::uint64_t handle = last_handle.fetch_add(1, std::memory_order_relaxed) + 1;
    AllocatedLocation& place = (*places)[handle % places->size()];
    std::uint64_t held = place.handle.load();
    if (held == kPlaceInUse || (held != kFreePlace && tries < places->size())) continue;
    if (!place.handle.compare_exchange_strong(held, kPlaceInUse)) continue;
    place.line = line;
    place.source.Clear();
    Describe(place.source, name, file);
    place.handle.store(handle, std::memory_order_release);
    return handle;
  }
  return 0;
}

std::uint32_t BeginAllocated(std::uint64_t handle, bool active) {
  auto* const places = handle != kFreePlace && handle != kPlaceInUse ? allocated_locations.Get() : nullptr;
  if (places == nullptr) return 0;
  AllocatedLocation& place = (*places)[handle % places->size()];
  if (!place.handle.compare_exchange_strong(handle, kPlaceInUse)) return active ? BeginTransient({}, 0) : 0;
  const std::uint32_t site = active ? BeginTransient(place.source.view(), place.line) : 0;
  place.handle.store(kFreePlace, std::memory_order_release);
  return site;
}

void NoteFormatted(std::uint32_t zone, SpanNote note, const char* format, std::va_list values) {
  if (zone == 0) return;
  Line line;
  line.Format(format, values);
  NoteSpan(zone, note, line.view());
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Every file of a library calls this, so only the first may take long.
void ludus_tracy_forget_locations() {
  if (!knows_locations.exchange(false)) return;
  for (KnownLocation& place : known_locations) {
    if (place.line_and_site.load(std::memory_order_relaxed) != 0) place.line_and_site = 0;
  }
}

uint32_t ludus_tracy_begin(const void* location) { return BeginAt(location); }
void ludus_tracy_end(uint32_t zone) { profiling::EndSite(zone); }

uint32_t ludus_tracy_begin_transient(uint32_t line, const char* file, size_t file_size, const char* name,
                                     size_t name_size) {
  if (!profiling::IsCaptureActive()) return 0;
  Source source;
  Describe(source, View(name, name_size), View(file, file_size));
  return BeginTransient(source.view(), line);
}

void ludus_tracy_format_text(uint32_t zone, const char* format, ...) {
  std::va_list values;
  va_start(values, format);
  NoteFormatted(zone, SpanNote::kText, format, values);
  va_end(values);
}

void ludus_tracy_format_name(uint32_t zone, const char* format, ...) {
  std::va_list values;
  va_start(values, format);
  NoteFormatted(zone, SpanNote::kName, format, values);
  va_end(values);
}

uint64_t ___tracy_alloc_srcloc(uint32_t line, const char* source, size_t source_size, const char* function,
                               size_t function_size, ...) {
  return AllocateLocation(line, View(source, source_size), View(function, function_size));
}

uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char* source, size_t source_size, const char* function,
                                    size_t function_size, const char* name, size_t name_size, ...) {
  return AllocateLocation(line, View(source, source_size),
                          name_size > 0 ? View(name, name_size) : View(function, function_size));
}

Zone ___tracy_emit_zone_begin(const Location* location, int32_t active) {
  return ZoneOf(active != 0 ? BeginAt(location) : 0);
}
Zone ___tracy_emit_zone_begin_callstack(const Location* location, int32_t /*depth*/, int32_t active) {
  return ___tracy_emit_zone_begin(location, active);
}
Zone ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active) {
  return ZoneOf(BeginAllocated(location, active != 0));
}
Zone ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t /*depth*/, int32_t active) {
  return ___tracy_emit_zone_begin_alloc(location, active);
}

void ___tracy_emit_zone_end(Zone zone) {
  if (zone.active != 0) profiling::EndSite(zone.id);
}
void ___tracy_emit_zone_text(Zone zone, const char* text, size_t size) {
  if (zone.active != 0) NoteSpan(zone.id, SpanNote::kText, View(text, size));
}
void ___tracy_emit_zone_name(Zone zone, const char* name, size_t size) {
  if (zone.active != 0) NoteSpan(zone.id, SpanNote::kName, View(name, size));
}
void ___tracy_emit_zone_value(Zone zone, uint64_t value) {
  if (zone.active != 0) NoteSpan(zone.id, SpanNote::kValue, {}, value);
}
void ___tracy_emit_zone_color(Zone /*zone*/, uint32_t /*color*/) {}
}
#pragma GCC visibility pop

}  // namespace ludus::tracy
