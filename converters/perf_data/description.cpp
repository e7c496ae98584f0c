#include "converters/perf_data/description.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/symbols/build_ids.hpp"

namespace ludus::trace::perf_data {
namespace {

constexpr unsigned kBuildIdHasSize = 1U << 15U;
constexpr std::uint64_t kUpdateOfName = 2;

std::string_view ReadString(ByteReader& fields) { return UpToNull(fields.Bytes(fields.Read<std::uint32_t>())); }

// Before it stored their sizes, perf filled shorter ids up with zeros.
std::string_view WithoutPadding(std::string_view id) {
  for (const std::size_t size : {0, 8, 16}) {
    if (id.find_first_not_of('\0', size) == std::string_view::npos) return id.substr(0, size);
  }
  return id;
}

}  // namespace

bool Description::Wants(std::uint64_t feature) {
  if (feature == kAuxTraceFeature) {
    throw Error(
        "holds a hardware trace, such as Intel PT, which cannot be read; turn it into samples with "
        "'perf inject --itrace=i100usg --strip -i FILE -o samples.data'");
  }
  if (feature == kStatFeature)
    throw Error("holds the counts of 'perf stat record' and no samples; read it with 'perf stat report'");
  if (feature == kDirectoryFeature) {
    throw Error("is part of a folder from 'perf record --threads', which cannot be read; record without --threads");
  }
  constexpr std::array kWanted{kBuildIdFeature, kReleaseFeature,    kArchFeature,         kCpuCountFeature,
                               kCpuNameFeature, kEventNamesFeature, kPmuAbilitiesFeature, kClockFeature};
  return std::ranges::count(kWanted, feature) > 0;
}

bool Description::ReadFeature(std::uint64_t feature, std::string_view bytes) {
  if (!Wants(feature) || bytes.empty()) return true;
  ByteReader fields(bytes);
  switch (feature) {
    case kBuildIdFeature: return ReadBuildIds(bytes);
    case kReleaseFeature: machine["kernel"] = ToValidUtf8(ReadString(fields)); break;
    case kArchFeature: machine["arch"] = ToValidUtf8(ReadString(fields)); break;
    case kCpuNameFeature: machine["cpu"] = ToValidUtf8(ReadString(fields)); break;
    case kCpuCountFeature: machine["cpus"] = std::to_string(fields.Read<std::array<std::uint32_t, 2>>()[1]); break;
    case kEventNamesFeature: ReadEventNames(fields); break;
    case kPmuAbilitiesFeature:
      for (auto left = fields.Read<std::uint32_t>(); left > 0 && !fields.overran(); --left) {
        const std::string_view name = ReadString(fields);
        const std::string_view value = ReadString(fields);
        if (name == "branches") std::from_chars(value.data(), value.data() + value.size(), most_branches);
      }
      break;
    case kClockFeature: {
      const auto [version_and_clock, unix_ns, clock_ns] = fields.Read<std::array<std::uint64_t, 3>>();
      if (!fields.overran()) clock_to_unix_ns = static_cast<std::int64_t>(unix_ns - clock_ns);
      break;
    }
    default: break;
  }
  return !fields.overran();
}

bool Description::Read(const Record& record) {
  ByteReader fields = record.fields();
  switch (record.header().type) {
    case kAttrRecord: {
      const std::uint32_t size = ByteReader(fields).Read<std::array<std::uint32_t, 2>>()[1];
      const std::string_view attr = fields.Bytes(size != 0 ? size : PERF_ATTR_SIZE_VER0);
      if (attr.size() < PERF_ATTR_SIZE_VER0) return false;
      events.Add(attr, Words(fields.Bytes(fields.remaining())));
      return true;
    }
    case kBuildIdRecord: return ReadBuildId(record);
    case kEventUpdateRecord: {
      const auto [what, id] = fields.Read<std::array<std::uint64_t, 2>>();
      if (SampledEvent* const event = events.WithId(id); event != nullptr && what == kUpdateOfName)
        event->name = RestAsText(fields);
      return !fields.overran();
    }
    case kFeatureRecord: {
      const auto feature = fields.Read<std::uint64_t>();
      return !fields.overran() && ReadFeature(feature, fields.Bytes(fields.remaining()));
    }
    case kAuxTraceRecord: return Wants(kAuxTraceFeature);
    case kStatConfigRecord: return Wants(kStatFeature);
    default: return true;
  }
}

std::string Description::OfMachine(const std::string& key) const {
  const auto found = machine.find(key);
  return found != machine.end() ? found->second : "";
}

std::string Description::OnlyBuildIdOf(const std::string& path) const {
  const auto found = build_ids.find(path);
  return found != build_ids.end() && found->second.size() == 1 ? *found->second.begin() : "";
}

bool Description::ReadBuildId(const Record& record) {
  ByteReader fields = record.fields();
  fields.Read<int>();  // Which virtual machine.
  const std::string_view room = fields.Bytes(stacks::kLongestBuildId);
  const std::uint8_t size = fields.Read<std::array<std::uint8_t, 4>>()[0];
  if (fields.overran()) return false;
  const std::string_view id =
      (record.header().misc & kBuildIdHasSize) != 0 ? room.substr(0, size) : WithoutPadding(room);
  const bool is_of_guest =
      record.mode() == PERF_RECORD_MISC_GUEST_KERNEL || record.mode() == PERF_RECORD_MISC_GUEST_USER;
  if (is_of_guest || id.find_first_not_of('\0') == std::string_view::npos) return true;
  if (build_ids[std::string(RestAsText(fields))].emplace(id).second) kMappedFileLimit.Check(++build_id_count_);
  return true;
}

bool Description::ReadBuildIds(std::string_view bytes) {
  while (bytes.size() >= sizeof(perf_event_header)) {
    const std::size_t size = Load<perf_event_header>(bytes.data()).size;
    if (size < sizeof(perf_event_header) || size > bytes.size() || !ReadBuildId({bytes.substr(0, size), 0})) break;
    bytes.remove_prefix(size);
  }
  return bytes.empty();
}

void Description::ReadEventNames(ByteReader& fields) {
  const auto [count, attr_size] = fields.Read<std::array<std::uint32_t, 2>>();
  for (std::uint32_t index = 0; index < count && !fields.overran(); ++index) {
    fields.Bytes(attr_size);
    const auto id_count = fields.Read<std::uint32_t>();
    const std::string_view name = ReadString(fields);
    const Words ids(fields, id_count);
    SampledEvent* const in_order = index < events.all().size() ? &events.all()[index] : nullptr;
    SampledEvent* const event = ids.size() > 0 ? events.WithId(ids[0]) : in_order;
    if (event != nullptr && !fields.overran()) event->name = name;
  }
}

}  // namespace ludus::trace::perf_data
