#include "libtrace/record/flight/windows.hpp"

#include <algorithm>

#include "libtrace/base/limits.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace {
namespace {

// A window goes on after a slow frame for this part of its length, and at most this long.
constexpr std::int64_t kPartsOfWindow = 4;
constexpr std::int64_t kMostTimeAfterFrameNs = 1'000'000'000;
// Events arrive up to this long after they happen, and a trigger with them.
constexpr std::int64_t kUsualDelayNs = 1'000'000'000;
// A frame that takes longer than the ring is still kept whole, up to this much longer.
constexpr std::int64_t kLongestFrameNs = 30'000'000'000;
constexpr std::int64_t kRecycleEveryNs = 500'000'000;

}  // namespace

std::int64_t Windows::TimeAfterFrame() const {
  return std::min(options_.length_ns / kPartsOfWindow, kMostTimeAfterFrameNs);
}

void Windows::Add(const Batch& batch) {
  for (const Event& event : batch.events) {
    const std::string_view text = batch.TextOf(event);
    if (event.kind == Kind::kBegin) {
      open_[event.track].push_back({event, std::string(text)});
    } else if (event.kind == Kind::kEnd) {
      End(event, text);
    } else {
      Add(event, text);
    }
  }
  BeginOpenSpans();
}

void Windows::Add(const Event& event, std::string_view text) {
  // A capacity or a level holds until it is next written, so it is given out again when a window opens.
  const Behaviour behaviour = live_.Info(event.track).behaviour;
  if (event.kind == Kind::kCounter && (behaviour == Behaviour::kCapacity || behaviour == Behaviour::kLevel))
    lasting_readings_[event.track] = event;
  if (Offer(event, text)) ring_.Add(event, text);
  if (event.kind == Kind::kFrameMark || event.kind == Kind::kFrame) NoteFrame(event);
}

// The ring holds whole spans, so that forgetting one never leaves half of it.
void Windows::End(const Event& end, std::string_view text) {
  std::vector<OpenSpan>& open = open_[end.track];
  const auto found =
      std::find_if(open.rbegin(), open.rend(), [&](OpenSpan& each) { return each.begin.name == end.name; });
  if (found == open.rend()) return;
  OpenSpan span = std::move(*found);
  open.erase(found.base() - 1);
  span.begin.kind = Kind::kSpan;
  span.begin.flags |= end.flags & kAbandons;
  span.begin.value = end.time - span.begin.time;
  if (end.Has(kRenames)) span.begin.name = end.category;
  Add(span.begin, WithMeasures(Measures(text).List(), MergeMembers(span.text, Measures(text).Rest())));
}

void Windows::NoteFrame(const Event& event) {
  saw_frames_ = true;
  std::optional<Event> first = event;
  if (event.kind == Kind::kFrameMark) {
    const auto [last, is_first] = last_marks_.try_emplace(live_.ProcessOf(event.track), event);
    first = is_first ? std::nullopt : std::optional(std::exchange(last->second, event));
  }
  if (!first || event.End() - first->time <= options_.trigger_frame_ns.value_or(INT64_MAX)) return;
  const bool was_forgotten = first->time < whole_since_ && event.kind == Kind::kFrameMark;
  if (was_forgotten) {
    ring_.Sift([&](const Event& kept, std::string_view) { return kept.position != first->position; });
    if (!window_ || first->time > window_->end) ring_.Add(*first, {});
  }
  const std::int64_t end = event.End() + TimeAfterFrame();
  Keep(std::min(end - options_.length_ns, first->time - TimeAfterFrame()), end, "slow frame");
}

// The frame that is under way may be the reason for the signal, and could not be added to this window later.
void Windows::Trigger(std::int64_t time) {
  std::int64_t begin = time - options_.length_ns;
  for (const auto& [process, mark] : last_marks_) {
    if (mark.time >= whole_since_) begin = std::min(begin, mark.time);
  }
  Keep(begin, time, "SIGUSR1");
}

void Windows::Keep(std::int64_t begin, std::int64_t end, const char* trigger) {
  if (window_ && (begin <= window_->end || kept_.runs.size() == kRunLimit.most)) {
    window_->end = std::max(window_->end, end);
  } else {
    if (window_) Close(false);
    Open(std::max<std::int64_t>(begin, 0), end, trigger);
  }
  if (std::max(begin, window_->begin) < std::max(overflowed_until_, whole_since_)) {
    const Unavailable lack{"the first part of a window",
                           overflowed_until_ > begin
                               ? "the ring holds at most 1 GiB of events; give --ring a shorter time"
                               : "the frame was longer than the ring, or the recorder was held up"};
    std::vector<Unavailable>& lacks = kept_.runs[window_->run].unavailable;
    if (std::ranges::count(lacks, lack) == 0) lacks.push_back(lack);
  }
  Describe(false);
  ring_.Sift([this](const Event& event, std::string_view text) { return Offer(event, text); });
  BeginOpenSpans();
}

void Windows::Open(std::int64_t begin, std::int64_t end, const char* trigger) {
  const auto run = static_cast<std::uint32_t>(kept_.runs.size());
  kept_.EnsureRun(run);
  window_.emplace(Window{begin, end, run, trigger, Importer(live_, kept_)});
  window_->importer.SetRun(run);
  out_.emplace_back().run = run;
  for (const auto& [series, reading] : lasting_readings_) {
    if (reading.time < begin) GiveOut(reading, {});
  }
}

bool Windows::Offer(const Event& event, std::string_view text) {
  if (!window_ || event.End() > window_->end) return true;
  if (event.End() >= window_->begin && (event.time >= window_->begin || event.kind == Kind::kSpan))
    GiveOut(event, text);
  return false;
}

// A span that is open now may stay so for hours, and the capture must have it if the recorder is killed meanwhile.
void Windows::BeginOpenSpans() {
  if (!window_) return;
  for (const auto& [track, spans] : open_) {
    for (const OpenSpan& span : spans) {
      if (span.begin.time <= window_->end && window_->begun.emplace(span.begin.position, span.begin.name).second)
        GiveOut(span.begin, span.text);
    }
  }
}

void Windows::MapThread(TrackId track) {
  const std::optional<int> tid = threads_.TidOf(track);
  if (!tid) return;
  auto& [mapped_tid, copy] = window_->threads[track];
  if (std::exchange(mapped_tid, *tid) != *tid) {
    copy = kept_.Thread(window_->importer.Import(live_.ProcessOf(track)), std::to_string(*tid));
    window_->importer.Assign(track, copy);
  }
  kept_.Info(copy).name = window_->importer.Import(live_.Info(track).name);
}

// Clips a span to the window, and gives only the end of one that has been begun.
void Windows::GiveOut(Event event, std::string_view text) {
  const Window& window = *window_;
  const std::int64_t begin = std::max(event.time, window.begin);
  const std::int64_t end = std::min(event.End(), window.end);
  if (event.kind == Kind::kSpan || event.kind == Kind::kBegin) {
    if (begin > event.time || end < event.End()) event.flags |= kClipped;
    if (end < event.End()) event.flags &= ~unsigned{kAbandons};
    if (event.kind == Kind::kSpan) event.value = end - begin;
  }
  event.time = begin;
  if (event.kind == Kind::kSpan && window.begun.contains(event.position)) {
    const StringId begun_as = window_->begun.extract(event.position).mapped();
    const bool renames = begun_as != event.name || (event.Has(kAbandons) && !text.empty());
    event = {.time = end,
             .track = event.track,
             .name = begun_as,
             .category = renames ? event.name : StringId::kEmpty,
             .kind = Kind::kEnd,
             .flags = event.flags | (renames ? kRenames : 0U)};
  } else if (event.kind == Kind::kSpan && event.Has(kAbandons)) {
    event.kind = Kind::kUnfinished;
    event.flags &= ~unsigned{kAbandons};
  }
  event.time -= window.begin;
  event.position = position_++;
  MapThread(event.Writer());
  window_->importer.Import(event);
  if (out_.empty() || out_.back().Full()) out_.emplace_back().run = window.run;
  out_.back().Add(event, window_->importer.ImportText(text));
}

void Windows::Describe(bool is_last) {
  const Run& live = live_.runs.front();
  Run& run = kept_.runs[window_->run];
  std::vector<Unavailable> lacks = std::move(run.unavailable);
  run = live;
  run.tags[kWindowTag] = window_->trigger;
  for (const Unavailable& lack : lacks) {
    if (std::ranges::count(run.unavailable, lack) == 0) run.unavailable.push_back(lack);
  }
  run.base_ns += window_->begin;
  if (run.started_unix_ns) *run.started_unix_ns += window_->begin;
  run.wall_ns = std::min(window_->end, live.wall_ns.value_or(INT64_MAX)) - window_->begin;
  if (!is_last) run.exit_code = run.signal = std::nullopt;
  // These are of the program's whole life.
  if (!is_last || window_->begin > 0) run.user_ns = run.system_ns = std::nullopt;
}

void Windows::Close(bool is_last) {
  const std::int64_t end = window_->end;
  ring_.Sift([&](const Event& event, std::string_view text) {
    // A process is listed once, with the figures of its whole life, in the window in which it ended.
    if (event.kind == Kind::kSpan && event.time <= end && live_.Info(event.track).role != Role::kProcessLane)
      GiveOut(event, text);
    return true;
  });
  // Those that are open at the very end stay unfinished, since they show where the program crashed.
  if (is_last) open_.clear();
  for (const auto& [track, spans] : open_) {
    for (auto open = spans.rbegin(); open != spans.rend(); ++open) {
      Event span = open->begin;
      span.kind = Kind::kSpan;
      span.value = end + 1 - span.time;
      if (window_->begun.contains(span.position)) GiveOut(span, {});
    }
  }
  Describe(is_last);
  window_.reset();
}

void Windows::Advance(std::int64_t now) {
  std::int64_t needed_from = now - options_.length_ns;
  for (auto next = last_marks_.begin(); options_.trigger_frame_ns && next != last_marks_.end(); ++next) {
    const std::int64_t frame_from = next->second.time - TimeAfterFrame();
    if (frame_from >= now - options_.length_ns - kLongestFrameNs) needed_from = std::min(needed_from, frame_from);
  }
  needed_from -= kUsualDelayNs;
  // What reaches past the end of a window is given out when that closes, so it must not be forgotten before.
  if (window_ && needed_from > window_->end && kept_.runs.size() < kRunLimit.most) Close(false);
  whole_since_ = std::max(whole_since_, needed_from);
  overflowed_until_ = ring_.Forget(whole_since_).value_or(overflowed_until_);
  if (window_)
    kept_.runs[window_->run].graphs.insert(live_.runs.front().graphs.begin(), live_.runs.front().graphs.end());
  if (now < next_recycling_) return;
  next_recycling_ = now + kRecycleEveryNs;
  for (const TrackId track : threads_.Recycle(now, whole_since_)) open_.erase(track);
}

void Windows::Finish() {
  const std::int64_t end = live_.runs.front().wall_ns.value_or(0);
  Keep(end - options_.length_ns, INT64_MAX - 1, "end");
  Close(true);
  if (options_.trigger_frame_ns && !saw_frames_)
    kept_.runs.back().unavailable.push_back({"slow frames", "--trigger-frame needs a program that marks its frames"});
}

bool Windows::TakeBatch(Batch& batch) {
  if (out_.empty()) return false;
  batch = std::move(out_.front());
  out_.pop_front();
  return true;
}

}  // namespace ludus::trace
