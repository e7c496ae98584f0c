#include "converters/perf_data/record_stream.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

namespace ludus::trace::perf_data {

template <class Fill>
std::size_t RecordStream::Buffer::Refill(Fill fill) {
  std::memmove(bytes_.data(), bytes_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  const std::size_t added = fill(bytes_.data() + end_, bytes_.size() - end_);
  end_ += added;
  return added;
}

std::optional<Record> RecordStream::Next() {
  while (!stopped_) {
    if (is_unpacking_) {
      if (const std::optional<Record> record = NextUnpacked()) return record;
      is_unpacking_ = false;
      continue;
    }
    const std::optional<Record> record = NextStored();
    if (!record) break;
    const std::uint32_t type = record->header().type;
    if (type == kCompressedRecord || type == kCompressed2Record) {
      BeginUnpacking(*record);
    } else if (type == kTracingDataRecord) {
      bytes_to_skip_ = record->fields().Read<std::uint32_t>();      // Its size leaves out the data.
    } else if (type != kRoundRecord || unpacked_.held().empty()) {  // A round is not over while a record is half read.
      return record;
    }
  }
  if (!std::exchange(stopped_, true))
    ended_inside_record_ = !stored_.held().empty() || !unpacked_.held().empty() || bytes_to_skip_ > 0;
  return std::nullopt;
}

std::optional<Record> RecordStream::NextStored() {
  do {
    bytes_to_skip_ -= stored_.Take(std::min<std::uint64_t>(bytes_to_skip_, stored_.held().size())).size();
    if (const std::optional<Record> record = TakeWhole(stored_, container_.offset() - stored_.held().size()))
      return record;
  } while (!stopped_ && stored_.Refill([&](char* into, std::size_t room) { return container_.Read(into, room); }) > 0);
  return std::nullopt;
}

std::optional<Record> RecordStream::NextUnpacked() {
  do {
    if (const std::optional<Record> record = TakeWhole(unpacked_, packed_offset_)) return record;
  } while (!stopped_ && unpacked_.Refill([&](char* into, std::size_t room) { return Unpack(into, room); }) > 0);
  return std::nullopt;
}

std::optional<Record> RecordStream::TakeWhole(Buffer& buffer, std::uint64_t offset) {
  const std::string_view held = buffer.held();
  if (held.size() < sizeof(perf_event_header)) return std::nullopt;
  const auto header = Load<perf_event_header>(held.data());
  if (held.starts_with(kMagic)) {
    Stop(offset, "another recording begins here; give each its own file, and merge them");
  } else if (header.size < sizeof header || header.type == 0 || header.type > kHighestPlausibleRecord) {
    Stop(offset, "no record begins here");
  } else if (header.size <= held.size()) {
    return Record{buffer.Take(header.size), offset};
  }
  return std::nullopt;
}

void RecordStream::BeginUnpacking(const Record& record) {
  ByteReader fields = record.fields();
  const bool is_padded = record.header().type == kCompressed2Record;
  const std::string_view packed = fields.Bytes(is_padded ? fields.Read<std::uint64_t>() : fields.remaining());
  if (fields.overran()) return Stop(record.offset, "a compressed record is shorter than it says");
  packed_ = {packed.data(), packed.size(), 0};
  packed_offset_ = record.offset;
  is_unpacking_ = true;
}

std::size_t RecordStream::Unpack(char* into, std::size_t room) {
  if (!zstd_) zstd_.emplace();
  ZSTD_outBuffer out{into, room, 0};
  do {
    const std::size_t result = CheckZstdMemory(ZSTD_decompressStream(zstd_->get(), &out, &packed_));
    if (ZSTD_isError(result) != 0) {
      Stop(packed_offset_, fmt::format("zstd: {}", ZSTD_getErrorName(result)));
      return 0;
    }
  } while (out.pos == 0 && packed_.pos < packed_.size);
  return out.pos;
}

// Records have no marks by which to find the next one.
void RecordStream::Stop(std::uint64_t offset, std::string_view why) {
  defects_.Add(Defect::kBadRecord, offset, fmt::format("{}; nothing after it was read", why));
  stopped_ = true;
}

}  // namespace ludus::trace::perf_data
