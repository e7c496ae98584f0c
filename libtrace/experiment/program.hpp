#pragma once

#include <string>
#include <vector>

namespace ludus::trace {

struct Program {
  std::string text;  // As the user gave it.
  std::vector<std::string> words;
  // NAME=VALUE. Starting `env` for them would be measured as part of the program.
  std::vector<std::string> variables{};
  std::string folder{};  // Where it runs, if not in ours.
};

// These are for a process of the program's own, and throw Error.

// Takes on the program's variables and its folder.
void EnterSurroundings(const Program& program);
[[noreturn]] void Become(const Program& program);

}  // namespace ludus::trace
