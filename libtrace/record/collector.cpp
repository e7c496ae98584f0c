#include "libtrace/record/collector.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/model/benchmarks.hpp"

namespace ludus::trace {
namespace {

constexpr std::string_view kPlaceholder = "{trace}";

// Only of a regular file: opening a pipe could wait for ever.
std::optional<std::int64_t> ChangeTime(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
}

}  // namespace

Collector::Collector(const std::vector<std::string>& command, const std::vector<std::string>& files, TraceOpener open)
    : command_(command), open_(std::move(open)) {
  if (!open_) return;
  for (std::string& word : command_) {
    for (std::size_t at = 0; (at = word.find(kPlaceholder, at)) != std::string::npos; at += files_[0].path.size()) {
      if (!folder_) files_.push_back({folder_.emplace().path() + "/trace.json", std::string(kPlaceholder), {}});
      word.replace(at, kPlaceholder.size(), files_[0].path);
    }
  }
  for (const std::string& path : files) {
    const File& file = files_.emplace_back(File{path == "-" ? "./-" : path, path, ChangeTime(path)});
    // Files are stamped by a coarse clock, which must move on before a new version can be told from this one.
    for (int tries = 0; tries < 20 && file.changed_ns >= ClockNs(CLOCK_REALTIME_COARSE); ++tries) usleep(1000);
  }
}

bool Collector::Next(Trace& trace, Batch& batch) {
  const std::uint32_t index = batch.run;
  Run& run = trace.runs[index];
  for (; next_file_ < files_.size(); ++next_file_) {
    const File& file = files_[next_file_];
    try {
      if (!opened_.source) {
        const std::optional<std::int64_t> changed_ns = ChangeTime(file.path);
        if (!changed_ns || changed_ns == file.changed_ns) throw Error("the program did not write it");
        opened_ = open_(file.path);
      }
      if (Read(trace, batch)) return true;
      Close(trace, run);
    } catch (const Error& error) {
      std::string_view reason = error.what();
      if (reason.starts_with(file.path + ": ")) reason.remove_prefix(file.path.size() + 2);
      run.unavailable.push_back({"the trace " + file.name, std::string(reason)});
      run.missing_traces.push_back(run.unavailable.back());
    }
    importer_.reset();
    opened_ = {};
    batch.Clear();
    batch.run = index;
    batch.ordered = false;
  }
  return false;
}

bool Collector::Read(Trace& trace, Batch& batch) {
  const std::uint32_t index = batch.run;
  if (!opened_.source->Next(batch)) return false;
  if (!importer_ || batch.run != their_run_) {
    their_run_ = batch.run;
    // The first keeps its processes, which may be the very ones that were recorded.
    const bool first = next_file_ == 0 && their_run_ == 0;
    importer_ = std::make_unique<Importer>(*opened_.trace, trace,
                                           first ? "" : fmt::format("{} #{}", files_[next_file_].name, their_run_));
    importer_->SetRun(index);
    shift_.reset();
  }
  for (Event& event : batch.events) {
    importer_->Import(event, batch);
    if (!event.HasTime() || IsTimelessSample(event)) continue;
    if (!shift_) Place(event, !IsBenchmarkResult(event, trace), opened_.trace->runs[their_run_], trace.runs[index]);
    const Int128 time = event.time + shift_.value_or(0);
    if (time + (event.IsInterval() ? event.value : 0) > INT64_MAX) throw Error("its times span more than 64 bits");
    event.time = static_cast<std::int64_t>(time);
  }
  batch.run = index;
  batch.ordered = false;
  return true;
}

// A trace whose first event falls within the run, by the monotonic clock or by Unix time, is on that clock.
void Collector::Place(const Event& first, bool has_place, const Run& theirs, Run& run) {
  for (const std::int64_t clock_offset : {std::int64_t{0}, run.clock_to_unix_ns.value_or(0)}) {
    const Int128 time = theirs.Absolute(first.time) - clock_offset - run.base_ns;
    if (time < 0 || time > run.wall_ns.value_or(0)) continue;
    shift_ = time - first.time;
    return;
  }
  shift_ = -Int128{first.time};
  if (!has_place) return;
  const Unavailable placing{fmt::format("the place of {} in time", files_[next_file_].name),
                            "its clock is not known, so it is laid from the start of the run; its durations hold"};
  if (std::count(run.unavailable.begin(), run.unavailable.end(), placing) == 0) run.unavailable.push_back(placing);
}

void Collector::Close(Trace& trace, Run& run) {
  for (const Run& theirs : opened_.trace->runs) {
    run.metadata.insert(theirs.metadata.begin(), theirs.metadata.end());
    Absorb(theirs, run);
  }
  std::vector<std::string>& codes = run.collected_defects;
  for (const DefectTally& defect : opened_.trace->defects.List()) {
    const DefectInfo& info = defect.info;
    trace.notices[fmt::format("{}: {}: {}", files_[next_file_].name, info.code, info.meaning)] += defect.count;
    if (std::count(codes.begin(), codes.end(), info.code) == 0) codes.emplace_back(info.code);
  }
}

}  // namespace ludus::trace
