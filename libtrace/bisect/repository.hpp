#pragma once

#include <string>

#include "libtrace/bisect/git.hpp"
#include "libtrace/bisect/search/bisection.hpp"

namespace ludus::trace {

// The git repository of the current folder, which is only ever read.
class Repository final : public History {
 public:
  // Takes GIT_DIR and its like out of our environment, where they would lead a build's own git to the user's checkout.
  // Throws Error if there is no repository.
  explicit Repository(SignalWatch& signals);

  // Throws Error unless the name is a commit's.
  [[nodiscard]] CommitId Resolve(const std::string& name);
  [[nodiscard]] CommitDetails DetailsOf(const CommitId& commit) const;

  Commits Line(const CommitId& ancestor, const CommitId& descendant) override;
  Commits Between(const CommitId& ancestor, const CommitId& descendant) override;
  Commits Parents(const CommitId& commit) override;
  std::optional<CommitId> MergeBase(const CommitId& first, const CommitId& second) override;
  bool IsShallow() override;
  // To end a message about history that may be missing. Empty unless the clone is shallow.
  std::string ShallowAdvice();

  [[nodiscard]] const Git& git() const { return git_; }
  // Of the user's checkout; empty if the repository is bare.
  [[nodiscard]] const std::string& top() const { return top_; }
  // From there to the current folder: empty, or with a slash at its end.
  [[nodiscard]] const std::string& subfolder() const { return subfolder_; }

 private:
  Git git_;
  std::string top_;
  std::string subfolder_;
};

}  // namespace ludus::trace
