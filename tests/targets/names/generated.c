// Runs a loop that it has copied into memory of its own, and lists that in its map only as it ends, as Java does.
// With one argument, it writes no map. With two, its map names other code.

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) static void Spin(void) {
  for (volatile long step = 0; step < 60000000; ++step) {
  }
}

int main(int count, char** words) {
  enum { kBytes = 128 };
  char* code = mmap(0, kBytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, Spin, kBytes);
  __builtin___clear_cache(code, code + kBytes);
  ((void (*)(void))code)();
  if (count == 2) return 0;
  if (count == 3) code += kBytes;
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  fprintf(fopen(path, "w"), "%lx %x long App.churn(long)\n", (unsigned long)code, kBytes);
  puts(path);
}
