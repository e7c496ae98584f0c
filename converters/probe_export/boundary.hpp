#pragma once

#include <cstddef>
#include <exception>
#include <string_view>

// Where this library meets other people's programs, which may be C or be built without exceptions.

namespace ludus::trace {

void SetLastError(std::string_view message) noexcept;

// What `work` gives; or if it throws, an empty result, with the reason left for LastError.
template <class Work>
auto Guarded(Work work) noexcept -> decltype(work()) {
  try {
    auto result = work();
    SetLastError({});
    return result;
  } catch (const std::exception& error) {
    SetLastError(error.what());
    return {};
  }
}

// A copy with a zero byte after it, for the caller to pass to ludus_free. Null if there is no memory.
char* CopyForC(const void* bytes, std::size_t size) noexcept;

inline std::string_view TextFromC(const char* text) { return text != nullptr ? text : ""; }

}  // namespace ludus::trace
