#include "converters/sgpt/record_scanner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/bytes.hpp"

namespace ludus::trace::sgpt {

std::optional<Directory> RecordScanner::ReadDirectoryAtEnd() {
  const std::uint64_t file_size = input_.SeekableSize().value_or(0);
  if (file_size < kHeaderBytes + kRecordHeaderBytes) return std::nullopt;
  const std::uint64_t start = input_.offset();
  input_.Seek(file_size - sizeof(std::uint32_t));
  const std::uint64_t size = ByteReader(input_.Peek(sizeof(std::uint32_t))).Read<std::uint32_t>();
  std::optional<Directory> directory;
  if (size <= file_size) {
    input_.Seek(file_size - size);
    const std::optional<RecordHeader> header = SoundRecordAhead();
    if (header && header->type == kDirectoryRecord && kRecordHeaderBytes + header->size == size) {
      directory = Directory::Decode(input_.Peek(size).substr(kRecordHeaderBytes));
    }
  }
  input_.Seek(start);
  // In a concatenation, its offsets are not the file's.
  return directory && directory->own_offset == file_size - size ? directory : std::nullopt;
}

std::map<std::uint32_t, std::int64_t> RecordScanner::SkipOutside(const Window& window) {
  std::map<std::uint32_t, std::int64_t> first_times;
  const std::optional<Directory> directory = ReadDirectoryAtEnd();
  if (!directory) return first_times;
  for (const Directory::Entry& entry : directory->entries) {
    if (entry.skippable != 0) first_times.emplace(entry.run, INT64_MAX);
  }
  for (const Directory::Entry& entry : directory->entries) {
    if (const auto run = first_times.find(entry.run); run != first_times.end())
      run->second = std::min(run->second, entry.first);
  }
  wanted_.emplace();
  for (auto entry = directory->entries.rbegin(); entry != directory->entries.rend(); ++entry) {
    const bool outside = entry->skippable != 0 && (entry->last < window.StartAfter(first_times[entry->run]) ||
                                                   entry->first > window.EndAfter(first_times[entry->run]));
    if (!outside) wanted_->push_back(std::min(entry->offset, directory->own_offset));
  }
  TakeHeader();
  return first_times;
}

void RecordScanner::BeginCapture(std::uint64_t offset) {
  if (in_capture_) defects_.Add(Defect::kTruncated, offset);
  ++capture_;
  in_capture_ = true;
  records_in_capture_ = 0;
  capture_damaged_ = false;
}

// A header is due at the start and after a directory. Elsewhere only a sound one counts: a cut capture came before it.
bool RecordScanner::TakeHeader() {
  const std::string_view bytes = input_.Peek(kHeaderBytes + kSync.size());
  if (bytes.size() < kHeaderBytes || bytes.starts_with(kSync)) return false;
  const Header header = Header::Decode(bytes);
  const bool looks_right = bytes.starts_with(kMagic) || bytes.substr(kHeaderBytes) == kSync;
  if (!header.checks_out && (in_capture_ || !looks_right)) return false;
  if (header.checks_out && header.min_reader_version > Header{}.format_version) {
    throw Error(
        fmt::format("needs a reader of .sgpt container version {}, and this one knows version {}; upgrade ludus-prof",
                    header.min_reader_version, Header{}.format_version));
  }
  if (!header.checks_out) defects_.Add(Defect::kBadHeader, input_.offset());
  BeginCapture(input_.offset());
  input_.Skip(kHeaderBytes);
  return true;
}

std::optional<RecordHeader> RecordScanner::SoundRecordAhead() {
  std::optional<RecordHeader> header = RecordHeader::Decode(input_.Peek(kRecordHeaderBytes));
  if (!header || header->size > kRecordLimit.most) return std::nullopt;
  const std::string_view record = input_.Peek(kRecordHeaderBytes + header->size);
  if (record.size() == kRecordHeaderBytes + header->size && ChecksOut(record)) return header;
  // Thousands of false records that each claim much of the file would take quadratic time.
  checked_in_vain_ += record.size();
  if (checked_in_vain_ > 8 * kRecordLimit.most + 4 * input_.offset()) {
    throw Error(fmt::format("byte {}: too many false records to search through; this is not a damaged capture",
                            input_.offset()));
  }
  return std::nullopt;
}

void RecordScanner::SkipDamage() {
  constexpr std::size_t kWindow = 4096;
  const std::uint64_t start = input_.offset();
  const std::string_view front = input_.Peek(kRecordHeaderBytes);
  const std::optional<RecordHeader> claimed = RecordHeader::Decode(front);
  const std::uint64_t claimed_end = start + kRecordHeaderBytes + (claimed ? claimed->size : 0);
  const std::string_view word = front.substr(0, kSync.size());
  const bool starts_right = kSync.starts_with(word) || kMagic.starts_with(word);

  bool at_header = false;
  input_.Skip(1);
  for (std::string_view ahead; !(ahead = input_.Peek(kWindow)).empty();) {
    const std::size_t candidate = ahead.find('S');
    input_.Skip(std::min(candidate, ahead.size()));
    if (candidate == std::string_view::npos) continue;
    const std::string_view header = input_.Peek(kHeaderBytes);
    at_header = header.size() == kHeaderBytes && Header::Decode(header).checks_out;
    if (at_header || SoundRecordAhead()) break;
    input_.Skip(1);
  }
  // A record that simply stops where its capture does was cut, which the missing directory reports.
  const bool capture_ends = at_header || input_.Peek(1).empty();
  if (capture_ends && starts_right && (!claimed || claimed_end > input_.offset())) {
    if (!in_capture_) BeginCapture(start);
    return;
  }
  defects_.Add(Defect::kBadChecksum, start, fmt::format("{} bytes skipped", input_.offset() - start));
  capture_damaged_ = true;
}

void RecordScanner::CheckDirectory(const Record& record) {
  const std::optional<Directory> directory = Directory::Decode(record.payload);
  if (!directory) {
    defects_.Add(Defect::kBadRecord, record.offset, "a directory of the wrong length");
  } else if (directory->entries.size() != records_in_capture_ && !capture_damaged_) {
    defects_.Add(Defect::kMissingRecord, record.offset,
                 fmt::format("{} listed, {} found", directory->entries.size(), records_in_capture_));
  }
  in_capture_ = false;
}

bool RecordScanner::Next(Record& record) {
  for (;;) {
    if (wanted_) {
      if (wanted_->empty()) return false;
      if (wanted_->back() != input_.offset()) input_.Seek(wanted_->back());
      wanted_->pop_back();
    } else if (input_.Peek(1).empty()) {
      input_.ReportDamage(defects_, in_capture_);
      return false;
    } else if (TakeHeader()) {
      continue;
    }
    const std::optional<RecordHeader> header = SoundRecordAhead();
    if (!header) {
      wanted_ ? defects_.Add(Defect::kBadChecksum, input_.offset()) : SkipDamage();
      continue;
    }
    if (!in_capture_ || (header->type == kMetaRecord && records_in_capture_ > 0)) {
      defects_.Add(Defect::kBadHeader, input_.offset());
      BeginCapture(input_.offset());
    }
    record.type = header->type;
    record.offset = input_.offset();
    record.capture = capture_;
    record.payload = input_.Peek(kRecordHeaderBytes + header->size).substr(kRecordHeaderBytes);
    input_.Skip(kRecordHeaderBytes + header->size);
    if (record.type == kDirectoryRecord) {
      CheckDirectory(record);
      continue;
    }
    ++records_in_capture_;
    return true;
  }
}

}  // namespace ludus::trace::sgpt
