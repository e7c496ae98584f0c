#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "converters/chrome_json/chrome_json.hpp"
#include "converters/chrome_json/conventions.hpp"
#include "converters/chrome_json/piece_parser.hpp"
#include "converters/chrome_json/splitter.hpp"
#include "converters/chrome_json/stack_frames.hpp"
#include "converters/chrome_json/v8_profiles.hpp"
#include "converters/run_members/run_members.hpp"
#include "libtrace/io/job_pool.hpp"
#include "libtrace/model/importer.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace::chrome_json {
namespace {

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace, const ReadOptions& options)
      : input_(input),
        trace_(trace),
        keep_text_(options.keep_text),
        splitter_(input),
        stack_frames_(trace),
        profiles_(trace),
        pool_(
            options.Workers(), [this](Job& job) { return splitter_.Next(job.piece); },
            [this](Job& job) { Parse(job); }) {
    trace_.EnsureRun(0);
  }
  ~Reader() override { input_.Cancel(); }

  bool Next(Batch& batch) override {
    if (job_ == nullptr && !ended_) ended_ = !TakeJob();
    batch.Clear();
    batch.ordered = false;
    batch.run = run_;
    if (ended_) return profiles_.Next(last_position_, batch);
    Batch& decoded = job_->decoder->result().batch;
    if (run_ended_ && !decoded.events.empty()) {
      run_ended_ = false;
      trace_.EnsureRun(++run_);
    }
    std::swap(batch, decoded);
    batch.run = run_;
    batch.ordered = false;
    Import(batch, decoded);
    if (!batch.events.empty()) last_position_ = batch.events.back().position;
    if (decoded.events.empty()) job_ = nullptr;
    return true;
  }

 private:
  struct Job {
    Piece piece;
    std::unique_ptr<Decoder> decoder;
    std::unique_ptr<PieceParser> parser;
    std::unique_ptr<Importer> importer;
  };

  // A job keeps its names from piece to piece, so that the usual ones are imported once, unless they pile up.
  void Parse(Job& job) {
    if (!job.decoder || job.decoder->IsCrowded()) {
      job.decoder = std::make_unique<Decoder>(keep_text_);
      job.parser = std::make_unique<PieceParser>(*job.decoder);
      job.importer = std::make_unique<Importer>(job.decoder->trace(), trace_);
    }
    job.parser->Parse(job.piece);
  }

  bool TakeJob() {
    job_ = pool_.Next();
    if (job_ == nullptr) {
      Finish();
      return false;
    }
    const Decoder::Result& result = job_->decoder->result();
    trace_.defects.Add(result.defects);
    saw_entry_ = saw_entry_ || result.saw_entry;
    saw_phase_ = saw_phase_ || result.saw_phase;
    truncated_ = truncated_ || result.truncated;
    return true;
  }

  // Changes the events from the job's Trace to the reader's. If a run ends among them, those after it move to `rest`.
  void Import(Batch& batch, Batch& rest) {
    Importer& importer = *job_->importer;
    importer.SetRun(run_);
    auto kept = batch.events.begin();
    for (auto event = kept, end = batch.events.end(); event != end; ++event) {
      PrefetchToWrite(&*event, 16);
      if (event->kind != Kind::kSample && event->kind != Kind::kMetadata && event->value_type == NumberType{})
          [[likely]] {
        importer.Import(*event);
      } else if (!ImportRare(*event, batch)) {
        if (!run_ended_) continue;
        rest = batch;
        rest.events.assign(event + 1, end);
        break;
      }
      if (event->time == 0 && event->kind == Kind::kSpan && trace_.strings[event->name].starts_with("Total "))
        threads_with_totals_.Intern(event->track);
      if (kept != event) *kept = *event;
      ++kept;
    }
    batch.events.erase(kept, batch.events.end());
  }

  // False if the event has been used up.
  bool ImportRare(Event& event, const Batch& decoded) {
    Importer& importer = *job_->importer;
    const auto frame_label = static_cast<StringId>(event.kind == Kind::kSample ? std::exchange(event.value, 0) : 0);
    importer.Import(event);
    if (event.kind == Kind::kMetadata) return !ApplyMetadata(event, decoded.ArgsOf(event));
    if (event.kind == Kind::kSample) {
      event.value = Index(stack_frames_.Reserve(importer.Import(frame_label)));
    } else if (event.phase == 'P') {
      event.value_type = {};
      profiles_.Add(event, decoded.TextOf(event));
    } else if (event.kind != Kind::kCounter) {
      SettleId(event);
    }
    return true;
  }

  // 7 and "0x7" are different ids, though both are the number 7. Among the ids that are compared with one another,
  // those spelt like the first keep their numbers, and the others are hashed.
  void SettleId(Event& event) {
    const NumberType spelling = std::exchange(event.value_type, NumberType{});
    const bool async = trace_.Key(event.track).IsAsync();
    const bool bound = event.Has(kFlowIn | kFlowOut);
    const std::uint64_t space = async   ? Index(event.track)
                                : bound ? 0
                                        : std::uint64_t{Index(event.category) + 1} << 32U | Index(event.name);
    std::optional<NumberType>& first = id_spellings_[space];
    if (!first) first = spelling;
    if (first != spelling) event.id = HashWords(event.id, Index(spelling));
  }

  // True if the model has a place for what the event says.
  bool ApplyMetadata(const Event& event, std::string_view args) {
    const std::string_view what = trace_.strings[event.name];
    if (what == "thread_name" || what == "process_name") {
      const std::string name = FindMember(args, "name").Label().value_or("");
      const TrackId track = what == "thread_name" ? event.track : trace_.ProcessOf(event.track);
      if (!name.empty()) trace_.Info(track).name = trace_.strings.Intern(name);
    } else if (what == kTrackEvent) {
      ApplyTrackEvent(event.track, args);
    } else if (what == kRunEvent) {
      ReadDescription(FindMember(args, "run"), trace_.runs[run_]);
      if (const JsonView frames = FindMember(args, "stackFrames"); frames.Exists()) stack_frames_.Resolve(frames);
      for (const JsonMember& graph : FindMember(args, "graphs").Members())
        trace_.runs[run_].graphs[graph.key.String()] = graph.value.text();
      DescribeTracks();
      run_ended_ = true;
    } else {
      return false;
    }
    return true;
  }

  void ApplyTrackEvent(TrackId track, std::string_view args) {
    const auto text = [&](std::string_view key) { return FindMember(args, key).String(); };
    if (FindMember(args, "series").Exists()) {
      track = trace_.Series(trace_.ProcessOf(track), text("series"), text("key"), text("id"));
      StringTable& strings = trace_.strings;
      trace_.Info(track) = {strings.Intern(text("label")), strings.Intern(text("unit")),
                            strings.Intern(text("capacity")), BehaviourNamed(text("behaviour"))};
    }
    trace_.Info(track).role = RoleNamed(text("role"));
  }

  // The Ludus engine puts the GPU on pid 2. That pid is taken for a GPU only if the trace has the engine's GPU timing.
  void DescribeTracks() {
    const auto on_gpu = [&](TrackId track) { return trace_.strings[trace_.Key(trace_.ProcessOf(track)).label] == "2"; };
    bool has_gpu_timing = trace_.runs[run_].gpu_timing.has_value();
    for (const TrackId track : trace_.TracksOfRun(run_)) {
      if (trace_.Key(track).kind != TrackKind::kCounter || trace_.Info(track) != TrackInfo{}) continue;
      DescribeByName(trace_, track);
      has_gpu_timing = has_gpu_timing || (trace_.Info(track).role != Role::kNone && on_gpu(track));
    }
    for (const TrackId track : trace_.TracksOfRun(run_)) {
      if (has_gpu_timing && trace_.Key(track).kind == TrackKind::kThread && on_gpu(track))
        trace_.Info(track).role = Role::kGpuLane;
    }
  }

  void Finish() {
    Splitter::Outline& outline = splitter_.outline();
    if (!saw_phase_ && (saw_entry_ || outline.saw_stray_object || outline.event_lists == 0)) {
      throw Error(outline.truncated
                      ? "ends before its first event; it was cut short, or is not a trace"
                      : "is JSON but not a trace: it has no traceEvents list and no event with a \"ph\" field");
    }
    trace_.defects.Add(outline.defects);
    input_.ReportDamage(trace_.defects, truncated_ || outline.truncated);

    Run& run = trace_.runs[run_];
    run.metadata = std::move(outline.metadata);
    DecodeMembers(run);
    const auto base = run.metadata.extract("baseTimeNanoseconds");
    if (base && !run_ended_) run.base_ns = JsonView(base.mapped()).Integer().value_or(0);
    // Clang gives the Unix time of its ts 0, in microseconds. It ends with the total of each kind of span, each on
    // a thread of its own.
    if (const auto zero = run.metadata.find("beginningOfTime"); zero != run.metadata.end() && !run_ended_ && !base) {
      run.clock_to_unix_ns = JsonView(zero->second).Scaled(3);
      for (const TrackId thread : threads_with_totals_.keys()) trace_.Info(thread).role = Role::kTotalsLane;
    }
    if (const auto frames = run.metadata.find("stackFrames");
        frames != run.metadata.end() && JsonView(frames->second).IsObject()) {
      frames->second = "{" + stack_frames_.Resolve(JsonView(frames->second)) + "}";
    }
    if (!run_ended_) DescribeTracks();
  }

  Input& input_;
  Trace& trace_;
  bool keep_text_;
  Splitter splitter_;
  StackFrameReader stack_frames_;
  V8Profiles profiles_;
  std::uint64_t last_position_ = 0;
  bool ended_ = false;
  DenseMap<std::uint64_t, std::optional<NumberType>> id_spellings_;
  DenseIndex<TrackId> threads_with_totals_;
  std::uint32_t run_ = 0;
  bool run_ended_ = false;
  bool saw_entry_ = false;
  bool saw_phase_ = false;
  bool truncated_ = false;
  Job* job_ = nullptr;
  JobPool<Job> pool_;
};

}  // namespace

bool Recognises(std::string_view head) {
  const std::size_t first = head.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos || head[first] == '[' || head[first] == '{';
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& options) {
  return std::make_unique<Reader>(input, trace, options);
}

}  // namespace ludus::trace::chrome_json
