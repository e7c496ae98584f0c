#include "libtrace/bisect/repository.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

Git TakeRepositoryVariables(SignalWatch& signals) {
  Git::Words variables;
  for (const std::string& name : SplitFields(Git(signals, {}).Run({"rev-parse", "--local-env-vars"}), '\n')) {
    const char* const value = std::getenv(name.c_str());
    // Settings given in the environment are meant for every repository, as git itself takes them for submodules.
    if (value == nullptr || name.starts_with("GIT_CONFIG_")) continue;
    variables.push_back(name + "=" + value);
    unsetenv(name.c_str());
  }
  return {signals, variables};
}

}  // namespace

Repository::Repository(SignalWatch& signals) : git_(TakeRepositoryVariables(signals)) {
  const std::string folder = git_.Run({"rev-parse", "--absolute-git-dir"});
  top_ = git_.Try({"rev-parse", "--show-toplevel"}).value_or("");
  subfolder_ = git_.Run({"rev-parse", "--show-prefix"});
  git_ = git_.With({"GIT_DIR=" + folder});
}

CommitId Repository::Resolve(const std::string& name) {
  // In two steps, since a name such as ":/fix" would take the suffix for a part of its pattern.
  std::optional<std::string> id = name.starts_with('-') ? std::nullopt : git_.Try({"rev-parse", "--verify", name});
  if (id && !id->starts_with('^')) {
    if (std::optional<std::string> commit = git_.Try({"rev-parse", "--verify", *id + "^{commit}"})) return *commit;
  }
  throw Error(fmt::format("'{}' is not a commit of this repository{}", name, ShallowAdvice()));
}

CommitDetails Repository::DetailsOf(const CommitId& commit) const {
  std::vector<std::string> fields = SplitFields(
      git_.Run({"rev-list", "-1", "--encoding=UTF-8", "--format=%x00%h%x00%an%x00%as%x00%s", commit, "--"}), '\0');
  fields.resize(5);  // The first is a heading.
  return {fields[1], fields[2], fields[3], fields[4]};
}

Commits Repository::Line(const CommitId& ancestor, const CommitId& descendant) {
  std::map<CommitId, Commits> parents{{ancestor, {}}};
  const std::string rows = git_.Run({"rev-list", "--parents", "--ancestry-path", ancestor + ".." + descendant, "--"});
  for (const std::string& row : SplitFields(rows, '\n')) {
    const Commits ids = SplitFields(row, ' ');
    parents[ids.front()].assign(ids.begin() + 1, ids.end());
  }
  Commits line{descendant};
  while (line.back() != ancestor) {
    const Commits& choices = parents[line.back()];
    const auto next = std::ranges::find_if(choices, [&](const CommitId& parent) { return parents.contains(parent); });
    if (next == choices.end()) throw Error(fmt::format("git finds no way from {} to {}", ancestor, descendant));
    line.push_back(*next);
  }
  std::ranges::reverse(line);
  return line;
}

Commits Repository::Between(const CommitId& ancestor, const CommitId& descendant) {
  return SplitFields(git_.Run({"rev-list", "--topo-order", "--reverse", ancestor + ".." + descendant, "--"}), '\n');
}

Commits Repository::Parents(const CommitId& commit) {
  return SplitFields(git_.Run({"rev-parse", commit + "^@"}), '\n');
}

std::optional<CommitId> Repository::MergeBase(const CommitId& first, const CommitId& second) {
  return git_.Try({"merge-base", first, second});
}

bool Repository::IsShallow() { return git_.Run({"rev-parse", "--is-shallow-repository"}) == "true"; }

std::string Repository::ShallowAdvice() {
  return IsShallow() ? "; the clone is shallow, so run 'git fetch --unshallow' first" : "";
}

}  // namespace ludus::trace
