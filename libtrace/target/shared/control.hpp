#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "libtrace/target/shared/probe_layout.hpp"
#include "ludus/profiling/zones.hpp"

// What the probe and a recorder both do: read the clock, hold a region, and start and stop a capture in it.

namespace ludus::probe {

// A profiled program must not see errno change under it.
class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

inline Word ReadTicks([[maybe_unused]] bool use_tsc) {
#if defined(__x86_64__)
  if (use_tsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
#endif
  return profiling::NowTicks();
}

// The kernel keeps time by the TSC only while it finds it steady, and the same on every core.
inline bool IsTscTrustworthy() {
  std::array<char, 8> source{};
  const int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool was_read = read(file, source.data(), source.size() - 1) > 0;
  close(file);
  return was_read && std::string_view(source.data()) == "tsc\n";
}

struct ClockPair {
  Word ticks = 0;
  std::int64_t ns = 0;
};

// The tightest of a few tries, since any one may be interrupted.
inline ClockPair ReadClockPair(bool use_tsc) {
  ClockPair best;
  Word narrowest = UINT64_MAX;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const Word before = ReadTicks(use_tsc);
    const Word ns = profiling::NowTicks();
    const Word width = ReadTicks(use_tsc) - before;
    if (width < narrowest) best = {use_tsc ? before + width / 2 : ns, static_cast<std::int64_t>(ns)};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

// A POSIX lock: it belongs to the process, is not inherited, and ends when the process does.
inline bool SetLock(int region_file, short type) {
  struct flock lock {};
  lock.l_type = type;
  return fcntl(region_file, F_SETLK, &lock) == 0;
}

inline bool IsLockedByAnother(int region_file) {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return fcntl(region_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// Whether a header's `expected_holder` is a process that lives.
inline bool AwaitsHolder(std::int32_t pid) { return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM); }

template <std::size_t kSize>
void CopyText(std::string_view text, std::array<char, kSize>& into) {
  into.fill(0);
  std::copy_n(text.data(), std::min(text.size(), kSize - 1), into.data());
}

inline Holder HolderFromNow(std::string_view label, std::string_view owner) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  Holder holder{{}, {}, now.tv_sec * 1'000'000'000 + now.tv_nsec, static_cast<std::int64_t>(profiling::NowTicks())};
  CopyText(label, holder.label);
  CopyText(owner, holder.owner);
  return holder;
}

// Does nothing if that capture has stopped already.
inline void StopCapture(Header& header, std::uint32_t capture) {
  if (capture % 2 == 1) header.capture.compare_exchange_strong(capture, capture + 1);
}

// For the holder. Clears what an earlier capture left, and gives the number to store in `capture` to start the next.
inline std::uint32_t PrepareCapture(const Region& region, const Settings& settings) {
  Header& header = region.header();
  StopCapture(header, header.capture.load());
  // Looking first leaves pages that were never written unwritten.
  const auto clear = [](std::atomic<Word>& count) {
    if (count.load(std::memory_order_relaxed) != 0) count.store(0, std::memory_order_relaxed);
  };
  for (std::uint32_t bucket = 0; bucket < region.BucketsUsed(); ++bucket) {
    std::for_each(region.Drops(bucket), region.Drops(bucket) + kDropCauses, clear);
    std::for_each(region.Tallies(bucket), region.Tallies(bucket) + kMostTallies, clear);
  }
  for (std::atomic<Word>* count :
       {&header.frame_marks, &header.gpu_frames, &header.invalid_gpu_samples, &header.dropped})
    clear(*count);
  header.settings = settings;
  return header.capture.load() | 1U;
}

// A recorder that launches a program puts this in its environment, in hexadecimal. Each process with a probe then
// starts recording by itself, connects to the recorder's socket, and sends a Greeting along with its memfd. The socket
// is named, not inherited, since shells and script hosts close descriptors that they do not know.
struct Invitation {
  static constexpr const char* kVariable = "LUDUS_PROBE_RECORDER";

  Word socket;  // Names an abstract socket, which anyone can see.
  Word secret;
  std::int32_t recorder;
  std::uint32_t recorder_uid;
  Settings settings;

  [[nodiscard]] sockaddr_un Address() const {
    sockaddr_un address{AF_UNIX, {}};
    std::snprintf(&address.sun_path[1], sizeof address.sun_path - 1, "ludus-prof-%llx",
                  static_cast<unsigned long long>(socket));
    return address;
  }
};

struct Greeting {
  Word secret;
  Word image;  // Changes at each exec.
  std::array<char, 16> process_name;
};

// A Greeting and a descriptor, as sendmsg and recvmsg take them.
struct GreetingMessage {
  GreetingMessage() = default;
  GreetingMessage(const GreetingMessage&) = delete;
  GreetingMessage& operator=(const GreetingMessage&) = delete;
  ~GreetingMessage() = default;

  Greeting greeting{};
  iovec body{&greeting, sizeof greeting};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &body, 1, control.data(), control.size(), 0};
};

}  // namespace ludus::probe
