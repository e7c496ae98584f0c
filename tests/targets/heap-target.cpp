// A program that allocates known amounts. Its first argument says how; with "idle" it only does what every run does.

#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

namespace {

constexpr std::size_t kThreads = 8;
constexpr std::size_t kBlocksEach = 1000;
constexpr std::align_val_t kAlignment{256};
const volatile std::size_t kTooMuch = PTRDIFF_MAX;

// So that the compiler keeps the call.
void* Used(void* block) {
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

// 21 blocks of 3,101,187 bytes in all, of which one of 77 stays, and 3 failures. At most 3,000,000 are live.
int Family() {
  free(Used(malloc(0)));
  free(Used(malloc(1)));
  free(Used(calloc(7, 9)));
  void* block = Used(realloc(nullptr, 100));
  if (Used(realloc(Used(block), kTooMuch)) != nullptr) return 1;
  block = Used(realloc(block, 100'000));
  free(Used(reallocarray(block, 1000, 3000)));
  if (posix_memalign(&block, 64, 33) != 0) return 1;
  free(block);
  free(Used(aligned_alloc(64, 128)));
  free(Used(memalign(128, 5)));
  free(Used(valloc(10)));
  operator delete(Used(operator new(0)));
  operator delete(Used(operator new(8)), 8);
  operator delete[](Used(operator new[](12)), 12);
  operator delete(Used(operator new(20, std::nothrow)), std::nothrow);
  operator delete[](Used(operator new[](30, std::nothrow)));
  operator delete(Used(operator new(100, kAlignment)), kAlignment);
  operator delete(Used(operator new(110, kAlignment)), 110, kAlignment);
  operator delete[](Used(operator new[](120, kAlignment)), 120, kAlignment);
  operator delete(Used(operator new(170, kAlignment, std::nothrow)), kAlignment, std::nothrow);
  operator delete[](Used(operator new[](200, kAlignment, std::nothrow)), kAlignment);
  Used(malloc(77));
  return Used(malloc(kTooMuch)) == nullptr && Used(calloc(kTooMuch, 4)) == nullptr ? 0 : 1;
}

int Throw() {
  try {
    Used(operator new(kTooMuch));
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return 1;
}

pthread_barrier_t all_here;
std::array<std::array<void*, kBlocksEach>, kThreads> held;
bool threads_allocate = false;

// Each churns, then holds blocks of 1 to 1000 bytes until all the others do, then frees those of its neighbour.
void* Work(void* number) {
  const auto self = reinterpret_cast<std::uintptr_t>(number);
  for (int round = 0; threads_allocate && round < 100'000; ++round) free(Used(malloc(24)));
  pthread_barrier_wait(&all_here);
  for (std::size_t index = 0; threads_allocate && index < kBlocksEach; ++index) held[self][index] = malloc(index + 1);
  pthread_barrier_wait(&all_here);
  for (void* block : held[(self + 1) % kThreads]) free(block);
  return nullptr;
}

int Threads(bool allocate) {
  threads_allocate = allocate;
  pthread_barrier_init(&all_here, nullptr, kThreads);
  std::array<pthread_t, kThreads> threads{};
  for (std::uintptr_t index = 0; index < kThreads; ++index) {
    if (pthread_create(&threads[index], nullptr, Work, reinterpret_cast<void*>(index)) != 0) return 1;
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  return 0;
}

// 1000 bytes here, 200 in each of two children, which free the parent's block too, and then it starts over as "idle".
int Spawn(char* program) {
  void* const inherited = Used(malloc(1000));
  for (const auto start : {fork, _Fork}) {
    if (start() == 0) {
      free(inherited);
      free(Used(malloc(200)));
      _exit(0);
    }
    wait(nullptr);
  }
  return execlp(program, program, "idle", nullptr);
}

// For the benchmark: nothing but the allocator, with a few hundred small blocks live.
template <class Allocate, class Release>
int Loop(long rounds, Allocate allocate, Release release) {
  std::array<void*, 256> blocks{};
  for (long round = 0; round < rounds; ++round) {
    void*& block = blocks[round % blocks.size()];
    release(block);
    block = Used(allocate(16 + round * 7 % 241));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view what = argc > 1 ? argv[1] : "";
  const long rounds = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 0;
  if (what == "idle") return 0;
  if (what == "family") return Family();
  if (what == "crash") return Family() + std::raise(SIGKILL);
  if (what == "throw") return Throw();
  if (what == "threads" || what == "idle-threads") return Threads(what == "threads");
  if (what == "spawn") return Spawn(argv[0]);
  if (what == "malloc-loop") return Loop(rounds, malloc, free);
  if (what == "new-loop")
    return Loop(
        rounds, [](std::size_t size) { return operator new(size); }, [](void* block) { operator delete(block); });
  return 2;
}
