// The flight recorder keeps only the time around each hitch.

#include <fmt/format.h>

#include "libtrace/record/flight/windows.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/events.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

using namespace trace;

constexpr std::int64_t kMillisecond = 1'000'000;

// A game of 10 ms frames inside one span, on a made-up clock, under a ring of 400 ms.
class MadeSoak {
 public:
  MadeSoak() : threads_(live_.trace, live_.trace.ProcessOf(live_.Thread("main"))) {
    live_.Add(Kind::kBegin, "Soak", 0);
    TextEvent& capacity = live_.Add(Kind::kCounter, "", 0, 4096);
    capacity.track = live_.trace.InternTrack({.kind = TrackKind::kCounter,
                                              .parent = live_.trace.ProcessOf(capacity.track),
                                              .group = live_.trace.strings.Intern("Capacity")});
    live_.trace.Info(capacity.track).behaviour = Behaviour::kCapacity;
  }

  void Frames(int count, std::int64_t each_ns = 10 * kMillisecond) {
    for (; count > 0; --count) {
      live_.Add(Kind::kFrameMark, "FrameMark", now_).id = ++frames_;
      live_.Add(Kind::kBegin, "Step", now_);
      live_.Add(Kind::kEnd, "Step", now_ += each_ns);
      live_.Number();
      for (Batch batch; live_.Next(batch);) windows_.Add(batch);
      windows_.Advance(now_);
    }
  }

  // The first and last frame number of each window that has been given out so far.
  std::vector<std::pair<int, int>> Take() {
    std::vector<std::pair<int, int>> ranges;
    for (Batch batch; windows_.TakeBatch(batch);) {
      for (const Event& event : batch.events) out.push_back({event, "", batch.run});
    }
    for (const TextEvent& event : out) {
      if (event.kind != Kind::kFrameMark) continue;
      const int number = static_cast<int>(event.id) - 1;
      if (ranges.size() == event.run) ranges.emplace_back(number, number - 1);
      CHECK(number == ++ranges.back().second);
    }
    return ranges;
  }

  // A frame of this length, with SIGUSR1 in its middle.
  void SignalledFrame(std::int64_t ns) {
    live_.Add(Kind::kFrameMark, "FrameMark", now_).id = ++frames_;
    live_.Number();
    for (Batch batch; live_.Next(batch);) windows_.Add(batch);
    windows_.Advance(now_ + ns / 2);
    windows_.Trigger(now_ + ns / 2);
    now_ += ns;
  }

  void Finish() {
    live_.trace.runs[0].wall_ns = now_;
    windows_.Finish();
  }

  Trace kept;
  Events out;

 private:
  MadeTrace live_;
  ThreadTracks threads_;
  Windows windows_{live_.trace, threads_, kept, {400 * kMillisecond, 50 * kMillisecond}};
  std::int64_t now_ = 0;
  std::uint64_t frames_ = 0;
};

using Ranges = std::vector<std::pair<int, int>>;

TEST_CASE("each hitch gets a window at once, and windows that overlap are joined") {
  MadeSoak soak;
  soak.Frames(500);
  CHECK(soak.Take().empty());
  soak.Frames(1, 100 * kMillisecond);
  soak.Frames(1);
  CHECK(soak.Take() == Ranges{{480, 501}});
  soak.Frames(498);
  for (int hitch = 0; hitch < 2; ++hitch) {
    soak.Frames(1, 100 * kMillisecond);
    soak.Frames(24);
  }
  soak.Frames(950);
  soak.Finish();
  CHECK(soak.Take() == Ranges{{480, 511}, {980, 1036}, {1960, 1999}});
  for (std::uint32_t run = 0; run < 3; ++run) {
    CHECK(std::ranges::count_if(soak.out, [&](const TextEvent& event) {
            const bool is_soak = event.kind == Kind::kBegin && soak.kept.strings[event.name] == "Soak";
            return event.run == run && event.time == 0 && (is_soak || event.value == 4096);
          }) == 2);
  }
}

TEST_CASE("a frame that is longer than the ring is kept whole") {
  MadeSoak soak;
  soak.Frames(500);
  soak.Frames(1, 5000 * kMillisecond);
  soak.Frames(500);
  CHECK(soak.Take() == Ranges{{490, 511}});
  CHECK(soak.kept.runs.at(0).unavailable.empty());
}

TEST_CASE("a signal in the midst of a long frame does not lose that frame") {
  MadeSoak soak;
  soak.Frames(500);
  soak.SignalledFrame(5000 * kMillisecond);
  soak.Frames(500);
  CHECK(soak.Take() == Ranges{{500, 511}});
  CHECK(soak.kept.runs.at(0).tags.at("window") == "SIGUSR1");
}

std::vector<Json> WindowsOf(const Shell& shell) { return shell.Summary("capture.sgpt")["runs"].Items(); }

TEST_CASE("a real hitch is kept with its cause, and so is the time before a crash") {
  const Shell shell;
  CHECK(shell
            .Run("ludus-prof record --ring 600ms --trigger-frame 190ms --stacks --waits -- "
                 "hitches soak-and-crash 4 1.5")
            .status == 137);
  const Json summary = shell.Summary("capture.sgpt");
  const std::vector<Json>& windows = summary["runs"].Items();
  REQUIRE(windows.size() >= 2);
  CHECK(windows.front()["signal"].IsNull());
  CHECK(windows.back()["signal"].Int() == 9);
  CHECK(windows.front()["tags"]["window"].String() == "slow frame");
  REQUIRE(summary["processes"].Size() == 1);
  CHECK(summary["processes"].At(0)["wall_ns"].Int() > 4000 * kMillisecond);
  const Json& worst = summary["frames"]["worst"].At(0);
  CHECK(worst["spans"].At(0)["name"].String() == "Stream");
  CHECK(worst["index"].Int() > 20);
  CHECK(summary["spans"].Named("Soak")["clipped"].Int() >= 1);
  CHECK(std::ranges::count(summary["unfinished"].Column(), "Soak") == 1);
  CHECK(summary["counters"].Named("Memory/process.ResidentBytes")["count"].Int() > 10);
  if (summary["stacks"].IsNull()) return Skip("stacks cannot be sampled here");
  CHECK(worst["blocked_ns"].Int() > 150 * kMillisecond);
  CHECK(worst["functions"].At(0)["name"].String() == "WaitForDisk");
}

TEST_CASE("SIGUSR1 writes the ring of an attached program, and a killed recorder leaves that window") {
  const Shell shell;
  shell.Output(R"sh(hitches soak 60 & game=$!; trap 'kill $game' EXIT; sleep 0.3
    ludus-prof record --pid $game --ring 300ms & recorder=$!
    until [ -e capture.sgpt ]; do sleep 0.05; done; sleep 1; kill -USR1 $recorder
    until ludus-prof summarize capture.sgpt 2>/dev/null | grep Stream || ((SECONDS > 40)); do sleep 0.1; done
    kill -KILL $recorder)sh");
  const std::vector<Json> windows = WindowsOf(shell);
  REQUIRE(windows.size() == 1);
  CHECK(windows[0]["wall_ns"].Int() == 300 * kMillisecond);
  CHECK(shell.Summary("capture.sgpt")["frames"]["count"].Int() > 0);
}

TEST_CASE("options that a ring cannot honour are refused") {
  const Shell shell;
  for (const std::string options : {"--trigger-frame 5ms", "--ring 1s --repeat 2", "--ring 0s"})
    CHECK(shell.Run("ludus-prof record " + options + " -- true").status == 2);
}

}  // namespace
}  // namespace ludus::test
