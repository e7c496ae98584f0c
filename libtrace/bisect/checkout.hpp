#pragma once

#include <string>
#include <vector>

#include "libtrace/bisect/repository.hpp"

namespace ludus::trace {

// Submodules that were left empty, by their paths.
struct MissingSubmodules {
  std::vector<std::string> never_cloned;
  std::vector<std::string> without_commit;  // The user's clone lacks the commit that is wanted.
};

// Makes `folder` a checkout of the commit and of its submodules. Throws Error.
//
// It is a repository of its own that borrows the user's objects, so that a build can ask git for its version. One from
// `git worktree` would be listed in the user's repository, and stay there if we were killed.
MissingSubmodules CheckOut(const Repository& repository, const CommitId& commit, const std::string& folder);

}  // namespace ludus::trace
