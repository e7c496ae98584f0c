#include "libtrace/bisect/own_checkout.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "libtrace/record/process/child.hpp"

namespace ludus::trace {
namespace {

// The real path of an absolute one that leads under `top`.
std::optional<std::filesystem::path> ResolvedUnder(const std::string& path, const std::string& top) {
  if (top.empty() || !path.starts_with('/')) return std::nullopt;
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return !error && (real.string() + "/").starts_with(top + "/") ? std::optional(real) : std::nullopt;
}

bool IsBinaryProgram(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string magic(SELFMAG, '\0');
  return file && ReadFullyAt(file.get(), 0, magic.data(), magic.size()) == 0 && magic == ELFMAG;
}

// A word may be a line for a shell, or an option with its value.
void AddPossiblePaths(const std::string& word, std::set<std::string>& paths) {
  for (const char* separators : {"", "'\"", " \t\n'\"=:;&|()<>"}) {
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
      end = std::min(word.find_first_of(separators, start), word.size());
      paths.insert(word.substr(start, end - start));
    }
  }
}

}  // namespace

void RefuseOwnBinary(const Program& program, const std::string& top, const std::string& subfolder) {
  const std::optional<std::filesystem::path> path = ResolvedUnder(program.words.front(), top);
  if (!path || !IsBinaryProgram(*path)) return;
  throw Error(fmt::format("{} is in your own checkout, so every commit would run that same binary; write it as ./{}",
                          program.words.front(), path->lexically_relative(top + "/" + subfolder).string()));
}

void WarnOfOwnFiles(const Program& program, const std::string& top, const Warner& warn) {
  std::set<std::string> paths;
  for (const std::string& word : program.words) AddPossiblePaths(word, paths);
  for (const std::string& variable : program.variables) AddPossiblePaths(variable, paths);
  try {
    paths.insert(CheckRunnable(program.words.front()));
  } catch (const CannotStart&) {  // The build may make it.
  }
  for (const std::string& path : paths) {
    if (ResolvedUnder(path, top) && access(path.c_str(), X_OK) == 0) {
      warn(
          fmt::format("{} is in your own checkout, so it is the same for every commit; a relative path would name "
                      "the commit's own",
                      path));
    }
  }
}

}  // namespace ludus::trace
