#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cmd/console.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/io/output.hpp"

namespace ludus::cmd {

inline std::string SizeOf(std::uint64_t bytes) { return trace::FormatSize(static_cast<double>(bytes)); }

// Warns once when a capture has grown past a size. It stops nothing: a cut capture is worse than a large one.
class ByteBudget {
 public:
  ByteBudget(const trace::Output& output, std::optional<std::uint64_t> bytes)
      : output_(output), bytes_(bytes.value_or(UINT64_MAX)) {}

  void Check() {
    if (output_.size() <= bytes_) return;
    Warn("the capture has reached " + SizeOf(output_.size()) + ", past the --byte-budget of " + SizeOf(bytes_) +
         "; recording goes on");
    bytes_ = UINT64_MAX;
  }

 private:
  const trace::Output& output_;
  std::uint64_t bytes_;
};

}  // namespace ludus::cmd
