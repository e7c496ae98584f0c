// Who allocated, who leaked, and who held the peak.

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

constexpr std::int64_t kLeakedBytes = 25 * 4000 * 100;
constexpr std::int64_t kMeshBytes = 25 * 4000 * 300;

std::int64_t WeightOf(const Shell& shell, const std::string& type, const std::string& function) {
  return shell.Summary("capture.sgpt --weight " + type)["functions"].Named(function)["total_weight"].Int();
}

std::int64_t SumOf(const Shell& shell, const std::string& type) {
  const Json summary = shell.Summary("capture.sgpt --weight " + type);
  std::int64_t sum = 0;
  for (const Json& function : summary["functions"].Items()) sum += function["self_weight"].Int();
  return sum;
}

TEST_CASE("with every allocation taken, each function has its exact bytes, and no frame pointers are needed") {
  const Shell shell;
  shell.Output("ludus-prof record --heap=stacks --heap-interval 1 -- hitches allocate");
  CHECK(WeightOf(shell, "allocated", "BuildMeshes") == kMeshBytes);
  CHECK(WeightOf(shell, "allocated", "LeakTextures") == kLeakedBytes);
  CHECK(WeightOf(shell, "leaked", "LeakTextures") == kLeakedBytes);
  CHECK(WeightOf(shell, "leaked", "main") == kLeakedBytes);
  CHECK(WeightOf(shell, "peak", "UnpackLevel") == 30 << 20);
  CHECK(WeightOf(shell, "peak", "LeakTextures") == 2 * 4000 * 100);
  const Json summary = shell.Summary("capture.sgpt");
  CHECK(summary["weight"].Text() == R"({"type":"allocated","unit":"bytes","types":["allocated","leaked","peak"]})");
  CHECK(summary["stacks"]["caller_unknown"].Int() == 0);
  CHECK(Contains(shell.Output("ludus-prof convert capture.sgpt --weight leaked --to folded"),
                 fmt::format(";LeakTextures {}\n", kLeakedBytes)));
  CHECK(Contains(shell.Output("ludus-prof summarize capture.sgpt --weight peak --format html"), "UnpackLevel"));
  if (!HasPeer("go")) return;
  shell.Output("ludus-prof convert capture.sgpt -o heap.pb.gz");
  CHECK(
      Contains(shell.Output("HOME=$PWD go tool pprof -top -unit B -sample_index leaked heap.pb.gz | grep LeakTextures"),
               fmt::format("{}B", kLeakedBytes)));
}

TEST_CASE("sampled weights are unbiased, and the totals stay exact") {
  const Shell shell;
  const std::string interval = GENERATE("", "--heap-interval 400", "--heap-interval 16K");
  CAPTURE(interval);
  shell.Output("ludus-prof record --heap=stacks " + interval + " -- hitches allocate");
  CHECK(std::abs(WeightOf(shell, "leaked", "LeakTextures") - kLeakedBytes) < kLeakedBytes / 25);
  CHECK(std::abs(WeightOf(shell, "allocated", "BuildMeshes") - kMeshBytes) < kMeshBytes / 25);
  shell.Output("ludus-prof record --heap -o plain.sgpt -- hitches allocate");
  const auto allocated = [&](const char* capture) {
    return shell.Summary(capture)["counters"].Named("Memory/heap.AllocatedBytes")["last"].Int();
  };
  CHECK(allocated("capture.sgpt") == allocated("plain.sgpt"));
}

TEST_CASE("by default the interval grows, so that a long run is only sampled") {
  const Shell shell;
  shell.Output("ludus-prof record --heap=stacks -- heap-target malloc-loop 3000000");
  const std::int64_t exact =
      shell.Summary("capture.sgpt")["counters"].Named("Memory/heap.AllocatedBytes")["last"].Int();
  CHECK(std::abs(SumOf(shell, "allocated") - exact) < exact / 100);
  const auto is_exact = [&](const char* type, const char* series) {
    return SumOf(shell, type) == shell.Summary("capture.sgpt")["counters"].Named(series)["last"].Int();
  };
  CHECK(!(is_exact("allocated", "Memory/heap.AllocatedBytes") && is_exact("leaked", "Memory/heap.LiveRequestedBytes")));
}

TEST_CASE("the samples add up to the accounts through every function, threads and forks") {
  const Shell shell;
  const std::string mode = GENERATE("family", "threads", "spawn");
  CAPTURE(mode);
  shell.Output("ludus-prof record --heap=stacks --heap-interval 1 -- heap-target " + mode);
  const Json counters = shell.Summary("capture.sgpt")["counters"];
  CHECK(SumOf(shell, "allocated") == counters.Named("Memory/heap.AllocatedBytes")["last"].Int());
  if (mode != "family") return;
  CHECK(SumOf(shell, "leaked") == counters.Named("Memory/heap.LiveRequestedBytes")["last"].Int());
  CHECK(SumOf(shell, "peak") == counters.Named("Memory/heap.PeakRequestedBytes")["last"].Int());
}

TEST_CASE("the stacks survive SIGKILL") {
  const Shell shell;
  CHECK(shell.Run("ludus-prof record --heap=stacks --heap-interval 1 -- hitches allocate-and-crash").status == 137);
  CHECK(WeightOf(shell, "leaked", "LeakTextures") == kLeakedBytes);
}

TEST_CASE("a program that uses musl gets its stacks") {
  if (!HasPeer("musl-gcc")) return;
  const Shell shell;
  shell.Write("leak.c",
              "#include <stdlib.h>\nvoid* Leak(void) { return malloc(123456); }\n"
              "int main(void) { return Leak() == 0; }\n");
  shell.Output("musl-gcc -Wl,--eh-frame-hdr leak.c -o leak && ludus-prof record --heap=stacks -- ./leak");
  CHECK(WeightOf(shell, "leaked", "main") == 123456);
}

TEST_CASE("a stack that the program made itself is not read past its end, and the loader may be the command") {
#if defined(__x86_64__)
  const Shell shell;
  shell.Write("fiber.c", R"(#include <stdlib.h>
    #include <sys/mman.h>
    void* volatile kept;
    void Job(void) { kept = malloc(54321); }
    __attribute__((noinline)) void Switch(char* top) {
      volatile char room[2000];
      room[0] = 0;
      asm volatile("mov %%rsp,%%rbx; mov %0,%%rsp; call Job; mov %%rbx,%%rsp" : : "r"(top)
                   : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
    }
    int main(void) {
      char* stack = mmap(0, 1 << 17, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      mprotect(stack + (1 << 16), 1 << 16, PROT_NONE);
      Switch(stack + (1 << 16));
    })");
  shell.Output("cc -O1 fiber.c -o fiber && ludus-prof record --heap=stacks -- /lib64/ld-linux-x86-64.so.2 ./fiber");
  CHECK(WeightOf(shell, "leaked", "Job") == 54321);
#else
  Skip("its fiber is written for x86-64");
#endif
}

TEST_CASE("diff names the owner of a new leak") {
  const Shell shell;
  shell.Write("cache.cpp", R"(#include <string>
    void Cache(bool leaks) { auto* text = new std::string(5000, 'x'); if (!leaks) delete text; }
    int main(int count, char**) { for (int turn = 0; turn < 1000; ++turn) Cache(count > 1); })");
  shell.Output("c++ -g cache.cpp -o cache");
  const Outcome outcome =
      shell.Run("ludus-prof diff --run --runs 1 --heap=stacks --format json ./cache './cache leak'");
  CHECK(Json::Parse(outcome.out)["blame"].Text() == R"(["Cache"])");
}

TEST_CASE("diff names the function that allocates more, from a baseline too") {
  const Shell shell;
  shell.Output(
      "ludus-prof record --heap=stacks -o - -- hitches allocate | ludus-prof convert --baseline - -o base.sgpt;"
      "ludus-prof record --heap=stacks -o same.sgpt -- hitches allocate;"
      "ludus-prof record --heap=stacks -o head.sgpt -- hitches allocate 5000");
  CHECK(shell.Parsed("ludus-prof diff --exact-only base.sgpt same.sgpt --format json")["allocators"].Size() == 0);
  const Outcome outcome = shell.Run("ludus-prof diff --exact-only base.sgpt head.sgpt --format json");
  CHECK(outcome.status == 1);
  const Json report = Json::Parse(outcome.out);
  CHECK(report["blame"].Text() == R"(["BuildMeshes"])");
  CHECK(std::abs(report["allocators"].At(0)["gained_weight"].Real() - kMeshBytes / 4.0) < kMeshBytes / 100.0);
  CHECK(Contains(shell.Run("ludus-prof diff --exact-only base.sgpt head.sgpt").out, "Functions that allocate more"));
}

TEST_CASE("options that would do nothing are refused") {
  const Shell shell;
  for (const std::string options : {"--heap=all", "--heap --heap-interval 1", "--heap=stacks --heap-interval 0"})
    CHECK(shell.Run("ludus-prof record " + options + " -- true").status == 2);
  shell.Output("ludus-prof record --heap=stacks -- sample-game --frames 3");
  CHECK(shell.Run("ludus-prof convert capture.sgpt --frames 1 --weight leaked --to folded").status == 2);
}

}  // namespace
}  // namespace ludus::test
