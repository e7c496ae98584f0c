// record --hook-frames: on real windows under a private Xvfb, and through a stand-in library where none is needed.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

constexpr const char* kRecord = "ludus-prof record -q --hook-frames ";
constexpr const char* kPrograms = "$(dirname \"$(command -v ludus-prof)\")";

class PrivateDisplay {
 public:
  PrivateDisplay() {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const std::string descriptor = std::to_string(ends[1]);
    if ((server_ = fork()) == 0) {
      prctl(PR_SET_PDEATHSIG, SIGTERM);
      execlp("Xvfb", "Xvfb", "-displayfd", descriptor.c_str(), "-screen", "0", "64x64x24", "-nolisten", "tcp",
             "-noreset", nullptr);
      _exit(127);
    }
    close(ends[1]);
    for (char digit = 0; read(ends[0], &digit, 1) == 1 && digit != '\n';) number_ += digit;
    close(ends[0]);
    REQUIRE(!number_.empty());
  }
  PrivateDisplay(const PrivateDisplay&) = delete;
  PrivateDisplay& operator=(const PrivateDisplay&) = delete;
  ~PrivateDisplay() {
    kill(server_, SIGTERM);
    waitpid(server_, nullptr, 0);
  }

  // Words to put before a command, so that it draws here with Mesa's software drivers.
  [[nodiscard]] std::string Settings() const {
    return fmt::format(
        "DISPLAY=:{} SDL_VIDEODRIVER=x11 DBUS_SESSION_BUS_ADDRESS=disabled: LIBGL_ALWAYS_SOFTWARE=1 "
        "MESA_SHADER_CACHE_DISABLE=true VK_ICD_FILENAMES=$(ls /usr/share/vulkan/icd.d/lvp_icd*.json | tail -1) ",
        number_);
  }

 private:
  pid_t server_ = 0;
  std::string number_;
};

std::int64_t FramesIn(const Json& summary) { return summary["frames"].IsNull() ? 0 : summary["frames"]["count"].Int(); }

// The capture has so many calls of this function, no other span, and one frame fewer.
void CheckPresents(const Shell& shell, const std::string& function, std::int64_t count) {
  const Json summary = shell.Summary("capture.sgpt");
  REQUIRE(summary["spans"].Column() == Strings{function});
  CHECK(summary["spans"].Named(function)["count"].Int() == count);
  CHECK(FramesIn(summary) == count - 1);
}

std::string WhyMissing(const Shell& shell, const std::string& what) {
  const Json summary = shell.Summary("capture.sgpt");
  const Strings names = summary["unavailable"].Column();
  return std::count(names.begin(), names.end(), what) > 0 ? summary["unavailable"].Named(what)["reason"].String() : "";
}

TEST_CASE("each present to a real window is one frame") {
  if (!HasPeer("Xvfb") || !HasPeer("presenter")) return;
  const Shell shell;
  const PrivateDisplay display;
  const auto check = [&](const std::string& settings, const std::string& program, const std::string& function) {
    INFO(settings + program);
    Outcome outcome = shell.Run(display.Settings() + settings + kRecord + "-- " + program + " 12");
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(!Contains(outcome.err, "ludus"));
    CheckPresents(shell, function, 12);
    return outcome;
  };
  const std::string plugin = fmt::format("presenter-loading {}/libpresenter-plugin.so ", kPrograms);
  for (const auto& [way, function] :
       std::vector<std::pair<std::string, std::string>>{{"glx", "glXSwapBuffers"},
                                                        {"glx-address", "glXSwapBuffers"},
                                                        {"egl", "eglSwapBuffers"},
                                                        {"egl-damage", "eglSwapBuffersWithDamageKHR"},
                                                        {"sdl-gl", "SDL_GL_SwapWindow"},
                                                        {"sdl-renderer", "SDL_RenderPresent"},
                                                        {"sdl-surface", "SDL_UpdateWindowSurface"},
                                                        {"vulkan", "vkQueuePresentKHR"}}) {
    CHECK(!Contains(check("", "presenter " + way, function).out, "without its extension"));
    check("", "presenter-loading " + way, function);
    if (way == "egl" || way == "sdl-gl") check("", plugin + way, function);
  }

  // Zink presents through Vulkan, on a thread of its own.
  const std::string zink = "MESA_LOADER_DRIVER_OVERRIDE=zink GALLIUM_DRIVER=zink ";
  if (Contains(shell.Run(display.Settings() + zink + "presenter glx 1").out, "zink")) {
    check(zink, "presenter glx", "glXSwapBuffers");
  } else {
    Skip("GL on Vulkan: this Mesa cannot run zink on its software driver");
  }

  // The user's layer gives a report when it is loaded, and the user's settings would hide ours.
  const std::string layers =
      "XDG_CONFIG_DIRS=/nowhere VK_IMPLICIT_LAYER_PATH=/nowhere VK_LOADER_LAYERS_DISABLE='~implicit~' "
      "VK_INSTANCE_LAYERS=VK_LAYER_MESA_overlay VK_LAYER_MESA_OVERLAY_CONFIG=no_display,output_file=overlay.csv ";
  check(layers, "presenter vulkan", "vkQueuePresentKHR");
  CHECK(shell.Run("test -e overlay.csv").status == 0);
}

TEST_CASE("a program learns from dlsym and weak symbols what it would alone") {
  const Shell shell;
  shell.Output(fmt::format("cp {}/libstand-in-sdl3.so copy.so", kPrograms));
  const std::string alone = shell.Output("stand-in-user ask ./copy.so");
  CHECK(Contains(alone, "eglSwapBuffers missing, ./copy.so: undefined symbol"));
  CHECK(Contains(alone, "weak: 0 1"));
  for (const std::string heap : {"", "--heap "})
    CHECK(shell.Output(kRecord + heap + "-- stand-in-user ask ./copy.so") == alone);

  shell.Output(kRecord + std::string("-- stand-in-user look-up ./copy.so"));
  CheckPresents(shell, "SDL_GL_SwapWindow", 5);
}

TEST_CASE("a process that presents nothing is left as it was") {
  const Shell shell;
  CHECK(shell.Output(kRecord + std::string("-- ls /proc/self/fd")) ==
        shell.Output("ludus-prof record -q -- ls /proc/self/fd"));
  CHECK(!Contains(shell.Output(fmt::format("readelf -V {}/../lib/libludus-frames.so", kPrograms)), "Version needs"));
  if (!HasPeer("musl-gcc")) return;
  shell.Write("musl.c", "#include <dlfcn.h>\nint main(void) { return dlsym(RTLD_DEFAULT, \"puts\") ? 7 : 1; }\n");
  CHECK(shell.Run(std::string("musl-gcc musl.c -o musl && ") + kRecord + "-- ./musl").status == 7);
}

TEST_CASE("the user's preloaded overlay still sees each present") {
  const Shell shell;
  shell.Write("overlay.c", R"(#define _GNU_SOURCE
    #include <dlfcn.h>
    #include <stdio.h>
    _Bool SDL_GL_SwapWindow(void* window) {
      putchar('x');
      return ((_Bool (*)(void*))dlsym(RTLD_NEXT, "SDL_GL_SwapWindow"))(window);
    })");
  shell.Output("cc -shared -fPIC overlay.c -o overlay.so");
  for (const char* const order : {"$LD_PRELOAD:./overlay.so", "./overlay.so:$LD_PRELOAD"}) {
    CHECK(shell.Output(fmt::format("{} -- sh -c 'LD_PRELOAD={} stand-in-user present 4'", kRecord, order)) == "xxxx");
    INFO(order);
    CheckPresents(shell, "SDL_GL_SwapWindow", 4);
  }
}

TEST_CASE("presents are followed through failures, launchers and forks") {
  const Shell shell;
  const auto record = [&](const std::string& command) { shell.Output(kRecord + ("-- " + command)); };
  record("stand-in-user refused");
  CheckPresents(shell, "SDL_GL_SwapWindow", 1);
  for (const std::string way : {"jump", "jump-then-deeper"}) {
    record("stand-in-user " + way + " 6");
    CHECK(FramesIn(shell.Summary("capture.sgpt")) == 5);
  }
  record("sh -c 'cd /; env stand-in-user present 9; true'");
  CheckPresents(shell, "SDL_GL_SwapWindow", 9);
  record("stand-in-user fork");
  CHECK(FramesIn(shell.Summary("capture.sgpt")) == (8 - 1) + (5 - 1));

  record("stand-in-user replace-window");
  CHECK(WhyMissing(shell, "frame times of each window").empty());
  record("stand-in-user two-windows");
  CheckPresents(shell, "SDL_GL_SwapWindow", 40);
  CHECK(Contains(WhyMissing(shell, "frame times of each window"), "several windows"));
}

TEST_CASE("the output tells presents from frames") {
  const Shell shell;
  const std::string rule = "N presents give N - 1 frames";
  CHECK(Contains(shell.Run("ludus-prof record --hook-frames -- stand-in-user present 20").err, "  20 presents\n"));
  const std::string text = shell.Output("ludus-prof summarize capture.sgpt");
  CHECK((Contains(text, " 19 frames") && Contains(text, rule)));

  const std::string closing = shell.Run("ludus-prof record --hook-frames -- stand-in-user-probed own-marks 0").err;
  CHECK(Contains(closing, "  30 spans\n  20 presents\n"));
  CHECK(!Contains(shell.Output("ludus-prof summarize capture.sgpt"), rule));
}

TEST_CASE("a probe that the recorder finds half made is not taken for a broken one") {
  const Shell shell;
  shell.Write("slow.c", R"(#include <sys/syscall.h>
    #include <unistd.h>
    int ftruncate(int file, off_t size) {
      const int result = syscall(SYS_ftruncate, file, size);
      write(1, "held up", 7);
      usleep(300000);
      return result;
    })");
  shell.Output("cc -w -shared -fPIC slow.c -o slow.so");
  const Outcome outcome =
      shell.Run(kRecord + std::string("-- sh -c 'LD_PRELOAD=$LD_PRELOAD:./slow.so exec stand-in-user present 4'"));
  CHECK(outcome.out == "held up");
  CHECK(outcome.err.empty());
  CheckPresents(shell, "SDL_GL_SwapWindow", 4);
}

TEST_CASE("a program with its own probe has one kind of frame") {
  const Shell shell;
  const auto record = [&](const std::string& rest) {
    shell.Run(kRecord + rest);
    return shell.Summary("capture.sgpt");
  };
  Json summary = record("-- stand-in-user-probed own-marks 0");
  CHECK(FramesIn(summary) == 9);
  CHECK(summary["spans"].Named("Draw")["count"].Int() == 10);
  CHECK(summary["spans"].Named("SDL_GL_SwapWindow")["count"].Int() == 20);
  CHECK(Contains(WhyMissing(shell, "frames at presents"), "marks its own frames"));

  CHECK(FramesIn(record("-- stand-in-user-probed own-marks 3")) == 9);

  // The program makes its first mark once its presents are in the capture.
  shell.Output(fmt::format(R"(rm capture.sgpt
    for try in {{1..300}}; do
      ludus-prof summarize --format json capture.sgpt | jq -e '.frames.count == 11' | grep -q true && break; sleep 0.1
    done | {} -- stand-in-user-probed own-marks 12)",
                           kRecord));
  CHECK(FramesIn(shell.Summary("capture.sgpt")) == 12 + 20 - 1);
  CHECK(Contains(WhyMissing(shell, "the program's own frames"), "presented before"));
  CHECK(FramesIn(record("-- stand-in-user-probed present 7")) == 6);
  CHECK(FramesIn(record("--frame-limit 3 -- stand-in-user-probed paced -1")) == 3);
  CHECK(FramesIn(record("--frame-limit 8 -- stand-in-user-probed own-marks 0")) == 8);
}

TEST_CASE("hooked frames serve the other options and commands") {
  const Shell shell;
  shell.Run(kRecord + std::string("--frame-limit 10 --heap=stacks --stacks --waits -- stand-in-user paced -1"));
  CheckPresents(shell, "SDL_GL_SwapWindow", 11);
  CHECK(shell.Summary("capture.sgpt")["counters"].Named("Memory/heap.AllocationCount")["max"].Int() > 0);
  CHECK(Contains(shell.Output("ludus-prof stats capture.sgpt"), "SDL_GL_SwapWindow"));

  shell.Output(kRecord + std::string("--ring 100ms --trigger-frame 450ms -- stand-in-user paced 30"));
  const Json windows = shell.Summary("capture.sgpt");
  CHECK(Contains(windows["runs"].At(0)["tags"]["window"].String(), "frame"));
  CHECK(windows["frames"]["max_ns"].Int() >= 500'000'000);

  const Outcome diff = shell.Run(
      "ludus-prof diff --run --runs 2 --hook-frames --frame-limit 5 --save runs "
      "'stand-in-user paced -1' 'stand-in-user paced -1'");
  CHECK(diff.status != 2);
  CHECK(FramesIn(shell.Summary("runs/head.sgpt")) == 2 * 5);

  // The time between presents is the program's too, so the presents are neither its total nor to blame.
  const Outcome slower = shell.Run(
      "ludus-prof diff --run --runs 10 --hook-frames --format json 'stand-in-user work 1' 'stand-in-user work "
      "3000000'");
  CHECK(slower.status == 1);
  CHECK(Json::Parse(slower.out)["net"]["name"].String() == "process.cpu");
  CHECK(!Contains(slower.out, "SDL_GL_SwapWindow"));

  const Outcome attached = shell.Run(kRecord + std::string("--pid $$"));
  CHECK((attached.status == 2 && Contains(attached.err, "cannot take --pid")));
}

TEST_CASE("a run with no present says so, and why") {
  const Shell shell;
  // The program goes on until it has been told.
  shell.Write("wait",
              "for try in $(seq 300); do grep -q recording.goes.on $1 && exit; sleep 0.1; done; touch untold\n");
  shell.Output(fmt::format(R"(ludus-prof diff --run --runs 2 --hook-frames 'sh wait diff-err' true 2>diff-err &
    {} -- sh wait err 2>err; wait)",
                           kRecord));
  CHECK(shell.Run("test -e untold").status == 1);
  CHECK(Contains(shell.Read("diff-err"), "no present in the first 3 s"));
  CHECK(Contains(shell.Read("err"), "no process was seen to load SDL"));
  CHECK(Contains(WhyMissing(shell, "frames at presents"), "no present was seen"));

  shell.Write("still.c", "int main(void) { return 0; }\n");
  CHECK(Contains(shell.Run(std::string("cc -static still.c -o still && ") + kRecord + "-- ./still").err,
                 "no present was seen; still: it is linked statically"));
  const Outcome dark = shell.Run("ludus-prof diff --run --runs 6 --hook-frames 'stand-in-user present 5' true");
  CHECK(Contains(dark.err, "no present was seen"));
  CHECK(Contains(dark.out, "the head has no frames"));
  CHECK(dark.status != 0);
}

TEST_CASE("a launcher that hides the game is named as the cause") {
  const Shell shell;
  // The recorder knows a graphics library by its name.
  shell.Output(fmt::format("cp {}/libstand-in-sdl3.so libvulkan.so", kPrograms));
  const auto warning = [&](const std::string& launcher) {
    return shell
        .Run(fmt::format("{} -- sh -c 'LD_PRELOAD=$LD_PRELOAD:./libvulkan.so exec {} sleep 0.5'", kRecord, launcher))
        .err;
  };
  CHECK(Contains(warning("env XDG_CONFIG_DIRS=/etc/xdg"), "without our XDG_CONFIG_DIRS; pass that variable"));
  CHECK(Contains(warning("env LUDUS_NO_VULKAN_LAYER=1"), "LUDUS_NO_VULKAN_LAYER turns our layer off"));
  CHECK(Contains(warning("env -i LD_PRELOAD=./libvulkan.so"),
                 "without our LD_PRELOAD, LUDUS_FRAMES_PROBE, LUDUS_PROBE_RECORDER, XDG_CONFIG_DIRS; pass those"));
  CHECK(Contains(shell.Run(kRecord + std::string("-- sh -c 'sleep 2 >/dev/null 2>&1 &'")).err,
                 "no present was seen; the command ended and left a process running"));
}

TEST_CASE("the hooks are found from an install, wherever that is") {
  const Shell shell;
  const auto install = [&](const char* folder) {
    shell.Output(fmt::format(
        R"(cmake -DCMAKE_INSTALL_PREFIX="$PWD/a: place" -DCMAKE_INSTALL_LOCAL_ONLY=1 -P "{}/../{}/cmake_install.cmake")",
        kPrograms, folder));
  };
  const std::string record = "'./a: place/bin/ludus-prof' record --hook-frames -- ";
  install("cmd");
  const Outcome lacking = shell.Run(record + "true");
  CHECK((lacking.status == 125 && Contains(lacking.err, "libludus-frames.so")));
  install("libtrace/target/frames");
  shell.Output(record + "stand-in-user present 3");
  CheckPresents(shell, "SDL_GL_SwapWindow", 3);
  if (!HasPeer("Xvfb") || !HasPeer("presenter")) return;
  const PrivateDisplay display;
  shell.Output(display.Settings() + record + "presenter vulkan 3");
  CheckPresents(shell, "vkQueuePresentKHR", 3);
}

}  // namespace
}  // namespace ludus::test
