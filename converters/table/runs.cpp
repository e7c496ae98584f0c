#include <algorithm>
#include <map>

#include "converters/table/table_writer.hpp"
#include "libtrace/base/escape.hpp"

namespace ludus::trace::table {
namespace {

// Empty if there is nothing in it.
template <class Pairs>
std::string AsObject(const Pairs& pairs) {
  JsonWriter json;
  for (const auto& [name, value] : pairs) json.Field(name, value);
  return pairs.empty() ? "" : "{" + json.text() + "}";
}

class RunWriter final : public TableWriter {
 public:
  explicit RunWriter(const Destination& to)
      : TableWriter(to, {"command", "note", "exit_code", "signal", "wall_ns", "user_ns", "system_ns", "peak_rss_bytes",
                         "begin_ns", "end_ns", "lost_events", "machine", "settings", "unavailable"}) {}

  void EndRun(std::uint32_t number) override {
    const Run& run = trace().runs[number];
    const std::vector<TrackId>& tracks = trace().TracksOfRun(number);
    std::string_view origin = tracks.empty() ? "" : trace().strings[trace().Key(tracks[0]).origin];
    const std::vector<MergedInput> inputs = InputsOf(run);
    std::map<std::string_view, Seen> by_origin;
    seen_.ForEach(
        [&](std::uint64_t id, const Seen& seen) { by_origin[trace().strings[static_cast<StringId>(id)]] = seen; });
    seen_.Clear();
    if (inputs.empty()) return AddRow(origin, number, run, by_origin[origin]);

    // A merge that then became one run of another has that input's name before those of its own.
    std::size_t own = 0;
    for (const MergedInput& input : inputs) {
      if (origin.ends_with(input.origin)) own = std::max(own, input.origin.size());
    }
    origin.remove_suffix(own);
    for (const MergedInput& input : inputs) {
      const std::string whole = std::string(origin) + input.origin;
      const auto seen = by_origin.find(whole);
      AddRow(whole, number, input.run, seen != by_origin.end() ? seen->second : Seen{});
    }
  }

  void Finish() override { EndTable({Kind::kLoss}); }

 private:
  struct Seen {
    std::int64_t first = INT64_MAX;
    std::int64_t last = INT64_MIN;
    std::optional<Int128> lost;
  };

  void AddRows(const Batch& batch) override {
    for (const Event& event : batch.events) {
      Seen& seen = seen_[Index(trace().Key(event.track).origin)];
      seen.lost = seen.lost.value_or(0) + (event.kind == Kind::kLoss ? static_cast<std::uint64_t>(event.value) : 0);
      if (!event.HasTime() || event.Has(kNoDuration)) continue;
      seen.first = std::min(seen.first, event.time);
      seen.last = std::max(seen.last, event.End());
    }
  }

  void AddRow(std::string_view origin, std::uint32_t number, const Run& run, const Seen& seen) {
    Rows& row = RunCells(origin, number, run).Text(ForShell(run.command)).Text(run.note);
    for (const auto& figure : {run.exit_code, run.signal, run.wall_ns, run.user_ns, run.system_ns, run.peak_rss_bytes})
      row.Integer(figure);
    for (const std::int64_t time : {seen.first, seen.last})
      row.Integer(seen.first <= seen.last ? std::optional(trace().runs[number].Absolute(time)) : std::nullopt);
    row.Integer(seen.lost).Text(AsObject(run.machine)).Text(AsObject(run.settings)).Text(AsObject(run.unavailable));
    EndRow();
  }

  DenseMap<std::uint64_t, Seen> seen_;  // By origin.
};

}  // namespace

std::unique_ptr<Sink> OpenRuns(const Destination& to) { return std::make_unique<RunWriter>(to); }

}  // namespace ludus::trace::table
