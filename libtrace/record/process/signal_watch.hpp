#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

// While it lives, signals that would end the recorder, and the ends of its children, are events to wait for.
//
// A signal sent to the whole process group, such as Ctrl-C, reaches the target by itself, and passing it on would make
// it arrive twice. The kernel does not say how a signal was addressed, so an idle child in the group acts as a witness.
class SignalWatch {
 public:
  struct Received {
    int number;
    bool whole_group;
  };

  // With `takes_user_signal`, SIGUSR1 waits for TakeUserSignal.
  explicit SignalWatch(bool takes_user_signal = false);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  // Returns at the deadline on the monotonic clock, or earlier with a signal or when a child has changed.
  std::optional<Received> WaitUntil(std::int64_t deadline_ns);

  // Once no target is left to pass signals on to. The witness then ends while the capture is being closed.
  void DismissWitness() const;

  // Whether SIGUSR1 has come since the last call. Does not wait.
  [[nodiscard]] bool TakeUserSignal() const;

  // Blocked and ignored signals survive exec, so a child calls this first.
  void RestoreOriginal() const;

 private:
  bool WitnessGot(int number);

  sigset_t user_signal_{};
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
  Descriptor signals_;
  Descriptor witness_socket_;
  int witness_ = -1;
};

}  // namespace ludus::trace
