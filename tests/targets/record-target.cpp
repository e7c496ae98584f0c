// A program to be recorded. Its first argument says what it does.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

volatile std::sig_atomic_t interrupts = 0;

void Burn100Ms() {
  for (timespec used{}; used.tv_sec == 0 && used.tv_nsec < 100'000'000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

// In the main thread, a second one, and a child.
int Burn() {
  if (fork() == 0) {
    Burn100Ms();
    _exit(0);
  }
  std::thread other(Burn100Ms);
  Burn100Ms();
  other.join();
  return wait(nullptr) > 0 ? 0 : 1;
}

// 32 MiB each in a parent and a child, at the same time.
int Hold() {
  const int child = fork();
  const void* memory =
      mmap(nullptr, 32U << 20U, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  sleep(1);
  return memory != MAP_FAILED && (child == 0 || wait(nullptr) > 0) ? 0 : 1;
}

// Exits with the number that it got.
int CountInterrupts() {
  std::signal(SIGINT, [](int) { interrupts = interrupts + 1; });
  std::fclose(std::fopen("ready", "w"));
  for (int waited = 0; interrupts == 0 && waited < 3000; ++waited) usleep(10'000);
  for (int waited = 0; waited < 30; ++waited) usleep(10'000);
  return interrupts;
}

// Runs a command as a container would, with perf_event_open filtered out.
int Deny(char** command) {
  std::array<sock_filter, 4> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program{steps.size(), steps.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
    execvp(command[0], command);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc > 1 ? argv[1] : "";
  if (what == "burn") return Burn();
  if (what == "hold") return Hold();
  if (what == "count-interrupts") return CountInterrupts();
  return what == "deny-perf" && argc > 2 ? Deny(argv + 2) : 2;
}
