#include "libtrace/record/frames/frame_hooks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libtrace/base/utf8.hpp"
#include "libtrace/model/presents.hpp"
#include "libtrace/record/process/proc.hpp"
#include "libtrace/target/shared/control.hpp"
#include "libtrace/target/shared/frame_hooks.hpp"

namespace ludus::trace {
namespace {

constexpr const char* kHookProbeName = "libludus-frames-probe.so";
constexpr const char* kLayerFolder = "vulkan/implicit_layer.d";
constexpr const char* kLayerName = "VK_LAYER_LUDUS_frames";
constexpr const char* kLayerSwitch = "LUDUS_NO_VULKAN_LAYER";

constexpr std::int64_t kWarnOfNoPresentAfterNs = 3'000'000'000;
constexpr std::int64_t kFirstLookForCauseNs = 100'000'000;
constexpr std::size_t kMostProcessesLookedAt = 256;

std::string ValueOfVariable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// NAME=VALUE for a list, which keeps what it has now.
std::string WithLast(const char* name, char separator, const std::string& last, const std::string& if_unset = "") {
  std::string list = ValueOfVariable(name);
  if (list.empty()) list = if_unset;
  return fmt::format("{}={}{}", name, list.empty() ? list : list + separator, last);
}

bool HasGraphicsLibrary(const std::string& maps) {
  constexpr std::array kLibraries{"/libSDL2", "/libSDL3", "/libGL.so", "/libGLX", "/libEGL", "/libvulkan"};
  return std::ranges::any_of(kLibraries, [&](const char* name) { return maps.find(name) != std::string::npos; });
}

// In the text of /proc/PID/environ.
std::optional<std::string_view> ValueIn(const std::string& environment, std::string_view name) {
  const std::string key = fmt::format("{}=", name);
  for (std::size_t start = 0; start < environment.size();) {
    const std::string_view variable(&environment[start]);
    if (variable.starts_with(key)) return variable.substr(key.size());
    start += variable.size() + 1;
  }
  return std::nullopt;
}

// What a launcher has done to the variables that the hooks need, if anything.
std::optional<std::string> WhyEnvironmentHides(int pid, const PreloadedLibrary& library, bool has_vulkan) {
  const std::string environment = ReadSmallFile(fmt::format("/proc/{}/environ", pid)).value_or("");
  if (has_vulkan && ValueIn(environment, kLayerSwitch)) return fmt::format("{} turns our layer off", kLayerSwitch);
  std::vector<std::string_view> lost;
  if (library.IsMissingFrom(pid)) lost.emplace_back("LD_PRELOAD");
  // A process that is ending also shows none.
  if (!environment.empty()) {
    for (const char* const name : {frames::kProbeVariable, probe::Invitation::kVariable}) {
      if (!ValueIn(environment, name)) lost.emplace_back(name);
    }
    const std::string_view folders = ValueIn(environment, "XDG_CONFIG_DIRS").value_or("");
    if (has_vulkan && folders.find(library.folder()) == std::string_view::npos) lost.emplace_back("XDG_CONFIG_DIRS");
  }
  if (lost.empty()) return std::nullopt;
  return fmt::format("it was started without our {}; pass {} on to it", fmt::join(lost, ", "),
                     lost.size() == 1 ? "that variable" : "those variables");
}

}  // namespace

class FrameHooks::Watcher final : public Meter {
 public:
  Watcher(FrameHooks& hooks, Subject subject, const ProbeMeter& probes, const std::string& program)
      : hooks_(hooks), subject_(std::move(subject)), probes_(probes) {
    subject_.run.settings[kHookFramesSetting] = "yes";
    if (const auto reason = WhyNoPreload(program))
      Suspect(kUnhooked, ToValidUtf8(program.substr(program.rfind('/') + 1)) + ": " + *reason);
  }

  void Sample(std::int64_t /*time*/, Batch& /*batch*/) override {}

  // Causes are looked for from early on, since the program may be gone by the time that one is needed.
  bool Drain(Batch& /*batch*/) override {
    seen_ = probes_.HasSeenPresent();
    const std::int64_t time = ClockNs() - subject_.run.base_ns;
    if (seen_ || stopped_ || time < next_look_) return false;
    LookForCause();
    next_look_ = time < kWarnOfNoPresentAfterNs ? std::min(2 * time, kWarnOfNoPresentAfterNs) : 2 * time;
    if (time >= kWarnOfNoPresentAfterNs) Warn("no present in the first 3 s, and recording goes on");
    return false;
  }

  void Stop() override {
    stopped_ = true;
    if (!seen_ && !subject_.orphans().empty())
      Suspect(kLeftRunning, "the command ended and left a process running; make it wait for the game, or exec it");
  }

  void Finish(std::int64_t /*time*/, Batch& /*batch*/) override {
    if (seen_) return;
    subject_.run.unavailable.push_back({kFramesAtPresents, "no present was seen; " + cause_});
    Warn("no present was seen");
  }

 private:
  // From the vaguest to the surest.
  enum Evidence : std::uint8_t { kNothing, kNoGraphics, kLeftRunning, kUnhooked, kHookedGraphics, kUnhookedGraphics };

  void Suspect(Evidence evidence, std::string cause) {
    if (evidence <= evidence_) return;
    evidence_ = evidence;
    cause_ = std::move(cause);
  }

  void LookForCause() {
    std::vector<int> pids = TreeOf(subject_.pid, subject_.orphans());
    pids.resize(std::min(pids.size(), kMostProcessesLookedAt));
    Suspect(kNoGraphics,
            "no process was seen to load SDL, GL, EGL or Vulkan; the program may draw in some other way, or hand its "
            "work to a process that was running already");
    for (const int pid : pids) {
      const std::string name = NameOf(pid);
      const std::string maps = ReadSmallFile(fmt::format("/proc/{}/maps", pid)).value_or("");
      const bool draws = HasGraphicsLibrary(maps);
      std::optional<std::string> reason = WhyNoPreload(fmt::format("/proc/{}/exe", pid));
      // One that has no graphics library may only be starting.
      if (!reason && draws)
        reason = WhyEnvironmentHides(pid, hooks_.library_, maps.find("/libvulkan") != std::string::npos);
      if (reason) {
        Suspect(draws ? kUnhookedGraphics : kUnhooked, name + ": " + *reason);
      } else if (draws) {
        Suspect(kHookedGraphics, name +
                                     " has a graphics library, but may be loading, be hidden, draw only off screen, "
                                     "or have loaded that library with RTLD_DEEPBIND");
      }
    }
  }

  void Warn(std::string_view what) {
    if (const auto warn = std::exchange(hooks_.warn_, {})) warn(fmt::format("--hook-frames: {}; {}", what, cause_));
  }

  FrameHooks& hooks_;
  Subject subject_;
  const ProbeMeter& probes_;
  Evidence evidence_ = kNothing;
  std::string cause_ = "the program ended at once; it may have failed to open a display, or not use SDL, GL or Vulkan";
  std::int64_t next_look_ = kFirstLookForCauseNs;
  bool seen_ = false;
  bool stopped_ = false;
};

FrameHooks::FrameHooks(std::function<void(const std::string&)> warn)
    : library_("libludus-frames.so", "hook frames",
               {kHookProbeName, fmt::format("{}/ludus-frames.json", kLayerFolder)}),
      warn_(std::move(warn)) {}

// Every Vulkan loader looks for implicit layers under XDG_CONFIG_DIRS, and loads them beside the layers that the user
// and the program ask for. Newer ones have two settings that would hide ours.
std::vector<std::string> FrameHooks::Variables() const {
  const std::string& folder = library_.folder();
  std::vector<std::string> variables{fmt::format("{}={}/{}", frames::kProbeVariable, folder, kHookProbeName),
                                     WithLast("XDG_CONFIG_DIRS", ':', folder, "/etc/xdg")};
  if (std::getenv("VK_IMPLICIT_LAYER_PATH") != nullptr)
    variables.push_back(WithLast("VK_IMPLICIT_LAYER_PATH", ':', fmt::format("{}/{}", folder, kLayerFolder)));
  if (!ValueOfVariable("VK_LOADER_LAYERS_DISABLE").empty())
    variables.push_back(WithLast("VK_LOADER_LAYERS_ENABLE", ',', kLayerName));
  return variables;
}

std::unique_ptr<Meter> FrameHooks::Watch(const Subject& subject, const ProbeMeter& probes, const std::string& program) {
  return std::make_unique<Watcher>(*this, subject, probes, program);
}

}  // namespace ludus::trace
