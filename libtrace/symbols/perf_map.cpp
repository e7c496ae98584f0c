#include "libtrace/symbols/perf_map.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/symbols/registers.hpp"
#include "libtrace/symbols/text_lists.hpp"

namespace ludus::trace::stacks {
namespace {

// Files are stamped by a clock that lags by up to a tick.
constexpr std::int64_t kFileClockLagNs = 20'000'000;
constexpr std::int64_t kMapPieceBytes = 1 << 20;
constexpr std::string_view kPythonPrefix = "py::";

}  // namespace

// In a container, the process has a /tmp of its own and knows itself by another number.
PerfMap::PerfMap(const MapWriter& writer) : writer_(writer), inner_pid_(std::to_string(writer.pid)) {
  if (!writer.is_running) return;
  inner_folder_ = Descriptor(open(fmt::format("/proc/{}/root/tmp", writer.pid).c_str(), O_PATH | O_CLOEXEC));
  ForEachLine(ReadSmallFile(fmt::format("/proc/{}/status", writer.pid)).value_or(""), [&](std::string_view line) {
    if (line.starts_with("NSpid:")) inner_pid_ = line.substr(line.rfind('\t') + 1);
  });
}

bool PerfMap::Open() {
  if (file_) return true;
  for (const std::string& path : {fmt::format("/proc/self/fd/{}/perf-{}.map", inner_folder_.get(), inner_pid_),
                                  fmt::format("/tmp/perf-{}.map", writer_.pid)}) {
    CodeFile file(path);
    if (!file || file.version().modified_ns < writer_.started_unix_ns - kFileClockLagNs) continue;
    file_ = std::move(file);
    inner_folder_.Close();
    return true;
  }
  return false;
}

void PerfMap::ReadNewLines() {
  const std::int64_t size = file_.VersionNow().value_or(CodeFile::Version{}).size;
  if (size < read_) read_ = 0;
  while (read_ < size) {
    std::string piece(std::min(size - read_, kMapPieceBytes), '\0');
    if (ReadFullyAt(file_.descriptor(), read_, piece.data(), piece.size()) != 0) return;
    const std::size_t whole = ForEachLine(piece, [&](std::string_view line) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      const std::uint64_t start = TakeHex(line);
      const std::uint64_t length = TakeHex(line);
      if (!line.empty()) entries_.Assign(start, start + length, {start, length, std::string(line)});
    });
    if (whole == 0 && piece.size() < kMapPieceBytes) return;
    read_ += whole > 0 ? static_cast<std::int64_t>(whole) : kMapPieceBytes;
  }
}

const PerfMap::Entry* PerfMap::Find(std::uint64_t address) {
  if (Open()) ReadNewLines();
  return entries_.Find(address);
}

bool PerfMap::IsPythons() {
  std::array<char, 40> top{};
  if (!Open()) return false;
  ReadFullyAt(file_.descriptor(), 0, top.data(), top.size());
  return std::string_view(top.data(), top.size()).find(kPythonPrefix) != std::string_view::npos;
}

std::vector<Call> GeneratedCode::CallsAt(std::uint64_t address) {
  for (PerfMap& map : maps_) {
    if (const PerfMap::Entry* const entry = map.Find(address)) return {{entry->name}};
  }
  return {{kGeneratedCode}};
}

std::string_view GeneratedCode::Problem() const {
  if (std::ranges::any_of(maps_, &PerfMap::WasFound)) return {};
  return "the program wrote no /tmp/perf-PID.map in time; see ludus-prof-stacks(7) for the option of each runtime";
}

// On x86-64 a trampoline is "sub $8,%rsp; call *%rcx; add $8,%rsp; ret", perhaps after an endbr64. Those of other
// sizes, and those of other processors, keep a frame pointer.
FrameRule GeneratedCode::RuleAt(std::uint64_t address) {
  constexpr std::uint64_t kTrampolineBytes = 11;
  constexpr std::uint64_t kEndbrBytes = 4;
  for (PerfMap& map : maps_) {
    const PerfMap::Entry* const entry = kCallPushesAddress && map.IsPythons() ? map.Find(address) : nullptr;
    if (entry == nullptr) continue;
    const bool fits = entry->size == kTrampolineBytes || entry->size == kTrampolineBytes + kEndbrBytes;
    if (!fits || !entry->name.starts_with(kPythonPrefix)) break;
    const std::uint64_t bytes_left = entry->start + entry->size - address;
    return FrameRule::OfSize(bytes_left > 1 && bytes_left < kTrampolineBytes ? 8 : 0);
  }
  return {};
}

bool WritesMapAtExit(int pid) {
  return std::ranges::any_of(std::array{"cmdline", "environ"}, [&](const char* file) {
    return ReadSmallFile(fmt::format("/proc/{}/{}", pid, file)).value_or("").find("+DumpPerfMapAtExit") !=
           std::string::npos;
  });
}

}  // namespace ludus::trace::stacks
