// Stands in for SDL 3, with its symbol version, and for the GL below it. It needs no display.

#include <dlfcn.h>

extern "C" {

int presents = 0;
void (*during_present)() = nullptr;

void glXSwapBuffers(void* /*display*/, unsigned long /*window*/) {
  ++presents;
  if (during_present != nullptr) during_present();
}

bool SDL_GL_SwapWindow(void* window) {
  if (window == nullptr) return false;
  glXSwapBuffers(nullptr, reinterpret_cast<unsigned long>(window));
  return true;
}

// What dlsym gives to code in this library.
void* FindFromLibrary(void* handle, const char* name) {
  void* volatile found = dlsym(handle, name);  // So that this is a call, and not a jump.
  return found;
}
}
