#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <fmt/format.h>

#include "converters/shade_json/shade_json.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace::shade_json {
namespace {

constexpr std::string_view kReaderModule = "src/shade/device/timing/profile/sgpt_read_capture.js";
constexpr int kResultDescriptor = 3;  // Not standard output, which the package may log to.

constexpr const char* kScript = R"js(
import { readFileSync, writeSync } from "node:fs";
import { pathToFileURL } from "node:url";
const plain = (_, value) =>
  typeof value === "bigint" ? value.toString()
  : value instanceof Map ? Object.fromEntries(value)
  : value instanceof Set || ArrayBuffer.isView(value) ? Array.from(value) : value;
const json = (value) => JSON.stringify(value, plain);
const put = (text) => {
  for (let bytes = Buffer.from(text); bytes.length > 0; ) bytes = bytes.subarray(writeSync(3, bytes));
};
try {
  const { sgpt_read_capture } = await import(pathToFileURL(process.argv[1]));
  const capture = sgpt_read_capture(new Uint8Array(readFileSync(0)).buffer);
  put(`{"meta":${json(capture.meta ?? {})},"defects":${json(capture.defects ?? [])},"frames":[`);
  let separator = "";
  for (const frame of capture.frames) {
    put(separator + json({ ...frame, spans: Array.from(frame.spans), topology: capture.topology_of(frame) ?? null }));
    separator = ",\n";
  }
  put("]}");
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
)js";

std::string FindReader(const std::string& folder) {
  for (const char* inside : {"", "node_modules/@woosh/meep-engine/"}) {
    std::string path = fmt::format("{}/{}{}", folder, inside, kReaderModule);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  throw Error(fmt::format("{} is not Shade's package: it has no {}; name the folder of @woosh/meep-engine", folder,
                          kReaderModule));
}

Descriptor MemoryFile() {
  Descriptor file(memfd_create("shade", MFD_CLOEXEC));
  if (!file) throw SystemError("cannot make a file for Node", errno);
  return file;
}

// Shade's reader takes a whole capture in memory, so nothing is lost by holding it there first.
Descriptor CopyOf(Input& input) {
  Descriptor copy = MemoryFile();
  for (std::string_view bytes; !(bytes = input.Peek(1U << 20U)).empty(); input.Skip(bytes.size())) {
    if (const int error = WriteFully(copy.get(), bytes); error != 0)
      throw SystemError("cannot copy the capture for Node", error);
  }
  lseek(copy.get(), 0, SEEK_SET);
  return copy;
}

class NodeProcess {
 public:
  NodeProcess(const std::string& module, const Descriptor& capture, const Descriptor& result) {
    const std::array<const char*, 7> arguments{"node", "--input-type=module", "--eval", kScript,
                                               "--",   module.c_str(),        nullptr};
    volatile int error = 0;  // The child shares our memory until it has become Node.
    const pid_t pid = vfork();
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);  // However we end, it does not go on without us.
      dup2(capture.get(), STDIN_FILENO);
      dup2(messages_.get(), STDOUT_FILENO);
      dup2(messages_.get(), STDERR_FILENO);
      dup2(result.get(), kResultDescriptor);
      fcntl(kResultDescriptor, F_SETFD, 0);
      execvp("node", const_cast<char* const*>(arguments.data()));
      error = errno;
      _exit(1);
    }
    if (pid < 0) error = errno;
    if (pid > 0 && error != 0) waitpid(pid, nullptr, 0);
    pid_ = pid;
    if (error != 0)
      throw SystemError("Shade's reader needs Node (Debian's package nodejs), and node cannot be run", error);
  }
  NodeProcess(const NodeProcess&) = delete;
  NodeProcess& operator=(const NodeProcess&) = delete;
  ~NodeProcess() {
    if (pid_ <= 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // Throws Error, with its last words, unless it ended well.
  void Wait() {
    int status = 0;
    if (pid_ <= 0 || waitpid(std::exchange(pid_, 0), &status, 0) < 0 || status == 0) return;
    constexpr std::size_t kLongestMessage = 400;
    std::string said = ReadSmallFile(messages_.get()).value_or("");
    said.erase(said.find_last_not_of('\n') + 1);
    said.erase(0, said.size() - std::min(said.size(), kLongestMessage));
    throw Error(
        fmt::format("Shade's reader failed under Node ({} {}){}{}", WIFSIGNALED(status) ? "signal" : "exit status",
                    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), said.empty() ? "" : ": ", said));
  }

 private:
  Descriptor messages_ = MemoryFile();
  pid_t pid_ = 0;
};

class Bridge final : public Source {
 public:
  Bridge(Input& capture, Trace& trace, const ReadOptions& options) {
    const std::string module = FindReader(options.shade_package);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw SystemError("cannot make a pipe for Node", errno);
    Descriptor ours(ends[0]);
    node_.emplace(module, CopyOf(capture), Descriptor(ends[1]));
    result_.emplace(std::move(ours));
    if (result_->Peek(1).empty()) {
      node_->Wait();
      throw Error("Shade's reader ended under Node without giving a capture");
    }
    reader_ = OpenReader(*result_, trace, options);
  }

  bool Next(Batch& batch) override {
    try {
      if (reader_->Next(batch)) return true;
    } catch (const Error&) {
      if (result_->Peek(1).empty()) node_->Wait();  // Its failure explains ours.
      throw;
    }
    node_->Wait();
    return false;
  }

 private:
  std::optional<NodeProcess> node_;
  std::optional<Input> result_;
  std::unique_ptr<Source> reader_;
};

}  // namespace

std::unique_ptr<Source> OpenThroughPackage(Input& input, Trace& trace, const ReadOptions& options) {
  return std::make_unique<Bridge>(input, trace, options);
}

}  // namespace ludus::trace::shade_json
