#include "libtrace/symbols/demangle.hpp"
#include "libtrace/symbols/namer.hpp"
#include "libtrace/symbols/text_lists.hpp"

namespace ludus::trace::stacks {
namespace {

class KernelNamer final : public Namer {
 public:
  std::vector<Call> CallsAt(std::uint64_t address) override {
    if (!std::exchange(loaded_, true)) Load();
    const auto after = std::partition_point(symbols_.begin(), symbols_.end(),
                                            [&](const auto& symbol) { return symbol.first <= address; });
    if (after == symbols_.begin() || after == symbols_.end()) return {{kKernel}};
    return {{kKernel}, {FunctionNameOf(std::prev(after)->second)}};
  }

  [[nodiscard]] std::string_view Problem() const override {
    return symbols_.empty() ? "/proc/kallsyms gives no addresses; lower kernel.kptr_restrict, or record as root" : "";
  }

 private:
  // To those who may not know them, the addresses all read zero.
  void Load() {
    text_ = ReadSmallFile("/proc/kallsyms").value_or("");
    ForEachLine(text_, [&](std::string_view line) {
      const std::uint64_t address = TakeHex(line);
      if (address != 0 && line.size() > 2) symbols_.emplace_back(address, line.substr(2, line.find('\t') - 2));
    });
    std::stable_sort(symbols_.begin(), symbols_.end(),
                     [](const auto& first, const auto& second) { return first.first < second.first; });
  }

  bool loaded_ = false;
  std::string text_;
  std::vector<std::pair<std::uint64_t, std::string_view>> symbols_;
};

}  // namespace

std::unique_ptr<Namer> MakeKernelNamer() { return std::make_unique<KernelNamer>(); }

}  // namespace ludus::trace::stacks
