#include <algorithm>
#include <memory>
#include <set>

#include "converters/run_members/run_members.hpp"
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
    if (batch.ordered) {
      for (const Event& event : batch.events) Add(event, batch);
    } else {
      order_.Sort(batch.events);
      for (std::size_t place = 0; place < batch.events.size(); ++place) Add(batch.events[order_[place]], batch);
    }
    if (live_ || !batch.ordered) Close(kEventRecord);
  }

  void EndRun(std::uint32_t run) override {
    WriteNewGraphs(run);
    Close(kEventRecord, true);
    // Names may have come after a track's last event, or for a track that has none.
    for (const TrackId track : trace_.TracksOfRun(run)) {
      if (trace_.Info(track) == TrackInfo{}) continue;
      if (!filling_) Open(run, false);
      filling_->importer.Import(track);
      if (filling_->Full()) Close(kTrackRecord);
    }
    Close(kTrackRecord, true);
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
    Record(const Trace& trace, EventRecord room) : events(std::move(room)), importer(trace, events.Reset()) {}

    [[nodiscard]] bool Full() const {
      return events.rows.size() == kEventsInRecord ||
             events.text.size() + events.tables->strings.bytes() >= kTextInRecord;
    }

    EventRecord events;
    Importer importer;
    DenseIndex<Shape> shapes;  // With the source's ids.
    Directory::Entry entry;
  };

  void Open(std::uint32_t run, bool ordered) {
    filling_ = std::make_unique<Record>(trace_, std::move(spare_));
    filling_->events.run = run;
    filling_->events.ordered = ordered;
    filling_->entry = {.run = run, .skippable = ordered ? 1U : 0U};
  }

  void Add(const Event& event, const Batch& batch) {
    if (!filling_) Open(batch.run, batch.ordered);
    auto& [events, importer, shapes, entry] = *filling_;
    const bool has_value = !event.IsInterval() && (event.value != 0 || event.kind == Kind::kCounter);
    auto has = static_cast<std::uint8_t>((has_value ? Shape::kHasValue : 0) | (event.id != 0 ? Shape::kHasId : 0));
    if (event.text_size != 0) {
      const Measures measures(batch.TextOf(event));
      if (!measures.Rest().empty()) has |= Shape::kHasText;
      if (!measures.empty()) {
        has |= Shape::kHasMeasures;
        importer.ImportMeasureTypes();  // All of them and in order, so the ids in the text hold in the record too.
      }
    }
    const Shape shape{event.name,       event.category, event.thread, event.kind,
                      event.value_type, event.phase,    has,          event.flags};
    const auto [number, added] = shapes.Intern(shape);
    if (added) {
      Shape& own = events.shapes.emplace_back(shape);
      own.name = importer.Import(shape.name);
      own.category = importer.Import(shape.category);
      own.thread = importer.Import(shape.thread);
    }
    EventRecord::Row& row = events.rows.emplace_back();
    row.time = event.time;
    row.value = event.kind == Kind::kSample ? Index(importer.Import(event.Stack())) : event.value;
    row.track = importer.Import(event.track);
    row.shape = static_cast<std::uint16_t>(number);
    if (shape.HasExtra()) {
      row.extra = static_cast<std::uint16_t>(events.extras.size());
      events.extras.push_back({event.id, static_cast<std::uint32_t>(events.text.size()), event.text_size});
      events.text += batch.TextOf(event);
    }
    const bool has_time = event.HasTime() && !IsTimelessSample(event);
    if (!has_time || event.kind == Kind::kLoss || LastsForever(event, trace_)) entry.skippable = 0;
    if (has_time) {
      entry.first = std::min(entry.first, event.time);
      entry.last = std::max(entry.last, event.End());
    }
    if (filling_->Full()) Close(kEventRecord);
  }

  // The last records of a run are waited for at once, so a thread would only slow a small file.
  void Close(std::string_view type, bool is_last = false) {
    if (!filling_) return;
    background_.Wait();
    if (encoding_) spare_ = std::move(encoding_->events);
    encoding_ = std::move(filling_);
    const auto encode = [this, type] { Append(type, EncodeEvents(encoding_->events, compressor_), encoding_->entry); };
    is_last ? encode() : background_.Start(encode);
  }

  void Describe(std::uint32_t run, bool with_metadata) {
    background_.Wait();
    JsonWriter json;
    json.Object([&] {
      WriteDescription(json.Field("run", run), trace_.runs[run]);
      if (!with_metadata) return;
      json.Key("metadata").Object([&] {
        for (const auto& [key, value] : EncodeMembers(trace_.runs[run])) json.Key(key).Raw(value);
      });
    });
    Append(kRunRecord, compressor_.Compress(json.text()), {.run = run});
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
      Append(kGraphRecord, compressor_.Compress(json.text()), {.run = run});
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
  EventRecord spare_;
  TimeSort order_;
  Compressor compressor_;  // The background thread uses it too, so wait for that first.
  Background background_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::sgpt
