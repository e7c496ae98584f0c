#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <map>

#include <fmt/format.h>

#include "converters/benchmarks/benchmarks.hpp"
#include "converters/benchmarks/results_reader.hpp"

namespace ludus::trace::google_benchmark {
namespace {

// Any other text in the context was given with --benchmark_context, and any other number in a result is a counter.
constexpr std::array<std::string_view, 6> kOwnContext{
    "date", "host_name", "executable", "library_version", "library_build_type", "cpu_scaling"};
constexpr std::array<std::string_view, 8> kOwnNumbers{"family_index", "per_family_instance_index",
                                                      "repetitions",  "repetition_index",
                                                      "threads",      "iterations",
                                                      "real_time",    "cpu_time"};
constexpr Limit kContextLimit{1000, "entries in a benchmark's context"};

// The power of ten that turns a time into picoseconds.
std::optional<int> ShiftOf(JsonView unit) {
  if (!unit.Exists()) return 3;
  constexpr std::array<std::string_view, 4> kUnits{"ns", "us", "ms", "s"};
  const auto* const found = std::ranges::find(kUnits, unit.String());
  return found == kUnits.end() ? std::nullopt : std::optional(3 + 3 * static_cast<int>(found - kUnits.begin()));
}

// Versions before 1.5.1 wrote a space for the T, and no time zone.
std::optional<std::int64_t> UnixTimeOf(const std::string& date) {
  for (const char* layout : {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S"}) {
    std::tm time{};
    if (strptime(date.c_str(), layout, &time) == nullptr) continue;
    const std::int64_t zone_s = time.tm_gmtoff;
    const Int128 unix_ns = Int128{timegm(&time) - zone_s} * 1'000'000'000;
    if (unix_ns >= 0 && unix_ns <= INT64_MAX) return static_cast<std::int64_t>(unix_ns);
  }
  return std::nullopt;
}

// The benchmark's name, and the statistic that a result holds, if it is no repetition. Before version 1.5 only the
// end of the name said so.
std::pair<std::string, std::string> NameAndStatistic(JsonView result) {
  std::string name = result["name"].String();
  if (result["run_type"].Exists()) {
    if (result["run_type"].String() != "aggregate") return {name, ""};
    if (result["run_name"].Exists()) return {result["run_name"].String(), "_" + result["aggregate_name"].String()};
  }
  for (const std::string_view suffix : {"_mean", "_median", "_stddev", "_BigO", "_RMS"}) {
    if (name.ends_with(suffix)) return {name.substr(0, name.size() - suffix.size()), std::string(suffix)};
  }
  return {name, ""};
}

std::optional<std::int64_t> Millionths(std::optional<std::int64_t> part, std::optional<std::int64_t> whole) {
  if (!part || whole.value_or(0) == 0) return std::nullopt;
  return static_cast<std::int64_t>(std::min<Int128>(Int128{*part} * 1'000'000 / whole.value_or(1), INT64_MAX));
}

class GoogleReader final : public ResultsReader {
 public:
  GoogleReader(Input& input, Trace& trace) : ResultsReader(input, trace, "benchmarks") {}

 private:
  // They stand in for the repetitions in a file that has only aggregates.
  struct Aggregates {
    std::string name{};
    BenchmarkResult mean{}, median{}, deviation{};
    std::vector<std::pair<std::string, Number>> counters{};
  };

  static std::vector<std::pair<std::string, Number>> CountersOf(JsonView result) {
    std::vector<std::pair<std::string, Number>> counters;
    for (const JsonMember& member : result.Members()) {
      std::string key = member.key.String();
      const std::optional<Number> value = member.value.IsNumber() ? member.value.AsNumber() : std::nullopt;
      if (value && std::ranges::count(kOwnNumbers, key) == 0) counters.emplace_back(std::move(key), *value);
    }
    return counters;
  }

  void AddOtherMember(std::string_view key, JsonView value) override {
    if (key != "context") return;
    Run& run = trace().runs[0];
    run.started_unix_ns = UnixTimeOf(value["date"].String());
    lane().NameProcess(value["executable"].String());
    if (const std::optional<std::string> cpus = value["num_cpus"].Label()) run.machine["cpus"] = *cpus;
    // The processor is not named, but its caches tell most models apart.
    std::string caches;
    for (const JsonView cache : value["caches"].Elements())
      caches.append(caches.empty() ? "" : "/").append(cache["size"].Label().value_or("?"));
    if (!caches.empty()) run.machine["caches"] = caches;
    for (const JsonMember& member : value.Members()) {
      if (member.value.IsString() && std::ranges::count(kOwnContext, member.key.String()) == 0)
        run.tags[member.key.String()] = member.value.String();
      kContextLimit.Check(run.tags.size());
    }
  }

  void AddResult(JsonView json, std::uint64_t offset, Batch& batch) override {
    const auto [given_name, statistic] = NameAndStatistic(json);
    if (given_name.empty()) return trace().defects.Add(Defect::kBadEvent, offset, "a result with no name");
    const auto index = [&](std::string_view key) {
      return static_cast<std::uint64_t>(json[key].Integer().value_or(0));
    };
    const std::string name =
        DistinctName(given_name, index("family_index") << 32U ^ index("per_family_instance_index"));
    if (json["error_occurred"].IsTrue()) return lane().AddLack(name, "it failed: " + json["error_message"].String());
    if (json["skipped"].IsTrue()) return lane().AddLack(name, "it was skipped: " + json["skip_message"].String());
    if (!statistic.empty() && statistic != "_mean" && statistic != "_median" && statistic != "_stddev") return;
    const std::optional<int> shift = ShiftOf(json["time_unit"]);
    BenchmarkResult result{json["iterations"].Integer(), json["real_time"].Scaled(shift.value_or(0)),
                           json["cpu_time"].Scaled(shift.value_or(0))};
    if (!shift || result.wall_ps.value_or(-1) < 0 || result.cpu_ps.value_or(0) < 0 ||
        result.iterations.value_or(1) < 1) {
      if (statistic.empty()) {
        trace().defects.Add(Defect::kBadEvent, offset,
                            fmt::format("{} has no usable real_time, cpu_time, time_unit or iterations", name));
      }
      return;
    }
    if (statistic.empty()) {
      repeated_.Intern(Index(trace().strings.Intern(name)));
      return Add(name, result, CountersOf(json), offset, batch);
    }
    // The aggregates of one benchmark come together, after its repetitions.
    if (aggregates_.name != name) Finish(offset, batch);
    aggregates_.name = name;
    // An aggregate's `iterations` is the number of repetitions.
    result.repetitions = std::exchange(result.iterations, std::nullopt);
    (statistic == "_mean"     ? aggregates_.mean
     : statistic == "_median" ? aggregates_.median
                              : aggregates_.deviation) = result;
    if (statistic == "_median" || (statistic == "_mean" && !aggregates_.median.wall_ps))
      aggregates_.counters = CountersOf(json);
  }

  void Finish(std::uint64_t offset, Batch& batch) override {
    const Aggregates known = std::exchange(aggregates_, {});
    BenchmarkResult result = known.median.wall_ps ? known.median : known.mean;
    if (!result.wall_ps ||
        repeated_.Find(Index(trace().strings.Intern(known.name))) != DenseIndex<std::uint64_t>::kAbsent)
      return;
    result.wall_deviation_ppm = Millionths(known.deviation.wall_ps, known.mean.wall_ps);
    result.cpu_deviation_ppm = Millionths(known.deviation.cpu_ps, known.mean.cpu_ps);
    Add(known.name, result, known.counters, offset, batch);
  }

  void Add(const std::string& name, const BenchmarkResult& result,
           const std::vector<std::pair<std::string, Number>>& counters, std::uint64_t offset, Batch& batch) {
    lane().Add(name, result, offset, batch);
    for (const auto& [key, value] : counters) lane().AddCounter(name, key, value, offset, batch);
  }

  DenseIndex<std::uint64_t> repeated_;  // The names of those that have repetitions.
  Aggregates aggregates_;
};

}  // namespace

bool Recognises(std::string_view head) {
  const std::string_view list = MemberInHead(head, "benchmarks");
  return MemberInHead(head, "context").find("\"num_cpus\"") != std::string_view::npos ||
         (list.starts_with('[') && list.find("\"real_time\"") != std::string_view::npos);
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<GoogleReader>(input, trace);
}

}  // namespace ludus::trace::google_benchmark
