#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/model/presents.hpp"
#include "libtrace/model/well_known.hpp"
#include "libtrace/report/summary_report.hpp"

namespace ludus::cmd {

// Watches a program's capture being written, for the lines that `record` ends with.
class ClosingLines final : public trace::Sink {
 public:
  explicit ClosingLines(trace::Trace& trace) : trace_(trace), summarizer_(trace, {}) {}

  void BeginRun(std::uint32_t run) override { summarizer_.BeginRun(run); }
  void EndRun(std::uint32_t run) override { summarizer_.EndRun(run); }

  // Each series comes in order by itself; spans would need sorting, which can wait for summarize.
  void Write(const trace::Batch& batch) override {
    counters_.Clear();
    for (const trace::Event& event : batch.events) {
      if (IsAboutTask(event, trace_)) continue;
      if (event.kind == trace::Kind::kSpan || event.kind == trace::Kind::kBegin) {
        ++spans_;
        if (trace_.strings[event.category] == trace::kPresentCategory) ++presents_;
      }
      if (event.kind == trace::Kind::kCounter && IsOurs(event.track)) counters_.Add(event);
      if (event.kind == trace::Kind::kSample) ++samples_;
      if (event.Has(trace::kAbandons) && open_at_end_.size() < kOpenSpansShown) open_at_end_.push_back(event.name);
    }
    summarizer_.Write(counters_);
  }

  [[nodiscard]] trace::Document Result(std::string title) const {
    trace::Document document = RecordingDocument(summarizer_.Result(), std::move(title));
    std::string line = trace::Plural(spans_, "span");
    for (const trace::StringId& name : open_at_end_)
      line.append(&name == open_at_end_.data() ? "; open at the end: " : ", ").append(trace_.strings[name]);
    if (spans_ > presents_ || !open_at_end_.empty())
      document.front().lines.push_back(line + (open_at_end_.size() == kOpenSpansShown ? "..." : ""));
    if (presents_ > 0) document.front().lines.push_back(trace::Plural(presents_, "present"));
    if (samples_ > 0 && !trace_.runs.back().WasSimulated())
      document.front().lines.push_back(trace::Plural(samples_, "stack sample"));
    return document;
  }

 private:
  static constexpr std::size_t kOpenSpansShown = 8;

  // A program's own series may be many, and may come in any order.
  bool IsOurs(trace::TrackId series) {
    std::optional<bool>& known = trace::GrowTo(ours_, Index(series));
    if (known) return *known;
    const auto& settings = trace_.runs[trace_.Key(series).run].settings;
    if (settings.contains("heap") && trace::MemoryDomainOf(trace_.TrackName(series)) == trace::kHeapDomain)
      return known.emplace(true);
    const std::string events = settings.contains("events") ? settings.at("events") : "";
    return known.emplace(("," + events + ",").find("," + trace_.TrackName(series) + ",") != std::string::npos);
  }

  const trace::Trace& trace_;
  trace::Summarizer summarizer_;
  trace::Batch counters_;
  std::vector<std::optional<bool>> ours_;
  std::uint64_t spans_ = 0;
  std::uint64_t presents_ = 0;
  std::uint64_t samples_ = 0;
  std::vector<trace::StringId> open_at_end_;
};

}  // namespace ludus::cmd
