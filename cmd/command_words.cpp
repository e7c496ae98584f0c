#include "cmd/command_words.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "cmd/command.hpp"
#include "cmd/console.hpp"

namespace ludus::cmd {
namespace {

bool IsOneOf(char byte, std::string_view set) { return set.find(byte) != std::string_view::npos; }

// `at` is on the opening quote, and is left on the closing one.
void AppendQuoted(const std::string& line, std::size_t& at, std::string& word) {
  const char quote = line[at];
  for (++at; at < line.size() && line[at] != quote; ++at) {
    const bool escapes = quote == '"' && line[at] == '\\' && IsOneOf(line[at + 1], "\"\\$`\n");
    if (escapes && line[++at] == '\n') continue;
    word += line[at];
  }
  if (at == line.size()) throw UsageError(fmt::format("a {} is not closed in the command: {}", quote, line));
}

bool IsAssignment(const std::string& word) {
  const std::size_t end = word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
  return end > 0 && end != std::string::npos && word[end] == '=';
}

std::vector<std::string> SplitCommand(const std::string& line) {
  std::vector<std::string> words;
  bool in_word = false;
  bool meant_for_shell = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '\\' && line[at + 1] == '\n') {
      ++at;
    } else if (IsOneOf(line[at], " \t\r\n")) {
      in_word = false;
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      meant_for_shell |= IsOneOf(line[at], "|&;<>$`");
      if (IsOneOf(line[at], "'\"")) {
        AppendQuoted(line, at, words.back());
      } else {
        words.back() += line[line[at] == '\\' && at + 1 < line.size() ? ++at : at];
      }
    }
  }
  if (words.empty()) throw UsageError("a command is empty");
  if (meant_for_shell) Warn(fmt::format("without --shell, | & ; < > $ and ` are plain text in: {}", line));
  return words;
}

}  // namespace

trace::Program ParseProgram(const std::string& line, bool with_shell) {
  if (with_shell) return {line, {"/bin/sh", "-c", line}, {}};
  const std::vector<std::string> words = SplitCommand(line);
  const auto program = std::find_if_not(words.begin(), words.end(), IsAssignment);
  if (program == words.end()) throw UsageError("there is no program in the command: " + line);
  return {line, {program, words.end()}, {words.begin(), program}};
}

}  // namespace ludus::cmd
