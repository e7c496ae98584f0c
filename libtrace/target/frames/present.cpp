#include "libtrace/target/frames/present.hpp"

#include <pthread.h>

#include <climits>

#include "libtrace/target/frames/loader.hpp"
#include "libtrace/target/shared/frame_hooks.hpp"
#include "libtrace/target/shared/handover.hpp"
#include "ludus/probe.h"

namespace ludus::frames {
namespace {

// The probe is loaded at the first present. So a launcher's shell, and any other process that draws nothing, gets no
// descriptor and no shared memory from us, and need not have the C library that the probe was built with.
struct LoadedProbe {
  decltype(&ludus_begin_site) begin = nullptr;
  decltype(&ludus_end_site) end = nullptr;
  decltype(&ludus_record_instant) instant = nullptr;
  decltype(&ludus_mark_frame) mark_frame = nullptr;
  std::array<std::uint32_t, kFunctions.size()> sites{};
  std::uint32_t several_windows_site = 0;
};

constinit probe::RecorderLink recorder;
constinit std::array<char, PATH_MAX> probe_path{};
constinit pthread_once_t has_read_environment = PTHREAD_ONCE_INIT;
constinit pthread_once_t has_tried_probe = PTHREAD_ONCE_INIT;
constinit LoadedProbe loaded;

void ReadEnvironment() {
  const probe::KeepErrno keep_errno;
  recorder.Open(probe::Invitation::kVariable);
  if (const char* const path = secure_getenv(kProbeVariable))
    std::strncpy(probe_path.data(), path, probe_path.size() - 1);
}

// Before the program can change its environment, or put itself in a sandbox.
[[gnu::constructor]] void ReadEnvironmentBeforeMain() { pthread_once(&has_read_environment, ReadEnvironment); }

void LoadProbe() {
  ReadEnvironmentBeforeMain();  // Another library's constructor may present.
  if (!recorder.IsInvited() || probe_path[0] == 0) return;
  if (recorder.IsUnderUnknownFilter()) {
    recorder.Report(probe::Failure::kSeccompFilter);
    return;
  }
  void* const library = dlopen(probe_path.data(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    dlerror();
    recorder.Report(probe::LastFailure());
    return;
  }
  const auto find = [library]<class Pointer>(Pointer& pointer, const char* name) {
    pointer = reinterpret_cast<Pointer>(FindQuietly(library, name));
  };
  decltype(&ludus_register_site) register_site = nullptr;
  find(register_site, "ludus_register_site");
  if (register_site == nullptr) return;
  find(loaded.begin, "ludus_begin_site");
  find(loaded.end, "ludus_end_site");
  find(loaded.instant, "ludus_record_instant");
  find(loaded.mark_frame, "ludus_mark_frame");
  for (FunctionId id = 0; id < kFunctions.size(); ++id) {
    if (!kFunctions[id].looks_up) loaded.sites[id] = register_site(kFunctions[id].name, kCategory, nullptr, 0);
  }
  loaded.several_windows_site = register_site(kSeveralWindows, kCategory, nullptr, 0);
}

// The present that this thread is recording, or that an error handler has jumped out of.
struct Outermost {
  const Present* on_stack = nullptr;
  FunctionId function = kNotHooked;
};
[[gnu::tls_model("initial-exec")]] constinit __thread Outermost outermost{};

constinit std::atomic<bool> has_presented_above_vulkan{false};
constinit std::atomic<int> presenting_above_vulkan{0};

void EndOutermost() {
  loaded.end(loaded.sites[outermost.function]);
  if (kFunctions[outermost.function].api != Api::kVulkan) --presenting_above_vulkan;
  outermost = {};
}

// True once: when presents have come back to an earlier window a few times. One that replaces another never does.
bool ProvesSeveralWindows(Register window) {
  constexpr unsigned kReturns = 8;
  static constinit std::atomic<Register> latest{0};
  static constinit std::array<std::atomic<Register>, 16> earlier{};
  static constinit std::atomic<unsigned> changes{0};
  static constinit std::atomic<unsigned> returns{0};
  if (window == latest.load(std::memory_order_relaxed) || returns >= kReturns) return false;
  const bool is_known = std::find(earlier.begin(), earlier.end(), window) != earlier.end();
  earlier[changes++ % earlier.size()] = latest.exchange(window);
  return is_known && ++returns == kReturns;
}

}  // namespace

// After a jump, a later call is either no deeper on the stack, or has most likely written over the seal on its way
// down.
bool Present::IsNested() const {
  const auto outer = reinterpret_cast<std::uintptr_t>(outermost.on_stack);
  return reinterpret_cast<std::uintptr_t>(this) < outer && outermost.on_stack->seal_ == ~outer;
}

Present::Present(FunctionId function, Register window) {
  if (IsNested()) return;
  const probe::KeepErrno keep_errno;
  pthread_once(&has_tried_probe, LoadProbe);
  if (loaded.mark_frame == nullptr) return;
  if (outermost.on_stack != nullptr) EndOutermost();
  seal_ = ~reinterpret_cast<std::uintptr_t>(this);
  outermost = {this, function};
  if (kFunctions[function].api != Api::kVulkan) {
    has_presented_above_vulkan.store(true, std::memory_order_relaxed);
    ++presenting_above_vulkan;
  }
  if (ProvesSeveralWindows(window)) loaded.instant(loaded.several_windows_site);
  loaded.begin(loaded.sites[function]);
}

// The mark comes last, so that a frame holds the present that shows it, with any wait for the display.
Present::~Present() {
  if (outermost.on_stack != this) return;
  const probe::KeepErrno keep_errno;
  EndOutermost();
  loaded.mark_frame();
}

bool HasPresentedAboveVulkan() { return has_presented_above_vulkan; }
bool IsPresentingAboveVulkan() { return presenting_above_vulkan > 0; }

}  // namespace ludus::frames
