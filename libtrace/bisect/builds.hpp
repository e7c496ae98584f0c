#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>

#include "libtrace/bisect/commands.hpp"
#include "libtrace/bisect/repository.hpp"
#include "libtrace/io/private_folder.hpp"

namespace ludus::trace {

// Why a commit cannot be tested.
struct CommitFailure {
  std::string reason;
  std::vector<std::string> last_lines{};  // Of the process that failed.
  JobOutcome outcome{};
};

// Builds commits in temporary folders, and keeps a few of the builds.
//
// Each starts from a fresh checkout: an incremental build that missed a change would put the blame on the wrong commit.
class Builds {
 public:
  Builds(const Repository& repository, Program command, SignalWatch& signals, Warner warn);
  Builds(const Builds&) = delete;
  Builds& operator=(const Builds&) = delete;
  ~Builds();

  [[nodiscard]] bool Has(const CommitId& commit) const;
  // Builds the commit, unless that has been done, in place of a build that is not among the three `spared`. Null if it
  // succeeded. Throws Error if no commit could be built.
  const CommitFailure* Make(const CommitId& commit, const Commits& spared);
  // Where the commands run for a commit that has been built. All such paths have the same length, since the length of
  // a path moves a program's stack and heap, and so changes its speed.
  [[nodiscard]] std::string FolderOf(const CommitId& commit) const;
  // Makes a path into any of the checkouts, which will soon be gone, relative to its top.
  void MakeRelative(std::string& path) const;

 private:
  [[nodiscard]] std::string Place(std::size_t slot) const;
  std::optional<CommitFailure> Build(const CommitId& commit, const std::string& place);

  const Repository& repository_;
  Program command_;
  SignalWatch& signals_;
  Warner warn_;
  PrivateFolder folder_;
  std::array<CommitId, 4> slots_;  // The start of a line, its two bounds, and the commit between them.
  std::map<CommitId, CommitFailure> failures_;
};

}  // namespace ludus::trace
