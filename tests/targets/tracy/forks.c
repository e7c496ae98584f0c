/* Forks while another thread allocates. Its fork handlers allocate too, and are older than those of the library. */

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracy/TracyC.h>

static void Allocate(void) {
  void* const block = malloc(8);
  TracyCAlloc(block, 8);
  TracyCFree(block);
  free(block);
}

static void Contend(void) {
  static char block;
  TracyCAlloc(&block, 1);
  TracyCFree(&block);
}

static void* KeepContending(void* unused) {
  for (;;) Contend();
  return unused;
}

static void AddHandlers(void) { pthread_atfork(Contend, Allocate, Contend); }
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = AddHandlers;

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, KeepContending, NULL);
  for (int count = 0; count < 50; ++count) {
    int status = 0;
    if (fork() == 0) _exit(0);
    if (wait(&status) < 0 || status != 0) return 1;
  }
  return 0;
}
