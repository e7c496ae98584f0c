#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include <ludus/probe.h>

// strained STEP[=NUMBER]...: a program with the probe that takes these steps in turn, and exits with 1 if one fails.
// It needs no C++ runtime, so that it is as small as a program can be.

namespace {

void Require(bool holds, const char* what) {
  if (holds) return;
  std::perror(what);
  _exit(1);
}

void Spans(long count) {
  const std::uint32_t site = ludus_register_site("Work", "", "", 0);
  for (; count > 0; --count) {
    ludus_begin_site(site);
    ludus_end_site(site);
  }
}

void Names(long count) {
  for (std::array<char, 40> name{}; count > 0; --count) {
    std::snprintf(name.data(), name.size(), "name %ld", count);
    ludus_begin(name.data());
    ludus_finish(name.data());
  }
}

void WaitForAll() {
  for (int status = 0; wait(&status) > 0;) Require(status == 0, "a child failed");
}

void Await(const char* file) {
  while (access(file, F_OK) != 0) usleep(1000);
}

// They are all alive at once, with 10 spans and 1 MiB each, until the recorder has had time for some snapshots.
void Workers(long count) {
  std::array<int, 2> gate{}, ready{};
  Require(pipe(gate.data()) == 0 && pipe(ready.data()) == 0, "pipe");
  char byte = 0;
  for (; count > 0; --count) {
    if (fork() != 0) continue;
    Spans(10);
    static_cast<void>(mmap(nullptr, 1U << 20U, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
    close(gate[1]);
    close(ready[1]);
    _exit(static_cast<int>(read(gate[0], &byte, 1)));
  }
  close(ready[1]);
  Require(read(ready[0], &byte, 1) == 0, "read");
  usleep(700'000);
  close(gate[1]);
  WaitForAll();
}

// One after another, with one span and one allocation each.
void Forks(long count) {
  for (; count > 0; --count) {
    if (fork() == 0) {
      Spans(1);
      void* volatile block = std::malloc(1);
      std::free(block);
      _exit(0);
    }
    WaitForAll();
  }
}

// As a sandbox would: any of these calls kills the process.
void Sandbox() {
  constexpr std::array<unsigned, 8> kDenied{SYS_perf_event_open, SYS_socket,    SYS_connect, SYS_sendmsg,
                                            SYS_memfd_create,    SYS_ftruncate, SYS_mremap,  SYS_kill};
  std::array<sock_filter, 2 * kDenied.size() + 2> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)}};
  for (std::size_t index = 0; index < kDenied.size(); ++index) {
    rules[2 * index + 1] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kDenied[index], 0, 1);
    rules[2 * index + 2] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  }
  rules.back() = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog filter{rules.size(), rules.data()};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
          "seccomp");
}

long MappedBytes() {
  std::array<char, 64> text{};
  const int file = open("/proc/self/statm", O_RDONLY);
  const bool was_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  return was_read ? std::strtol(text.data(), nullptr, 10) * getpagesize() : 0;
}

void Limit(decltype(RLIMIT_AS) resource, long most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = static_cast<rlim_t>(most);
  setrlimit(resource, &limit);
}

// A tree of processes with threads. Each may lower a limit or enter a sandbox, and the first stops the recorder for a
// while. Each prints its pid and the number of spans that it made.
class Chaos {
 public:
  explicit Chaos(long seed) : state_(static_cast<unsigned>(seed)) {}

  void Run() {
    const int recorder = getppid();
    long made = 0;
    for (int round = 0; round < 3; ++round) {
      if (Below(2) == 0) kill(recorder, SIGSTOP);
      made += Work();
      Branch(2);
      WaitForAll();
      kill(recorder, SIGCONT);
    }
    dprintf(STDOUT_FILENO, "%d %ld\n", getpid(), made);
  }

 private:
  long Below(long bound) { return rand_r(&state_) % bound; }

  long Work() {
    std::array<pthread_t, 3> threads{};
    std::array<long, 3> counts{Below(9000), Below(50), Below(2) * Below(9000)};
    pthread_attr_t small{};
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256U << 10U);
    const auto work = [](void* count) -> void* {
      Spans(*static_cast<long*>(count));
      return nullptr;
    };
    for (std::size_t index = 0; index < threads.size(); ++index) {
      if (pthread_create(&threads[index], &small, work, &counts[index]) != 0) counts[index] = -1;
    }
    long made = Below(9000);
    Spans(made);
    for (std::size_t index = 0; index < threads.size(); ++index) {
      if (counts[index] >= 0 && pthread_join(threads[index], nullptr) == 0) made += counts[index];
    }
    return made;
  }

  void Constrain() {
    switch (Below(7)) {
      case 0: return Limit(RLIMIT_FSIZE, (1 + Below(12)) << 20U);
      case 1: return Limit(RLIMIT_AS, MappedBytes() + (Below(2048) << 10U));
      case 2: return Limit(RLIMIT_NOFILE, 3 + Below(3));
      case 3: return Sandbox();
      case 4: return closefrom(STDERR_FILENO + 1);
      default: return;
    }
  }

  void Branch(int levels) {
    for (long children = levels > 0 ? 1 + Below(2) : 0; children > 0; --children) {
      Chaos child(Below(RAND_MAX));
      if (fork() != 0) continue;
      child.Constrain();
      child.Branch(levels - 1);
      std::array<char, 40> line{};
      const int size = std::snprintf(line.data(), line.size(), "%d %ld\n", getpid(), child.Work());
      Require(write(STDOUT_FILENO, line.data(), static_cast<std::size_t>(size)) == size, "write");
      WaitForAll();
      _exit(0);
    }
  }

  unsigned state_;
};

struct Step {
  std::string_view name;
  void (*take)(long number);
};

constexpr std::array<Step, 17> kSteps{{
    {"spans", Spans},
    {"names", Names},
    {"workers", Workers},
    {"forks", Forks},
    {"chaos", [](long seed) { Chaos(seed).Run(); }},
    {"sandbox", [](long) { Sandbox(); }},
    {"mlockall", [](long) { Require(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "mlockall"); }},
    {"print-mapped", [](long) { dprintf(STDOUT_FILENO, "%ld\n", MappedBytes()); }},
    {"close-files", [](long) { closefrom(STDERR_FILENO + 1); }},
    {"limit-files", [](long most) { Limit(RLIMIT_NOFILE, most); }},
    {"limit-growth", [](long bytes) { Limit(RLIMIT_AS, MappedBytes() + bytes); }},
    {"stop-recorder", [](long) { kill(getppid(), SIGSTOP); }},
    {"resume-recorder", [](long) { kill(getppid(), SIGCONT); }},
    {"sleep-ms", [](long time) { usleep(static_cast<useconds_t>(time * 1000)); }},
    {"say-ready", [](long) { close(creat("ready", 0666)); }},
    {"await-go", [](long) { Await("go"); }},
    {"become-user", [](long user) { Require(getuid() != 0 || setuid(static_cast<uid_t>(user)) == 0, "setuid"); }},
}};

}  // namespace

// The step "exec" takes the rest as a command.
int main(int count, char** words) {
  alarm(120);  // So that no failed test leaves it running.
  for (int index = 1; index < count; ++index) {
    const std::string_view name(words[index], std::strcspn(words[index], "="));
    if (name == "exec") Require(execvp(words[index + 1], words + index + 1) == 0, "exec");
    const Step* step = kSteps.begin();
    while (step != kSteps.end() && step->name != name) ++step;
    Require(step != kSteps.end(), words[index]);
    step->take(words[index][name.size()] == '=' ? std::strtol(words[index] + name.size() + 1, nullptr, 10) : 0);
  }
}
