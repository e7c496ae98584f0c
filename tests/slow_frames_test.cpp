// A slow frame's explanation adds up, on its own thread.

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

namespace ludus::test {
namespace {

// 41 frames of 8 ms, in which Step takes 4 ms and Draw 2 ms. In frame 20 these take longer, and `more` is added.
struct Game {
  double step_us = 0;
  int outside_us = 0;
  int draws = 1;
  std::string more{};

  static constexpr int kSlowFrameAt = 20 * 8000;

  [[nodiscard]] std::string Json() const {
    std::string events = more + R"({"ph":"M","name":"thread_name","tid":1,"args":{"name":"main"}})";
    double now = 0;
    for (int frame = 0; frame <= 41; ++frame) {
      const double step = 4000 + (frame == 20 ? step_us : 0);
      events += fmt::format(R"(,{{"ph":"i","name":"FrameMark","tid":1,"ts":{0}}})"
                            R"(,{{"ph":"X","name":"Step","tid":1,"ts":{0},"dur":{1}}})",
                            now, step);
      for (int draw = 0; draw < draws; ++draw) {
        events += fmt::format(R"(,{{"ph":"X","name":"Draw","tid":1,"ts":{},"dur":{}}})",
                              now + step + draw * 2000.0 / draws, 2000.0 / draws);
      }
      now += step + 4000 + (frame == 20 ? outside_us : 0);
    }
    return R"({"stackFrames":{"1":{"name":"Load"},"2":{"name":"Mix"}},"traceEvents":[)" + events + "]}";
  }
};

Json WorstOf(const Shell& shell, const Game& game) {
  shell.Write("game.json", game.Json());
  return shell.Summary("game.json")["frames"]["worst"].At(0);
}

std::string Span(const char* name, int thread, int after_us, int duration_us) {
  return fmt::format(R"({{"ph":"X","name":"{}","tid":{},"ts":{},"dur":{}}},)", name, thread,
                     Game::kSlowFrameAt + after_us, duration_us);
}

TEST_CASE("time outside any span is the cause, with the function that was sampled, and trivial growth is not") {
  const Shell shell;
  Game game{.step_us = 0.5, .outside_us = 1'000'000};
  for (int sample = 0; sample < 100; ++sample) {
    for (const int thread : {1, 2}) {
      game.more += fmt::format(R"({{"ph":"P","tid":{},"ts":{},"sf":{}}},)", thread,
                               Game::kSlowFrameAt + 7000 + sample * 10'000, thread == 1 && sample >= 5 ? 1 : 2);
    }
  }
  const Json worst = WorstOf(shell, game);
  CHECK(worst["thread"].String() == "main");
  CHECK(worst["spans"].Size() == 0);
  CHECK(worst["outside_spans_ns"].Int() == 1'002'000'000);
  CHECK(worst["typical_outside_spans_ns"].Int() == 2'000'000);
  CHECK(worst["functions"].Text() ==
        R"([{"name":"Load","type":"cpu","weight":95},{"name":"Mix","type":"cpu","weight":5}])");
  CHECK(Contains(shell.Output("ludus-prof summarize game.json"), "outside any span +1.00 s; sampled in Load (95%)"));
  CHECK(shell.Summary("<(ludus-prof convert game.json)")["frames"]["worst"].At(0).Text() == worst.Text());
}

TEST_CASE("the frame's own thread comes first and adds up, however many spans it has") {
  const Shell shell;
  const int draws = GENERATE(1, 4000);
  const Json worst = WorstOf(shell, {.step_us = 10'000,
                                     .outside_us = 5000,
                                     .draws = draws,
                                     .more = Span("Stream", 2, 100, 20'000) + Span("Sleep", 3, 22'000, 2'000'000)});
  CHECK(worst["spans"].Column() == Strings{"Step", "Stream"});
  CHECK(worst["spans"].Column("thread") == Strings{"main", "0/2"});
  CHECK(worst["spans"].At(0)["grew_ns"].Int() + worst["outside_spans_ns"].Int() -
            worst["typical_outside_spans_ns"].Int() ==
        worst["duration_ns"].Int() - worst["typical_ns"].Int());
}

TEST_CASE("a frame has no rise of a series if part of it was read together with an earlier frame's") {
  const Shell shell;
  std::string json = "[";
  for (const int time : {0, 100, 200, 300}) json += fmt::format(R"({{"ph":"i","name":"FrameMark","ts":{}}},)", time);
  for (const auto& [time, bytes] : {std::pair(10, 0), {210, 500}, {220, 500}})
    json += fmt::format(R"({{"ph":"C","name":"Memory/a","ts":{},"args":{{"AllocatedBytes":{}}}}},)", time, bytes);
  json.back() = ']';
  shell.Write("game.json", json);
  CHECK(!Contains(shell.Summary("game.json --per-frame")["frames"].At(2)["deltas"].Text(), ":0"));
}

TEST_CASE("a background sleep is no cause, even under the name of a span of the frame's thread") {
  const Shell shell;
  const Json worst = WorstOf(shell, {.step_us = 10'000, .more = Span("Draw", 2, 17'000, 2'000'000)});
  CHECK(worst["spans"].Column() == Strings{"Step"});
}

}  // namespace
}  // namespace ludus::test
