#include "tests/fuzz/pipeline.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <simdjson.h>

#include "converters/formats.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/gate/measurer.hpp"
#include "libtrace/report/diff_report.hpp"
#include "libtrace/report/frame_report.hpp"
#include "libtrace/report/stats_report.hpp"
#include "libtrace/report/summary_report.hpp"

namespace ludus::fuzz {
namespace {

using namespace trace;

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {}) {
    Expect(WriteFully(file_.get(), content) == 0, "a scratch file");
  }

  [[nodiscard]] std::string Path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }
  [[nodiscard]] Descriptor Copy() const { return Descriptor(dup(file_.get())); }
  [[nodiscard]] std::string Content() const { return ReadSmallFile(file_.get()).value_or(""); }

 private:
  Descriptor file_{memfd_create("fuzz", MFD_CLOEXEC)};
};

void ExpectJson(const std::string& text) {
  static simdjson::dom::parser parser;
  const simdjson::error_code error = parser.parse(text).error();
  // Ours are exact however large, which JSON allows and this parser does not.
  Expect(error == simdjson::SUCCESS || error == simdjson::NUMBER_ERROR, "strict JSON: " + text);
}

// Our own reader checks every rule of the model, so this also finds a reader that broke one.
void ExpectReadable(const Format& format, const MemoryFile& written) {
  try {
    TraceFile file(written.Path(),
                   {.format = std::string(format.name), .read = {}, .cuts = {}, .on_progress = {}, .with_tasks = true});
    Pump(file, file.trace(), {});
    for (const DefectTally& tally : file.trace().defects.List()) {
      const std::string_view code = tally.info.code;
      Expect(code != "bad-record" && code != "bad-event" && code != "truncated", "sound output: " + tally.Message());
    }
  } catch (const Error& error) {
    Expect(false, fmt::format("readable {}: {}", format.name, error.what()));
  }
}

void Write(Source& ordered, Trace& trace, Choices& choices) {
  const Format* format = nullptr;
  while (format == nullptr || format->open_writer == nullptr) format = &Formats()[choices.Below(Formats().size())];
  const MemoryFile written;
  Output output(written.Copy());
  Pump(ordered, trace, {format->open_writer(output, trace, {}).get()});
  output.Commit();
  if (format->name == "chrome-json" || format->name == "speedscope") ExpectJson(written.Content());
  // A trace with no stacks is an empty file of folded stacks, and every reader refuses an empty file.
  if (format->open_reader != nullptr && !written.Content().empty()) ExpectReadable(*format, written);
}

ReportStyle ChooseStyle(Choices& choices) {
  constexpr std::array kFormats{ReportFormat::kText, ReportFormat::kJson, ReportFormat::kCsv, ReportFormat::kMarkdown};
  return {kFormats.at(choices.Below(kFormats.size())), {}};
}

void Check(const std::string& report, const ReportStyle& style) {
  if (style.format == ReportFormat::kJson) ExpectJson(report);
  Expect(simdjson::validate_utf8(report), "a report in UTF-8");
  Expect(report.find('\x1b') == std::string::npos, "a report that cannot control a terminal");
}

void Summarize(Source& ordered, Trace& trace, Choices& choices) {
  constexpr std::array kGroupings{"name", "thread", "category", "path", "process", "module", "line", "arg:detail"};
  SummaryOptions options;
  options.by = GroupBy::Parse(kGroupings.at(choices.Below(kGroupings.size())));
  options.tree = options.by.field == GroupBy::Field::kPath && choices.OneIn(2);
  options.keep_frames = choices.OneIn(4);
  Summarizer summarizer(trace, options);
  Pump(ordered, trace, {&summarizer});
  const Summary summary = summarizer.Result();
  const ReportStyle style = ChooseStyle(choices);
  std::string report;
  if (options.keep_frames && summary.frames) {
    WriteFrameTable(summarizer.PerFrame(summary), options.sort, style, [&](std::string_view text) { report += text; });
  } else if (style.ForPeople()) {
    report = Render(SummaryDocument(summary, SIZE_MAX), style);
  } else {
    report = style.format == ReportFormat::kJson ? SummaryJson(summary) : SummaryCsv(summary, "");
  }
  Check(report, style);
}

void Average(Source& ordered, Trace& trace, Choices& choices) {
  Fold fold(trace, nullptr, {.averages = true});
  Pump(ordered, trace, {&fold});
  const ReportStyle style = ChooseStyle(choices);
  Check(RenderStats(fold.averages().Result(), SIZE_MAX, style), style);
}

void CompareWithItself(Source& ordered, Trace& trace, Choices& choices) {
  Measurer measurer(trace);
  Pump(ordered, trace, {&measurer});
  const Capture capture = measurer.Take(false);
  const ReportStyle style = ChooseStyle(choices);
  Check(RenderComparison(Compare(capture, capture, {}, choices.OneIn(2)), style), style);
}

Cuts ChooseCuts(Choices& choices) {
  Cuts cuts;
  switch (choices.Below(24)) {
    case 0: cuts.window.start = 1000; break;
    case 1: cuts.window = {1, 1'000'000}; break;
    case 2: cuts.first_frame = 1; break;
    case 3: cuts.threads = {"*1*"}; break;
    case 4: cuts.names = {"*[a-m]"}; break;
    case 5: cuts.min_duration = 1000; break;
    case 6: cuts.weight = "allocated"; break;
    default: break;
  }
  return cuts;
}

}  // namespace

void Expect(bool holds, std::string_view what) {
  if (holds) return;
  fmt::print(stderr, "Expected {}\n", what);
  std::abort();
}

void Consume(Source& ordered, Trace& trace, Choices& choices) {
  constexpr std::array kConsumers{Write, Write, Write, Write, Summarize, Summarize, Average, CompareWithItself};
  kConsumers.at(choices.Below(kConsumers.size()))(ordered, trace, choices);
}

void ReadFile(std::string_view format, std::string_view input) {
  Choices choices(input);
  TraceFileOptions options{
      .format = std::string(format), .read = {}, .cuts = ChooseCuts(choices), .on_progress = {}, .with_tasks = true};
  options.read.keep_text = !choices.OneIn(3);
  constexpr std::array kForms{MeasureForm::kTyped, MeasureForm::kTyped, MeasureForm::kBoth, MeasureForm::kArguments};
  options.read.measures = kForms.at(choices.Below(kForms.size()));
  if (choices.OneIn(32)) options.read.resources.jobs = 2;
  if (choices.OneIn(8)) options.read.resources.memory = 1024;
  const MemoryFile content(input);
  try {
    TraceFile file(content.Path(), options);
    Consume(file, file.trace(), choices);
  } catch (const Error&) {
    return;
  }
}

std::optional<std::uint64_t> CountEvents(std::string_view format, std::string_view input) {
  const MemoryFile content(input);
  try {
    TraceFile file(content.Path(),
                   {.format = std::string(format), .read = {}, .cuts = {}, .on_progress = {}, .with_tasks = true});
    std::uint64_t count = 0;
    for (Batch batch; file.Next(batch);) count += batch.events.size();
    return count;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace ludus::fuzz
