#include "converters/perf_data/container.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace::perf_data {
namespace {

constexpr std::size_t kPipeHeaderBytes = 16;
constexpr std::size_t kCopiedAtOnce = 256U << 10U;

[[noreturn]] void RefuseHeader(std::uint64_t offset, std::string_view why) {
  throw Error(fmt::format("byte {}: {}, so no sample can be read; copy the file again, or record again", offset, why));
}

}  // namespace

struct Container::FileHeader {
  std::uint64_t magic, size, event_bytes;
  Section events, records, unused;
  std::array<std::uint64_t, 4> features;  // A bit for each that the file has.
};

Container::Container(Input& input, Description& description, Defects& defects) : input_(input), start_(input.offset()) {
  const std::string_view head = input.Peek(sizeof(FileHeader));
  if (head.starts_with(kSwappedMagic)) {
    throw Error("is a perf.data of a big-endian machine, which cannot be read; use 'perf report' or 'perf script'");
  }
  if (head.starts_with(kFirstVersionMagic))
    throw Error("is in the first version of perf.data, which cannot be read; record with a newer perf");
  if (!head.starts_with(kMagic)) throw Error("is not a perf.data: at byte 0 it does not start with PERFILE2");
  is_pipe_ = head.size() >= kPipeHeaderBytes && Load<std::uint64_t>(head.data() + kMagic.size()) == kPipeHeaderBytes;
  if (is_pipe_) {
    input.Skip(offset_ = kPipeHeaderBytes);
    return;
  }
  if (head.size() < sizeof(FileHeader)) RefuseHeader(head.size(), "it ends inside its header");
  const auto header = Load<FileHeader>(head.data());
  if (header.size < sizeof header || header.records.offset < sizeof header ||
      header.records.size > UINT64_MAX - header.records.offset)
    RefuseHeader(kMagic.size(), "its header is damaged");
  if (!input.SeekableSize()) copy_.emplace();
  offset_ = header.records.offset;
  // perf fills in the size, and writes the sections after the records, only when it ends.
  is_cut_short_ = was_never_finished_ = header.records.size == 0;
  if (!was_never_finished_) end_ = offset_ + header.records.size;
  ReadEvents(header, description);
  ReadFeatures(header, description, defects);
}

void Container::ReadEvents(const FileHeader& header, Description& description) {
  if (header.event_bytes < PERF_ATTR_SIZE_VER0 + sizeof(Section) || header.events.size < header.event_bytes)
    RefuseHeader(offsetof(FileHeader, event_bytes), "its header lists no events");
  const std::optional<std::string> table = ReadSection(header.events);
  if (!table) RefuseHeader(header.events.offset, "it ends inside its list of events");
  for (ByteReader entries(*table); entries.remaining() >= header.event_bytes;) {
    const std::string_view attr = entries.Bytes(header.event_bytes - sizeof(Section));
    const auto place = entries.Read<Section>();
    const std::optional<std::string> ids = ReadSection(place);
    if (!ids) RefuseHeader(place.offset, "it ends inside the ids of an event");
    description.events.Add(attr, Words(*ids));
  }
}

void Container::ReadFeatures(const FileHeader& header, Description& description, Defects& defects) {
  constexpr unsigned kBitsInWord = 64;
  std::uint64_t entry = end_;
  for (unsigned feature = 0; feature < header.features.size() * kBitsInWord; ++feature) {
    if ((header.features.at(feature / kBitsInWord) >> (feature % kBitsInWord) & 1U) == 0) continue;
    const bool is_wanted = Description::Wants(feature);
    if (was_never_finished_) continue;
    const std::optional<std::string> listed = ReadSection({entry, sizeof(Section)});
    if (!listed) {
      is_cut_short_ = true;
      continue;
    }
    entry += sizeof(Section);
    const auto section = Load<Section>(listed->data());
    if (section.size == 0) continue;
    // Of any other, the last byte shows that it is all there.
    const std::optional<std::string> bytes =
        ReadSection(is_wanted ? section : Section{section.offset + section.size - 1, 1});
    is_cut_short_ |= !bytes;
    if (bytes && is_wanted && !description.ReadFeature(feature, *bytes))
      defects.Add(Defect::kBadHeader, section.offset, fmt::format("feature section {}", feature));
  }
}

std::optional<std::string> Container::ReadSection(Section section) {
  char last = 0;
  if (section.size == 0) return "";
  if (section.size > UINT64_MAX - section.offset || ReadAt(section.offset + section.size - 1, &last, 1) == 0)
    return std::nullopt;
  kFeatureBytesLimit.Check(section.size);
  std::string bytes(section.size, '\0');
  if (ReadAt(section.offset, bytes.data(), bytes.size()) < bytes.size()) return std::nullopt;
  return bytes;
}

std::size_t Container::ReadAt(std::uint64_t offset, char* into, std::size_t size) {
  if (!copy_) {
    if (offset >= input_.SeekableSize().value_or(0)) return 0;
    if (input_.offset() != start_ + offset) input_.Seek(start_ + offset);
    return input_.Read(into, size);
  }
  for (std::string piece; copy_->size() < offset || copy_->size() - offset < size;) {
    piece.resize(kCopiedAtOnce);
    piece.resize(input_.Read(piece.data(), piece.size()));
    if (piece.empty()) break;
    kCopiedBytesLimit.Check(copy_->size() + piece.size());
    copy_->Append(piece);
  }
  size = offset < copy_->size() ? std::min<std::uint64_t>(size, copy_->size() - offset) : 0;
  if (size > 0) copy_->ReadAt(offset, into, size);
  return size;
}

std::size_t Container::Read(char* into, std::size_t size) {
  size = std::min<std::uint64_t>(size, end_ - offset_);
  const std::size_t got = is_pipe_ ? input_.Read(into, size) : ReadAt(offset_, into, size);
  is_cut_short_ |= got < size && end_ != UINT64_MAX;
  offset_ += got;
  return got;
}

}  // namespace ludus::trace::perf_data
