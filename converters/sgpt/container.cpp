#include "converters/sgpt/container.hpp"

#include <zlib.h>

#include <memory>

#include "libtrace/base/error.hpp"
#include "libtrace/io/bytes.hpp"
#include "libtrace/io/zstd.hpp"

namespace ludus::trace::sgpt {
namespace {

static_assert(sizeof(Directory::Entry) == 32);

std::uint32_t Crc32(std::string_view bytes, std::uint32_t previous = 0) {
  return static_cast<std::uint32_t>(crc32_z(previous, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::uint32_t RecordChecksum(std::string_view record) {
  return Crc32(record.substr(kRecordHeaderBytes), Crc32(record.substr(kSync.size(), 8)));
}

}  // namespace

Header Header::Decode(std::string_view bytes) {
  ByteReader reader(bytes.substr(kMagic.size()));
  Header header;
  header.format_version = reader.Read<std::uint16_t>();
  header.min_reader_version = reader.Read<std::uint16_t>();
  header.closed = (reader.Read<std::uint32_t>() & 1U) != 0;
  header.checks_out = reader.Read<std::uint32_t>() == Crc32(bytes.substr(0, 8)) && bytes.starts_with(kMagic);
  header.directory_offset = reader.Read<std::uint64_t>();
  header.directory_size = reader.Read<std::uint64_t>();
  return header;
}

std::string Header::Encode() const {
  std::string bytes(kMagic);
  AppendFixed(bytes, format_version);
  AppendFixed(bytes, min_reader_version);
  const std::uint32_t checksum = Crc32(bytes);
  AppendFixed(bytes, std::uint32_t{closed ? 1U : 0U});
  AppendFixed(bytes, checksum);
  AppendFixed(bytes, directory_offset);
  AppendFixed(bytes, directory_size);
  return bytes;
}

std::optional<RecordHeader> RecordHeader::Decode(std::string_view bytes) {
  if (bytes.size() < kRecordHeaderBytes || !bytes.starts_with(kSync)) return std::nullopt;
  return RecordHeader{std::string(bytes.substr(4, 4)), Load<std::uint32_t>(&bytes[8]), Load<std::uint32_t>(&bytes[12])};
}

std::string EncodeRecord(std::string_view type, std::string_view payload) {
  kRecordLimit.Check(payload.size());
  std::string record = std::string(kSync).append(type);
  AppendFixed(record, static_cast<std::uint32_t>(payload.size()));
  record.append(4, '\0').append(payload);
  const std::uint32_t checksum = RecordChecksum(record);
  std::memcpy(&record[12], &checksum, sizeof checksum);
  return record;
}

bool ChecksOut(std::string_view record) { return Load<std::uint32_t>(&record[12]) == RecordChecksum(record); }

std::string_view FirstFrame(std::string_view frames) {
  const std::size_t size = ZSTD_findFrameCompressedSize(frames.data(), frames.size());
  if (ZSTD_isError(size) != 0) throw Undecodable{"corrupt zstd data"};
  return frames.substr(0, size);
}

void Decompress(std::string_view frame, std::string& out) {
  thread_local const ZstdDecoding context;
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) throw Undecodable{"not a zstd frame that states its size"};
  kRecordLimit.Check(size);
  out.resize(size);
  if (CheckZstdMemory(ZSTD_decompressDCtx(context.get(), out.data(), out.size(), frame.data(), frame.size())) != size) {
    throw Undecodable{"corrupt zstd data"};
  }
}

std::optional<Directory> Directory::Decode(std::string_view payload) {
  ByteReader reader(payload);
  Directory directory{reader.Read<std::uint64_t>(), {}};
  if (reader.remaining() % sizeof(Entry) != sizeof(std::uint32_t)) return std::nullopt;
  while (reader.remaining() >= sizeof(Entry)) directory.entries.push_back(reader.Read<Entry>());
  return directory;
}

// It ends with the size of its record, so that it can be found from the end of a file whose header was never patched.
std::string Directory::Encode() const {
  std::string payload;
  AppendFixed(payload, own_offset);
  for (const Entry& entry : entries) AppendFixed(payload, entry);
  AppendFixed(payload, static_cast<std::uint32_t>(kRecordHeaderBytes + payload.size() + sizeof(std::uint32_t)));
  return payload;
}

}  // namespace ludus::trace::sgpt
