#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/base/defects.hpp"
#include "libtrace/io/byte_source.hpp"
#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// A file, pipe or socket, with gzip, zstd, UTF-16 and a byte order mark taken off. Offsets count the bytes that
// remain after decompression. Errors do not name the file: whoever opened it adds that.
class Input {
 public:
  // "-" is standard input.
  explicit Input(const std::string& path);
  explicit Input(Descriptor descriptor);

  // Fewer than `size` only at the end.
  std::size_t Read(char* into, std::size_t size);
  std::string_view Peek(std::size_t size) { return bytes_->Peek(size); }
  // Consumes bytes that were peeked at.
  void Skip(std::size_t size);
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

  // The size of a plain file, in which Seek works; nothing for a pipe or a compressed file.
  [[nodiscard]] std::optional<std::uint64_t> SeekableSize() const { return packed_ ? std::nullopt : file_size_; }
  void Seek(std::uint64_t offset);
  // When the file was last written, in Unix time; nothing for a pipe.
  [[nodiscard]] std::optional<std::int64_t> ModifiedNs() const;

  // Adds what decompression or transcoding met. `truncated` says that the reader has seen an early end itself.
  void ReportDamage(Defects& defects, bool truncated) const;
  // Whether compressed data has ended before its stream did.
  [[nodiscard]] bool WasCutShort() const { return damage_.truncated; }

  // These three may be called while another thread reads.
  [[nodiscard]] std::uint64_t BytesFetched() const { return fetched_; }
  [[nodiscard]] std::optional<std::uint64_t> file_size() const { return file_size_; }
  // Makes a read that is waiting for a silent pipe report the end.
  void Cancel() { cancelled_ = true; }

 private:
  class Raw;

  void Unpack();

  Descriptor descriptor_;
  std::optional<std::uint64_t> file_size_;
  std::atomic<std::uint64_t> fetched_ = 0;
  std::atomic<bool> cancelled_ = false;
  StreamDamage damage_;
  std::unique_ptr<ByteSource> bytes_;
  std::uint64_t offset_ = 0;
  bool packed_ = false;
};

}  // namespace ludus::trace
