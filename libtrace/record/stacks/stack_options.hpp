#pragma once

#include <cstdint>
#include <optional>

namespace ludus::trace {

struct StackOptions {
  enum Unwinding { kNone, kDwarf, kFramePointers };

  static constexpr std::uint64_t kDefaultFrequency = 1000;
  static constexpr std::uint64_t kHighestFrequency = 100'000;
  static constexpr std::uint64_t kLeastCopied = 1U << 10U;
  static constexpr std::uint64_t kDefaultCopied = 32U << 10U;
  static constexpr std::uint64_t kMostCopied = 64U << 10U;

  Unwinding unwinding = kNone;
  bool no_inline = false;  // Inlined code counts as that of the function that holds it.
  bool in_duet = false;    // A second recorder is to get rings of the same size at the same time.
  std::optional<std::uint64_t> frequency;
  std::optional<std::uint64_t> copied_bytes;  // Of the stack, with each sample.

  [[nodiscard]] std::uint64_t Frequency() const { return frequency.value_or(kDefaultFrequency); }
};

}  // namespace ludus::trace
