// spans COUNT: Outer runs two million instructions of its own around ten calls of Small, of 100,000 each, and one of
// Hot, of COUNT. Each Small also allocates 48 bytes.

#include <cstdlib>

#include <ludus/profiling.hpp>

namespace {

[[gnu::always_inline]] inline void Execute(long instructions) {
  asm volatile("1: subs %0, %0, 2\n b.ne 1b" : "+r"(instructions) : : "cc");
}

[[gnu::noinline]] void Small() {
  LUDUS_PROFILE_SCOPE("Small");
  void* volatile block = std::malloc(48);
  std::free(block);
  Execute(100'000);
}

[[gnu::noinline]] void Hot(long instructions) {
  LUDUS_PROFILE_SCOPE("Hot");
  Execute(instructions);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const long hot_instructions = std::strtol(argv[1], nullptr, 10);
  void* volatile first_block = std::malloc(48);  // The allocator sets itself up here, and not in a span.
  std::free(first_block);
  LUDUS_PROFILE_SCOPE("Outer");
  Execute(2'000'000);
  for (int call = 0; call < 10; ++call) Small();
  Hot(hot_instructions);
}
