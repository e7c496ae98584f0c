#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/io/bytes.hpp"
#include "libtrace/model/run.hpp"

// The layout of a file (header, tables, blocks, trailer sections) and of the frames of a live stream.

namespace ludus::trace::typhon {

inline constexpr std::string_view kMagic = "TYTR";
inline constexpr std::uint16_t kOldestVersion = 11;
inline constexpr std::uint16_t kNewestVersion = 12;
inline constexpr std::int64_t kNsPerSecond = 1'000'000'000;
// About 73 years. Any run of at most this length can be read, wherever its clock starts.
inline constexpr std::int64_t kLongestRunNs = INT64_MAX / 4;

inline constexpr std::string_view kFilesTag = "SFLB";
inline constexpr std::string_view kSitesTag = "SLMN";
inline constexpr std::string_view kSamplesTag = "CPUS";
inline constexpr std::string_view kQueriesTag = "QSST";
inline constexpr std::string_view kReservedTag = "QDFT";
inline constexpr std::string_view kSpanNamesTag = "SPAN";
// Ours: it ends a recording whose connection was lost. It comes after the engine's sections, where no viewer looks.
inline constexpr std::string_view kLostTag = "LOST";

// A string behind a length of this type, as valid UTF-8: the engine may cut one inside a character.
std::string ReadText(ByteReader& reader, std::size_t size);
template <class Length>
std::string ReadText(ByteReader& reader) {
  return ReadText(reader, reader.Read<Length>());
}

using Names = std::map<std::int64_t, std::string>;

// The header and the tables that follow it.
struct Header {
  static constexpr std::uint64_t kSectionOffsetsAt = 47;  // Those of the source files and sites come first.

  std::uint16_t version = kNewestVersion;
  std::int64_t frequency = kNsPerSecond;
  float tick_rate = 0;
  std::uint8_t workers = 0;
  std::optional<std::int64_t> started_unix_ns;
  std::map<std::uint64_t, std::string_view> sections;  // Tags by offset, once the file has been closed.
  std::string database;
  std::int64_t duration = 0;  // This and the next are in version 12 only, once closed.
  std::uint32_t ticks = 0;
  Names systems;
  Names archetypes;
  Names components;

  // Leaves the reader overrun if the bytes end first. Throws Error for what cannot be read.
  static Header Decode(ByteReader& reader);
  // With empty tables and no sections.
  [[nodiscard]] std::string Encode() const;
  // Keeps the header and the names as one of the run's top-level members.
  void Describe(Run& run) const;
  // The version, workers and tick rate that Describe kept, in a header that otherwise has its defaults.
  static Header KeptIn(const Run& run, double default_tick_rate);
};

struct Block {
  static constexpr std::size_t kHeadBytes = 12;
  static constexpr std::size_t kMostRawBytes = 262'144;
  static constexpr std::size_t kMostPackedBytes = 263'188;
  static constexpr std::size_t kRecordHeadBytes = 12;

  // Of the block that starts with these kHeadBytes, head included; nothing if they cannot start one.
  static std::optional<std::size_t> SizeOf(std::string_view head);
  // Gives whole records, or false if the block is damaged.
  static bool Unpack(std::string_view block, std::string& records);
  static std::string Pack(std::string_view records, std::uint32_t count);
};

struct StreamFrame {
  enum Type : std::uint8_t { kInit = 1, kBlock, kShutdown, kFiles, kSites };
  static constexpr std::size_t kHeadBytes = 5;

  // Of the frame that starts with these kHeadBytes, head included; nothing if its length is past belief.
  static std::optional<std::size_t> SizeOf(std::string_view head);
  static bool StartsStream(std::string_view head) {
    return head.size() > kHeadBytes && head[0] == kInit && head.substr(kHeadBytes).starts_with(kMagic);
  }
};

}  // namespace ludus::trace::typhon
