#include "converters/perfetto/packets.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "converters/perfetto/message.hpp"
#include "converters/perfetto/perfetto.hpp"
#include "converters/perfetto/schema.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/io/zstd.hpp"

namespace ludus::trace::perfetto {
namespace {

constexpr char kPacketTag = kPacketField << 3U | 2U;
constexpr std::size_t kLongestFraming = 11;
constexpr std::size_t kReadAhead = 256U << 10U;
// After damage, reading resumes at a packet no larger than this.
constexpr std::size_t kSearchWindow = 1U << 20U;

struct Framing {
  std::size_t head;
  std::uint64_t size;
};

std::optional<Framing> FramingOf(std::string_view bytes) {
  if (!bytes.starts_with(kPacketTag)) return std::nullopt;
  ByteReader reader(bytes.substr(1));
  const std::uint64_t size = reader.Varint();
  if (reader.overran() || size > kTextLimit.most) return std::nullopt;
  return Framing{bytes.size() - reader.remaining(), size};
}

struct Likeness {
  bool plausible = false;  // As far as it goes.
  bool whole = false;
  bool has_sequence = false;
};

// Whether a packet starts here, with another after it. It reads few fields and never throws, since a search asks at
// every byte.
Likeness LikenessOf(std::string_view bytes) {
  constexpr int kMostFields = 32;
  const std::optional<Framing> framing = FramingOf(bytes);
  if (!framing) return {};
  bytes.remove_prefix(framing->head);
  Likeness likeness{.whole = bytes.size() >= framing->size};
  if (bytes.size() > framing->size && bytes[framing->size] != kPacketTag) return {};
  ByteReader reader(bytes.substr(0, framing->size));
  for (int count = 0; count < kMostFields && reader.remaining() > 0; ++count) {
    const std::uint64_t tag = reader.Varint();
    const std::uint64_t field = tag >> 3U;
    if (reader.overran()) break;
    if (field == 0) return {};
    switch (tag & 7U) {
      case 0: reader.Varint(); break;
      case 1: reader.Bytes(8); break;
      case 2: reader.Bytes(reader.Varint()); break;
      case 5: reader.Bytes(4); break;
      default: return {};
    }
    likeness.has_sequence = likeness.has_sequence || field == PacketField::kSequence ||
                            field == PacketField::kZlibPackets || field == PacketField::kZstdPackets;
  }
  likeness.plausible = !likeness.whole || !reader.overran();
  return likeness;
}

// `step` fills the room that it is given, or says how much it left and that the data has ended.
template <class Step>
void ExpandInto(std::string& out, Step step) {
  out.clear();
  for (bool ended = false; !ended;) {
    const std::size_t filled = out.size();
    // Pages cost nothing until they are written, and growing by steps would hold it all twice.
    if (filled > kExpansionLimit.most / 16) out.reserve(kExpansionLimit.most + kReadAhead);
    out.resize(filled + kReadAhead);
    std::size_t room = kReadAhead;
    ended = step(out.data() + filled, room);
    out.erase(out.size() - room);
    kExpansionLimit.Check(out.size());
  }
}

void InflatePackets(std::string_view packed, std::string& out) {
  z_stream stream{};
  if (inflateInit2(&stream, 32 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  ExpandInto(out, [&](char* into, std::size_t& room) {
    stream.next_out = reinterpret_cast<Bytef*>(into);
    stream.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    Expect(status == Z_OK || status == Z_STREAM_END, "corrupt zlib data");
    room = stream.avail_out;
    return status == Z_STREAM_END;
  });
}

void UnzstdPackets(std::string_view packed, std::string& out) {
  const ZstdDecoding context;
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  ExpandInto(out, [&](char* into, std::size_t& room) {  // NOLINT(readability-non-const-parameter): zstd fills it
    ZSTD_outBuffer filled{into, room, 0};
    while (filled.pos < filled.size) {
      const std::size_t status = CheckZstdMemory(ZSTD_decompressStream(context.get(), &filled, &in));
      room = filled.size - filled.pos;
      if (status == 0 && in.pos == in.size) return true;
      Expect(ZSTD_isError(status) == 0 && (room == 0 || in.pos < in.size), "corrupt zstd data");
    }
    return false;
  });
}

}  // namespace

// A packet starts with a line feed, as text may, so there must also be a byte that text does not have.
bool Recognises(std::string_view head) {
  const auto is_binary = [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t'; };
  return LikenessOf(head).plausible && std::any_of(head.begin(), head.end(), is_binary);
}

const Packet* PacketStream::Next() {
  while (!ended_) {
    if (!expanded_rest_.empty()) {
      if (TakeFromExpanded()) return &packet_;
    } else if (!TakeFromFile()) {
      ended_ = true;
      input_.ReportDamage(defects_, truncated_);
    } else if (packet_.zlib_packets || packet_.zstd_packets) {
      Expand();
    } else {
      return &packet_;
    }
  }
  return nullptr;
}

bool PacketStream::TakeFromFile() {
  for (;;) {
    Fill(kLongestFraming);
    if (window_.empty()) return false;
    const std::uint64_t offset = packet_.offset = input_.offset();
    const std::optional<Framing> framing = FramingOf(window_);
    if (framing) Fill(framing->head + framing->size);
    const bool cut = framing ? window_.size() < framing->head + framing->size
                             : window_[0] == kPacketTag && window_.size() < kLongestFraming;
    const char* cause = cut ? "a packet longer than the file" : "bytes that are no packet";
    if (framing && !cut) {
      try {
        Parse(window_.substr(framing->head, framing->size));
        Consume(framing->head + framing->size);
        return true;
      } catch (const Malformed& malformed) {
        cause = malformed.cause;
      }
    }
    const bool found = FindPacket();
    truncated_ = cut && !found;
    if (!truncated_) Lose(offset, cause);
    if (!found) return false;
  }
}

bool PacketStream::TakeFromExpanded() {
  try {
    const std::optional<Framing> framing = FramingOf(expanded_rest_);
    Expect(framing && expanded_rest_.size() >= framing->head + framing->size, "compressed bytes that are no packet");
    Parse(expanded_rest_.substr(framing->head, framing->size));
    Expect(!packet_.zlib_packets && !packet_.zstd_packets, "compressed packets inside compressed packets");
    expanded_rest_.remove_prefix(framing->head + framing->size);
    return true;
  } catch (const Malformed& malformed) {
    expanded_rest_ = {};
    Lose(packet_.offset, malformed.cause);
    return false;
  }
}

void PacketStream::Parse(std::string_view bytes) {
  Packet& packet = packet_;
  packet.sequence = packet.flags = packet.clock = 0;
  packet.previous_dropped = packet.first_of_sequence = false;
  packet.timestamp.reset();
  packet.event = packet.track = packet.defaults = packet.snapshot = packet.own = std::nullopt;
  packet.process = packet.thread = packet.zlib_packets = packet.zstd_packets = std::nullopt;
  packet.interned.clear();
  for (Message message(bytes); message.Next();) {
    switch (message.field()) {
      case PacketField::kTimestamp: packet.timestamp = message.Unsigned(); break;
      case PacketField::kClock: packet.clock = message.Unsigned(); break;
      case PacketField::kSequence: packet.sequence = message.Unsigned(); break;
      case PacketField::kFlags: packet.flags |= message.Unsigned(); break;
      case PacketField::kStateCleared: packet.flags |= message.Bool() ? kClearsState : 0; break;
      case PacketField::kPreviousDropped: packet.previous_dropped = message.Bool(); break;
      case PacketField::kFirstOfSequence: packet.first_of_sequence = message.Bool(); break;
      case PacketField::kEvent: packet.event = message.Bytes(); break;
      case PacketField::kTrack: packet.track = message.Bytes(); break;
      case PacketField::kProcess: packet.process = message.Bytes(); break;
      case PacketField::kThread: packet.thread = message.Bytes(); break;
      case PacketField::kDefaults: packet.defaults = message.Bytes(); break;
      case PacketField::kClockSnapshot: packet.snapshot = message.Bytes(); break;
      case PacketField::kZlibPackets: packet.zlib_packets = message.Bytes(); break;
      case PacketField::kZstdPackets: packet.zstd_packets = message.Bytes(); break;
      case kOwnField: packet.own = message.Bytes(); break;
      case PacketField::kInterned:
        packet.interned.push_back(message.Bytes());
        kRepeatLimit.Check(packet.interned.size());
        break;
      default: break;
    }
  }
}

void PacketStream::Expand() {
  try {
    if (packet_.zlib_packets) {
      InflatePackets(*packet_.zlib_packets, expanded_);
    } else {
      UnzstdPackets(*packet_.zstd_packets, expanded_);
    }
    expanded_rest_ = expanded_;
  } catch (const Malformed& malformed) {
    Lose(packet_.offset, malformed.cause);
  }
}

bool PacketStream::FindPacket() {
  while (!window_.empty()) {
    Consume(std::min(window_.find(kPacketTag, 1), window_.size()));
    Fill(kSearchWindow);
    const Likeness likeness = LikenessOf(window_);
    if (likeness.plausible && likeness.whole && likeness.has_sequence) return true;
  }
  return false;
}

void PacketStream::Lose(std::uint64_t offset, std::string_view cause) {
  defects_.Add(Defect::kBadRecord, offset, cause);
  ++gaps_;
}

void PacketStream::Fill(std::size_t size) {
  if (window_.size() >= size || window_is_last_) return;
  // In proportion, so that a row of false lengths does not move the same bytes again and again.
  const std::size_t wanted = size + std::max(size / 4, kReadAhead);
  window_ = input_.Peek(wanted);
  window_is_last_ = window_.size() < wanted;
}

void PacketStream::Consume(std::size_t size) {
  window_.remove_prefix(size);
  input_.Skip(size);
}

}  // namespace ludus::trace::perfetto
