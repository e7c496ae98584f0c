#pragma once

#include <cstdint>
#include <string>

#include "libtrace/io/bytes.hpp"
#include "tests/support/shell.hpp"

// Protobuf by hand, with the numbers from Perfetto's .proto files and not from the code under test.

namespace ludus::test::packets {

inline std::string Int(std::uint64_t field, std::uint64_t value) {
  std::string bytes;
  ludus::trace::AppendVarint(bytes, field << 3U);
  ludus::trace::AppendVarint(bytes, value);
  return bytes;
}

inline std::string Fixed(std::uint64_t field, std::uint64_t bits) {
  std::string bytes;
  ludus::trace::AppendVarint(bytes, field << 3U | 1U);
  ludus::trace::AppendFixed(bytes, bits);
  return bytes;
}

inline std::string Part(std::uint64_t field, const std::string& content) {
  std::string bytes;
  ludus::trace::AppendVarint(bytes, field << 3U | 2U);
  ludus::trace::AppendVarint(bytes, content.size());
  return bytes + content;
}

inline std::string Packet(const std::string& fields, int sequence = 1) { return Part(1, Int(10, sequence) + fields); }
inline std::string Track(int uuid, const std::string& fields) { return Packet(Part(60, Int(1, uuid) + fields)); }
inline std::string Thread(int uuid, const std::string& name) {
  return Track(uuid, Part(4, Int(1, 7) + Int(2, uuid) + Part(5, name)));
}
inline std::string At(std::uint64_t time, const std::string& event) { return Int(8, time) + Part(11, event); }
inline std::string Begin(int track, const std::string& name) { return Int(9, 1) + Int(11, track) + Part(23, name); }
inline std::string End(int track) { return Int(9, 2) + Int(11, track); }
inline std::string Slice(int track, const std::string& name, int begin, int end, const std::string& more = "") {
  return Packet(At(begin, Begin(track, name) + more)) + Packet(At(end, End(track)));
}
inline std::string Clock(int id, std::uint64_t reading, const std::string& more = "") {
  return Part(1, Int(1, id) + Int(2, reading) + more);
}

inline Json SummaryOf(const Shell& shell, const std::string& bytes, const std::string& options = "") {
  shell.Write("in", bytes);
  return shell.Summary("in " + options);
}

}  // namespace ludus::test::packets
