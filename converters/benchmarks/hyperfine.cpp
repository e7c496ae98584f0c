#include <algorithm>

#include <fmt/format.h>

#include "converters/benchmarks/benchmarks.hpp"
#include "converters/benchmarks/results_reader.hpp"

namespace ludus::trace::hyperfine {
namespace {

std::optional<std::int64_t> Picoseconds(JsonView seconds) {
  constexpr int kShift = 12;
  const std::optional<std::int64_t> time = seconds.Scaled(kShift);
  return time && *time >= 0 && *time <= INT64_MAX / 2 ? time : std::nullopt;
}

class HyperfineReader final : public ResultsReader {
 public:
  HyperfineReader(Input& input, Trace& trace) : ResultsReader(input, trace, "results") {
    lane().NameProcess("hyperfine");
  }

 private:
  void AddResult(JsonView json, std::uint64_t offset, Batch& batch) override {
    const std::string command = json["command"].String();
    std::vector<JsonView> times = json["times"].Elements();
    if (times.empty()) times.push_back(json["median"].Exists() ? json["median"] : json["mean"]);
    if (command.empty() || !std::ranges::all_of(times, [](JsonView time) { return Picoseconds(time).has_value(); }))
      return trace().defects.Add(Defect::kBadEvent, offset, "a result needs a command, and times in seconds");
    const std::string name = DistinctName(command, offset);
    // Of CPU time only the mean is known. It goes with the first run, so that it does not seem to have been repeated.
    const std::optional<std::int64_t> user = Picoseconds(json["user"]);
    const std::optional<std::int64_t> system = Picoseconds(json["system"]);
    std::optional<std::int64_t> cpu_ps = user && system ? std::optional(*user + *system) : std::nullopt;
    const std::vector<JsonView> memory = json["memory_usage_byte"].Elements();
    for (std::size_t run = 0; run < times.size(); ++run) {
      lane().Add(name, {1, Picoseconds(times[run]), std::exchange(cpu_ps, std::nullopt)}, offset, batch);
      if (const std::optional<Number> bytes = run < memory.size() ? memory[run].AsNumber() : std::nullopt)
        lane().AddCounter(name, "memory_usage_byte", *bytes, offset, batch);
    }
    const std::vector<JsonView> statuses = json["exit_codes"].Elements();
    const auto failed = std::ranges::count_if(statuses, [](JsonView status) { return status.Integer() != 0; });
    if (failed > 0) {
      lane().AddLack(
          name, fmt::format("{} of its {} runs failed; their times are kept with the others", failed, statuses.size()));
    }
  }
};

}  // namespace

bool Recognises(std::string_view head) {
  const std::string_view list = MemberInHead(head, "results");
  const auto has = [&](std::string_view key) { return list.find(key) != std::string_view::npos; };
  return list.starts_with('[') && has("\"command\"") && (has("\"mean\"") || has("\"times\""));
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<HyperfineReader>(input, trace);
}

}  // namespace ludus::trace::hyperfine
