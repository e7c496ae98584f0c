#include <sys/mman.h>
#include <vulkan/vk_layer.h>

#include <atomic>
#include <cstring>
#include <new>

#include "libtrace/target/frames/present.hpp"

// A Vulkan layer that passes everything on, and records vkQueuePresentKHR.

namespace ludus::frames {
namespace {

// What lies below us, for one instance or one device.
struct Below {
  VkInstance instance = nullptr;
  PFN_vkGetInstanceProcAddr find_for_instance = nullptr;
  PFN_vkGetDeviceProcAddr find_for_device = nullptr;
  PFN_vkDestroyInstance destroy_instance = nullptr;
  PFN_vkDestroyDevice destroy_device = nullptr;
  PFN_vkQueuePresentKHR present = nullptr;
  bool implements_gl = false;
};

// Entries are used again and never freed, so a present reads the list with no lock. They are not on the program's heap.
class Chains {
 public:
  struct Chain {
    std::atomic<const void*> key{nullptr};
    Below below{};
    Chain* next = nullptr;
  };

  // An entry with no owner yet. Null if there is no memory.
  Chain* Reserve() {
    for (Chain* chain = first_; chain != nullptr; chain = chain->next) {
      if (const void* unused = nullptr; chain->key.compare_exchange_strong(unused, this)) return chain;
    }
    void* const memory = mmap(nullptr, sizeof(Chain), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    auto* const chain = new (memory) Chain{this, {}, first_};
    while (!first_.compare_exchange_weak(chain->next, chain)) continue;
    return chain;
  }

  // The loader begins each object with its table of functions. A queue has its device's, and a physical device has its
  // instance's.
  static const void* KeyOf(const void* object) { return *static_cast<const void* const*>(object); }

  // Vulkan gives a layer no object that the layer did not see created.
  Chain& Of(const void* object) {
    Chain* chain = first_;
    while (chain->key != KeyOf(object)) chain = chain->next;
    return *chain;
  }

  Below Remove(const void* object) {
    Chain& chain = Of(object);
    const Below below = chain.below;
    chain.key = nullptr;
    return below;
  }

 private:
  std::atomic<Chain*> first_{nullptr};
};

constinit Chains chains;

// Takes our link off the list that the loader hands down through the layers.
template <class LoaderInfo>
auto TakeLink(const void* extensions, VkStructureType type) {
  auto* info = static_cast<LoaderInfo*>(const_cast<void*>(extensions));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
    info = static_cast<LoaderInfo*>(const_cast<void*>(info->pNext));
  const auto link = *info->u.pLayerInfo;
  info->u.pLayerInfo = link.pNext;
  return link;
}

bool ImplementsGl(const VkApplicationInfo* application) {
  const char* const engine = application != nullptr ? application->pEngineName : nullptr;
  return engine != nullptr && (IsSameName("mesa zink", engine) || IsSameName("ANGLE", engine));
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  const auto link = TakeLink<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  const PFN_vkGetInstanceProcAddr find = link.pfnNextGetInstanceProcAddr;
  Chains::Chain* const chain = chains.Reserve();
  if (chain == nullptr) return VK_ERROR_OUT_OF_HOST_MEMORY;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  const VkResult result = create(info, allocator, instance);
  if (result == VK_SUCCESS) {
    chain->below = {.instance = *instance,
                    .find_for_instance = find,
                    .destroy_instance = reinterpret_cast<PFN_vkDestroyInstance>(find(*instance, "vkDestroyInstance")),
                    .implements_gl = ImplementsGl(info->pApplicationInfo)};
  }
  chain->key = result == VK_SUCCESS ? Chains::KeyOf(*instance) : nullptr;
  return result;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info, const VkAllocationCallbacks* allocator,
                      VkDevice* device) {
  const auto link = TakeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const PFN_vkGetDeviceProcAddr find = link.pfnNextGetDeviceProcAddr;
  const Below& parent = chains.Of(physical).below;
  Chains::Chain* const chain = chains.Reserve();
  if (chain == nullptr) return VK_ERROR_OUT_OF_HOST_MEMORY;
  const auto create =
      reinterpret_cast<PFN_vkCreateDevice>(link.pfnNextGetInstanceProcAddr(parent.instance, "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, device);
  if (result == VK_SUCCESS) {
    chain->below = {.find_for_device = find,
                    .destroy_device = reinterpret_cast<PFN_vkDestroyDevice>(find(*device, "vkDestroyDevice")),
                    .present = reinterpret_cast<PFN_vkQueuePresentKHR>(find(*device, "vkQueuePresentKHR")),
                    .implements_gl = parent.implements_gl};
  }
  chain->key = result == VK_SUCCESS ? Chains::KeyOf(*device) : nullptr;
  return result;
}

void DestroyInstance(VkInstance instance, const VkAllocationCallbacks* allocator) {
  if (instance != nullptr) chains.Remove(instance).destroy_instance(instance, allocator);
}

void DestroyDevice(VkDevice device, const VkAllocationCallbacks* allocator) {
  if (device != nullptr) chains.Remove(device).destroy_device(device, allocator);
}

// A GL driver that runs on Vulkan may present from a thread of its own, even after the GL call has returned. Its
// presents count only in a process whose GL calls we do not see.
VkResult QueuePresent(VkQueue queue, const VkPresentInfoKHR* info) {
  const Below& below = chains.Of(queue).below;
  if (below.implements_gl ? HasPresentedAboveVulkan() : IsPresentingAboveVulkan()) return below.present(queue, info);
  constexpr FunctionId kFunction = FunctionNamed("vkQueuePresentKHR");
  const Present present(kFunction, info->swapchainCount > 0 ? reinterpret_cast<Register>(info->pSwapchains[0]) : 0);
  return below.present(queue, info);
}

template <class Pointer>
PFN_vkVoidFunction Erased(Pointer function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction FindForDevice(VkDevice device, const char* name);

// A function that is missing below us stays missing.
PFN_vkVoidFunction OursInPlaceOf(PFN_vkVoidFunction theirs, const char* name) {
  if (theirs == nullptr) return nullptr;
  if (IsSameName("vkGetDeviceProcAddr", name)) return Erased(FindForDevice);
  if (IsSameName("vkDestroyDevice", name)) return Erased(DestroyDevice);
  return IsSameName("vkQueuePresentKHR", name) ? Erased(QueuePresent) : theirs;
}

PFN_vkVoidFunction FindForDevice(VkDevice device, const char* name) {
  return OursInPlaceOf(chains.Of(device).below.find_for_device(device, name), name);
}

PFN_vkVoidFunction FindForInstance(VkInstance instance, const char* name) {
  if (IsSameName("vkGetInstanceProcAddr", name)) return Erased(FindForInstance);
  if (IsSameName("vkCreateInstance", name)) return Erased(CreateInstance);
  if (IsSameName("vkDestroyInstance", name)) return Erased(DestroyInstance);
  if (IsSameName("vkCreateDevice", name)) return Erased(CreateDevice);
  if (instance == nullptr) return nullptr;
  return OursInPlaceOf(chains.Of(instance).below.find_for_instance(instance, name), name);
}

}  // namespace

// The layer's manifest names this. Under its usual name, a preloaded library would export it to the whole process.
extern "C" [[gnu::visibility("default")]] VkResult ludus_negotiate_vulkan_layer(VkNegotiateLayerInterface* interface) {
  constexpr std::uint32_t kInterfaceVersion = 2;
  if (interface->loaderLayerInterfaceVersion < kInterfaceVersion) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = kInterfaceVersion;
  interface->pfnGetInstanceProcAddr = FindForInstance;
  interface->pfnGetDeviceProcAddr = FindForDevice;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

}  // namespace ludus::frames
