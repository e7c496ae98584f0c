#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/record/process/signal_watch.hpp"

namespace ludus::trace {

// The git program, for one repository.
class Git {
 public:
  using Words = std::vector<std::string>;

  // `variables` are NAME=VALUE, such as GIT_DIR. Without any, it is the repository of the current folder.
  Git(SignalWatch& signals, Words variables) : signals_(&signals), variables_(std::move(variables)) {}

  // The same repository with more variables, which override the earlier ones.
  [[nodiscard]] Git With(const Words& variables) const;
  // Another repository, or none.
  [[nodiscard]] Git Other(Words variables) const { return {*signals_, std::move(variables)}; }

  // What it printed, without the last newline. Throws Error, with git's own words, if it failed.
  std::string Run(const Words& arguments) const;
  // Nothing if it failed.
  [[nodiscard]] std::optional<std::string> Try(const Words& arguments) const;
  // The absolute path of a file of the repository's own, such as "objects".
  [[nodiscard]] std::string PathOf(const std::string& name) const;

 private:
  std::optional<std::string> Call(const Words& arguments, std::string& complaint) const;

  SignalWatch* signals_;
  Words variables_;
};

// The fields of git's output. A separator at the end adds none.
std::vector<std::string> SplitFields(std::string_view text, char separator);

}  // namespace ludus::trace
