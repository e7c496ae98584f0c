#include "libtrace/io/byte_source.hpp"

#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <utility>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/zstd.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kPackedChunk = 64U << 10U;

// Feeds a decompressor, and knows whether the packed bytes ended between its frames or inside one.
//
// Zeros at the very end need care. They may be the last bytes of a frame, padding after it, or room that a crashed
// writer never filled, which would decompress to nonsense. So they are held back, and count only if they end the frame.
class Decompressor : public ByteSource {
 public:
  Decompressor(std::unique_ptr<ByteSource> packed, StreamDamage& damage)
      : packed_(std::move(packed)), damage_(damage) {}

 protected:
  struct Step {
    std::size_t consumed;
    std::size_t produced;
    bool frame_ended;
  };

  [[noreturn]] void Corrupt(std::string_view codec, std::string_view cause) const {
    throw Error(
        fmt::format("corrupt {} data after byte {} ({}); copy or download the file again", codec, offset_, cause));
  }

 private:
  virtual Step Decompress(std::string_view packed, char* into, std::size_t most) = 0;

  std::size_t Produce(char* into, std::size_t most) final {
    while (!ended_) {
      if (chunk_.empty()) chunk_ = NextChunk();
      const bool no_more = chunk_.empty();
      if (!inside_frame_) Consume(std::min(chunk_.find_first_not_of('\0'), chunk_.size()));
      if (inside_frame_ || !chunk_.empty()) {
        const Step step = Decompress(chunk_, into, most);
        Consume(step.consumed);
        inside_frame_ = !step.frame_ended;
        if (step.produced > 0) return step.produced;
      }
      ended_ = no_more;
      if (ended_ && inside_frame_ && !EndFrameWithZeros()) damage_.truncated = true;
    }
    const std::size_t size = last_output_.copy(into, most, last_output_taken_);
    last_output_taken_ += size;
    return size;
  }

  // Empty when nothing but zeros is left.
  std::string_view NextChunk() {
    for (std::string_view bytes; !(bytes = packed_->Peek(kPackedChunk)).empty();) {
      const std::size_t size = bytes.find_last_not_of('\0') + 1;
      if (size > 0 && held_zeros_ > 0) return TakeZeros();
      packed_->Skip(size > 0 ? size : bytes.size());
      if (size > 0) return bytes.substr(0, size);
      held_zeros_ += bytes.size();
    }
    return {};
  }

  std::string_view TakeZeros() {
    static constexpr std::array<char, 4096> kZeros{};
    const std::size_t size = std::min<std::uint64_t>(held_zeros_, kZeros.size());
    held_zeros_ -= size;
    return {kZeros.data(), size};
  }

  void Consume(std::size_t size) {
    chunk_.remove_prefix(size);
    offset_ += size;
  }

  // Only a frame's last block can end in the zeros, so what they yield is no more than one block.
  bool EndFrameWithZeros() {
    std::string output(2 * ZSTD_BLOCKSIZE_MAX, '\0');
    try {
      for (std::size_t size = 0; size < output.size() && (!chunk_.empty() || held_zeros_ > 0);) {
        if (chunk_.empty()) chunk_ = TakeZeros();
        const Step step = Decompress(chunk_, output.data() + size, output.size() - size);
        Consume(step.consumed);
        size += step.produced;
        if (!step.frame_ended) continue;
        last_output_ = output.substr(0, size);
        return true;
      }
    } catch (const Error&) {
      return false;
    }
    return false;
  }

  std::unique_ptr<ByteSource> packed_;
  StreamDamage& damage_;
  std::string_view chunk_;
  std::uint64_t offset_ = 0;
  std::uint64_t held_zeros_ = 0;
  bool inside_frame_ = false;
  bool ended_ = false;
  std::string last_output_;  // What the zeros at the end gave.
  std::size_t last_output_taken_ = 0;
};

class GzipSource final : public Decompressor {
 public:
  GzipSource(std::unique_ptr<ByteSource> packed, StreamDamage& damage) : Decompressor(std::move(packed), damage) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipSource() override { inflateEnd(&stream_); }

 private:
  Step Decompress(std::string_view packed, char* into, std::size_t most) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = static_cast<uInt>(most);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      Corrupt("gzip", stream_.msg != nullptr ? stream_.msg : "unreadable");
    }
    const Step step{packed.size() - stream_.avail_in, most - stream_.avail_out, status == Z_STREAM_END};
    if (step.frame_ended) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

class ZstdSource final : public Decompressor {
 public:
  using Decompressor::Decompressor;

 private:
  Step Decompress(std::string_view packed, char* into, std::size_t most) override {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{into, most, 0};
    const std::size_t status = CheckZstdMemory(ZSTD_decompressStream(context_.get(), &out, &in));
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error("compressed with a zstd window over 128 MiB; pipe it through 'zstd -dc --long=31'");
    }
    if (ZSTD_isError(status) != 0) Corrupt("zstd", ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }

  ZstdDecoding context_;
};

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(std::unique_ptr<ByteSource> packed, bool big_endian, StreamDamage& damage)
      : packed_(std::move(packed)),
        converter_(iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE")),
        damage_(damage) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) throw SystemError("cannot convert UTF-16", errno);
  }
  ~Utf16Source() override { iconv_close(converter_); }

 private:
  std::size_t Produce(char* into, std::size_t most) override {
    if (taken_ == text_.size()) Transcode();
    const std::size_t size = text_.copy(into, most, taken_);
    taken_ += size;
    return size;
  }

  void Transcode() {
    offset_ += text_.size();
    taken_ = 0;
    const std::string_view bytes = packed_->Peek(kPackedChunk);
    text_.resize(2 * bytes.size() + 3);
    char* in = const_cast<char*>(bytes.data());
    char* out = text_.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text_.size();
    while (in_left > 0 && iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX) {
      if (errno == EINVAL && bytes.size() == kPackedChunk) break;  // The rest of the pair is in the next chunk.
      if (!damage_.first_bad_text) damage_.first_bad_text = offset_ + text_.size() - out_left;
      constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
      out += kReplacement.copy(out, out_left);
      out_left -= kReplacement.size();
      const std::size_t unit = std::min<std::size_t>(in_left, 2);
      in += unit;
      in_left -= unit;
    }
    text_.resize(text_.size() - out_left);
    packed_->Skip(bytes.size() - in_left);
  }

  std::unique_ptr<ByteSource> packed_;
  iconv_t converter_;
  StreamDamage& damage_;
  std::string text_;
  std::size_t taken_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::size_t ByteSource::ReadSome(char* into, std::size_t most) {
  if (peeked_start_ == peeked_.size()) return Produce(into, most);
  const std::size_t size = peeked_.copy(into, most, peeked_start_);
  peeked_start_ += size;
  return size;
}

std::string_view ByteSource::Peek(std::size_t size) {
  if (peeked_.size() - peeked_start_ < size) {
    peeked_.erase(0, peeked_start_);
    peeked_start_ = 0;
    // Grows with what arrives, so that a false length in a damaged file costs no memory.
    for (std::size_t have = peeked_.size(), got = 1; have < size && got > 0; peeked_.resize(have += got)) {
      const std::size_t step = std::clamp(size - have, std::size_t{4096}, 4 * kPackedChunk);
      peeked_.resize(have + step);
      got = Produce(peeked_.data() + have, step);
    }
  }
  return std::string_view(peeked_).substr(peeked_start_, size);
}

std::unique_ptr<ByteSource> Gunzip(std::unique_ptr<ByteSource> packed, StreamDamage& damage) {
  return std::make_unique<GzipSource>(std::move(packed), damage);
}

std::unique_ptr<ByteSource> Unzstd(std::unique_ptr<ByteSource> packed, StreamDamage& damage) {
  return std::make_unique<ZstdSource>(std::move(packed), damage);
}

std::unique_ptr<ByteSource> Utf16ToUtf8(std::unique_ptr<ByteSource> packed, bool big_endian, StreamDamage& damage) {
  return std::make_unique<Utf16Source>(std::move(packed), big_endian, damage);
}

}  // namespace ludus::trace
