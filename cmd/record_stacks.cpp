#include "cmd/record_stacks.hpp"

#include "cmd/shared_options.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::cmd {

using trace::StackOptions;

void AddStackOptions(Command& record, StackOptions& options) {
  constexpr const char* kGroup = "Stacks";
  const auto set_unwinding = [&options](const std::string& how) {
    if (!how.empty() && how != "dwarf" && how != "fp") throw trace::Error("use dwarf or fp");
    options.unwinding = how == "fp" ? StackOptions::kFramePointers : StackOptions::kDwarf;
  };
  const auto set_frequency = [&options](const std::string& count) {
    options.frequency = ParseCount(count, 1, StackOptions::kHighestFrequency);
  };
  const auto set_size = [&options](const std::string& text) {
    const std::uint64_t size = trace::ParseSize(text);
    if (size < StackOptions::kLeastCopied || size > StackOptions::kMostCopied)
      throw trace::Error("the size must be from 1K to 64K");
    options.copied_bytes = size;
  };
  record.options.insert(
      record.options.end(),
      {{"--stacks", "[=HOW]", "Sample call stacks, through dwarf (default) or fp", set_unwinding, kGroup},
       {"--frequency", "N", "Samples a second of each busy thread (default: 1000)", set_frequency, kGroup},
       {"--stack-size", "SIZE", "How much of a stack to unwind (default: 32K)", set_size, kGroup},
       {"--no-inline", "", "Count inlined code as its caller's, as perf report does", Enable(options.no_inline),
        kGroup}});
}

void CheckStackOptions(const StackOptions& options) {
  if ((options.frequency || options.no_inline) && options.unwinding == StackOptions::kNone)
    throw UsageError("--frequency and --no-inline need --stacks");
  if (options.copied_bytes && options.unwinding != StackOptions::kDwarf)
    throw UsageError("--stack-size needs --stacks, and has no effect on --stacks=fp");
}

}  // namespace ludus::cmd
