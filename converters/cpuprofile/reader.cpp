#include <algorithm>
#include <array>
#include <deque>

#include <fmt/format.h>

#include "converters/cpuprofile/cpuprofile.hpp"
#include "converters/cpuprofile/nodes.hpp"
#include "converters/cpuprofile/number_list.hpp"
#include "converters/profile/summed_samples.hpp"
#include "libtrace/base/error.hpp"

namespace ludus::trace::cpuprofile {
namespace {

constexpr int kFromMicroseconds = 3;
// V8 writes a sample a few places late when two of its queues interleave.
constexpr std::size_t kReorderWindow = 256;

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace)
      : input_(input), trace_(trace), cursor_(input, trace.defects), nodes_(trace), sums_(trace) {
    trace.EnsureRun(0);
  }

  bool Next(Batch& batch) override {
    if (!std::exchange(was_read_, true)) ReadAll();
    if (!is_timed_) return sums_.Next(batch);
    batch.Clear();
    batch.run = 0;
    batch.ordered = false;
    while (!batch.Full()) {
      while (due_.size() < kReorderWindow && !samples_.AllTaken()) TakeSample();
      if (due_.empty()) break;
      GiveSample(batch);
    }
    return !batch.events.empty();
  }

 private:
  struct Sample {
    std::int64_t time;
    StackId stack;
  };

  void ReadAll() {
    if (!cursor_.Take('{')) cursor_.Fail("'{'");
    ReadMembers(true);
    if (nodes_.empty()) {
      throw Error(fmt::format("has no list called 'nodes' before byte {}, so it is no .cpuprofile or is cut short",
                              cursor_.place().offset));
    }
    if (!cursor_.ended() && cursor_.More()) trace_.defects.Add(Defect::kTrailingText, cursor_.place().offset);
    input_.ReportDamage(trace_.defects, cursor_.ended());
    nodes_.NameAnonymousFunctions();
    thread_ = trace_.Thread(trace_.Process(0, "1"), "1");
    trace_.Info(thread_).name = trace_.strings.Intern("JavaScript");
    // The times are last in a file, so one that was cut short still says where its samples fell.
    is_timed_ = samples_.size() > 0 && times_.size() >= samples_.size();
    if (is_timed_) {
      wall_ = trace_.measures.Intern(MeasureKind::kWeight, "wall", "ns");
      time_ = start_ns_;
    } else {
      SumUp();
    }
  }

  void ReadMembers(bool is_outermost) {
    for (bool first = true; cursor_.NextItem('}', first); first = false) {
      const std::optional<std::string> key = cursor_.TakeKey();
      const std::uint64_t offset = cursor_.place().offset;
      if (!key) return;
      if (*key == "nodes" && cursor_.Take('[')) {
        ReadNodes();
      } else if (*key == "profile" && is_outermost && cursor_.Take('{')) {  // The whole answer to Profiler.stop.
        ReadMembers(false);
      } else if (*key == "samples") {
        samples_.Read(cursor_, 0);
      } else if (*key == "timeDeltas" || (*key == "timestamps" && times_.size() == 0)) {
        times_are_deltas_ = *key == "timeDeltas";
        times_.Read(cursor_, kFromMicroseconds);
      } else if (std::string value; cursor_.TakeValue(value)) {
        if (*key == "head") nodes_.Add(JsonView(value), offset);
        if (*key == "startTime") start_ns_ = JsonView(value).Scaled(kFromMicroseconds).value_or(0);
        if (*key == "endTime") end_ns_ = JsonView(value).Scaled(kFromMicroseconds);
      }
    }
  }

  void ReadNodes() {
    std::string node;
    for (bool first = true; cursor_.NextItem(']', first); first = false) {
      const std::uint64_t offset = cursor_.place().offset;
      if (cursor_.TakeValue(node = "")) nodes_.Add(JsonView(node), offset);
    }
  }

  std::optional<StackId> TakeStack() {
    const std::optional<std::int64_t> id = samples_.Take();
    const std::optional<StackId> stack = id ? nodes_.StackOf(*id) : std::nullopt;
    if (!stack) trace_.defects.Add(Defect::kBadEvent, samples_.offset(), "a sample of a node that the file lacks");
    return stack;
  }

  void SumUp() {
    const std::size_t type = sums_.AddType("cpu", "count");
    if (samples_.size() > 0 && times_.size() > 0 && !cursor_.ended())
      trace_.defects.Add(Defect::kBadRecord, times_.offset(), "fewer times than samples; no sample has a time");
    Int128 hits = 0;
    nodes_.ForEachHitCount([&](std::int64_t /*id*/, std::int64_t count) { hits += count; });
    if (samples_.size() == 0 || (cursor_.ended() && times_.size() == 0 && hits > samples_.size())) {
      return nodes_.ForEachHitCount([&](std::int64_t id, std::int64_t count) {
        sums_.Add(type, {thread_, nodes_.StackOf(id).value_or(StackId::kNone)}, count, count);
      });
    }
    while (!samples_.AllTaken()) {
      if (const std::optional<StackId> stack = TakeStack()) sums_.Add(type, {thread_, *stack}, 1, 1);
    }
  }

  void TakeSample() {
    const std::optional<StackId> stack = TakeStack();
    const std::optional<std::int64_t> given = times_.Take();
    if (given) time_ = times_are_deltas_ ? time_ + *given : *given;
    if (!given || time_ > INT64_MAX / 2 || time_ < INT64_MIN / 2)
      return trace_.defects.Add(Defect::kBadEvent, times_.offset(), "a sample with no usable time");
    if (!stack) return;
    const Sample sample{static_cast<std::int64_t>(time_), *stack};
    auto place = due_.end();
    while (place != due_.begin() && std::prev(place)->time > sample.time) --place;
    due_.insert(place, sample);
  }

  // A sample lasts until the next, and the last one until the profile ends.
  void GiveSample(Batch& batch) {
    const Sample sample = due_.front();
    due_.pop_front();
    const std::int64_t end = times_are_deltas_ ? std::min(end_ns_.value_or(sample.time), INT64_MAX / 2) : sample.time;
    const std::int64_t from = std::max(sample.time, covered_until_);
    covered_until_ = std::max(from, due_.empty() ? end : due_.front().time);
    text_.clear();
    AppendEventText(text_, std::array{kOneCpuSample, Measure{MeasureKind::kWeight, wall_, covered_until_ - from}}, "");
    batch.Add({.time = sample.time,
               .value = Index(sample.stack),
               .position = position_++,
               .track = thread_,
               .kind = Kind::kSample},
              text_);
  }

  Input& input_;
  Trace& trace_;
  json::Cursor cursor_;
  Nodes nodes_;
  NumberList samples_;
  NumberList times_;
  bool times_are_deltas_ = true;
  std::int64_t start_ns_ = 0;
  std::optional<std::int64_t> end_ns_;
  bool was_read_ = false;
  bool is_timed_ = false;
  SummedSamples sums_;

  TrackId thread_{};
  MeasureId wall_{};
  Int128 time_ = 0;
  std::deque<Sample> due_;  // In time order.
  std::int64_t covered_until_ = INT64_MIN;
  std::uint64_t position_ = 0;
  std::string text_;
};

bool HasKey(JsonView value, std::string_view key) { return value.text().find(key) != std::string_view::npos; }

// Any one member may fill the whole head, so each must tell by itself.
bool IsProfile(std::string_view object, bool is_outermost) {
  if (!object.starts_with('{')) return false;
  object.remove_prefix(1);
  bool found = false;
  while (const std::optional<JsonMember> member = TakeMember(object)) {
    const JsonView value = member->value;
    if (member->Is("traceEvents") || member->Is("ph")) return false;
    const std::size_t first = value.text().find_first_not_of(" \t\r\n", 1);
    const bool has_numbers =
        value.IsArray() && first != std::string_view::npos && JsonView(value.text().substr(first)).IsNumber();
    // Chrome JSON may start with its samples too, but those are objects.
    const bool fills_head = value.IsArray() && !value.text().ends_with(']');
    found = found || (member->Is("nodes") && value.IsArray() && HasKey(value, R"("functionName")")) ||
            (member->Is("head") && value.IsObject() && HasKey(value, R"("hitCount")")) ||
            (has_numbers && (member->Is("timeDeltas") || (member->Is("samples") && fills_head))) ||
            (is_outermost && member->Is("profile") && IsProfile(value.text(), false));
  }
  return found;
}

}  // namespace

bool Recognises(std::string_view head) {
  return IsProfile(head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size())), true);
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::cpuprofile
