#include "libtrace/record/process/launcher.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "libtrace/base/error.hpp"
#include "libtrace/record/process/own_limits.hpp"

namespace ludus::trace {
namespace {

constexpr int kNeverRan = 126;

std::pair<Descriptor, Descriptor> SocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("cannot start a process", errno);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool SendAll(int socket, const void* bytes, std::size_t size) {
  for (const char* next = static_cast<const char*>(bytes); size > 0;) {
    const ssize_t sent = send(socket, next, size, MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    next += sent;
    size -= static_cast<std::size_t>(sent);
  }
  return true;
}

bool ReceiveAll(int socket, void* bytes, std::size_t size) {
  for (char* next = static_cast<char*>(bytes); size > 0;) {
    const ssize_t got = read(socket, next, size);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    next += got;
    size -= static_cast<std::size_t>(got);
  }
  return true;
}

// The size of the text, and then the words with a zero after each.
bool SendWords(int socket, const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text.append(word.c_str(), std::strlen(word.c_str()) + 1);
  const std::size_t size = text.size();
  return SendAll(socket, &size, sizeof size) && SendAll(socket, text.data(), size);
}

std::vector<char*> ReceiveWordsOrExit(int socket, std::string& text) {
  std::size_t size = 0;
  if (!ReceiveAll(socket, &size, sizeof size)) _exit(kNeverRan);
  text.resize(size);
  if (!ReceiveAll(socket, text.data(), size)) _exit(kNeverRan);
  std::vector<char*> words;
  for (std::size_t at = 0; at < size; at = text.find('\0', at) + 1) words.push_back(&text[at]);
  return words;
}

// One byte and a descriptor, as sendmsg and recvmsg take them.
struct LaunchRequest {
  char byte = 0;
  iovec body{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &body, 1, control.data(), control.size(), 0};
};

}  // namespace

Launcher::Launcher(const SignalWatch& signals, bool output_to_stderr, bool several_runs)
    : signals_(signals), output_to_stderr_(output_to_stderr) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // So that a Child sees the orphans of its program.
  if (!several_runs) {
    ready_ = MakeChild();
    return;
  }
  auto [ours, theirs] = SocketPair();
  if ((copy_ = fork()) == 0) {
    ours.Close();
    Serve(theirs.get());
  }
  copy_socket_ = std::move(ours);
}

Launcher::~Launcher() {
  const int idle = ready_ ? ready_->pid : copy_;
  if (idle <= 0) return;
  kill(idle, SIGKILL);
  waitpid(idle, nullptr, 0);
}

// Ends when the recorder does.
void Launcher::Serve(int requests) const {
  for (;;) {
    LaunchRequest request;
    if (recvmsg(requests, &request.message, MSG_CMSG_CLOEXEC) != 1) _exit(0);
    int pid = -1;
    if (const cmsghdr* const rights = CMSG_FIRSTHDR(&request.message); rights != nullptr) {
      int socket = -1;
      std::memcpy(&socket, CMSG_DATA(rights), sizeof socket);
      // As fork, but the child is the recorder's.
      pid = static_cast<int>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, nullptr, nullptr, nullptr, nullptr));
      if (pid == 0) BecomeProgram(socket);
      close(socket);
    }
    SendAll(requests, &pid, sizeof pid);
  }
}

void Launcher::BecomeProgram(int socket) const {
  std::string command_text;
  std::string variable_text;
  std::vector<char*> arguments = ReceiveWordsOrExit(socket, command_text);
  arguments.push_back(nullptr);
  for (char* const variable : ReceiveWordsOrExit(socket, variable_text)) putenv(variable);
  if (char go = 0; !ReceiveAll(socket, &go, 1) || arguments[0] == nullptr) _exit(kNeverRan);
  signals_.RestoreOriginal();
  RestoreLimits();
  if (output_to_stderr_) dup2(STDERR_FILENO, STDOUT_FILENO);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  SendAll(socket, &error, sizeof error);
  _exit(kNeverRan);
}

int Launcher::AskCopy(int socket) const {
  if (copy_ <= 0) return -1;
  LaunchRequest request;
  cmsghdr* const rights = CMSG_FIRSTHDR(&request.message);
  rights->cmsg_len = CMSG_LEN(sizeof socket);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &socket, sizeof socket);
  int pid = -1;
  const bool asked = sendmsg(copy_socket_.get(), &request.message, MSG_NOSIGNAL) == 1;
  return asked && ReceiveAll(copy_socket_.get(), &pid, sizeof pid) ? pid : -1;
}

// fork and not posix_spawn: a spawned child shares all of our memory, and its peak would include that.
Launcher::Waiting Launcher::MakeChild() const {
  auto [ours, theirs] = SocketPair();
  int pid = AskCopy(theirs.get());
  if (pid < 0) pid = fork();
  if (pid < 0) throw SystemError("cannot start a process", errno);
  if (pid == 0) {
    ours.Close();
    BecomeProgram(theirs.get());
  }
  return {pid, std::move(ours)};
}

Launcher::Waiting Launcher::Launch(const std::vector<std::string>& command, const std::vector<std::string>& variables) {
  Waiting child = ready_ ? std::move(*ready_) : MakeChild();
  ready_.reset();
  // A child that has died already is found out when it is waited for.
  if (SendWords(child.socket.get(), command)) SendWords(child.socket.get(), variables);
  return child;
}

}  // namespace ludus::trace
