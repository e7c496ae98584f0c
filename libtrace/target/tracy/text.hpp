#pragma once

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string_view>

#include "libtrace/target/shared/control.hpp"
#include "libtrace/target/tracy/public/client/ludus_tracy.h"
#include "ludus/profiling/annotations.hpp"

// Like the probe, this folder needs nothing but libc. It calls only what the probe exports, so that where a process has
// several copies of the probe, the loader sends all its calls to the same one.

namespace ludus::tracy {

inline std::string_view View(const char* text) { return text != nullptr ? text : ""; }
inline std::string_view View(const char* text, std::size_t size) {
  return text != nullptr ? std::string_view(text, size) : "";
}

// Text that is put together on the stack, which may be a fiber's small one. What does not fit is cut.
template <std::size_t kSize>
class ShortText {
 public:
  ShortText& Append(std::string_view text) {
    const std::size_t count = std::min(text.size(), kSize - size_);
    std::copy_n(text.data(), count, bytes_.data() + size_);
    size_ += count;
    return *this;
  }
  void Format(const char* format, std::va_list values) {
    const probe::KeepErrno keep_errno;
    const int size = std::vsnprintf(bytes_.data(), kSize, format, values);
    size_ = std::min<std::size_t>(std::max(size, 0), kSize - 1);
  }
  void Clear() { size_ = 0; }
  [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, kSize> bytes_;
  std::size_t size_ = 0;
};
using Line = ShortText<1024>;

}  // namespace ludus::tracy
