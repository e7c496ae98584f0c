#include "converters/table/table_writer.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/tasks.hpp"
#include "libtrace/order/frame_boundaries.hpp"
#include "libtrace/order/nester.hpp"

namespace ludus::trace::table {
namespace {

// A span's self time is known when it ends, so that is when its row is written.
class SpanWriter final : public TableWriter {
 public:
  static constexpr std::uint32_t kNoArguments = UINT32_MAX;

  struct State {
    Event span;
    std::uint64_t id;
    std::optional<std::uint64_t> frame;
    std::uint64_t parent_id = 0;
    StringId parent{};
    std::uint32_t depth = 0;
    std::uint32_t arguments = kNoArguments;  // One of `arguments_`.
  };

  explicit SpanWriter(const Destination& to)
      : TableWriter(to, {"process", "pid", "thread", "tid", "id", "name", "category", "parent_id", "parent", "depth",
                         "frame", "begin_ns", "duration_ns", "self_ns", "status", "args"}),
        nester_(to.trace, nullptr, *this),
        frames_(to.trace) {}

  void BeginRun(std::uint32_t run) override {
    frames_.BeginRun(run);
    next_id_ = 0;
  }
  void EndRun(std::uint32_t /*run*/) override {
    nester_.Flush();
    frames_.EndRun();
  }
  void Finish() override { EndTable({Kind::kSpan, Kind::kUnfinished, Kind::kGpuPass}); }

  void Open(const Event& span, const State* parent, std::uint32_t /*lane*/, State& state) {
    const std::optional<std::uint64_t> gpu_frame = FrameOfPass(span, batch_->TextOf(span), trace());
    state = {span, next_id_++, frames_.IndexOf(frames_.OfPass(span, gpu_frame))};
    if (parent != nullptr) {
      state.parent_id = parent->id;
      state.parent = parent->span.name;
      state.depth = parent->depth + 1;
    }
    if (span.text_size > 0) state.arguments = Keep(batch_->ArgsOf(span));
  }

  void Close(const State& state, std::int64_t self_ns) {
    Rows& row = Identify(state);
    if (state.depth == 0) {
      row.Null().Null();
    } else {
      row.Integer(state.parent_id).Shared(parents_[Index(state.parent)], [&] { Name(state.parent); });
    }
    row.Integer(state.depth).Integer(state.frame).Integer(BeginOf(state.span));
    row.Integer(state.span.value).Integer(self_ns);
    End(state, state.span.Has(kClipped) ? Status::kCut : Status::kWhole);
  }

 private:
  enum class Status { kWhole, kCut, kNeverEnded, kUnplaced };
  static constexpr std::array<std::string_view, 4> kStatuses{"complete", "clipped", "unfinished", "unplaced"};

  void AddRows(const Batch& batch) override {
    batch_ = &batch;
    base_ns_ = trace().runs[batch.run].base_ns;
    for (const Event& event : batch.events) {
      if (IsAboutTask(event, trace())) continue;
      if (event.kind == Kind::kSpan) {
        nester_.Add(event);
      } else if (FrameClock::BeginsFrame(event)) {
        frames_.Add(event);
        frames_.Settle(event.time);
      } else if (event.kind == Kind::kUnfinished || event.kind == Kind::kGpuPass) {
        AddUnnested(event);
      }
    }
  }

  void AddUnnested(const Event& event) {
    State state{};
    Open(event, nullptr, 0, state);
    Rows& row = Identify(state).Null().Null().Null().Integer(state.frame);
    if (event.kind == Kind::kUnfinished) {
      row.Integer(BeginOf(event)).Null().Null();
      return End(state, Status::kNeverEnded);
    }
    row.Null().Integer(event.Has(kNoDuration) ? std::nullopt : std::optional(event.value)).Null();
    End(state, Status::kUnplaced);
  }

  [[nodiscard]] Int128 BeginOf(const Event& span) const { return Int128{base_ns_} + span.time; }
  void Name(StringId name) { rows().Text(name == StringId::kEmpty ? kNoName : trace().strings[name]); }

  // The columns up to the category. An async span's process and tid are those of the thread that began it.
  Rows& Identify(const State& state) {
    const Event& span = state.span;
    const TrackId writer = span.Writer();
    const auto tid = [&] {
      const TrackKey& key = trace().Key(writer);
      rows().Text(key.kind == TrackKind::kThread ? trace().strings[key.label] : "");
    };
    return rows()
        .Shared(processes_[Index(writer)], [&] { ProcessCells(writer); })
        .Shared(threads_[Index(span.track)], [&] { rows().Text(trace().TrackName(span.track)); })
        .Shared(tids_[Index(writer)], tid)
        .Integer(state.id)
        .Shared(names_[Index(span.name)], [&] { Name(span.name); })
        .Shared(categories_[Index(span.category)], [&] { rows().Text(trace().strings[span.category]); });
  }

  void End(const State& state, Status status) {
    Rows& row = rows().Shared(statuses_.at(Index(status)), [&] { rows().Text(kStatuses.at(Index(status))); });
    if (state.arguments == kNoArguments) {
      row.Null();
    } else {
      constexpr std::size_t kWorthKeeping = 1024;
      std::string& arguments = arguments_[free_.emplace_back(state.arguments)];
      row.Text(arguments);
      if (arguments.capacity() > kWorthKeeping) std::string().swap(arguments);
    }
    EndRow();
  }

  // The batch will be gone before the span ends.
  std::uint32_t Keep(std::string_view members) {
    if (members.empty()) return kNoArguments;
    if (free_.empty()) {
      free_.push_back(static_cast<std::uint32_t>(arguments_.size()));
      arguments_.emplace_back();
    }
    const std::uint32_t slot = free_.back();
    free_.pop_back();
    arguments_[slot].assign(1, '{').append(members).push_back('}');
    return slot;
  }

  Nester<SpanWriter> nester_;
  FrameBoundaries frames_;
  const Batch* batch_ = nullptr;
  std::int64_t base_ns_ = 0;
  std::uint64_t next_id_ = 0;
  std::vector<std::string> arguments_;
  std::vector<std::uint32_t> free_;
  CellCache processes_, threads_, tids_, names_, categories_, parents_;
  std::array<Rows::Cells, kStatuses.size()> statuses_;
};

}  // namespace

std::unique_ptr<Sink> OpenSpans(const Destination& to) { return std::make_unique<SpanWriter>(to); }

}  // namespace ludus::trace::table
