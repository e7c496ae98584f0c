#include <algorithm>
#include <cmath>
#include <random>

#include "libtrace/analysis/histogram.hpp"
#include "libtrace/analysis/series/derived.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/glob.hpp"
#include "libtrace/base/number.hpp"
#include "libtrace/base/units.hpp"
#include "tests/support/catch.hpp"

using namespace ludus::trace;

TEST_CASE("decimals are scaled from their digits") {
  CHECK((ParseScaled("9223372036854775.807", 3) == INT64_MAX));
  CHECK((ParseScaled("-9223372036854775.808", 3) == INT64_MIN));
  CHECK(!ParseScaled("9223372036854775.8075", 3));
  CHECK((ParseScaled("-0.0015", 3) == -2));
  CHECK((ParseScaled("0e99999999999999999999", 3) == 0));
  CHECK((ParseScaled("5e-99999999999999999999", 3) == 0));
  for (const char* text : {"", "-", "1.", ".5", "01", "+1", "1e", "1 ", "0x10"}) CHECK(!IsJsonNumber(text));
}

TEST_CASE("numbers keep every digit that 64 bits can") {
  const auto reread = [](const char* text) { return ParseNumber(text).value().ToString(); };
  CHECK(reread("18446744073709551615") == "18446744073709551615");
  CHECK(reread("-9007199254740993.0") == "-9007199254740993");
  CHECK(reread("1.5e3") == "1500");
  CHECK(reread("0.1") == "0.1");
  CHECK(!ParseNumber("1e999"));
  CHECK(Number::Real(9007199254740992.0) < Number::Unsigned(9007199254740993));
  CHECK(Number::Signed(-1) < Number::Unsigned(UINT64_MAX));
  CHECK(CanonicalNumber("-0.0") == "0");
  CHECK(CanonicalNumber("12.50e-3") == "0.0125");
  CHECK(CanonicalNumber("7e2") == "700");
}

TEST_CASE("times and sizes take units") {
  CHECK(ParseTime("16.6ms") == 16'600'000);
  CHECK(ParseTime("-.5s") == -500'000'000);
  CHECK(ParseSize("1.5G") == 3UL << 29U);
  CHECK(ParseSize("256MiB") == ParseSize("256m"));
  CHECK_THROWS_AS(ParseTime("99999999h"), Error);
  CHECK_THROWS_AS(ParseSize("-1K"), Error);
  CHECK(FormatTime(999'700) == "1.00 ms");
  CHECK(FormatCount(-1234567) == "-1,234,567");
}

TEST_CASE("globs") {
  CHECK(GlobMatches("*::Up?ate*", "World::UpdateAll"));
  CHECK(GlobMatches("caf?", "café"));
  CHECK(GlobMatches("operator[]", "operator[]"));
  CHECK(GlobMatches("[!a-c]\\*", "d*"));
  CHECK(!GlobMatches("[!a-c]\\*", "dx"));
  CHECK(!GlobMatches("*a*a*a*a*a*a*a*b", std::string(2000, 'a')));
}

TEST_CASE("percentiles are exact for a few values, and within 0.4% for many") {
  std::mt19937_64 random(4);
  for (const std::size_t count : {1, 100, 256, 257, 258, 20000}) {
    Histogram histogram;
    std::vector<std::int64_t> values(count);
    for (std::int64_t& value : values)
      histogram.Add(value = static_cast<std::int64_t>(random() >> (1 + random() % 63)));
    std::sort(values.begin(), values.end());
    for (const unsigned percent : {1, 50, 95, 99, 100}) {
      const std::int64_t exact = values[(count * percent + 99) / 100 - 1];
      CHECK(std::abs(histogram.Percentile(percent) - exact) <= (count <= 256 ? 0 : exact / 250));
    }
  }
}

TEST_CASE("a cumulative series that falls starts a new baseline, and ratios need both their parts") {
  Trace trace;
  CounterTable counters(trace);
  const auto add = [&](const char* name, std::initializer_list<std::int64_t> values) {
    const TrackId series = trace.Series(trace.Process(0, "1"), name);
    trace.Info(series).behaviour = Behaviour::kCumulative;
    std::int64_t time = 0;
    for (const std::int64_t value : values)
      counters.Add({.time = time += 1'000'000'000, .value = value, .track = series, .kind = Kind::kCounter});
  };
  add("instructions", {100, 400, 10, 310});
  add("branch-misses", {0, 5});
  CHECK((counters.Find("instructions")->RatePerSecond() == 300));
  CHECK(Derive(counters, {}).empty());
  add("cycles", {0, 400});
  const std::vector<DerivedFigure> figures = Derive(counters, {});
  CHECK((figures.size() == 1 && figures[0].name == "instructions per cycle" && figures[0].value == 1.5));
}
