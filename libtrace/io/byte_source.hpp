#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ludus::trace {

// What the layers of an input met on the way that did not stop them.
struct StreamDamage {
  bool truncated = false;
  std::optional<std::uint64_t> first_bad_text;
};

// A stream of bytes whose front can be looked at before it is read.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // Whatever is at hand, waiting for at least one byte; zero at the end.
  std::size_t ReadSome(char* into, std::size_t most);
  // The next bytes, fewer than `size` only at the end, without consuming them.
  std::string_view Peek(std::size_t size);
  // Consumes bytes that were peeked at.
  void Skip(std::size_t size) { peeked_start_ += size; }
  void DropPeeked() { peeked_start_ = peeked_.size(); }

 private:
  virtual std::size_t Produce(char* into, std::size_t most) = 0;

  std::string peeked_;
  std::size_t peeked_start_ = 0;
};

// Layers that undo a packaging. Each throws Error on corrupt data, and notes an early end in `damage`.
std::unique_ptr<ByteSource> Gunzip(std::unique_ptr<ByteSource> packed, StreamDamage& damage);
std::unique_ptr<ByteSource> Unzstd(std::unique_ptr<ByteSource> packed, StreamDamage& damage);
std::unique_ptr<ByteSource> Utf16ToUtf8(std::unique_ptr<ByteSource> packed, bool big_endian, StreamDamage& damage);

}  // namespace ludus::trace
