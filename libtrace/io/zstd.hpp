#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include <memory>
#include <new>

// zstd reports a lack of memory as it reports damage. These turn it into std::bad_alloc, so that a sound file is never
// called corrupt.

namespace ludus::trace {

template <class Context, std::size_t (*kFree)(Context*), Context* (*kCreate)()>
class ZstdContext {
 public:
  ZstdContext() {
    if (!context_) throw std::bad_alloc();
  }

  [[nodiscard]] Context* get() const { return context_.get(); }

 private:
  std::unique_ptr<Context, decltype(kFree)> context_{kCreate(), kFree};
};

using ZstdEncoding = ZstdContext<ZSTD_CCtx, ZSTD_freeCCtx, ZSTD_createCCtx>;
using ZstdDecoding = ZstdContext<ZSTD_DCtx, ZSTD_freeDCtx, ZSTD_createDCtx>;

// Passes on the result of a call to zstd.
inline std::size_t CheckZstdMemory(std::size_t result) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  return result;
}

}  // namespace ludus::trace
