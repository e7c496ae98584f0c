/* With NAME, a plug-in that has one zone. Without, a program that runs and unloads each plug-in, on a thread. */

#include <dlfcn.h>
#include <pthread.h>

#include <tracy/TracyC.h>

#ifdef NAME
void run(void) {
  TracyCZoneN(zone, NAME, 1);
  TracyCZoneEnd(zone);
}
#else
static void* RunEach(void* paths) {
  for (char** path = paths; *path != NULL; ++path) {
    void* const library = dlopen(*path, RTLD_NOW);
    ((void (*)(void))dlsym(library, "run"))();
    dlclose(library);
  }
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t thread;
  return argc < 2 || pthread_create(&thread, NULL, RunEach, argv + 1) != 0 || pthread_join(thread, NULL) != 0;
}
#endif
