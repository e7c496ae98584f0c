#include "converters/probe_export/boundary.hpp"

#include <array>
#include <cstdlib>
#include <cstring>

#include "ludus/probe.h"
#include "ludus/profiler.hpp"

namespace ludus::trace {
namespace {

// Of a fixed size, since the failure may be that memory ran out.
thread_local std::array<char, 512> last_error{};

}  // namespace

void SetLastError(std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
}

char* CopyForC(const void* bytes, std::size_t size) noexcept {
  auto* const copy = static_cast<char*>(std::malloc(size + 1));
  if (copy == nullptr) {
    SetLastError("there is no memory for the result");
    return nullptr;
  }
  std::memcpy(copy, bytes, size);
  copy[size] = '\0';
  return copy;
}

}  // namespace ludus::trace

const char* ludus::profiler::LastError() noexcept { return trace::last_error.data(); }
const char* ludus_last_error() { return ludus::profiler::LastError(); }
void ludus_free(void* given) { std::free(given); }
