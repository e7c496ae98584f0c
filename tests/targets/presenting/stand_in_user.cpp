// stand-in-user CASE [ARGUMENT]: presents through the stand-in for SDL 3, in ways that a real window would add nothing
// to.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "ludus/probe.h"

extern "C" {
extern int presents;
extern void (*during_present)();
bool SDL_GL_SwapWindow(void* window);
[[gnu::weak]] unsigned eglSwapBuffers(void*, void*);  // Nothing defines it.
[[gnu::weak]] void glXSwapBuffers(void*, unsigned long);
}

namespace {

std::array<char, 2> windows;

void Present(int count, std::size_t window = 0) {
  for (; count > 0; --count) {
    errno = EDOM;
    if (!SDL_GL_SwapWindow(&windows.at(window)) || errno != EDOM) std::exit(1);
  }
}

// Prints all that a program can learn from dlsym. `path` is a second copy of the stand-in, which is loaded locally.
void AskForSymbols(const char* path) {
  void* const local = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const auto from_library = reinterpret_cast<void* (*)(void*, const char*)>(dlsym(local, "FindFromLibrary"));
  const auto show = [](const char* name, const void* found) {
    const char* const error = dlerror();
    std::printf("%s %s, %s\n", name, found != nullptr ? "found" : "missing", error != nullptr ? error : "no error");
  };
  for (void* const handle : {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW), local}) {
    for (const char* const name :
         {"eglSwapBuffers", "eglGetProcAddress", "SDL_RenderPresent", "glXSwapBuffers", "vkQueuePresentKHR",
          "vkGetInstanceProcAddr", "ludus_mark_frame", "FindFromLibrary", "dlsym", "getpid", "nothing"}) {
      show(name, dlsym(handle, name));
      show(name, from_library(handle, name));
    }
  }
  std::printf("weak: %d %d\n", eglSwapBuffers != nullptr, glXSwapBuffers != nullptr);
}

// Each way of finding a function gives one present, to the right copy of the library.
int PresentByLookUp(const char* path) {
  void* const local = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  for (void* const handle : {RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_NOW), local, local})
    reinterpret_cast<decltype(&SDL_GL_SwapWindow)>(dlsym(handle, "SDL_GL_SwapWindow"))(windows.data());
  return presents == 3 && *static_cast<int*>(dlsym(local, "presents")) == 2 ? 0 : 1;
}

// As an error handler of Xlib's may.
void JumpOutOfPresent() {
  static std::jmp_buf back;
  during_present = [] { std::longjmp(back, 1); };
  if (setjmp(back) == 0) Present(1);
  during_present = nullptr;
}

[[gnu::noinline]] void PresentFromDeeper(int count) {
  std::array<volatile char, 4096> locals;
  for (volatile char& byte : locals) byte = 0;
  Present(count);
  locals[0] = 1;
}

void Work(int steps) {
  for (volatile int step = 0; step < steps;) step = step + 1;
}

void TimePresents(int count) {
  Present(1);
  const auto start = std::chrono::steady_clock::now();
  Present(count);
  std::printf("%f\n",
              std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view name = count > 1 ? words[1] : "";
  const char* const argument = count > 2 ? words[2] : "0";
  const int number = std::atoi(argument);
  if (name == "look-up") return PresentByLookUp(argument);
  if (name == "ask") AskForSymbols(argument);
  if (name == "time") TimePresents(number);
  if (name == "refused") return SDL_GL_SwapWindow(nullptr) ? 1 : 0;
  if (name.starts_with("jump")) JumpOutOfPresent();
  if (name == "jump" || name == "present") Present(number);
  if (name == "jump-then-deeper") PresentFromDeeper(number);
  if (name == "replace-window") Present(20, 0), Present(20, 1);
  for (int round = 0; name == "two-windows" && round < 20; ++round) Present(1, 0), Present(1, 1);
  for (int frame = 0; name == "paced" && frame != number; ++frame) usleep(frame == 20 ? 500'000 : 1000), Present(1);
  for (int frame = 0; name == "work" && frame < 10; ++frame) Work(number), Present(1);
  if (name == "fork") {
    Present(3);
    const pid_t child = fork();
    Present(5);
    if (child != 0) wait(nullptr);
  }
  if (name == "own-marks") {  // After so many presents without any, two presents to each mark.
    Present(number);
    if (number >= 10) std::getchar();
    for (int frame = 0; frame < 10; ++frame) {
      ludus_mark_frame();
      ludus_begin("Draw");
      Present(2);
      ludus_finish("Draw");
    }
  }
  return 0;
}
