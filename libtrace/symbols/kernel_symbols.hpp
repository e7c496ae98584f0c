#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ludus::trace::stacks {

// The text of /proc/kallsyms, or of a copy of it, by address.
class KernelSymbols {
 public:
  explicit KernelSymbols(std::string text);
  KernelSymbols(const KernelSymbols&) = delete;
  KernelSymbols& operator=(const KernelSymbols&) = delete;

  // To those who may not know them, the addresses all read zero, and the table is empty.
  [[nodiscard]] bool empty() const { return symbols_.empty(); }
  // Empty if none is known to be there.
  [[nodiscard]] std::string FunctionAt(std::uint64_t address) const;
  [[nodiscard]] std::optional<std::uint64_t> AddressOf(std::string_view symbol) const;

 private:
  std::string text_;
  std::vector<std::pair<std::uint64_t, std::string_view>> symbols_;
};

}  // namespace ludus::trace::stacks
