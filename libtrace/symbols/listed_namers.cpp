#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "libtrace/symbols/address_ranges.hpp"
#include "libtrace/symbols/demangle.hpp"
#include "libtrace/symbols/namer.hpp"

// Names from lists in text: the kernel's, and those that runtimes keep of the code that they generate.

namespace ludus::trace::stacks {
namespace {

// Removes a hexadecimal number and the spaces after it. Zero if there is none.
std::uint64_t TakeHex(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  std::uint64_t number = 0;
  line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), number, 16).ptr - line.data());
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  return number;
}

// Returns how many bytes the whole lines take.
template <class Visit>
std::size_t ForEachLine(std::string_view text, Visit visit) {
  std::size_t start = 0;
  for (std::size_t end = 0; (end = text.find('\n', start)) != std::string_view::npos; start = end + 1)
    visit(text.substr(start, end - start));
  return start;
}

class KernelNamer final : public Namer {
 public:
  std::vector<Call> CallsAt(std::uint64_t address) override {
    if (!std::exchange(loaded_, true)) Load();
    const auto after = std::partition_point(symbols_.begin(), symbols_.end(),
                                            [&](const auto& symbol) { return symbol.first <= address; });
    if (after == symbols_.begin() || after == symbols_.end()) return {{kKernel}};
    return {{kKernel}, {FunctionNameOf(std::prev(after)->second)}};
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

class PerfMapNamer final : public Namer {
 public:
  PerfMapNamer(int pid, std::int64_t since_unix_ns) : pid_(pid), since_unix_ns_(since_unix_ns) {}

  std::vector<Call> CallsAt(std::uint64_t address) override {
    if (file_ || Open()) ReadNewLines();
    const std::string* const name = names_.Find(address);
    return {{name != nullptr ? *name : kGeneratedCode}};
  }

 private:
  static constexpr std::int64_t kPieceBytes = 1 << 20;

  // In a container, the process has a /tmp of its own and knows itself by another number.
  [[nodiscard]] std::string PathInside() const {
    const std::string status = ReadSmallFile(fmt::format("/proc/{}/status", pid_)).value_or("");
    const std::size_t field = status.find("\nNSpid:");
    if (field == std::string::npos) return "";
    const std::string numbers = status.substr(field, status.find('\n', field + 1) - field);
    return fmt::format("/proc/{}/root/tmp/perf-{}.map", pid_, numbers.substr(numbers.rfind('\t') + 1));
  }

  bool Open() {
    if (inside_.empty()) inside_ = PathInside();
    for (const std::string& path : {inside_, fmt::format("/tmp/perf-{}.map", pid_)}) {
      file_ = CodeFile(path);
      if (file_ && file_.version().modified_ns >= since_unix_ns_) return true;
    }
    file_ = {};
    return false;
  }

  void ReadNewLines() {
    const std::int64_t size = file_.VersionNow().value_or(CodeFile::Version{}).size;
    if (size < read_) read_ = 0;
    while (read_ < size) {
      std::string piece(std::min(size - read_, kPieceBytes), '\0');
      if (ReadFullyAt(file_.descriptor(), read_, piece.data(), piece.size()) != 0) return;
      const std::size_t whole = ForEachLine(piece, [&](std::string_view line) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        const std::uint64_t start = TakeHex(line);
        const std::uint64_t length = TakeHex(line);
        if (!line.empty()) names_.Assign(start, start + length, std::string(line));
      });
      if (whole == 0 && piece.size() < kPieceBytes) return;
      read_ += whole > 0 ? static_cast<std::int64_t>(whole) : kPieceBytes;
    }
  }

  int pid_;
  std::int64_t since_unix_ns_;
  std::string inside_;
  CodeFile file_;
  std::int64_t read_ = 0;
  AddressRanges<std::string> names_;
};

}  // namespace

std::unique_ptr<Namer> MakeKernelNamer() { return std::make_unique<KernelNamer>(); }

std::unique_ptr<Namer> MakePerfMapNamer(int pid, std::int64_t since_unix_ns) {
  return std::make_unique<PerfMapNamer>(pid, since_unix_ns);
}

}  // namespace ludus::trace::stacks
