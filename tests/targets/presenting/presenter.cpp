// presenter WAY COUNT: presents COUNT times to a real window. It is built three times: linked to the libraries, loading
// them as it goes (LOADS), and as a plug-in that is linked to them.

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

#define VK_USE_PLATFORM_XLIB_KHR
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <SDL.h>
#include <vulkan/vulkan.h>

#ifdef LOADS
#define FROM(library, name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen(library, RTLD_NOW | RTLD_LOCAL), #name))
#else
#define FROM(library, name) name
#endif
#define GLX(name) FROM("libGL.so.1", name)
#define EGL(name) FROM("libEGL.so.1", name)
#define SDL(name) FROM("libSDL2-2.0.so.0", name)
#define VULKAN(name) FROM("libvulkan.so.1", name)

namespace {

constexpr int kSide = 32;

// Presents once, and says whether that worked.
using Step = std::function<bool()>;

Window OpenWindow(Display* display) {
  const Window window = XCreateSimpleWindow(display, DefaultRootWindow(display), 0, 0, kSide, kSide, 0, 0, 0);
  XMapWindow(display, window);
  XSync(display, False);
  return window;
}

Step ThroughGlx(Display* display, bool by_address) {
  std::array<int, 3> wanted{GLX_RGBA, GLX_DOUBLEBUFFER, 0};
  XVisualInfo* const visual = GLX(glXChooseVisual)(display, DefaultScreen(display), wanted.data());
  if (visual == nullptr) return {};
  XSetWindowAttributes attributes{};
  attributes.colormap = XCreateColormap(display, DefaultRootWindow(display), visual->visual, AllocNone);
  const Window window = XCreateWindow(display, DefaultRootWindow(display), 0, 0, kSide, kSide, 0, visual->depth,
                                      InputOutput, visual->visual, CWColormap | CWBorderPixel, &attributes);
  XMapWindow(display, window);
  if (!GLX(glXMakeCurrent)(display, window, GLX(glXCreateContext)(display, visual, nullptr, True))) return {};
  std::puts(reinterpret_cast<const char*>(GLX(glGetString)(GL_RENDERER)));
  const auto* const name = reinterpret_cast<const GLubyte*>("glXSwapBuffers");
  const auto swap =
      by_address ? reinterpret_cast<decltype(&glXSwapBuffers)>(GLX(glXGetProcAddressARB)(name)) : GLX(glXSwapBuffers);
  return [=] {
    GLX(glClear)(GL_COLOR_BUFFER_BIT);
    swap(display, window);
    return true;
  };
}

Step ThroughEgl(Display* x11, bool with_damage) {
  EGLDisplay display = EGL(eglGetPlatformDisplay)(EGL_PLATFORM_X11_KHR, x11, nullptr);
  const std::array<EGLint, 3> wanted{EGL_SURFACE_TYPE, EGL_WINDOW_BIT, EGL_NONE};
  const std::array<EGLint, 3> version{EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  if (!EGL(eglInitialize)(display, nullptr, nullptr)) return {};
  EGL(eglChooseConfig)(display, wanted.data(), &config, 1, &count);
  EGLSurface surface = EGL(eglCreateWindowSurface)(display, config, OpenWindow(x11), nullptr);
  EGL(eglMakeCurrent)(display, surface, surface, EGL(eglCreateContext)(display, config, nullptr, version.data()));
  if (!with_damage) return [=] { return EGL(eglSwapBuffers)(display, surface) == EGL_TRUE; };
  const auto swap =
      reinterpret_cast<PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC>(EGL(eglGetProcAddress)("eglSwapBuffersWithDamageKHR"));
  return [=] {
    const std::array<EGLint, 4> damage{0, 0, 1, 1};
    return swap(display, surface, damage.data(), 1) == EGL_TRUE;
  };
}

Step ThroughSdl(std::string_view way) {
  SDL(SDL_Init)(SDL_INIT_VIDEO);
  SDL_Window* const window = SDL(SDL_CreateWindow)("", 0, 0, kSide, kSide, way == "sdl-gl" ? SDL_WINDOW_OPENGL : 0);
  if (way == "sdl-gl" && SDL(SDL_GL_CreateContext)(window) != nullptr)
    return [=] { return SDL(SDL_GL_SwapWindow)(window), true; };
  if (way == "sdl-surface" && SDL(SDL_GetWindowSurface)(window) != nullptr)
    return [=] { return SDL(SDL_UpdateWindowSurface)(window) == 0; };
  SDL_Renderer* const renderer = way == "sdl-renderer" ? SDL(SDL_CreateRenderer)(window, -1, 0) : nullptr;
  if (renderer == nullptr) return {};
  return [=] { return SDL(SDL_RenderPresent)(renderer), true; };
}

// The images are shown as they come, with nothing drawn.
Step ThroughVulkan(Display* display) {
  const std::array extensions{VK_KHR_SURFACE_EXTENSION_NAME, VK_KHR_XLIB_SURFACE_EXTENSION_NAME};
  const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .enabledExtensionCount = extensions.size(),
                                           .ppEnabledExtensionNames = extensions.data()};
  VkInstance instance = nullptr;
  if (VULKAN(vkCreateInstance)(&instance_info, nullptr, &instance) != VK_SUCCESS) return {};
  VkPhysicalDevice physical = nullptr;
  std::uint32_t one = 1;
  VULKAN(vkEnumeratePhysicalDevices)(instance, &one, &physical);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  const char* const extension = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  VkDeviceCreateInfo device_info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue_info,
                                 .ppEnabledExtensionNames = &extension};
  // A device without the extension must not seem to have its function.
  VkDevice device = nullptr;
  if (VULKAN(vkCreateDevice)(physical, &device_info, nullptr, &device) != VK_SUCCESS) return {};
  if (VULKAN(vkGetDeviceProcAddr)(device, "vkQueuePresentKHR") != nullptr)
    std::puts("a function without its extension");
  VULKAN(vkDestroyDevice)(device, nullptr);
  device_info.enabledExtensionCount = 1;
  if (VULKAN(vkCreateDevice)(physical, &device_info, nullptr, &device) != VK_SUCCESS) return {};
  const VkXlibSurfaceCreateInfoKHR surface_info{
      .sType = VK_STRUCTURE_TYPE_XLIB_SURFACE_CREATE_INFO_KHR, .dpy = display, .window = OpenWindow(display)};
  VkSwapchainCreateInfoKHR chain_info{.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                      .minImageCount = 3,
                                      .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
                                      .imageExtent = {kSide, kSide},
                                      .imageArrayLayers = 1,
                                      .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                      .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR,
                                      .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                                      .presentMode = VK_PRESENT_MODE_FIFO_KHR};
  VULKAN(vkCreateXlibSurfaceKHR)(instance, &surface_info, nullptr, &chain_info.surface);
  VkSwapchainKHR chain = nullptr;
  if (VULKAN(vkCreateSwapchainKHR)(device, &chain_info, nullptr, &chain) != VK_SUCCESS) return {};
  const VkSemaphoreCreateInfo semaphore_info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
  VkSemaphore ready = nullptr;
  VULKAN(vkCreateSemaphore)(device, &semaphore_info, nullptr, &ready);
  VkQueue queue = nullptr;
  VULKAN(vkGetDeviceQueue)(device, 0, 0, &queue);
  return [=] {
    std::uint32_t image = 0;
    VULKAN(vkAcquireNextImageKHR)(device, chain, UINT64_MAX, ready, nullptr, &image);
    const VkPresentInfoKHR info{VK_STRUCTURE_TYPE_PRESENT_INFO_KHR, nullptr, 1, &ready, 1, &chain, &image};
    return VULKAN(vkQueuePresentKHR)(queue, &info) >= VK_SUCCESS && VULKAN(vkQueueWaitIdle)(queue) == VK_SUCCESS;
  };
}

Step Prepare(std::string_view way) {
  if (way.starts_with("sdl")) return ThroughSdl(way);
  XInitThreads();
  Display* const display = XOpenDisplay(nullptr);
  if (display == nullptr) return {};
  if (way.starts_with("glx")) return ThroughGlx(display, way == "glx-address");
  return way.starts_with("egl") ? ThroughEgl(display, way == "egl-damage") : ThroughVulkan(display);
}

}  // namespace

int main(int count, char** words) {
  if (count == 4) {  // presenter PLUG-IN WAY COUNT
    void* const plugin = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    return plugin != nullptr ? reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "main"))(3, words + 1) : 2;
  }
  const Step present = count == 3 ? Prepare(words[1]) : Step();
  if (!present) return 2;
  for (int left = std::atoi(words[2]); left > 0; --left) {
    if (!present()) return 1;
  }
  std::fflush(stdout);
  std::_Exit(0);  // A driver's threads may still be at work.
}
