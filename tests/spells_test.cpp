// How often trend is right on a machine with slow spells, on seeded noise.

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "libtrace/history/trend.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/history.hpp"
#include "tests/support/noise.hpp"

namespace ludus::test {
namespace {

constexpr std::uint32_t kNights = 30;
constexpr std::uint32_t kStepNight = 18;
constexpr int kHistories = 100;

// What the code, or another machine, does to a span's time on a night.
using Factor = std::function<double(std::size_t span, std::uint32_t night)>;

// A third of the nights lie in spells of about three nights. A spell adds about `slowdowns` to the spans' logarithms.
trace::History HistoryWithSpells(const std::vector<double>& slowdowns, const Factor& factor, std::mt19937& random) {
  trace::History history = EmptyHistory(kNights, slowdowns.size());
  bool in_spell = false;
  for (std::uint32_t night = 0; night < kNights; ++night) {
    if (random() % (in_spell ? 3 : 5) == 0) in_spell = !in_spell;
    const double depth = in_spell ? 1 + 0.2 * Normal(random) : 0;
    for (std::size_t span = 0; span < slowdowns.size(); ++span) {
      const double log = slowdowns[span] * depth * (1 + 0.05 * Normal(random)) + 0.01 * Normal(random);
      history.series[span].observations.push_back({1e6 * factor(span, night) * std::exp(log), 2e4, night});
    }
  }
  return history;
}

// In how many of the seeded histories each thing happens.
struct Tally {
  int placed = 0;  // The first span has a step within one night of kStepNight.
  int held = 0;    // Its interval holds the true size.
  int other = 0;   // There is any other step.
  int recent = 0;
  int spells = 0;
};

Tally TallyOf(const std::vector<double>& slowdowns, const Factor& factor) {
  std::mt19937 random(1);
  const double size = factor(0, kStepNight) / factor(0, kStepNight - 1) - 1;
  Tally tally;
  for (int trial = 0; trial < kHistories; ++trial) {
    const trace::History history = HistoryWithSpells(slowdowns, factor, random);
    const trace::Trend trend = trace::FindTrend(history, false);
    const auto is_planted = [&](const trace::Change& step) {
      return size != 0 && step.metric().name == "0" && step.index + 1 >= kStepNight && step.index <= kStepNight + 1;
    };
    if (const auto step = std::ranges::find_if(trend.steps, is_planted); step != trend.steps.end()) {
      ++tally.placed;
      tally.held += step->low <= size && step->high >= size ? 1 : 0;
    }
    tally.other += std::ranges::all_of(trend.steps, is_planted) ? 0 : 1;
    tally.recent += trend.recent.empty() ? 0 : 1;
    tally.spells += trend.spells ? 1 : 0;
  }
  return tally;
}

Factor FirstSpanSlower(double factor, std::uint32_t first, std::uint32_t end = kNights) {
  return [=](std::size_t span, std::uint32_t night) { return span == 0 && night >= first && night < end ? factor : 1; };
}

std::vector<double> FiveSpans() { return {0.5, 0.25, 0.3, 0.02, 0.15}; }

TEST_CASE("spells that slow spans unequally seldom give a step or hide one") {
  const std::vector<double> slowdowns =
      GENERATE(FiveSpans(), std::vector{0.02, 0.25, 0.3, 0.5, 0.15}, std::vector{0.5, 0.25, 0.1},
               std::vector{0.1, 0.25, 0.5}, std::vector{0.2, 0.5});
  CAPTURE(slowdowns);
  CHECK(TallyOf(slowdowns, FirstSpanSlower(1, 0)).other <= 5);
  // A peer must not be taken to get faster because the first span got slower, or the reverse.
  for (const double factor : {1.12, 2.0, 0.5}) {
    CAPTURE(factor);
    const Tally tally = TallyOf(slowdowns, FirstSpanSlower(factor, kStepNight));
    CHECK(tally.placed >= 85);
    CHECK(tally.held >= tally.placed * 85 / 100);
    CHECK(tally.other <= 10);
  }
}

TEST_CASE("a slower machine is seldom a step, although it moves the spans otherwise than its spells do") {
  CHECK(TallyOf(FiveSpans(), [](std::size_t, std::uint32_t night) { return night >= 9 ? 1.4 : 1; }).other <= 10);
}

TEST_CASE("a faster machine later in the history hides no step") {
  const auto factor = [](std::size_t span, std::uint32_t night) {
    return FirstSpanSlower(1.3, kStepNight)(span, night) * (night >= 25 ? 0.75 : 1);
  };
  CHECK(TallyOf({0.3, 0.25, 0.5, 0.02, 0.3}, factor).placed >= 70);
}

TEST_CASE("a step that is soon followed by another is still a step") {
  const auto factor = [](std::size_t span, std::uint32_t night) {
    return FirstSpanSlower(1.3, kStepNight)(span, night) * FirstSpanSlower(1.3, kStepNight + 4)(span, night);
  };
  CHECK(TallyOf(FiveSpans(), factor).placed >= 85);
}

TEST_CASE("the interval allows for peers that step at the same place") {
  const Tally tally = TallyOf({0.2, 0.25, 0.5}, [](std::size_t span, std::uint32_t night) {
    return span < 2 && night >= kStepNight ? 1.5 : 1;
  });
  CHECK(tally.placed >= 70);
  CHECK(tally.held >= tally.placed * 85 / 100);
}

TEST_CASE("steps, noise and a load that slows all spans alike are no spells") {
  const std::vector<double> calm{0, 0, 0};
  const auto two_rise_often = [](std::size_t span, std::uint32_t night) {
    return span < 2 ? std::pow(1.15, night / 6) : 1;
  };
  CHECK(TallyOf(calm, two_rise_often).spells <= 5);
  const auto one_comes_and_goes = [](std::size_t span, std::uint32_t night) {
    return span == 0 && night / 6 % 2 == 1 ? 1.3 : 1;
  };
  CHECK(TallyOf(calm, one_comes_and_goes).spells <= 5);
  std::mt19937 random(2);
  CHECK(TallyOf(calm, [&](std::size_t, std::uint32_t) { return 1 + 0.02 * Normal(random); }).spells <= 10);
  CHECK(TallyOf(calm, [](std::size_t, std::uint32_t night) { return night % 7 < 3 ? 1.3 : 1; }).spells <= 5);
  CHECK(TallyOf(FiveSpans(), FirstSpanSlower(1, 0)).spells >= 90);
}

TEST_CASE("one span's own spell is no step on a machine with spells, unless it is far deeper than they are") {
  CHECK(TallyOf(FiveSpans(), FirstSpanSlower(1.3, 8, 16)).other <= 10);
  CHECK(TallyOf(FiveSpans(), FirstSpanSlower(20, kStepNight, kStepNight + 6)).placed >= 85);
  CHECK(TallyOf({0, 0, 0, 0, 0}, FirstSpanSlower(1.3, kStepNight, kStepNight + 6)).placed >= 95);
}

TEST_CASE("on a machine with spells, four slower captures at the end are recent, and not yet a step") {
  const Tally tally = TallyOf(FiveSpans(), FirstSpanSlower(1.5, kNights - 4));
  CHECK(tally.other <= 10);
  CHECK(tally.recent >= 80);
}

}  // namespace
}  // namespace ludus::test
