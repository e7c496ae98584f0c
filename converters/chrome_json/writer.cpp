#include <optional>
#include <utility>

#include <fmt/format.h>

#include "converters/chrome_json/chrome_json.hpp"
#include "converters/chrome_json/conventions.hpp"
#include "converters/chrome_json/event_formatter.hpp"
#include "converters/run_members/run_members.hpp"
#include "libtrace/io/background.hpp"
#include "libtrace/io/spill_file.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace::chrome_json {
namespace {

constexpr std::size_t kChunkBytes = 1U << 20U;

// Viewers read times as doubles, which hold nanoseconds up to 10^12 microseconds. A run that starts in the first half
// of that keeps its times.
bool SuitsViewers(Int128 time) { return time >= 0 && time < 500'000'000'000'000; }

class Writer final : public Sink {
 public:
  Writer(Output& output, const Trace& trace, const WriteOptions& options)
      : output_(output),
        trace_(trace),
        stack_frames_(trace),
        formatter_(trace, stack_frames_),
        background_(options.resources.jobs) {
    output_.Write("{\"traceEvents\":[");
  }

  void BeginRun(std::uint32_t run) override {
    if (run == 0) return;
    // What stands at the top level is read as the last run's.
    CopySamples();
    CloseRun(run - 1, stack_frames_.TakeMembers());
    run_base_.reset();
    latest_time_ = INT64_MAX;
  }

  void Write(const Batch& typed) override {
    const Batch& batch = WithMeasuresSpelt(typed, trace_, spelt_);
    for (const Event& event : batch.events) {
      if (!run_base_ && event.HasTime() && !IsTimelessSample(event)) ChooseBase(trace_.runs[batch.run], event.time);
      if (event.End() > latest_time_ && event.HasTime()) {
        Lose("events that end more than 292 years after the start of their run");
      } else if (event.Has(kListed)) {
        samples_.Append(formatter_.FormatApart(event, batch.TextOf(event)));
      } else {
        formatter_.Format(event, batch.TextOf(event), entries_);
      }
      if (entries_.size() >= kChunkBytes) Send();
    }
  }

  void EndRun(std::uint32_t run) override {
    formatter_.EndRun(entries_);
    for (const TrackId track : trace_.TracksOfRun(run)) {
      if (trace_.Info(track) != TrackInfo{}) formatter_.DescribeTrack(track, entries_);
      if (entries_.size() >= kChunkBytes) Send();
    }
    entries_ += formatter_.TakeNames();
  }

  void Finish() override {
    if (!trace_.runs.empty()) {
      const Run& last = trace_.runs.back();
      if (!run_base_) ChooseBase(last, 0);
      const bool described = last.WasRecorded() || !last.clock.empty() || !last.unavailable.empty() ||
                             last.clock_to_unix_ns || !last.graphs.empty() || !last.note.empty() ||
                             !last.tags.empty() || !last.settings.empty() || last.started_unix_ns;
      if (trace_.runs.size() > 1 || described) CloseRun(static_cast<std::uint32_t>(trace_.runs.size() - 1), {});
    }
    if (at_list_start_ && entries_.empty()) {  // speedscope rejects an empty list.
      entries_ =
          ",\n"
          R"({"name":"process_name","cat":"__metadata","ph":"M","ts":0,"pid":1,"tid":1,"args":{"name":"empty"}})";
    }
    entries_ += "\n]";
    if (samples_.size() > samples_copied_) {
      entries_ += ",\n\"samples\":[";
      Send();
      at_list_start_ = true;
      CopySamples();
      entries_ += "\n]";
    }
    for (const auto& [key, value] : TopLevel()) entries_.append(",\n").append(Quoted(key)).append(":").append(value);
    entries_ += "}\n";
    Send();
    background_.Wait();
    if (formatter_.moved_spans() > 0) {
      Lose("spans that overlap another on their thread; they were moved to extra threads", formatter_.moved_spans());
    }
    const auto lose_in_perfetto = [&](std::string_view what, std::uint64_t count) {
      if (count > 0)
        Lose(fmt::format("{} in a form that Perfetto shows; for Perfetto, use --to perfetto", what), count);
    };
    lose_in_perfetto("stack samples", formatter_.viewer_losses().UnreadSamples());
    lose_in_perfetto("spans more than 512 deep", formatter_.viewer_losses().deep_spans());
  }

 private:
  void ChooseBase(const Run& run, std::int64_t first_time) {
    const Int128 start = run.Absolute(first_time);
    run_base_ = file_base_ && SuitsViewers(start - *file_base_) ? *file_base_
                : SuitsViewers(first_time)                      ? run.base_ns
                                                                : start;
    if (!file_base_) file_base_ = run_base_;
    const Int128 shift = run.base_ns - *run_base_;
    formatter_.SetShift(shift);
    latest_time_ = static_cast<std::int64_t>(INT64_MAX - std::max<Int128>(shift, 0));
  }

  void CloseRun(std::uint32_t index, const std::string& stack_frames) {
    Run run = trace_.runs[index];
    run.base_ns = static_cast<std::int64_t>(run_base_.value_or(run.base_ns));
    JsonWriter args;
    args.Key("run").Object([&] { WriteDescription(args, run); });
    if (!run.graphs.empty()) {
      args.Key("graphs").Object([&] {
        for (const auto& [key, graph] : run.graphs) args.Key(key).Raw(graph);
      });
    }
    if (!stack_frames.empty()) args.Key("stackFrames").Raw("{" + stack_frames + "}");
    entries_ += fmt::format(R"(,{}{{"name":"{}","cat":"__metadata","ph":"M","ts":0{},"args":{{{}}}}})", '\n', kRunEvent,
                            formatter_.AnyIds(), args.text());
  }

  void CopySamples() {
    while (samples_copied_ < samples_.size()) {
      const std::size_t size = std::min<std::uint64_t>(samples_.size() - samples_copied_, kChunkBytes);
      entries_.resize(entries_.size() + size);
      samples_.ReadAt(samples_copied_, entries_.data() + entries_.size() - size, size);
      samples_copied_ += size;
      Send();
    }
  }

  std::map<std::string, std::string> TopLevel() {
    std::map<std::string, std::string> members;
    for (const Run& run : trace_.runs) {
      for (const auto& [key, value] : EncodeMembers(run)) {
        if (members.try_emplace(key, value).first->second != value)
          Lose("top-level members that differ between runs; the first was kept");
      }
    }
    for (const char* ours : {"traceEvents", "baseTimeNanoseconds"}) members.erase(ours);
    if (samples_.size() > 0) members.erase("samples");
    if (const std::string frames = stack_frames_.TakeMembers(); !frames.empty()) {
      std::string& all = members["stackFrames"];
      all = "{" + MergeMembers(JsonView(all).IsObject() ? JsonView(all).Inside() : "", frames) + "}";
    }
    if (std::string& unit = members["displayTimeUnit"]; unit != "\"ms\"") unit = "\"ns\"";
    if (file_base_.value_or(0) != 0) members["baseTimeNanoseconds"] = fmt::format("{}", *file_base_);
    return members;
  }

  void Send() {
    if (entries_.empty()) return;
    background_.Wait();
    sending_.swap(entries_);
    entries_.clear();
    const std::size_t comma = std::exchange(at_list_start_, false) ? 1 : 0;
    background_.Start([this, comma] { output_.Write(std::string_view(sending_).substr(comma)); });
  }

  Output& output_;
  const Trace& trace_;
  StackFrameWriter stack_frames_;
  EventFormatter formatter_;
  std::optional<Int128> file_base_;
  std::optional<Int128> run_base_;
  std::int64_t latest_time_ = INT64_MAX;  // A later one would not fit in 64 bits once it is shifted.
  std::string entries_;
  std::string sending_;
  bool at_list_start_ = true;
  SpillFile samples_;
  std::uint64_t samples_copied_ = 0;
  Batch spelt_;
  Background background_;
};

}  // namespace

std::unique_ptr<Sink> OpenWriter(Output& output, const Trace& trace, const WriteOptions& options) {
  return std::make_unique<Writer>(output, trace, options);
}

}  // namespace ludus::trace::chrome_json
