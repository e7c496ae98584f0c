#include "ludus/profiler.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "converters/probe_export/boundary.hpp"
#include "converters/probe_export/capture_summary.hpp"
#include "converters/probe_export/own_stream.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/glob.hpp"
#include "libtrace/io/output.hpp"
#include "libtrace/order/orderer.hpp"

// The logic beneath the profiler's calls in C++, C and Lua.

namespace ludus::profiler {
inline namespace v1 {
namespace {

using probe::TheProbe;
using trace::Guarded;

class SummaryStream final : public trace::OwnStream {
 public:
  explicit SummaryStream(std::string owner) : owner_(std::move(owner)) {}

  [[nodiscard]] const std::string& label() const { return trace_.runs.front().label; }

  std::string json;
  std::vector<ProfilerStat> averages;

 private:
  void Consume() override {
    trace::CaptureSummary summary(trace_);
    trace::Orderer ordered(*this, trace_, {});
    Pump(ordered, trace_, {&summary});
    json = summary.Json(owner_);
    averages = summary.Averages();
  }

  std::string owner_;
};

// A label is text from a script, and must not choose the folder.
void Save(const std::string& folder, std::string label, const std::string& json) {
  std::replace_if(
      label.begin(), label.end(), [](char byte) { return byte == '/' || byte == '\0'; }, '_');
  trace::Output output(fmt::format("{}/{}.json", folder, label));
  output.Write(json);
  output.Write("\n");
  output.Commit();
}

// A process may have this library twice: linked, and in the Lua module. The two share one Profiler, and its functions
// are virtual so that only the copy that made it looks inside it.
class Profiler {
 public:
  Profiler() = default;
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  virtual ~Profiler() = default;

  virtual bool Start(std::string_view label, const std::string& owner) {
    const std::lock_guard lock(mutex_);
    const auto started = SummaryStream::Start<SummaryStream>({.label = label, .owner = owner}, owner);
    if (started) stream_ = started;
    return started != nullptr;
  }

  virtual std::optional<std::string> Stop() {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<SummaryStream> stream = std::move(stream_);
    if (!stream || !stream->Stop()) return std::nullopt;
    last_averages_ = std::move(stream->averages);
    const std::string& json = last_.emplace(std::move(stream->json));
    if (!folder_.empty()) Save(folder_, stream->label(), json);
    return json;
  }

  virtual std::optional<std::string> Last() {
    const std::lock_guard lock(mutex_);
    return last_;
  }

  virtual std::vector<ProfilerStat> LastAverages() {
    const std::lock_guard lock(mutex_);
    return last_averages_;
  }

  virtual void SetFolder(std::string_view folder) {
    const std::lock_guard lock(mutex_);
    folder_ = folder;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<SummaryStream> stream_;
  std::optional<std::string> last_;
  std::vector<ProfilerStat> last_averages_;
  std::string folder_;
};

// It is never destroyed, since other threads may use it while the program exits.
Profiler& TheProfiler() {
  std::atomic<void*>& shared = *TheProbe().profiler;
  if (shared == nullptr) {
    auto* const made = new Profiler;
    if (void* none = nullptr; !shared.compare_exchange_strong(none, made)) delete made;
  }
  return *static_cast<Profiler*>(shared.load());
}

// Blocks and tallies count from when this file is in the process, and not only from the first question about them.
[[gnu::constructor(102)]] void KeepLiveFigures() {
  Guarded([] {
    TheProbe().keep_live_figures();
    return true;
  });
}

struct LiveRows {
  std::vector<ProfilerStat> blocks;
  std::vector<ProfilerCount> tallies;
};

LiveRows ReadLiveRows() {
  // The probe is built without exceptions, so nothing may throw while it visits. Hence room for all, beforehand.
  struct Figures {
    std::vector<probe::LiveBlock> blocks;
    std::vector<probe::LiveTally> tallies;
  } figures;
  figures.blocks.reserve(probe::kMostDefinitions + 1);
  figures.tallies.reserve(probe::kMostTallies + 2);
  TheProbe().visit_live_figures(
      {&figures,
       [](void* into, const probe::LiveBlock& block) { static_cast<Figures*>(into)->blocks.push_back(block); },
       [](void* into, const probe::LiveTally& tally) { static_cast<Figures*>(into)->tallies.push_back(tally); }});
  LiveRows rows;
  for (const probe::LiveBlock& block : figures.blocks) {
    rows.blocks.push_back({std::string(block.name), block.count, block.avg_ns / 1e6, block.avg_frame_ns / 1e6,
                           static_cast<double>(block.max_ns) / 1e6});
  }
  for (const probe::LiveTally& tally : figures.tallies)
    rows.tallies.push_back(
        {std::string(tally.name), tally.frame, tally.prev_frame, tally.max_frame, tally.total, tally.frames});
  return rows;
}

// Of rows with one name, the first is kept.
template <class Row>
std::vector<Row> ByName(std::vector<Row> rows, std::string_view pattern) {
  std::erase_if(rows, [&](const Row& row) { return !pattern.empty() && !trace::GlobMatches(pattern, row.Name); });
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& first, const Row& second) { return first.Name < second.Name; });
  const auto same = [](const Row& first, const Row& second) { return first.Name == second.Name; };
  rows.erase(std::unique(rows.begin(), rows.end(), same), rows.end());
  return rows;
}

}  // namespace

bool StartCapture(std::string_view label, std::string_view owner) noexcept {
  return Guarded([&] {
    if (owner.empty()) owner = TheProbe().thread_caller();
    return TheProfiler().Start(label.empty() ? "capture" : label,
                               owner.empty() ? fmt::format("pid {}", getpid()) : std::string(owner));
  });
}

std::optional<std::string> RecordingHold() noexcept {
  return Guarded([]() -> std::optional<std::string> {
    const std::optional<profiling::RecordingHold> hold = TheProbe().recording_hold();
    if (!hold) return std::nullopt;
    trace::JsonWriter json;
    json.Open('{').Field("label", std::string_view(hold->Label)).Field("owner", std::string_view(hold->Owner));
    json.Field("started_at", static_cast<double>(hold->StartedUnixNs) / 1e9).Field("held_seconds", hold->HeldSeconds);
    return json.Close('}').Take();
  });
}

std::optional<std::string> StopCapture() noexcept {
  return Guarded([] { return TheProfiler().Stop(); });
}

// A recorder that was killed leaves the probe recording, but holds it no longer.
bool IsCapturing() noexcept {
  return Guarded([] { return TheProbe().is_capture_active() && TheProbe().recording_hold(); });
}

std::optional<std::string> LastCapture() noexcept {
  return Guarded([] { return TheProfiler().Last(); });
}

void SetCaptureFolder(std::string_view folder) noexcept {
  Guarded([&] {
    TheProfiler().SetFolder(folder);
    return true;
  });
}

std::vector<ProfilerStat> Stats(std::string_view pattern) noexcept {
  return Guarded([&] {
    std::vector<ProfilerStat> rows = ReadLiveRows().blocks;
    for (ProfilerStat& row : TheProfiler().LastAverages()) rows.push_back(std::move(row));
    rows = ByName(std::move(rows), pattern);
    std::stable_sort(rows.begin(), rows.end(), [](const ProfilerStat& first, const ProfilerStat& second) {
      return std::tie(first.AvgFrameMs, first.AvgMs) > std::tie(second.AvgFrameMs, second.AvgMs);
    });
    return rows;
  });
}

std::vector<ProfilerCount> Counters(std::string_view pattern) noexcept {
  return Guarded([&] { return ByName(ReadLiveRows().tallies, pattern); });
}

}  // namespace v1
}  // namespace ludus::profiler
