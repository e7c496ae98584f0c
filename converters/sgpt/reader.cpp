#include <memory>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "converters/run_members/run_members.hpp"
#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/record_scanner.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "converters/sgpt/shade_container.hpp"
#include "libtrace/io/job_pool.hpp"
#include "libtrace/json/repair.hpp"
#include "libtrace/model/importer.hpp"

namespace ludus::trace::sgpt {
namespace {

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace, const ReadOptions& options)
      : input_(input),
        trace_(trace),
        keep_text_(options.keep_text),
        order_(options.order),
        starts_right_(Recognises(input.Peek(2 * kHeaderBytes))),
        scanner_(input),
        pool_(
            options.Workers(), [this](Job& job) { return scanner_.Next(job.record); },
            [this](Job& job) { Decode(job); }) {
    trace_.position_shift = Trace::kBlockShift;
    if (options.window.Any()) first_times_ = scanner_.SkipOutside(options.window);
  }
  ~Reader() override { input_.Cancel(); }

  bool Next(Batch& batch) override {
    if ((job_ == nullptr || next_row_ == job_->events.rows.size()) && !TakeEvents()) return false;
    Expand(batch);
    return true;
  }

 private:
  struct Job {
    Record record;
    EventRecord events;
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

  // Goes on to the next record that has events.
  bool TakeEvents() {
    job_ = nullptr;
    while (Job* const next = pool_.Next()) {
      Job& job = *next;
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
        job_ = &job;
        next_row_ = 0;
        return true;
      }
    }
    if (!starts_right_ && trace_.runs.empty())
      throw Error("is not an .sgpt file: it has neither a header nor a sound record");
    trace_.defects.Add(scanner_.defects());
    return false;
  }

  void Decode(Job& job) const {
    job.failure = nullptr;
    try {
      if (job.record.type == kEventRecord || job.record.type == kTrackRecord) {
        DecodeEvents(job.record.payload, keep_text_, order_, job.events);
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
    DecodeMembers(description["metadata"], run);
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
    EventRecord& record = job.events;
    EnterRun(job.record.capture, record.run);
    if (!record.rows.empty()) {
      // Records that cannot be of one run, as when a capture's tail follows another's head, make two.
      const bool steps_back = record.ordered && record.first_time < current_.latest;
      if (steps_back || current_.ordered.value_or(record.ordered) != record.ordered)
        StartRun(job.record.capture, record.run);
      current_.ordered = record.ordered;
      current_.latest = record.last_time;
    }
    Importer& importer = importer_.emplace(*record.tables, trace_);
    importer.SetRun(RunIndex());
    if (!importer.ImportMeasureTypes()) record.ImportTexts(importer);
    tracks_.clear();
    for (std::uint32_t track = 0; track < record.tables->TrackCount(); ++track)
      tracks_.push_back(importer.Import(TrackId{track}));
    templates_.clear();
    for (const Shape& shape : record.shapes) {
      templates_.push_back({.thread = importer.Import(shape.thread),
                            .name = importer.Import(shape.name),
                            .category = importer.Import(shape.category),
                            .text_size = shape.HasExtra() || shape.kind == Kind::kSample ? 1U : 0U,
                            .kind = shape.kind,
                            .value_type = shape.value_type,
                            .phase = shape.phase,
                            .flags = shape.flags});
    }
    return !record.rows.empty();
  }

  // Events are made a few at a time, on the thread that uses them, so they never leave its nearest caches.
  void Expand(Batch& batch) {
    constexpr std::size_t kEventsInBatch = 256;
    constexpr std::size_t kPrefetchBytes = 1024;
    const EventRecord& record = job_->events;
    batch.text.clear();
    batch.run = RunIndex();
    batch.ordered = record.ordered;
    batch.events.resize(std::min(record.rows.size() - next_row_, kEventsInBatch));
    batch.earliest_to_come = order_ == Order::kPerTrack ? std::optional(record.first_time) : std::nullopt;
    const std::uint16_t* next = &record.sequence[next_row_];
    std::uint64_t position = job_->record.offset << Trace::kBlockShift | next_row_;
    next_row_ += batch.events.size();
    for (Event& event : batch.events) {
      const EventRecord::Row* const row = &record.rows[*next++];
      __builtin_prefetch(reinterpret_cast<const char*>(row) + kPrefetchBytes);  // Another core wrote the rows.
      const Event& shared = templates_[row->shape];
      event = shared;
      event.time = row->time;
      event.value = row->value;
      event.position = position++;
      event.track = tracks_[Index(row->track)];
      if (shared.text_size != 0) [[unlikely]] {
        const EventRecord::Extra extra =
            record.shapes[row->shape].HasExtra() ? record.extras[row->extra] : EventRecord::Extra{};
        event.id = extra.id;
        batch.SetText(event, record.TextOf(extra));
        if (event.kind == Kind::kSample) event.value = Index(importer_->Import(event.Stack()));
      }
    }
  }

  Input& input_;
  Trace& trace_;
  bool keep_text_;
  Order order_;
  bool starts_right_;
  RecordScanner scanner_;
  std::map<std::uint32_t, std::int64_t> first_times_;
  CurrentRun current_{0, 0};
  const Job* job_ = nullptr;  // Whose events are being handed out.
  std::size_t next_row_ = 0;
  std::optional<Importer> importer_;
  std::vector<TrackId> tracks_;
  std::vector<Event> templates_;  // By shape. A `text_size` marks those that need more than a row.
  JobPool<Job> pool_;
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
