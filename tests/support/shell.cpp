#include "tests/support/shell.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "libtrace/io/descriptor.hpp"

namespace ludus::test {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void BecomeShell(const std::string& folder, const std::string& script) {
  setsid();
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open((folder + "/out").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDOUT_FILENO);
  dup2(open((folder + "/err").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), STDERR_FILENO);
  const std::string peers = SourcePath("build/peers");
  setenv("PATH", (LUDUS_PROGRAM_DIR ":" + peers + "/bin:" + std::getenv("PATH")).c_str(), 1);
  setenv("NODE_PATH", (peers + "/node_modules").c_str(), 1);
  setenv("FIXTURES", (folder + "/fixtures").c_str(), 1);
  for (const char* name : {"COLUMNS", "NO_COLOR"}) unsetenv(name);
  if (chdir((folder + "/work").c_str()) == 0) execlp("bash", "bash", "-o", "pipefail", "-c", script.c_str(), nullptr);
  _exit(127);
}

}  // namespace

Shell::Shell() : folder_(trace::TemporaryFolder() + "/ludus-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make " + folder_);
  fs::create_directory(folder_ + "/work");
  // So that $FIXTURES needs no quotes, wherever the checkout is.
  fs::create_directory_symlink(SourcePath("fixtures"), folder_ + "/fixtures");
}

Shell::~Shell() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Outcome Shell::Run(const std::string& script) const {
  const int pid = fork();
  if (pid == 0) BecomeShell(folder_, script);
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) != pid) throw std::runtime_error("cannot run " + script);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), ReadFile(folder_ + "/out"),
          ReadFile(folder_ + "/err")};
}

std::string Shell::Output(const std::string& script) const {
  const Outcome outcome = Run(script);
  if (outcome.status != 0)
    throw std::runtime_error(script + "\nexited with " + std::to_string(outcome.status) + ":\n" + outcome.err);
  return outcome.out;
}

std::string Shell::AsOtherUser(const std::string& programs) const {
  Output("mkdir bin lib; for name in ludus-prof " + programs + R"sh(; do cp "$(command -v $name)" bin; done
    cp "$(dirname "$(command -v ludus-prof)")/../lib/libludus-heap.so" lib; chmod a+rx ..; chmod -R a+rwX .)sh");
  return std::string(geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "") +
         "env PATH=$PWD/bin:/usr/bin:/bin ";
}

void Shell::Write(const std::string& name, const std::string& content) const {
  std::ofstream(Path(name), std::ios::binary) << content;
}

std::string Shell::Read(const std::string& name) const { return ReadFile(Path(name)); }

Strings Shell::Files() const {
  Strings names = FilesIn(Path(""));
  for (std::string& name : names) name = fs::path(name).filename();
  return names;
}

std::string SourcePath(const std::string& relative) { return LUDUS_SOURCE_DIR "/" + relative; }

std::string ReadFile(const std::string& path) {
  const std::optional<std::string> content = trace::ReadSmallFile(path);
  if (!content) throw std::runtime_error("cannot read " + path);
  return *content;
}

Strings FilesIn(const std::string& folder) {
  Strings paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) paths.push_back(entry.path());
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace ludus::test
