#include "libtrace/bisect/git.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/error.hpp"
#include "libtrace/bisect/commands.hpp"

namespace ludus::trace {

Git Git::With(const Words& variables) const {
  Git git = *this;
  git.variables_.insert(git.variables_.end(), variables.begin(), variables.end());
  return git;
}

std::optional<std::string> Git::Call(const Words& arguments, std::string& complaint) const {
  Program program{"git", {"git"}, variables_};
  // With these, writing an index of our own runs nothing of the user's, and adds no file to their repository.
  for (const char* setting : {"core.hooksPath=/dev/null", "core.fsmonitor=", "core.splitIndex=false",
                              "core.sparseCheckout=false", "submodule.recurse=false", "gc.auto=0"}) {
    program.words.insert(program.words.end(), {"-c", setting});
  }
  program.words.insert(program.words.end(), arguments.begin(), arguments.end());
  CommandResult result = RunCommand(program, StandardOutput::kKept, *signals_);
  if (result.outcome.error) throw Error(*result.outcome.error + "; bisect needs git");
  complaint = fmt::to_string(fmt::join(result.last_lines, " "));
  if (!result.Succeeded()) return std::nullopt;
  if (result.output.ends_with('\n')) result.output.pop_back();
  return std::move(result.output);
}

std::string Git::Run(const Words& arguments) const {
  std::string complaint;
  if (std::optional<std::string> output = Call(arguments, complaint)) return std::move(*output);
  throw Error(fmt::format("git {} failed: {}", arguments.front(), complaint));
}

std::optional<std::string> Git::Try(const Words& arguments) const {
  std::string complaint;
  return Call(arguments, complaint);
}

std::string Git::PathOf(const std::string& name) const {
  return std::filesystem::absolute(Run({"rev-parse", "--git-path", name}));
}

std::vector<std::string> SplitFields(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    fields.emplace_back(text.substr(start, end - start));
  }
  return fields;
}

}  // namespace ludus::trace
