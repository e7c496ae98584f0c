#include <algorithm>
#include <array>
#include <charconv>
#include <queue>
#include <tuple>

#include <fmt/format.h>

#include "converters/ninja_log/builds.hpp"
#include "converters/ninja_log/ninja_log.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/line_reader.hpp"

namespace ludus::trace::ninja_log {
namespace {

constexpr Limit kOutputLimit{2'000'000, "distinct outputs in a Ninja log", "run ninja -t cleandead, or build afresh"};
constexpr std::string_view kHeader = "# ninja log v";
constexpr std::int64_t kOldestVersion = 4;
constexpr std::int64_t kNewestVersion = 7;
constexpr std::int64_t kNsPerMs = 1'000'000;
constexpr std::size_t kOutputsListed = 100;

std::optional<std::int64_t> WholeNumber(std::string_view text) {
  std::int64_t number = 0;
  const std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string_view ExtensionOf(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  const std::size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : path.substr(dot + 1);
}

// Gives each step the lowest lane that is free when it starts. Steps come in the order of starting.
class JobLanes {
 public:
  std::uint32_t Take(std::int64_t start, std::int64_t end) {
    for (; !busy_.empty() && busy_.top().first <= start; busy_.pop()) free_.push(busy_.top().second);
    if (free_.empty()) free_.push(static_cast<std::uint32_t>(busy_.size()));
    const std::uint32_t lane = free_.top();
    free_.pop();
    busy_.emplace(end, lane);
    return lane;
  }

 private:
  template <class Item>
  using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  LeastFirst<std::pair<std::int64_t, std::uint32_t>> busy_;
  LeastFirst<std::uint32_t> free_;
};

// As Ninja does, it keeps only the latest entry of each output. So compacting a log does not change its figures.
class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace) : input_(input), trace_(trace), lines_(input) { trace.EnsureRun(0); }

  bool Next(Batch& batch) override {
    if (!std::exchange(was_read_, true)) ReadAll();
    batch.Clear();
    batch.run = 0;
    batch.ordered = false;
    while (build_ < builds_.size() && !batch.Full()) {
      AddSpan(builds_[build_][step_], batch);
      if (++step_ < builds_[build_].size()) continue;
      ++build_;
      step_ = 0;
      lanes_ = {};
      build_start_ms_ = latest_end_ms_;
    }
    return !batch.events.empty();
  }

 private:
  void ReadAll() {
    while (const std::optional<std::string_view> line = lines_.Next()) ReadLine(*line);
    if (!saw_header_) throw Error(fmt::format("has no line '{}N', so it is no .ninja_log", kHeader));
    input_.ReportDamage(trace_.defects, ends_inside_line_);
    builds_ = SplitIntoBuilds(TakeSteps());
    if (builds_.size() > 1) {
      trace_.notices.try_emplace(fmt::format(
          "has steps of {} builds, which are laid end to end; --thread 'job *' keeps only the last", builds_.size()));
    }
    if (superseded_ > 0) trace_.notices["entries of outputs that were built again later are left out"] = superseded_;
  }

  void ReadLine(std::string_view line) {
    if (line.starts_with(kHeader)) return ReadHeader(line.substr(kHeader.size()));
    if (line.starts_with('#') || line.find_first_not_of(" \t") == std::string_view::npos) return;
    // The start, the end, the modification time and the output. What is left is the command, or its hash.
    std::array<std::string_view, 4> fields;
    for (std::string_view& field : fields) {
      field = line.substr(0, line.find('\t'));
      line.remove_prefix(std::min(field.size() + 1, line.size()));
    }
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    const std::int64_t start = WholeNumber(fields[0]).value_or(-1);
    const std::int64_t end = WholeNumber(fields[1]).value_or(-1);
    const std::optional<std::int64_t> mtime = WholeNumber(fields[2]);
    if (start >= 0 && end >= start && end <= INT32_MAX && mtime && !fields[3].empty() && !line.empty()) {
      Add({start, end, *mtime, HashText(line), lines_.offset(), trace_.strings.Intern(ToValidUtf8(fields[3]))});
    } else if (lines_.lacked_newline()) {
      ends_inside_line_ = true;
    } else {
      trace_.defects.Add(Defect::kBadRecord, lines_.offset(),
                         fmt::format("line {} is not a start, an end, a time, an output and a hash", lines_.number()));
    }
  }

  void ReadHeader(std::string_view version) {
    const std::int64_t number = WholeNumber(version.substr(0, version.find_first_of(" \t"))).value_or(0);
    if (number < kOldestVersion || number > kNewestVersion) {
      throw Error(fmt::format("line {}: is version {} of Ninja's log, and only versions {} to {} can be read",
                              lines_.number(), number, kOldestVersion, kNewestVersion));
    }
    saw_header_ = true;
    ++stretch_;
  }

  void Add(Entry entry) {
    const auto [index, added] = outputs_.Intern(entry.output);
    kOutputLimit.Check(outputs_.size());
    if (entry.end_ms < std::exchange(last_end_ms_, entry.end_ms) || (!added && entries_[index].stretch == stretch_))
      ++stretch_;
    entry.stretch = stretch_;
    GrowTo(entries_, index) = entry;
    if (!added) ++superseded_;
  }

  // The outputs of one step have the same times and command.
  std::vector<Step> TakeSteps() {
    // A step's name must be the same in a compacted log, and in another build folder.
    const auto rank = [&](StringId output) {
      const std::string_view path = trace_.strings[output];
      return std::tuple(path.starts_with('/'), path.size(), path);
    };
    std::ranges::sort(entries_, {}, &Entry::offset);
    DenseIndex<std::array<std::uint64_t, 3>> runs;
    std::vector<Step> steps;
    for (const Entry& entry : std::exchange(entries_, {})) {
      const auto [index, added] = runs.Intern(
          {static_cast<std::uint64_t>(entry.start_ms), static_cast<std::uint64_t>(entry.end_ms), entry.command});
      if (added) steps.push_back({entry, {}});
      Step& step = steps[index];
      step.outputs.push_back(entry.output);
      step.entry.mtime = std::max(step.entry.mtime, entry.mtime);
      if (rank(entry.output) < rank(step.entry.output)) step.entry.output = entry.output;
    }
    return steps;
  }

  TrackId Lane(std::uint32_t lane) {
    const bool is_last = build_ + 1 == builds_.size();
    const TrackId process = trace_.Process(0, is_last ? "1" : "2");
    trace_.Info(process).name = trace_.strings.Intern(is_last ? "last build" : "earlier builds");
    const TrackId thread = trace_.Thread(process, std::to_string(2 * lane + (is_last ? 1 : 2)));
    trace_.Info(thread).name = trace_.strings.Intern(fmt::format("{}job {}", is_last ? "" : "earlier ", lane + 1));
    return thread;
  }

  void AddSpan(const Step& step, Batch& batch) {
    const Entry& entry = step.entry;
    latest_end_ms_ = std::max(latest_end_ms_, build_start_ms_ + entry.end_ms);
    if (latest_end_ms_ > INT64_MAX / kNsPerMs) throw Error("its builds last longer than 64-bit nanoseconds hold");
    JsonWriter arguments;
    if (step.outputs.size() > 1) {
      std::vector<std::string> paths;
      for (const StringId output : step.outputs) {
        if (paths.size() < kOutputsListed) paths.emplace_back(trace_.strings[output]);
      }
      arguments.Field("output_count", step.outputs.size()).Field("outputs", paths);
    }
    // A span of no length would nest in one that starts with it, so it holds its lane for a moment.
    const std::uint32_t lane = lanes_.Take(entry.start_ms, std::max(entry.end_ms, entry.start_ms + 1));
    batch.Add({.time = (build_start_ms_ + entry.start_ms) * kNsPerMs,
               .value = (entry.end_ms - entry.start_ms) * kNsPerMs,
               .position = position_++,
               .track = Lane(lane),
               .name = entry.output,
               .category = trace_.strings.Intern(ExtensionOf(trace_.strings[entry.output])),
               .kind = Kind::kSpan},
              arguments.text());
  }

  Input& input_;
  Trace& trace_;
  LineReader lines_;
  bool was_read_ = false;
  bool saw_header_ = false;
  bool ends_inside_line_ = false;
  DenseIndex<StringId> outputs_;
  std::vector<Entry> entries_;  // By output.
  std::uint64_t stretch_ = 0;
  std::int64_t last_end_ms_ = 0;
  std::uint64_t superseded_ = 0;

  std::vector<Build> builds_;
  std::size_t build_ = 0;
  std::size_t step_ = 0;
  JobLanes lanes_;
  std::int64_t build_start_ms_ = 0;
  std::int64_t latest_end_ms_ = 0;
  std::uint64_t position_ = 0;
};

}  // namespace

bool Recognises(std::string_view head) {
  return head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size())).starts_with(kHeader);
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::ninja_log
