#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "converters/shade_json/shade_json.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/json/cursor.hpp"
#include "libtrace/model/gpu.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace::shade_json {
namespace {

bool IsAbsent(JsonView value) { return !value.Exists() || value.text() == "null"; }

// Lays the GPU's own timestamps on the run's timeline. They are unsigned, and Shade does not document their zero: a
// frame that starts where the clock began means that it began afresh, and is laid after the others.
class FrameLayout {
 public:
  explicit FrameLayout(Run& run) : run_(run) {}

  // What to add to the times of a frame whose passes run from `first` to `last`.
  Int128 Shift(Int128 first, Int128 last) {
    const bool restarted = beginning_ && last >= beginning_->first && first <= beginning_->second;
    if (restarted || !beginning_) {
      shift_ = end_ + 1 - first;
      if (!beginning_ && first <= INT64_MAX / 2 && first >= INT64_MIN / 2)
        run_.base_ns = static_cast<std::int64_t>(-shift_);
      beginning_ = {first, first + (last - first) / 2};
      restarts_ += restarted ? 1 : 0;
    }
    end_ = std::max(end_, last + shift_);
    return shift_;
  }

  // For a frame with no times at all, which only needs to come after the others.
  std::int64_t NextMoment() { return static_cast<std::int64_t>(std::min<Int128>(++end_, INT64_MAX)); }
  [[nodiscard]] std::uint64_t restarts() const { return restarts_; }

 private:
  Run& run_;
  std::optional<std::pair<Int128, Int128>> beginning_;  // The first half of the clock's first frame.
  Int128 shift_ = 0;
  Int128 end_ = -1;
  std::uint64_t restarts_ = 0;
};

// A field whose name the model uses for its own ends is kept under another.
void AppendUnknown(std::string& arguments, const JsonMember& member) {
  const bool taken = member.Is("frame") || member.Is(kGpuFrameArgument) || member.Is(kGraphArgument);
  const std::string key = taken ? Quoted("shade_" + member.key.String()) : std::string(member.key.text());
  AppendMember(arguments, {JsonView(key), member.value});
}

std::optional<Int128> Nanoseconds(JsonView value) {
  const std::optional<Number> number = value.AsNumber();
  if (number && !number->IsReal()) return number->Integer();
  return value.Integer();
}

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace)
      : input_(input),
        trace_(trace),
        run_(trace.EnsureRun(0)),
        cursor_(input, trace.defects),
        gpu_(trace, GpuProcess(trace), true) {
    if (!cursor_.Take('{')) cursor_.Fail("'{'");
  }

  bool Next(Batch& batch) override {
    batch.Clear();
    batch.run = 0;
    batch.ordered = false;
    while (!done_ && !batch.Full()) {
      if (!in_frames_) {
        ReadMember();
      } else if (std::string frame; (in_frames_ = cursor_.NextItem(']', std::exchange(first_frame_, false)))) {
        const std::uint64_t offset = cursor_.place().offset;
        if (cursor_.TakeValue(frame)) AddFrame(JsonView(frame), offset, batch);
      }
    }
    return !batch.events.empty();
  }

 private:
  struct TimedPass {
    std::string label;
    std::string kind;
    std::optional<Int128> begin;
    std::optional<std::int64_t> duration;
    std::string arguments;
  };

  static TrackId GpuProcess(Trace& trace) {
    const TrackId process = trace.Process(0, "1");
    trace.Info(process).name = trace.strings.Intern("Shade");
    return process;
  }

  void ReadMember() {
    const std::optional<std::string> key =
        cursor_.NextItem('}', std::exchange(first_member_, false)) ? cursor_.TakeKey() : std::nullopt;
    if (!key) return Finish();
    const std::uint64_t offset = cursor_.place().offset;
    if (*key == "frames") {
      if (!cursor_.Take('[')) cursor_.Fail("a list of frames");
      in_frames_ = first_frame_ = saw_frames_ = true;
    } else if (std::string value; cursor_.TakeValue(value)) {
      kTextLimit.Check(metadata_bytes_ += key->size() + value.size());
      if (*key == "defects") return AddTheirDefects(JsonView(value), offset);
      if (*key == "meta") run_.note = JsonView(value)["note"].String();
      run_.metadata[*key] = std::move(value);
    }
  }

  void AddTheirDefects(JsonView defects, std::uint64_t offset) {
    for (const JsonView defect : defects.Elements()) {
      std::string lower(defect.text());
      for (char& letter : lower) letter |= 0x20;
      trace_.defects.Add(lower.find("truncated") != std::string::npos ? Defect::kTruncated : Defect::kBadRecord, offset,
                         fmt::format("Shade's reader reports {}", defect.text()));
    }
  }

  std::optional<TimedPass> ReadPass(JsonView span, std::uint64_t offset) {
    const JsonView begin = span["t_begin_ns"];
    const JsonView duration = span["duration_ns"];
    TimedPass pass{span["label"].Label().value_or(""),
                   span["kind"].Label().value_or(""),
                   Nanoseconds(begin),
                   duration.Integer(),
                   {}};
    if (!span.IsObject() || (!IsAbsent(begin) && !pass.begin) ||
        (!IsAbsent(duration) && pass.duration.value_or(-1) < 0)) {
      trace_.defects.Add(Defect::kBadEvent, offset, "a pass that is no object, or whose times are not nanoseconds");
      return std::nullopt;
    }
    if (!pass.duration) ++untimed_passes_;
    for (const JsonMember& member : span.Members()) {
      const bool in_model = member.Is("label") || member.Is("kind") || member.Is("duration_ns") ||
                            (member.Is("t_begin_ns") && pass.duration);
      if (!in_model) AppendUnknown(pass.arguments, member);
    }
    return pass;
  }

  void AddFrame(JsonView json, std::uint64_t offset, Batch& batch) {
    GpuTimeline::Frame frame{frame_count_++};
    if (!json["spans"].IsArray()) return trace_.defects.Add(Defect::kBadEvent, offset, "a frame with no list of spans");
    std::vector<TimedPass> passes;
    std::optional<std::pair<Int128, Int128>> extent;
    for (const JsonView span : json["spans"].Elements()) {
      std::optional<TimedPass> pass = ReadPass(span, offset);
      if (!pass) continue;
      if (pass->begin && pass->duration) {
        const std::pair own{*pass->begin, *pass->begin + *pass->duration};
        extent = {std::min(extent.value_or(own).first, own.first), std::max(extent.value_or(own).second, own.second)};
      }
      passes.push_back(std::move(*pass));
    }
    const Int128 shift = extent ? layout_.Shift(extent->first, extent->second) : 0;
    if (!extent) frame.time = layout_.NextMoment();
    for (TimedPass& pass : passes) {
      const Int128 begin = pass.begin.value_or(0) + shift;
      const bool placed = pass.begin && begin >= INT64_MIN && begin <= INT64_MAX;
      GpuTimeline::Pass& added = frame.passes.emplace_back(
          GpuTimeline::Pass{pass.label, pass.kind,
                            placed ? std::optional(static_cast<std::int64_t>(begin)) : std::nullopt, pass.duration});
      added.arguments = LiftArguments(pass.arguments, trace_.measures, added.work);
    }
    for (const JsonMember& member : json.Members()) {
      if (member.Is("topology")) {
        if (!IsAbsent(member.value)) frame.graph = member.value.text();
      } else if (!member.Is("spans")) {
        AppendUnknown(frame.arguments, member);
      }
    }
    gpu_.Add(frame, offset, batch);
  }

  void Finish() {
    done_ = true;
    if (!saw_frames_) throw Error("is JSON but not a Shade capture: it has no list of frames");
    if (!cursor_.ended() && cursor_.More())
      trace_.defects.Add(Defect::kTrailingText, cursor_.place().offset,
                         "if it is another capture, join the two with merge");
    input_.ReportDamage(trace_.defects, cursor_.ended());
    if (layout_.restarts() > 0)
      trace_.notices["frames whose times start afresh were laid after the others"] = layout_.restarts();
    if (untimed_passes_ > 0) {
      run_.unavailable.push_back(
          {"GPU pass times", "passes came without timestamps; the browser must offer the timestamp-query feature"});
    }
  }

  Input& input_;
  Trace& trace_;
  Run& run_;
  json::Cursor cursor_;
  GpuTimeline gpu_;
  FrameLayout layout_{run_};
  std::uint64_t frame_count_ = 0;
  std::uint64_t untimed_passes_ = 0;
  std::size_t metadata_bytes_ = 0;
  bool first_member_ = true;
  bool first_frame_ = true;
  bool in_frames_ = false;
  bool saw_frames_ = false;
  bool done_ = false;
};

}  // namespace

// The head may end anywhere, and is not validated: a wrong guess only leads to the reader's own message.
bool Recognises(std::string_view head) {
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  if (!head.starts_with('{')) return false;
  head.remove_prefix(1);
  const bool is_long = head.size() > 4096;
  bool has_frames = false;
  bool has_more = false;
  bool only_ours = true;
  while (const std::optional<JsonMember> member = TakeMember(head)) {
    if (member->Is("traceEvents") || member->Is("ph")) return false;
    const bool is_frames = member->Is("frames") && member->value.IsArray();
    has_frames = has_frames || is_frames;
    only_ours = only_ours && (member->Is("meta") || member->Is("defects"));
    has_more = has_more || member->Is("meta") || member->Is("defects") ||
               (is_frames && member->value.text().find("\"spans\"") != std::string_view::npos);
  }
  // A long description may fill the whole head.
  return has_more && (has_frames || (only_ours && is_long));
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::shade_json
