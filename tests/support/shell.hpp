#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/support/json.hpp"

namespace ludus::test {

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kSanitized = true;
#elif defined(__has_feature)
inline constexpr bool kSanitized = __has_feature(address_sanitizer);
#else
inline constexpr bool kSanitized = false;
#endif

using Strings = std::vector<std::string>;

struct Outcome {
  int status = 0;  // 128 + the signal, if one ended it.
  std::string out;
  std::string err;
};

// An empty folder, removed at the end, in which commands run as a user would type them: through bash with pipefail,
// with the built programs and the peers on PATH and $FIXTURES set.
class Shell {
 public:
  Shell();
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  Outcome Run(const std::string& script) const;
  // These throw, with the command's standard error, unless its status is 0.
  std::string Output(const std::string& script) const;
  Json Parsed(const std::string& script) const { return Json::Parse(Output(script)); }
  Json Summary(const std::string& arguments) const { return Parsed("ludus-prof summarize --format json " + arguments); }

  // Copies the tool and these built programs to where anyone can run them, and gives the words that go before a command
  // to run it as a user who is not root.
  [[nodiscard]] std::string AsOtherUser(const std::string& programs) const;

  void Write(const std::string& name, const std::string& content) const;
  [[nodiscard]] std::string Read(const std::string& name) const;
  // Sorted, hidden ones included.
  [[nodiscard]] Strings Files() const;
  [[nodiscard]] std::string Path(const std::string& name) const { return folder_ + "/work/" + name; }

 private:
  std::string folder_;
};

std::string SourcePath(const std::string& relative);
// Says that the current case leaves out some or all of its checks, in the form that tests/run lists. The caller then
// returns or goes on, since Catch2 version 2 cannot end a case without failing it.
void Skip(const std::string& what_and_why);
// A path under ../shared; nothing, after saying that a check is skipped, if it is not there.
std::optional<std::string> SharedPath(const std::string& relative);
// Whether a program or an npm package is there; if not, it says that a check is skipped.
bool HasPeer(const std::string& name);
std::string ReadFile(const std::string& path);
// The full paths of a folder's files, sorted.
Strings FilesIn(const std::string& folder);

inline bool Contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace ludus::test
