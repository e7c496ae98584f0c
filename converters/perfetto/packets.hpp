#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/input.hpp"

namespace ludus::trace::perfetto {

// The fields of a packet that matter here. They apply in a fixed order, whatever order they were written in.
struct Packet {
  std::uint64_t offset = 0;  // Of the packet, or of the compressed one that held it.
  std::uint64_t sequence = 0;
  std::uint64_t flags = 0;
  std::uint64_t clock = 0;
  bool previous_dropped = false;
  bool first_of_sequence = false;
  std::optional<std::uint64_t> timestamp;
  std::optional<std::string_view> event, track, process, thread, defaults, snapshot, own, zlib_packets, zstd_packets;
  std::vector<std::string_view> interned;
};

// The packets of a file in order, with the compressed ones opened. Damage is reported and stepped over.
class PacketStream {
 public:
  PacketStream(Input& input, Defects& defects) : input_(input), defects_(defects) {}

  // Null at the end. The packet lasts until the next call.
  const Packet* Next();
  // How many times packets were lost, of any sequence.
  [[nodiscard]] std::uint64_t gaps() const { return gaps_; }

 private:
  bool TakeFromFile();
  bool TakeFromExpanded();
  void Parse(std::string_view bytes);
  void Expand();
  bool FindPacket();
  void Lose(std::uint64_t offset, std::string_view cause);
  void Fill(std::size_t size);
  void Consume(std::size_t size);

  Input& input_;
  Defects& defects_;
  Packet packet_;
  std::string_view window_;
  bool window_is_last_ = false;
  std::string expanded_;
  std::string_view expanded_rest_;
  std::uint64_t gaps_ = 0;
  bool truncated_ = false;
  bool ended_ = false;
};

}  // namespace ludus::trace::perfetto
