#include "converters/perf_data/recorded_kernel.hpp"

#include <sys/utsname.h>

#include <fmt/format.h>

#include "libtrace/symbols/build_ids.hpp"

namespace ludus::trace::perf_data {
namespace {

std::string RunningRelease() {
  utsname system{};
  uname(&system);
  return system.release;
}

std::string RunningSymbols() { return ReadSmallFile("/proc/kallsyms").value_or(""); }

}  // namespace

void RecordedKernel::Map(std::uint64_t start, std::uint64_t end, std::uint64_t offset, const MappedFile& file) {
  const std::string_view prefix = Description::kKernelPath;
  if (!file.path.starts_with(prefix)) return;
  start_ = start;
  end_ = end;
  anchor_name_ = file.path.substr(prefix.size());
  anchor_address_ = offset;
  mapped_build_id_ = file.build_id;
}

void RecordedKernel::AddSymbol(std::uint64_t start, std::uint64_t end, std::string_view name) {
  constexpr std::size_t kLongestKernelSymbol = 512;
  generated_.Assign(start, end, std::string(name.substr(0, kLongestKernelSymbol)));
  kMappedFileLimit.Check(generated_.size());
}

std::string RecordedKernel::BuildId() const {
  return mapped_build_id_.empty() ? description_.OnlyBuildIdOf(Description::kKernelPath) : mapped_build_id_;
}

bool RecordedKernel::Adopt(std::string text, bool may_have_moved) {
  auto symbols = std::make_unique<stacks::KernelSymbols>(std::move(text));
  const std::optional<std::uint64_t> anchor = symbols->AddressOf(anchor_name_);
  if (!anchor || (*anchor != anchor_address_ && !may_have_moved)) return false;
  shift_ = *anchor - anchor_address_;
  symbols_ = std::move(symbols);
  return true;
}

void RecordedKernel::LoadSymbols() {
  if (std::exchange(has_sought_symbols_, true)) return;
  const std::string build_id = BuildId();
  const std::string release = description_.OfMachine("kernel");
  if (anchor_address_ == 0) {
    problem_ = "perf was not told the kernel's addresses; lower kernel.kptr_restrict, or record as root";
  } else if (build_id.empty()) {
    if ((release.empty() || release == RunningRelease()) && Adopt(RunningSymbols(), false)) return;
    problem_ =
        "the recording has no build id for the kernel, and /proc/kallsyms does not give its addresses; record with "
        "--buildid-mmap, and read it as a user who may see them";
  } else {
    // Those of the same boot are best, since they also have the modules.
    const std::string cached = stacks::CachedKernelSymbols(build_id);
    const bool is_running = build_id == stacks::BuildIdOfRunningKernel();
    if (Adopt(cached, false) || (is_running && Adopt(RunningSymbols(), true)) || Adopt(cached, true)) return;
    problem_ = is_running ? "/proc/kallsyms gives no addresses; lower kernel.kptr_restrict, or read it as root"
                          : fmt::format(
                                "the kernel with the build id {} is neither running nor in perf's build-id "
                                "cache; bring its symbols with 'perf archive'",
                                stacks::SpellBuildId(build_id));
  }
}

std::vector<stacks::Call> RecordedKernel::CallsAt(std::uint64_t address) {
  if (const std::string* const name = generated_.Find(address); name != nullptr && !name->empty()) return {{*name}};
  LoadSymbols();
  // Modules move by other amounts than the kernel itself.
  const bool is_placed = shift_ == 0 || (address >= start_ && address < end_);
  if (!is_placed) problem_ = "the symbols at hand are of another boot, in which the kernel's modules lay elsewhere";
  std::string function = symbols_ && is_placed ? symbols_->FunctionAt(address + shift_) : "";
  return {{function.empty() ? stacks::kKernel : std::move(function)}};
}

FoundFile RecordedKernel::FindVdso(const MappedFile& mapped) {
  const std::string build_id = mapped.build_id.empty() ? description_.OnlyBuildIdOf(mapped.path) : mapped.build_id;
  stacks::CodeFile own = stacks::CodeFile::Vdso();
  if (!build_id.empty()) {
    if (build_id == stacks::BuildIdOf(own)) return {std::move(own)};
    return FindMappedFile(mapped, description_, std::nullopt);
  }
  bool is_running = false;
  if (!BuildId().empty()) {
    is_running = BuildId() == stacks::BuildIdOfRunningKernel();
  } else if (const std::string release = description_.OfMachine("kernel"); !release.empty()) {
    is_running = release == RunningRelease();
  } else {
    LoadSymbols();
    is_running = symbols_ != nullptr;
  }
  if (is_running && own) return {std::move(own)};
  return {.problem = "it is not known to be the running kernel's, and the recording has no build id for it"};
}

}  // namespace ludus::trace::perf_data
