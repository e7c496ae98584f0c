#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "converters/sgpt/columns.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "libtrace/io/background.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/order/time_sort.hpp"

namespace ludus::trace::sgpt {
namespace {

// Small enough to decode in cache and to lose little to damage; large enough that its names are a small part of it.
constexpr std::size_t kEventsInRecord = kMostEventsInRecord / 2;
constexpr std::size_t kTextInRecord = 2U << 20U;

class Writer final : public Sink {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : output_(output), trace_(trace), live_(options.live), background_(live_ ? 1 : options.resources.jobs) {
    output_.Write(Header{}.Encode());
    JsonWriter meta;
    meta.Object([&] { meta.Field("version", kPayloadVersion).Field("writer", "ludus-prof " LUDUS_PROF_VERSION); });
    Append(kMetaRecord, meta.text(), {});
  }

  // Described at both ends: a capture that is cut short still says what it is of.
  void BeginRun(std::uint32_t run) override {
    Describe(run, false);
    written_graphs_.clear();
  }

  void Write(const Batch& batch) override {
    WriteNewGraphs(batch.run);
    for (const Event& event : batch.events) {
      if (!filling_) Open(batch.run, batch.ordered);
      Batch& kept = filling_->batch;
      kept.Add(event, batch.TextOf(event));
      filling_->importer.Import(kept.events.back());
      kept.events.back().position = kept.events.size();
      if (kept.events.size() == kEventsInRecord ||
          kept.text.size() + filling_->tables.strings.bytes() >= kTextInRecord) {
        Close(kEventRecord);
      }
    }
    if (live_) Close(kEventRecord);
  }

  void EndRun(std::uint32_t run) override {
    WriteNewGraphs(run);
    Close(kEventRecord);
    // Names may have come after a track's last event, or for a track that has none.
    for (const TrackId track : trace_.TracksOfRun(run)) {
      if (trace_.Info(track) == TrackInfo{}) continue;
      if (!filling_) Open(run, false);
      filling_->importer.Import(track);
      if (filling_->tables.strings.bytes() >= kTextInRecord) Close(kTrackRecord);
    }
    Close(kTrackRecord);
    Describe(run, true);
  }

  void Finish() override {
    background_.Wait();
    directory_.own_offset = output_.size();
    output_.Write(EncodeRecord(kDirectoryRecord, directory_.Encode()));
    const Header header{.closed = true,
                        .directory_offset = directory_.own_offset,
                        .directory_size = output_.size() - directory_.own_offset};
    output_.Patch(0, header.Encode());
  }

 private:
  // A record in the making has a Trace of its own, so it can be encoded while the source changes ours.
  struct Record {
    explicit Record(const Trace& trace) : importer(trace, tables) {}

    Trace tables;
    Importer importer;
    Batch batch;
  };

  void Open(std::uint32_t run, bool ordered) {
    filling_ = std::make_unique<Record>(trace_);
    filling_->batch = std::move(spare_);
    filling_->batch.Clear();
    filling_->batch.run = run;
    filling_->batch.ordered = ordered;
  }

  void Close(std::string_view type) {
    if (!filling_) return;
    background_.Wait();
    if (encoding_) spare_ = std::move(encoding_->batch);
    encoding_ = std::move(filling_);
    background_.Start([this, type] {
      Batch& batch = encoding_->batch;
      if (!batch.ordered) Sort(batch.events);
      Append(type, EncodeEvents(encoding_->tables, batch), EntryFor(*encoding_));
    });
  }

  // A live batch is in order but for a few samples, which is the worst case of a quicksort.
  void Sort(std::vector<Event>& events) {
    order_.Sort(events);
    sorted_.clear();
    for (std::size_t place = 0; place < events.size(); ++place) sorted_.push_back(events[order_[place]]);
    events.swap(sorted_);
  }

  static Directory::Entry EntryFor(const Record& record) {
    Directory::Entry entry{.run = record.batch.run, .skippable = record.batch.ordered ? 1U : 0U};
    for (const Event& event : record.batch.events) {
      if (!event.HasTime() || event.kind == Kind::kLoss || LastsForever(event, record.tables)) entry.skippable = 0;
      if (!event.HasTime()) continue;
      entry.first = std::min(entry.first, event.time);
      entry.last = std::max(entry.last, event.End());
    }
    return entry;
  }

  void Describe(std::uint32_t run, bool with_metadata) {
    background_.Wait();
    JsonWriter json;
    json.Object([&] {
      WriteDescription(json.Field("run", run), trace_.runs[run]);
      if (!with_metadata) return;
      json.Key("metadata").Object([&] {
        for (const auto& [key, value] : trace_.runs[run].metadata) json.Key(key).Raw(value);
      });
    });
    Append(kRunRecord, Compress(std::array{json.Take()}), {.run = run});
  }

  // Before the frames that refer to them.
  void WriteNewGraphs(std::uint32_t run) {
    const std::map<std::string, std::string>& graphs = trace_.runs[run].graphs;
    if (graphs.size() == written_graphs_.size()) return;
    background_.Wait();
    for (const auto& entry : graphs) {
      if (!written_graphs_.insert(entry.first).second) continue;
      JsonWriter json;
      json.Object([&] { json.Field("run", run).Field("key", entry.first).Key("graph").Raw(entry.second); });
      Append(kGraphRecord, Compress(std::array{json.Take()}), {.run = run});
    }
  }

  void Append(std::string_view type, std::string_view payload, Directory::Entry entry) {
    entry.offset = output_.size();
    directory_.entries.push_back(entry);
    output_.Write(EncodeRecord(type, payload));
    if (live_) output_.Flush();
  }

  Output& output_;
  const Trace& trace_;
  bool live_;
  Directory directory_;
  std::set<std::string> written_graphs_;
  std::unique_ptr<Record> filling_;
  std::unique_ptr<Record> encoding_;
  Batch spare_;
  TimeSort order_;
  std::vector<Event> sorted_;
  Background background_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::sgpt
