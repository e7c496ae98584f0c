#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/limits.hpp"

// The envelope that ludus-prof shares with Shade: a header, then checksummed records.

namespace ludus::trace::sgpt {

inline constexpr std::string_view kMagic = "SGPT";
inline constexpr std::string_view kSync = "SREC";
inline constexpr std::size_t kHeaderBytes = 32;
inline constexpr std::size_t kRecordHeaderBytes = 16;
inline constexpr std::int64_t kPayloadVersion = 2;
inline constexpr Limit kRecordLimit{160U << 20U, "bytes in one .sgpt record"};

inline constexpr std::string_view kMetaRecord = "meta";
inline constexpr std::string_view kRunRecord = "runs";
inline constexpr std::string_view kEventRecord = "evts";
inline constexpr std::string_view kTrackRecord = "syms";
inline constexpr std::string_view kGraphRecord = "topo";
inline constexpr std::string_view kDirectoryRecord = "dire";

// A record that is not what its type promises. Its neighbours are unaffected.
struct Undecodable {
  const char* why;
};

struct Header {
  std::uint16_t format_version = 2;
  std::uint16_t min_reader_version = 1;
  bool closed = false;
  std::uint64_t directory_offset = 0;
  std::uint64_t directory_size = 0;
  bool checks_out = true;

  // From kHeaderBytes bytes.
  static Header Decode(std::string_view bytes);
  [[nodiscard]] std::string Encode() const;
};

struct RecordHeader {
  std::string type;
  std::uint32_t size = 0;  // Of the payload.
  std::uint32_t checksum = 0;

  // Nothing unless the bytes start with the sync word and hold a whole header.
  static std::optional<RecordHeader> Decode(std::string_view bytes);
};

std::string EncodeRecord(std::string_view type, std::string_view payload);
// Of a record's type, length and payload.
bool ChecksOut(std::string_view record);

// Of zstd frames. Both throw Undecodable.
std::string_view FirstFrame(std::string_view frames);
void Decompress(std::string_view frame, std::string& out);

struct Directory {
  struct Entry {
    std::uint64_t offset = 0;
    std::uint32_t run = 0;
    std::uint32_t skippable = 0;  // 1 if a reader that wants other times may leave it out.
    std::int64_t first = INT64_MAX;
    std::int64_t last = INT64_MIN;
  };

  std::uint64_t own_offset = 0;
  std::vector<Entry> entries;

  static std::optional<Directory> Decode(std::string_view payload);
  [[nodiscard]] std::string Encode() const;
};

}  // namespace ludus::trace::sgpt
