#include "cmd/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "cmd/command.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/base/escape.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::cmd {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

bool progress_is_showing = false;

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool IsCapableTerminal(int stream) { return isatty(stream) != 0 && Variable("TERM") != "dumb"; }

}  // namespace

int Print(std::string_view text) {
  const int error = trace::WriteFully(STDOUT_FILENO, text);
  if (error == 0 || error == EPIPE) return kDone;
  Complain(trace::SystemError("cannot write standard output", error).what());
  return kUnusable;
}

void Say(std::string_view text) {
  ClearProgress();
  trace::WriteFully(STDERR_FILENO, text);
}

void Warn(std::string_view message) { Say(fmt::format("ludus-prof: warning: {}\n", trace::ForTerminal(message))); }

void Complain(std::string_view message) { Say(fmt::format("ludus-prof: {}\n", trace::ForTerminal(message))); }

trace::TerminalStyle StyleOf(int stream) {
  constexpr std::int64_t kNarrowest = 20;
  winsize window{};
  if (ioctl(stream, TIOCGWINSZ, &window) != 0) window.ws_col = 0;
  const std::int64_t columns = trace::ParseScaled(Variable("COLUMNS"), 0).value_or(window.ws_col);
  return {columns >= kNarrowest ? std::optional(static_cast<std::size_t>(columns)) : std::nullopt,
          IsCapableTerminal(stream) && Variable("NO_COLOR").empty()};
}

void ShowProgress(const std::function<std::string()>& describe) {
  using namespace std::chrono_literals;
  static const bool wanted = IsCapableTerminal(STDERR_FILENO);
  static auto next = std::chrono::steady_clock::now() + 500ms;
  if (!wanted || std::chrono::steady_clock::now() < next) return;
  next = std::chrono::steady_clock::now() + 100ms;
  ShowProgressNow(describe());
}

void ShowProgressNow(std::string_view line) {
  if (!IsCapableTerminal(STDERR_FILENO)) return;
  // With wrapping off, a long line cannot leave a part behind.
  trace::WriteFully(STDERR_FILENO, fmt::format("{}\x1b[?7l{}\x1b[?7h", kEraseLine, trace::ForTerminal(line)));
  progress_is_showing = true;
}

void ShowReading(const std::string& name, const trace::Progress& progress) {
  ShowProgress([&] {
    std::string line = fmt::format("{}: read {}", name, trace::FormatSize(static_cast<double>(progress.bytes_read)));
    if (const std::uint64_t size = progress.file_size.value_or(0); size > 0)
      line += fmt::format(" ({}%)", progress.bytes_read * 100 / size);
    if (progress.events_delivered > 0)
      line += fmt::format(", {} events done", trace::FormatAmount(static_cast<double>(progress.events_delivered)));
    return line;
  });
}

void ClearProgress() {
  if (std::exchange(progress_is_showing, false)) trace::WriteFully(STDERR_FILENO, kEraseLine);
}

}  // namespace ludus::cmd
