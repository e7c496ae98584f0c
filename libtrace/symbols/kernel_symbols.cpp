#include "libtrace/symbols/kernel_symbols.hpp"

#include "libtrace/symbols/demangle.hpp"
#include "libtrace/symbols/namer.hpp"
#include "libtrace/symbols/text_lists.hpp"

namespace ludus::trace::stacks {
namespace {

class KernelNamer final : public Namer {
 public:
  std::vector<Call> CallsAt(std::uint64_t address) override {
    if (!symbols_) symbols_.emplace(ReadSmallFile("/proc/kallsyms").value_or(""));
    std::string function = symbols_->FunctionAt(address);
    if (function.empty()) return {{kKernel}};
    return {{kKernel}, {std::move(function)}};
  }

  [[nodiscard]] std::string_view Problem() const override {
    if (symbols_ && !symbols_->empty()) return {};
    return "/proc/kallsyms gives no addresses; lower kernel.kptr_restrict, or record as root";
  }

 private:
  std::optional<KernelSymbols> symbols_;
};

}  // namespace

KernelSymbols::KernelSymbols(std::string text) : text_(std::move(text)) {
  ForEachLine(text_, [&](std::string_view line) {
    const std::uint64_t address = TakeHex(line);
    if (address != 0 && line.size() > 2) symbols_.emplace_back(address, line.substr(2, line.find('\t') - 2));
  });
  const auto by_address = [](const auto& first, const auto& second) { return first.first < second.first; };
  // Only modules are listed out of order.
  const auto unsorted = std::is_sorted_until(symbols_.begin(), symbols_.end(), by_address);
  std::stable_sort(unsorted, symbols_.end(), by_address);
  std::inplace_merge(symbols_.begin(), unsorted, symbols_.end(), by_address);
}

std::string KernelSymbols::FunctionAt(std::uint64_t address) const {
  const auto after = std::partition_point(symbols_.begin(), symbols_.end(),
                                          [&](const auto& symbol) { return symbol.first <= address; });
  return after == symbols_.begin() || after == symbols_.end() ? "" : FunctionNameOf(std::prev(after)->second);
}

std::optional<std::uint64_t> KernelSymbols::AddressOf(std::string_view symbol) const {
  for (const auto& [address, name] : symbols_) {
    if (name == symbol) return address;
  }
  return std::nullopt;
}

std::unique_ptr<Namer> MakeKernelNamer() { return std::make_unique<KernelNamer>(); }

}  // namespace ludus::trace::stacks
