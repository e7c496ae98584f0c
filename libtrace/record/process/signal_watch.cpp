#include "libtrace/record/process/signal_watch.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "libtrace/base/error.hpp"
#include "libtrace/io/clock.hpp"

namespace ludus::trace {
namespace {

// Asked for a signal's number, it says whether it has had that signal too. It ends when the recorder does.
[[noreturn]] void BeWitness(int socket) {
  prctl(PR_SET_NAME, "signal-witness");
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != socket) close(stream);
  }
  for (char number = 0; read(socket, &number, 1) == 1;) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, number);
    const timespec grace{0, 5'000'000};  // A group's members get a signal one after another.
    const char got = sigtimedwait(&wanted, nullptr, &grace) == number ? 1 : 0;
    send(socket, &got, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

SignalWatch::SignalWatch(bool takes_user_signal) {
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGCHLD);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched, number);  // As under nohup.
  }
  signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw SystemError("cannot watch for signals", errno);
  const struct sigaction by_default {};  // If it were ignored, a child's status would be thrown away.
  sigaction(SIGCHLD, &by_default, &original_child_action_);
  pthread_sigmask(SIG_BLOCK, &watched, &original_mask_);
  sigemptyset(&user_signal_);
  if (takes_user_signal) sigaddset(&user_signal_, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &user_signal_, nullptr);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  witness_socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  if ((witness_ = fork()) == 0) {
    witness_socket_.Close();
    BeWitness(theirs.get());
  }
}

void SignalWatch::DismissWitness() const {
  if (witness_ > 0) kill(witness_, SIGKILL);
}

SignalWatch::~SignalWatch() {
  DismissWitness();
  if (witness_ > 0) waitpid(witness_, nullptr, 0);
  // A Ctrl-C that ended the target may still be pending, and must not end us before the capture is closed.
  for (signalfd_siginfo late{}; read(signals_.get(), &late, sizeof late) > 0;) {
  }
  while (TakeUserSignal()) {
  }
  RestoreOriginal();
}

bool SignalWatch::TakeUserSignal() const {
  const timespec no_wait{};
  return sigtimedwait(&user_signal_, nullptr, &no_wait) == SIGUSR1;
}

void SignalWatch::RestoreOriginal() const {
  sigaction(SIGCHLD, &original_child_action_, nullptr);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool SignalWatch::WitnessGot(int number) {
  auto byte = static_cast<char>(number);
  return send(witness_socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && read(witness_socket_.get(), &byte, 1) == 1 &&
         byte == 1;
}

std::optional<SignalWatch::Received> SignalWatch::WaitUntil(std::int64_t deadline_ns) {
  const std::int64_t wait_ns = std::max<std::int64_t>(deadline_ns - ClockNs(), 0);
  const timespec timeout{wait_ns / 1'000'000'000, wait_ns % 1'000'000'000};
  pollfd readable{signals_.get(), POLLIN, 0};
  signalfd_siginfo info{};
  if (ppoll(&readable, 1, &timeout, nullptr) <= 0 || read(signals_.get(), &info, sizeof info) <= 0 ||
      info.ssi_signo == SIGCHLD) {
    return std::nullopt;
  }
  const auto number = static_cast<int>(info.ssi_signo);
  return Received{number, WitnessGot(number)};
}

}  // namespace ludus::trace
