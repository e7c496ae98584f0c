#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "libtrace/io/descriptor.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {

void Skip(const std::string& what_and_why) {
  std::printf("\nSkipped: \"%s\": %s.\n", Catch::getResultCapture().getCurrentTestName().c_str(), what_and_why.c_str());
  std::fflush(stdout);  // A later case may crash.
}

std::optional<std::string> SharedPath(const std::string& relative) {
  // Named through a descriptor, so that the path needs no quotes, wherever the checkout is.
  static const trace::Descriptor folder(open(SourcePath("../shared").c_str(), O_PATH | O_CLOEXEC));
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(folder.get()) + "/" + relative;
  if (std::filesystem::exists(path)) return path;
  Skip("it needs ../shared/" + relative + ", which is not there");
  return std::nullopt;
}

bool HasPeer(const std::string& name) {
  if (Shell().Run("command -v " + name + " || test -d \"$NODE_PATH/" + name + "\"").status == 0) return true;
  Skip("it needs " + name + ", which tests/peers/install brings");
  return false;
}

}  // namespace ludus::test
