#include "libtrace/experiment/program.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "libtrace/record/process/child.hpp"

namespace ludus::trace {

void EnterSurroundings(const Program& program) {
  if (!program.folder.empty()) {
    if (!TemporaryFolder().starts_with('/')) setenv("TMPDIR", std::filesystem::absolute(TemporaryFolder()).c_str(), 1);
    if (chdir(program.folder.c_str()) != 0) throw SystemError("cannot enter " + program.folder, errno);
    setenv("PWD", program.folder.c_str(), 1);
  }
  for (const std::string& variable : program.variables) putenv(const_cast<char*>(variable.c_str()));
}

void Become(const Program& program) {
  EnterSurroundings(program);
  std::vector<char*> arguments;
  arguments.reserve(program.words.size() + 1);
  for (const std::string& word : program.words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw CannotStart(program.words[0], errno);
}

}  // namespace ludus::trace
