#include "libtrace/io/byte_source.hpp"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kPackedChunk = 64U << 10U;

// Feeds a decompressor, and knows whether the packed bytes ended between its frames or inside one.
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
    for (;;) {
      if (chunk_.empty()) chunk_ = packed_->Peek(kPackedChunk);
      const bool ended = chunk_.empty();
      if (ended && !inside_frame_) return 0;
      const Step step = Decompress(chunk_, into, most);
      chunk_.remove_prefix(step.consumed);
      packed_->Skip(step.consumed);
      offset_ += step.consumed;
      inside_frame_ = !step.frame_ended;
      if (step.produced > 0) return step.produced;
      if (ended) {
        damage_.truncated |= inside_frame_;
        return 0;
      }
    }
  }

  std::unique_ptr<ByteSource> packed_;
  StreamDamage& damage_;
  std::string_view chunk_;
  std::uint64_t offset_ = 0;
  bool inside_frame_ = false;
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
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error("compressed with a zstd window over 128 MiB; pipe it through 'zstd -dc --long=31'");
    }
    if (ZSTD_isError(status) != 0) Corrupt("zstd", ZSTD_getErrorName(status));
    return {in.pos, out.pos, status == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(std::unique_ptr<ByteSource> packed, bool big_endian, StreamDamage& damage)
      : packed_(std::move(packed)), high_byte_(big_endian ? 0 : 1), damage_(damage) {}

 private:
  std::size_t Produce(char* into, std::size_t most) override {
    if (taken_ == text_.size()) Transcode();
    const std::size_t size = text_.copy(into, most, taken_);
    taken_ += size;
    return size;
  }

  void Transcode() {
    offset_ += text_.size();
    text_.clear();
    taken_ = 0;
    const std::string_view bytes = packed_->Peek(kPackedChunk);
    const auto unit = [&](std::size_t at) -> char32_t {
      if (at + 2 > bytes.size()) return 0xD800;  // Half a unit is as broken as half a pair.
      return static_cast<std::uint8_t>(bytes[at + high_byte_]) * 256U +
             static_cast<std::uint8_t>(bytes[at + 1 - high_byte_]);
    };
    // Unless this is the end, leave room for the second half of a pair.
    const std::size_t end = bytes.size() == kPackedChunk ? bytes.size() - 2 : bytes.size();
    std::size_t at = 0;
    for (; at < end; at += 2) {
      char32_t code = unit(at);
      if (IsHighSurrogate(code) && IsLowSurrogate(unit(at + 2))) {
        at += 2;
        code = JoinSurrogates(code, unit(at));
      } else if (IsHighSurrogate(code) || IsLowSurrogate(code)) {
        code = kReplacementCharacter;
        if (!damage_.first_bad_text) damage_.first_bad_text = offset_ + text_.size();
      }
      AppendUtf8(text_, code);
    }
    packed_->Skip(std::min(at, bytes.size()));
  }

  std::unique_ptr<ByteSource> packed_;
  std::size_t high_byte_;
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
