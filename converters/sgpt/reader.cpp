#include <memory>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "converters/json/repair.hpp"
#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/record_scanner.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "converters/sgpt/shade_container.hpp"
#include "libtrace/io/ordered_pool.hpp"
#include "libtrace/model/importer.hpp"

namespace ludus::trace::sgpt {
namespace {

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace, const ReadOptions& options)
      : input_(input),
        trace_(trace),
        keep_text_(options.keep_text),
        starts_right_(Recognises(input.Peek(2 * kHeaderBytes))),
        scanner_(input),
        jobs_(OrderedPool::SlotCount(options.Workers())),
        pool_(
            options.Workers(), [this](std::size_t slot) { return scanner_.Next(jobs_[slot].record); },
            [this](std::size_t slot) { Decode(jobs_[slot]); }) {
    trace_.position_shift = Trace::kBlockShift;
    if (options.window.Any()) first_times_ = scanner_.SkipOutside(options.window);
  }
  ~Reader() override { input_.Cancel(); }

  bool Next(Batch& batch) override {
    for (std::size_t slot = 0; (slot = pool_.Next()) != OrderedPool::kEnd;) {
      Job& job = jobs_[slot];
      const std::string& type = job.record.type;
      if (job.failure != nullptr) {
        trace_.defects.Add(Defect::kBadRecord, job.record.offset, job.failure);
      } else if (type == kMetaRecord) {
        CheckVersion(JsonView(job.record.payload));
      } else if (type == kRunRecord) {
        ApplyDescription(job);
      } else if (type == kGraphRecord) {
        AddGraph(job);
      } else if (type != kEventRecord && type != kTrackRecord) {
        ++trace_.notices["records of a type that this version does not know were skipped"];
      } else if (Import(job)) {
        std::swap(batch, job.batch);
        return true;
      }
    }
    if (!starts_right_ && trace_.runs.empty())
      throw Error("is not an .sgpt file: it has neither a header nor a sound record");
    trace_.defects.Add(scanner_.defects());
    return false;
  }

 private:
  struct Job {
    Record record;
    std::optional<Trace> tables;
    Batch batch;
    std::string description;
    const char* failure = nullptr;
  };
  // The run being read, as its file numbers it.
  struct CurrentRun {
    std::uint64_t capture;
    std::int64_t number;
    std::optional<bool> ordered{};
    std::int64_t latest = INT64_MIN;
  };

  void Decode(Job& job) const {
    job.failure = nullptr;
    try {
      if (job.record.type == kEventRecord || job.record.type == kTrackRecord) {
        DecodeEvents(job.record.payload, keep_text_, job.tables.emplace(), job.batch);
      } else if (job.record.type == kRunRecord || job.record.type == kGraphRecord) {
        Decompress(job.record.payload, job.description);
        if (!json::IsStrictAndMinimal(job.description)) job.failure = "a description that is not JSON";
      }
    } catch (const Undecodable& problem) {
      job.failure = problem.why;
    }
  }

  static void CheckVersion(JsonView meta) {
    const std::int64_t version = meta["version"].Integer().value_or(kPayloadVersion);
    if (version <= kPayloadVersion) return;
    throw Error(fmt::format("is a capture of format version {}, and this ludus-prof reads up to {}; upgrade it",
                            version, kPayloadVersion));
  }

  [[nodiscard]] std::uint32_t RunIndex() const { return static_cast<std::uint32_t>(trace_.runs.size() - 1); }

  void StartRun(std::uint64_t capture, std::int64_t number) {
    current_ = {capture, number};
    Run& run = trace_.EnsureRun(static_cast<std::uint32_t>(trace_.runs.size()));
    if (const auto first = first_times_.find(static_cast<std::uint32_t>(number)); first != first_times_.end()) {
      run.first_time = first->second;
    }
  }

  void EnterRun(std::uint64_t capture, std::int64_t number) {
    if (trace_.runs.empty() || current_.capture != capture || current_.number != number) StartRun(capture, number);
  }

  void ApplyDescription(const Job& job) {
    const JsonView description(job.description);
    EnterRun(job.record.capture, description["run"].Integer().value_or(0));
    Run& run = trace_.runs.back();
    ReadDescription(description, run);
    for (const JsonMember& member : description["metadata"].Members())
      run.metadata[member.key.String()] = member.value.text();
  }

  void AddGraph(const Job& job) {
    const JsonView record(job.description);
    EnterRun(job.record.capture, record["run"].Integer().value_or(0));
    Run& run = trace_.runs.back();
    kGraphBytesLimit.Check(run.graph_bytes += record["graph"].text().size());
    if (record["graph"].Exists()) run.graphs[record["key"].String()] = record["graph"].text();
  }

  // False if the record has no events.
  bool Import(Job& job) {
    Batch& batch = job.batch;
    EnterRun(job.record.capture, batch.run);
    if (!batch.events.empty()) {
      // Records that cannot be of one run, as when a capture's tail follows another's head, make two.
      const bool steps_back = batch.ordered && batch.events.front().time < current_.latest;
      if (steps_back || current_.ordered.value_or(batch.ordered) != batch.ordered)
        StartRun(job.record.capture, batch.run);
      current_.ordered = batch.ordered;
      current_.latest = batch.events.back().time;
    }
    batch.run = RunIndex();
    Importer importer(*job.tables, trace_);
    importer.SetRun(batch.run);
    for (std::uint32_t track = 1; track < job.tables->TrackCount(); ++track) importer.Import(TrackId{track});
    for (Event& event : batch.events) {
      importer.Import(event);
      event.position |= job.record.offset << Trace::kBlockShift;
    }
    return !batch.events.empty();
  }

  Input& input_;
  Trace& trace_;
  bool keep_text_;
  bool starts_right_;
  RecordScanner scanner_;
  std::map<std::uint32_t, std::int64_t> first_times_;
  CurrentRun current_{0, 0};
  std::vector<Job> jobs_;
  OrderedPool pool_;
};

}  // namespace

bool Recognises(std::string_view head) {
  const bool cut_in_magic = head.size() < kMagic.size() && kMagic.starts_with(head);
  const bool has_meta =
      head.size() > kHeaderBytes && head.substr(kHeaderBytes).starts_with(std::string(kSync).append(kMetaRecord));
  return head.starts_with(kMagic) || cut_in_magic || has_meta;
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options) {
  if (IsShadeFile(input.Peek(4096))) {
    throw Unverified(
        DescribeShadeFile(input) +
        "; only Shade's own reader knows these records. To run it under Node, name your copy of the engine "
        "with --shade-package DIR or LUDUS_PROF_SHADE_PACKAGE");
  }
  return std::make_unique<Reader>(input, trace, options);
}

}  // namespace ludus::trace::sgpt
