#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "converters/perf_data/perf_data.hpp"
#include "converters/perf_data/record_stream.hpp"
#include "converters/perf_data/round_sorter.hpp"
#include "converters/perf_data/stack_reader.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::perf_data {
namespace {

constexpr unsigned kDroppedByFilter = 1U << 15U;  // On purpose, with perf record --filter.
// Then the caller hears of progress, even if no event has come of them.
constexpr std::size_t kRecordsAtOnce = 16384;

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace, const ReadOptions& options)
      : input_(input),
        trace_(trace),
        run_(trace.EnsureRun(0)),
        container_(input, description_, trace.defects),
        records_(container_, trace.defects),
        sorter_(options.resources.memory / 2),
        machine_(description_, input.ModifiedNs(), trace),
        stacks_(description_, machine_, trace) {}

  bool Next(Batch& batch) override {
    if (done_) return false;
    batch.Clear();
    batch.run = 0;
    batch.ordered = false;
    for (std::size_t count = 0; count < kRecordsAtOnce && !batch.Full() && !done_; ++count) {
      if (const std::optional<RoundSorter::Timed> due = sorter_.Take()) {
        ReadInOrder(due->record, due->time, batch);
      } else if (has_read_all_) {
        Finish(batch);
      } else if (const std::optional<Record> record = records_.Next()) {
        ReadAsWritten(*record);
      } else {
        has_read_all_ = true;
        sorter_.Finish();
      }
    }
    return true;
  }

 private:
  void Complain(const Record& record, std::string_view what) {
    trace_.defects.Add(Defect::kBadRecord, record.offset, what);
  }

  void ReadAsWritten(const Record& record) {
    const std::uint32_t type = record.header().type;
    if (type <= kLastKnownOfKernel) {
      sorter_.Add(record, description_.events.TimeOf(record));
    } else if (type < kAttrRecord || type > kLastKnownOfPerf) {
      ++trace_.notices["records of a newer perf or kernel were passed over"];
    } else if (type == kRoundRecord) {
      sorter_.EndRound();
    } else if (!description_.Read(record)) {
      Complain(record, fmt::format("a record of type {} is too short", type));
    }
  }

  void ReadInOrder(const Record& record, std::uint64_t time, Batch& batch) {
    offset_ = record.offset;
    if (time <= INT64_MAX) latest_time_ = std::max(latest_time_, static_cast<std::int64_t>(time));
    machine_.AdvanceTo(latest_time_);
    ByteReader fields = record.fields();
    const perf_event_header header = record.header();
    if (header.type == PERF_RECORD_SAMPLE) {
      ReadSample(record, batch);
    } else if (header.type == PERF_RECORD_LOST) {
      const std::uint64_t count = fields.Read<std::array<std::uint64_t, 2>>()[1];
      lost_so_far_ += count;
      AddLoss(kLostSamples, count, batch);
    } else if (header.type == PERF_RECORD_LOST_SAMPLES && (header.misc & kDroppedByFilter) == 0) {
      // One with no time is perf's closing total for an event, which includes what the kernel has told of already.
      const auto count = fields.Read<std::uint64_t>();
      if (time == 0) lost_in_all_ += count;
      if (time != 0) AddLoss(kLostSamples, count, batch);
    } else if (header.type == PERF_RECORD_THROTTLE) {
      AddLoss(kThrottledSamples, 1, batch);
    }
    if (fields.overran() || !machine_.Read(record))
      Complain(record, fmt::format("a record of type {} is too short", header.type));
  }

  void ReadSample(const Record& record, Batch& batch) {
    EventTable& events = description_.events;
    SampledEvent* const event = events.OfSample(record);
    if (event == nullptr) return Complain(record, "a sample is of no event that the file lists");
    if (events.all().back().type == MeasureId::kNone) Describe();
    const std::optional<Sample> sample = ParseSample(record, *event, events.has_branch_counters());
    if (!sample) return Complain(record, "a sample does not hold what its event promises");
    if (!Weigh(*sample, *event)) return Complain(record, "a sample has a count of no event, or one past 63 bits");
    if (weights_.empty()) return;
    // perf dates its totals of time off the CPU at the end of all time.
    const bool has_time = sample->time.value_or(UINT64_MAX) <= INT64_MAX;
    last_track_ = machine_.TrackOf(sample->pid, sample->tid);
    text_.clear();
    AppendEventText(text_, weights_, {});
    Add({.time = has_time ? static_cast<std::int64_t>(sample->time.value_or(0)) : latest_time_,
         .value = Index(stacks_.StackOf(*sample, *event)),
         .track = last_track_,
         .kind = Kind::kSample,
         .flags = has_time ? 0U : unsigned{kNoDuration}},
        text_, batch);
  }

  // A sample that reads its group weighs, for each member, what that has counted since the sample before.
  bool Weigh(const Sample& sample, SampledEvent& event) {
    weights_.clear();
    const Sample::Counts& counts = sample.counts;
    if (counts.id_place == 0) return AddWeight(&event, sample.period);
    for (std::size_t at = 0; at < counts.words.size(); at += counts.width) {
      const std::uint64_t total = counts.words[at];
      const std::uint64_t id = counts.words[at + counts.id_place];
      // Threads that inherit an event share its id, and count apart.
      const std::array key{id, event.attr.inherit != 0 ? static_cast<std::uint64_t>(sample.tid) : 0};
      const std::uint64_t before = std::exchange(totals_[key], total);
      kEventIdLimit.Check(totals_.size());
      if (total != before && !AddWeight(description_.events.WithId(id), total > before ? total - before : total))
        return false;
    }
    return true;
  }

  bool AddWeight(SampledEvent* event, std::uint64_t weight) {
    if (event == nullptr || weight > INT64_MAX) return false;
    if (std::ranges::count(weights_, event->type, &Measure::id) > 0) return false;
    event->has_samples = true;
    weights_.push_back({MeasureKind::kWeight, event->type, static_cast<std::int64_t>(weight)});
    return true;
  }

  void AddLoss(std::string_view name, std::uint64_t count, Batch& batch) {
    if (count == 0) return;
    Add({.time = latest_time_,
         .value = static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX)),
         .track = last_track_ != TrackId::kNone ? last_track_ : machine_.TrackOf(-1, -1),
         .name = trace_.strings.Intern(name),
         .kind = Kind::kLoss},
        {}, batch);
  }

  // Positions must rise, though the records were sorted.
  void Add(Event event, std::string_view text, Batch& batch) {
    event.position = position_ = std::max(position_ + 1, offset_);
    batch.Add(event, text);
  }

  // A pipe has told of all its events by its first sample.
  void Describe() {
    constexpr std::array kStackKindNames{"none", "fp", "dwarf", "lbr"};
    description_.events.InternTypes(trace_.measures);
    run_.machine = description_.machine;
    run_.clock_to_unix_ns = description_.clock_to_unix_ns;
    for (const SampledEvent& event : description_.events.all()) {
      CheckCanUnwind(event, description_);
      if (event.IsDummy() || run_.settings.contains("stacks")) continue;
      const perf_event_attr& attr = event.attr;
      run_.settings["stacks"] = kStackKindNames.at(static_cast<std::size_t>(event.stacks()));
      run_.settings["stacks_event"] = trace_.measures[event.type].name + (attr.exclude_kernel != 0 ? ":u"
                                                                          : attr.exclude_user != 0 ? ":k"
                                                                                                   : "");
      if (attr.freq != 0) run_.settings[kStackFrequencySetting] = std::to_string(attr.sample_freq);
    }
  }

  void ListWhatWasNotRecorded() {
    std::vector<std::string_view> without_samples, without_callers, without_user_callers, without_kernel;
    for (const SampledEvent& event : description_.events.all()) {
      if (event.IsDummy()) continue;
      const std::string_view name = trace_.measures[event.type].name;
      if (!event.has_samples) without_samples.push_back(name);
      // A member of a group that its leader reads has the leader's stacks.
      if (!event.has_samples || event.attr.sample_period == 0) continue;
      if (event.stacks() == StackKind::kNone) without_callers.push_back(name);
      if (event.stacks() == StackKind::kChain && event.attr.exclude_callchain_user != 0)
        without_user_callers.push_back(name);
      if (event.attr.exclude_kernel != 0) without_kernel.push_back(name);
    }
    const auto list = [&](std::string_view what, const std::vector<std::string_view>& names, const char* reason) {
      if (!names.empty()) run_.unavailable.push_back({fmt::format("{} {}", what, fmt::join(names, ", ")), reason});
    };
    list("samples of", without_samples, "perf recorded none");
    list("callers in samples of", without_callers, "perf recorded none; give it -g or --call-graph dwarf");
    list("the program's callers in samples of", without_user_callers,
         "perf recorded only the kernel's; leave out --kernel-callchains");
    list("the kernel's share of", without_kernel,
         "perf sampled only user space, because of the modifier :u or of kernel.perf_event_paranoid");
  }

  void Finish(Batch& batch) {
    done_ = true;
    if (description_.events.all().empty()) {
      throw Error(fmt::format("byte {}: it ends before it lists any event; perf may have failed to start",
                              container_.offset()));
    }
    Describe();
    ListWhatWasNotRecorded();
    AddLoss(kLostSamples, lost_in_all_ - std::min(lost_in_all_, lost_so_far_), batch);
    if (sorter_.rounds_cut() > 0)
      trace_.notices.try_emplace("its records were sorted in parts, so some samples may have met later mappings");
    if (!container_.is_cut_short() && !records_.ended_inside_record())
      return input_.ReportDamage(trace_.defects, false);
    trace_.defects.Add(Defect::kTruncated, container_.offset(),
                       container_.was_never_finished() ? "perf was killed, failed, or is still recording" : "");
  }

  Input& input_;
  Trace& trace_;
  Run& run_;
  Description description_;
  Container container_;
  RecordStream records_;
  RoundSorter sorter_;
  Machine machine_;
  StackReader stacks_;
  bool has_read_all_ = false;
  bool done_ = false;

  DenseMap<std::array<std::uint64_t, 2>, std::uint64_t> totals_;  // By an event's id and a thread.
  std::uint64_t lost_so_far_ = 0, lost_in_all_ = 0;
  std::uint64_t offset_ = 0, position_ = 0;
  std::int64_t latest_time_ = 0;
  TrackId last_track_ = TrackId::kNone;
  std::vector<Measure> weights_;  // Of the sample in hand.
  std::string text_;
};

}  // namespace

// Also those that cannot be read, so that they are refused by name.
bool Recognises(std::string_view head) {
  return head.starts_with(kMagic) || head.starts_with(kSwappedMagic) || head.starts_with(kFirstVersionMagic);
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options) {
  return std::make_unique<Reader>(input, trace, options);
}

}  // namespace ludus::trace::perf_data
