#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "converters/perf_data/description.hpp"
#include "converters/perf_data/mapped_file.hpp"
#include "libtrace/symbols/address_ranges.hpp"
#include "libtrace/symbols/kernel_symbols.hpp"
#include "libtrace/symbols/namer.hpp"

namespace ludus::trace::perf_data {

// Names the code of the kernel that was recorded, which need not be the one that is running.
class RecordedKernel final : public stacks::Namer {
 public:
  explicit RecordedKernel(const Description& description) : description_(description) {}

  // Takes any mapping of the kernel's. That of its own code has a symbol's name in its path, and that symbol's address
  // as its offset.
  void Map(std::uint64_t start, std::uint64_t end, std::uint64_t offset, const MappedFile& file);
  // For code that it generated, such as a BPF program.
  void AddSymbol(std::uint64_t start, std::uint64_t end, std::string_view name);
  // The code that it mapped into 64-bit processes.
  FoundFile FindVdso(const MappedFile& mapped);

  // One call: the function, or stacks::kKernel if that is not known.
  std::vector<stacks::Call> CallsAt(std::uint64_t address) override;
  [[nodiscard]] std::string_view Problem() const override { return problem_; }

 private:
  void LoadSymbols();
  // Takes them if they have addresses and, unless they `may_have_moved`, those of the recording.
  bool Adopt(std::string text, bool may_have_moved);
  [[nodiscard]] std::string BuildId() const;

  const Description& description_;
  std::uint64_t start_ = 0, end_ = 0;
  std::string anchor_name_;
  std::uint64_t anchor_address_ = 0;
  std::string mapped_build_id_;
  stacks::AddressRanges<std::string> generated_;
  bool has_sought_symbols_ = false;
  std::unique_ptr<stacks::KernelSymbols> symbols_;
  std::uint64_t shift_ = 0;  // An address in `symbols_` less that in the recording. Each boot moves the kernel.
  std::string problem_;
};

}  // namespace ludus::trace::perf_data
