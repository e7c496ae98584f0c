#include <dlfcn.h>

#include <tracy/TracyC.h>

int main(int argc, char** argv) {
  static char blocks[2];
  TracyCZone(zone, 1);
  TracyCAlloc(blocks, 1);
  TracyCAlloc(blocks + 1, 2);
  void* const library = dlopen(argv[argc - 1], RTLD_NOW);
  ((void (*)(const void*))dlsym(library, "plugin"))(blocks);
  dlclose(library);
  TracyCZoneEnd(zone);
  return 0;
}
