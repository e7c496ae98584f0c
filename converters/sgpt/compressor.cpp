#include "converters/sgpt/compressor.hpp"

#include "converters/sgpt/container.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace::sgpt {

std::string Compressor::Compress(std::span<const std::string_view> parts) {
  constexpr std::size_t kWorthOwnBlock = 256;
  std::size_t total = 0;
  for (const std::string_view part : parts) total += part.size();
  kRecordLimit.Check(total);
  ZSTD_CCtx_reset(context_.get(), ZSTD_reset_session_only);  // The last frame may have failed halfway.
  ZSTD_CCtx_setPledgedSrcSize(context_.get(), total);
  std::string frame(ZSTD_compressBound(total) + 64 * parts.size(), '\0');
  ZSTD_outBuffer out{frame.data(), frame.size(), 0};
  for (const std::string_view& part : parts) {
    ZSTD_inBuffer in{part.data(), part.size(), 0};
    const ZSTD_EndDirective then = &part == &parts.back()          ? ZSTD_e_end
                                   : part.size() >= kWorthOwnBlock ? ZSTD_e_flush
                                                                   : ZSTD_e_continue;
    const std::size_t left = CheckZstdMemory(ZSTD_compressStream2(context_.get(), &out, &in, then));
    if (ZSTD_isError(left) != 0 || in.pos != in.size || (then == ZSTD_e_end && left != 0))
      throw Error("zstd compression failed");
  }
  frame.resize(out.pos);
  return frame;
}

}  // namespace ludus::trace::sgpt
