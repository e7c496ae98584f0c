#include "converters/typhon/container.hpp"

#include <lz4.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace::typhon {
namespace {

using U8 = std::uint8_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;

// The start time counts steps of 100 ns from the year 1.
constexpr std::int64_t kStepsBeforeUnix = 621'355'968'000'000'000;
constexpr std::int64_t kNsPerStep = 100;
constexpr std::array kSectionOrder{kFilesTag, kSitesTag, kQueriesTag, kReservedTag, kSamplesTag};
constexpr std::size_t kEmptyTablesBytes = 23;
constexpr const char* kHeaderMember = "typhon";

template <class Count, class ReadItem>
void ForList(ByteReader& reader, ReadItem read_item) {
  for (auto count = reader.Read<Count>(); count > 0 && !reader.overran(); --count) read_item();
}

// Steps over an entry. A number is that many bytes, s a short string, n a list of them, and p, c and i are lists of
// numbers: 2-byte ones behind a 1-byte or a 2-byte count, and 4-byte ones behind a 1-byte count.
void SkipFields(ByteReader& reader, std::string_view layout) {
  for (const char field : layout) {
    switch (field) {
      case 's': reader.Bytes(reader.Read<U8>()); break;
      case 'n': ForList<U16>(reader, [&] { reader.Bytes(reader.Read<U8>()); }); break;
      case 'p': reader.Bytes(2U * reader.Read<U8>()); break;
      case 'c': reader.Bytes(2U * reader.Read<U16>()); break;
      case 'i': reader.Bytes(4U * reader.Read<U8>()); break;
      default: reader.Bytes(field - '0');
    }
  }
}

template <class Count>
void SkipList(ByteReader& reader, std::string_view layout) {
  ForList<Count>(reader, [&] { SkipFields(reader, layout); });
}

template <class Id>
Names ReadNames(ByteReader& reader, std::string_view rest) {
  Names names;
  ForList<U16>(reader, [&] {
    const auto id = reader.Read<Id>();
    names[id] = ReadText<U8>(reader);
    SkipFields(reader, rest);
  });
  return names;
}

// No table states its length, so even those that no record refers to must be walked.
void ReadTables(ByteReader& reader, Header& header) {
  header.systems = ReadNames<U16>(reader, "4pps1nnnnnnnnnnnn2");
  header.archetypes = ReadNames<U16>(reader, header.version == kOldestVersion ? "" : "2");
  header.components = ReadNames<std::int32_t>(reader, "");
  SkipList<U16>(reader, "s4n");   // Tracks.
  SkipList<U16>(reader, "4s4n");  // DAGs.
  ForList<U16>(reader, [&] {      // Component definitions, with their fields.
    SkipFields(reader, "4s4244422s");
    SkipList<U16>(reader, "4s244412444s");
  });
  ForList<U16>(reader, [&] {  // Archetype definitions, with their clusters.
    SkipFields(reader, "2s42c1i22c1");
    if (reader.Read<U8>() != 0) SkipFields(reader, "244442");
  });
  SkipList<U16>(reader, "444");                            // Indexes.
  if (reader.Read<U8>() != 0) SkipFields(reader, "4444");  // Runtime settings.
  SkipList<U16>(reader, "2s4s");                           // Event queues.
  SkipList<U32>(reader, "8s1881");                         // Resources.
}

}  // namespace

std::string ReadText(ByteReader& reader, std::size_t size) { return ToValidUtf8(reader.Bytes(size)); }

Header Header::Decode(ByteReader& reader) {
  Header header;
  const std::string_view magic = reader.Bytes(kMagic.size());
  if (!reader.overran() && magic != kMagic) throw Error("is not a Typhon capture: it does not start with TYTR");
  header.version = reader.Read<U16>();
  if (!reader.overran() && (header.version < kOldestVersion || header.version > kNewestVersion)) {
    throw Error(fmt::format("is a Typhon capture of version {}, and this ludus-prof reads versions {} and {}; {}",
                            header.version, kOldestVersion, kNewestVersion,
                            header.version > kNewestVersion ? "upgrade it" : "record it again with a released engine"));
  }
  reader.Bytes(2);
  header.frequency = reader.Read<std::int64_t>();
  if (!reader.overran() && header.frequency <= 0)
    throw Error(fmt::format("has a damaged header: its clock runs at {} steps a second", header.frequency));
  header.tick_rate = reader.Read<float>();
  header.workers = reader.Read<U8>();
  reader.Bytes(10);
  const Int128 started = (Int128{reader.Read<std::int64_t>()} - kStepsBeforeUnix) * kNsPerStep;
  if (started > 0 && started <= INT64_MAX) header.started_unix_ns = static_cast<std::int64_t>(started);
  reader.Bytes(8);
  for (const std::string_view tag : kSectionOrder) {
    if (const auto offset = reader.Read<std::uint64_t>(); offset != 0) header.sections[offset] = tag;
  }
  if (header.version > kOldestVersion) {
    reader.Bytes(16);
    const std::string_view name = reader.Bytes(64);
    header.database = ToValidUtf8(name.substr(0, name.find('\0')));
    reader.Bytes(16);
    header.duration = reader.Read<std::int64_t>();
    header.ticks = reader.Read<U32>();
    reader.Bytes(8);
  }
  reader.Bytes(4);
  ReadTables(reader, header);
  return header;
}

std::string Header::Encode() const {
  std::string out(kMagic);
  AppendFixed(out, version);
  out.append(2, '\0');
  AppendFixed(out, frequency);
  AppendFixed(out, tick_rate);
  AppendFixed(out, workers);
  out.append(10, '\0');
  AppendFixed(out, started_unix_ns ? *started_unix_ns / kNsPerStep + kStepsBeforeUnix : 0);
  out.append(8 + 8 * kSectionOrder.size(), '\0');
  if (version > kOldestVersion) {
    out.append(16 + 64 + 16, '\0');
    AppendFixed(out, duration);
    AppendFixed(out, ticks);
    out.append(8, '\0');
  }
  return out.append(4 + kEmptyTablesBytes, '\0');
}

void Header::Describe(Run& run) const {
  JsonWriter json;
  const auto write_names = [&json](std::string_view key, const Names& names) {
    json.Key(key).Open('{');
    for (const auto& [id, name] : names) json.Field(std::to_string(id), name);
    json.Close('}');
  };
  json.Object([&] {
    json.Field("version", version).Field("frequency", frequency).Field("workers", workers).Field("database", database);
    json.Field("tick_rate", std::isfinite(tick_rate) ? std::optional<double>(tick_rate) : std::nullopt);
    write_names("systems", systems);
    write_names("archetypes", archetypes);
    write_names("components", components);
  });
  run.metadata[kHeaderMember] = json.Take();
  run.started_unix_ns = started_unix_ns;
}

Header Header::KeptIn(const Run& run, double default_tick_rate) {
  const auto member = run.metadata.find(kHeaderMember);
  const JsonView kept = member == run.metadata.end() ? JsonView() : JsonView(member->second);
  Header header;
  if (kept["version"].Integer() == kOldestVersion) header.version = kOldestVersion;
  header.workers = static_cast<U8>(kept["workers"].Integer().value_or(0));
  const Number rate = kept["tick_rate"].AsNumber().value_or(Number::Real(default_tick_rate));
  header.tick_rate = static_cast<float>(std::clamp(rate.Approximate(), 0.0, 1e9));
  return header;
}

std::optional<std::size_t> Block::SizeOf(std::string_view head) {
  const auto raw = Load<U32>(head.data());
  const auto packed = Load<U32>(head.data() + 4);
  const auto count = Load<U32>(head.data() + 8);
  if (raw > kMostRawBytes || packed == 0 || packed > kMostPackedBytes || count == 0 || count > raw / kRecordHeadBytes)
    return std::nullopt;
  return kHeadBytes + packed;
}

bool Block::Unpack(std::string_view block, std::string& records) {
  if (block.size() < kHeadBytes || SizeOf(block) != block.size()) return false;
  const auto raw = Load<int>(block.data());
  const auto packed = static_cast<int>(block.size() - kHeadBytes);
  records.resize(raw);
  if (LZ4_decompress_safe(block.data() + kHeadBytes, records.data(), packed, raw) != raw) return false;
  std::size_t at = 0;
  U32 count = 0;
  for (; at + kRecordHeadBytes <= records.size(); ++count) {
    const auto size = Load<U16>(records.data() + at);
    if (size < kRecordHeadBytes) return false;
    at += size;
  }
  return at == records.size() && count == Load<U32>(block.data() + 8);
}

std::string Block::Pack(std::string_view records, std::uint32_t count) {
  const auto raw = static_cast<int>(records.size());
  std::string packed(LZ4_compressBound(raw), '\0');
  const int size = LZ4_compress_default(records.data(), packed.data(), raw, static_cast<int>(packed.size()));
  std::string block;
  AppendFixed(block, raw);
  AppendFixed(block, size);
  AppendFixed(block, count);
  return block.append(packed, 0, size);
}

std::optional<std::size_t> StreamFrame::SizeOf(std::string_view head) {
  const auto length = Load<U32>(head.data() + 1);
  const std::size_t most = head[0] == kBlock ? Block::kHeadBytes + Block::kMostPackedBytes : kTextLimit.most;
  return length > most ? std::nullopt : std::optional(kHeadBytes + length);
}

}  // namespace ludus::trace::typhon
