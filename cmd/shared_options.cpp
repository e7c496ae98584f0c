#include "cmd/shared_options.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "cmd/console.hpp"
#include "cmd/interruption.hpp"
#include "converters/formats.hpp"
#include "converters/table/table.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/missing_names.hpp"

namespace ludus::cmd {
namespace {

using trace::Error;

struct ReportSuffix {
  std::string_view suffix;
  std::string_view name;
  trace::ReportFormat format;
};

constexpr std::array<ReportSuffix, 5> kReportSuffixes{{{".json", "json", trace::ReportFormat::kJson},
                                                       {".csv", "csv", trace::ReportFormat::kCsv},
                                                       {".md", "markdown", trace::ReportFormat::kMarkdown},
                                                       {".html", "html", trace::ReportFormat::kHtml},
                                                       {".xml", "junit", trace::ReportFormat::kJunit}}};

unsigned UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

void SetFrames(const std::string& range, trace::Cuts& cuts) {
  const auto number = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(ParseCount(text, 0, INT64_MAX - 1));
  };
  const std::size_t colon = range.find(':');
  const std::uint64_t first = number(range.substr(0, colon)).value_or(0);
  cuts.first_frame = first;
  cuts.end_frame = colon == std::string::npos ? first + 1 : number(range.substr(colon + 1));
  if (cuts.end_frame.value_or(UINT64_MAX) <= first) {
    throw Error(fmt::format("{} holds no frame: A:B runs from frame A up to but not including B", range));
  }
}

void CheckWindow(const trace::Window& window) {
  if (window.start && window.end && *window.end <= *window.start) throw UsageError("--end must come after --start");
}

}  // namespace

std::function<void(const std::string&)> Store(std::string& text) {
  return [&text](const std::string& value) { text = value; };
}

std::function<void(const std::string&)> Append(std::vector<std::string>& texts) {
  return [&texts](const std::string& value) { texts.push_back(value); };
}

std::function<void(const std::string&)> Enable(bool& flag) {
  return [&flag](const std::string&) { flag = true; };
}

Option Noted(Option option, std::vector<std::string>& given) {
  option.set = [&given, name = option.LongName(), set = std::move(option.set)](const std::string& value) {
    set(value);
    given.push_back(name);
  };
  return option;
}

std::vector<Option> InGroup(const char* group, std::vector<Option> options) {
  for (Option& option : options) option.group = group;
  return options;
}

Option TagOption(Tags& tags) {
  return {"--tag", "KEY=VALUE", "Keep this with each run, such as commit=HASH (repeatable)",
          [&tags](const std::string& text) {
            const std::size_t equals = text.find('=');
            if (equals == 0 || equals == std::string::npos) throw Error("write it as KEY=VALUE, as in commit=1a2b3c4");
            if (text.substr(0, equals) == trace::kWindowTag) throw Error("the key 'window' is the flight recorder's");
            tags[trace::ToValidUtf8(text.substr(0, equals))] = trace::ToValidUtf8(text.substr(equals + 1));
          }};
}

std::uint64_t ParseCount(const std::string& text, std::uint64_t least, std::uint64_t most) {
  const std::optional<trace::Number> number = trace::ParseNumber(text);
  if (number && !number->IsReal() && number->Integer() >= least && number->Integer() <= most) return number->bits;
  throw Error(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
}

std::int64_t ParseDuration(const std::string& text, std::int64_t least_ns) {
  const std::int64_t time = trace::ParseTime(text);
  if (time < least_ns)
    throw Error(fmt::format("{} is less than {}", text, trace::FormatTime(static_cast<double>(least_ns))));
  return time;
}

Reading::Reading() {
  options_.read.resources.jobs = UsableCores();
  if (const char* package = std::getenv("LUDUS_PROF_SHADE_PACKAGE")) options_.read.shade_package = package;
}

void Reading::AddOptions(Command& command) {
  constexpr std::uint64_t kMostJobs = 1024;
  trace::Cuts& cuts = options_.cuts;
  trace::Resources& resources = options_.read.resources;
  const auto set_memory = [&resources](const std::string& size) {
    resources.memory = trace::ParseSize(size);
    if (resources.memory < 1024)
      throw Error(fmt::format("{0} bytes is too little; did you mean {0}M?", resources.memory));
  };
  command.options.insert(
      command.options.end(),
      {{"--from", "FORMAT", "Read as this format, whatever the content",
        [this](const std::string& name) { options_.format = trace::ReadableFormat(name).name; }, "Reading"},
       {"--shade-package", "DIR", "The copy of Shade that reads Shade's own .sgpt", Store(options_.read.shade_package),
        "Reading"},
       {"--frame-span", "NAME", "Take spans of this name as the frames", Store(cuts.frame_span), "Reading"},
       {"--start", "TIME", "Keep from this long after the first event",
        [&cuts](const std::string& time) { cuts.window.start = ParseDuration(time); }, "Cuts"},
       {"--end", "TIME", "Keep until this long after the first event",
        [&cuts](const std::string& time) { cuts.window.end = ParseDuration(time, 1); }, "Cuts"},
       {"--frames", "A:B", "Keep frames A up to but not including B",
        [&cuts](const std::string& range) { SetFrames(range, cuts); }, "Cuts"},
       {"--thread", "GLOB", "Keep threads by name or id (repeatable)", Append(cuts.threads), "Cuts"},
       {"--match", "GLOB", "Keep spans and series by name (repeatable)", Append(cuts.names), "Cuts"},
       {"--exclude", "GLOB", "Drop spans and series by name (repeatable)", Append(cuts.excluded_names), "Cuts"},
       {"--min-duration", "TIME", "Drop shorter spans",
        [&cuts](const std::string& time) { cuts.min_duration = ParseDuration(time); }, "Cuts"},
       {"--weight", "TYPE", "Keep stack samples of this type, such as cpu", Store(cuts.weight), "Cuts"},
       {"--no-inline", "", "Count inlined code as its caller's", Enable(cuts.no_inline), "Cuts"},
       {"-j,--jobs", "N", "Threads to work with (default: all cores)",
        [&resources](const std::string& count) {
          resources.jobs = static_cast<unsigned>(ParseCount(count, 1, kMostJobs));
        },
        "Reading"},
       {"--memory", "SIZE", "Memory to work within (default: 64M)", set_memory, "Reading"}});
}

Reading Reading::WithoutCuts() const {
  CheckWindow(options_.cuts.window);
  Reading whole = *this;
  whole.options_.cuts = {};
  return whole;
}

Reading Reading::ForOneOf(unsigned readers) const {
  CheckWindow(options_.cuts.window);
  Reading one = *this;
  one.options_.read.resources = {std::max(resources().jobs / readers, 1U), resources().memory / readers};
  one.shows_progress_ = readers == 1;
  return one;
}

std::unique_ptr<trace::TraceFile> Reading::Open(const std::string& path, bool keep_text, trace::MeasureForm measures,
                                                trace::Order order) const {
  CheckWindow(options_.cuts.window);
  trace::TraceFileOptions options = options_;
  options.read.keep_text = keep_text;
  options.read.measures = measures;
  options.read.order = order;
  options.with_tasks = true;
  if (shows_progress_) options.on_progress = [path](const trace::Progress& progress) { ShowReading(path, progress); };
  return std::make_unique<trace::TraceFile>(path, std::move(options));
}

void WarnOfNotices(const std::string& name, const trace::Trace& trace) {
  for (const auto& [notice, count] : trace.notices)
    Warn(count == 0 ? fmt::format("{}: {}", name, notice) : fmt::format("{}: {} ({})", name, notice, count));
}

void WarnOfDefects(const std::string& name, const trace::Trace& trace) {
  for (const trace::DefectTally& tally : trace.defects.List()) {
    Warn(fmt::format("{}: byte {}: {} ({}): {}", name, tally.offsets.front(), tally.info.code,
                     trace::Plural(tally.count, "time"), tally.Message()));
  }
}

void WarnOfMissingNames(trace::TraceFile& file) {
  if (file.format().name != std::string_view("perf-data")) return;
  for (const trace::Unavailable& item : file.trace().runs.at(0).unavailable) {
    if (trace::ModuleLackingNames(item)) Warn(fmt::format("{}: lacks {}: {}", file.name(), item.name, item.reason));
  }
}

void Writing::AddOptions(Command& command) {
  command.options.push_back({"-o,--output", "FILE",
                             fmt::format("Where to write (default: {})", path_ == "-" ? "standard output" : path_),
                             Store(path_)});
  command.options.push_back({"--to", "FORMAT", "Format to write (default: by the file's name, else sgpt)",
                             [this](const std::string& name) { format_ = &trace::WritableFormat(name); }});
}

void Writing::AddTableOption(Command& command) {
  command.options.push_back({"--table", "NAME", "For csv and ndjson: spans (default), counters, frames, runs",
                             [this](const std::string& name) { table_ = trace::table::Named(name); }});
}

const trace::Format& Writing::Format() const { return format_ != nullptr ? *format_ : trace::FormatForOutput(path_); }

const trace::Format& Writing::FormatToRecord() const {
  if (Format().holds == trace::Format::Holds::kEvents) return Format();
  throw UsageError(
      fmt::format("{0} holds only a part of a recording; record to capture.sgpt, "
                  "then run: ludus-prof convert capture.sgpt -o capture{1}",
                  Format().name, Format().suffixes[0]));
}

std::unique_ptr<trace::Output> Writing::Open(trace::Output::Mode mode, const std::vector<std::string>& inputs) const {
  if (table_ && Format().holds != trace::Format::Holds::kTable)
    throw UsageError(fmt::format("{} has no tables; --table needs --to csv or --to ndjson", Format().name));
  trace::RefuseToOverwrite(path_, inputs);
  if (mode == trace::Output::Mode::kWholeOrNothing) ExplainInterruption(path_);
  trace::Compression compression = trace::CompressionOf(path_);
  if (Format().gzipped && compression == trace::Compression::kNone) compression = trace::Compression::kGzip;
  auto output = std::make_unique<trace::Output>(path_, mode, compression);
  if (Format().binary && output->IsTerminal()) {
    throw Error(fmt::format(
        "{} is binary and will not be written to a terminal; use -o FILE, a pipe, or --to chrome-json", Format().name));
  }
  return output;
}

std::unique_ptr<trace::Sink> Writing::OpenWriter(trace::Output& output, const trace::Trace& trace,
                                                 trace::Resources resources, const std::string& input) const {
  return Format().open_writer(output, trace,
                              {.resources = resources,
                               .table = table_.value_or(trace::FlatTable::kSpans),
                               .source = input == "-" ? "" : trace::ToValidUtf8(input)});
}

void Writing::WarnOfLosses(const std::map<std::string, std::uint64_t>& losses) const {
  for (const auto& [what, count] : losses) Warn(fmt::format("{} cannot hold {} ({})", Format().name, what, count));
}

void Reporting::AddOptions(Command& command, trace::ReportFormat last) {
  command.options.push_back(
      {"--format", "FORMAT", "text (default), " + trace::OtherReportFormats(last),
       [this, last](const std::string& name) { format_ = trace::ParseReportFormat(name, last); }});
  last_format_ = last;
  command.options.push_back({"-o,--output", "FILE", "Write the report here, not to standard output", Store(path_)});
}

void Reporting::Open(const std::vector<std::string>& inputs) {
  trace::RefuseToOverwrite(path_, inputs);
  // A trace's name gives its format, so people expect the same of a report's.
  for (const auto& [suffix, name, format] : kReportSuffixes) {
    if (!format_ && format <= last_format_ && path_.ends_with(suffix))
      Warn(fmt::format("{} will hold plain text; add --format {}", path_, name));
  }
  ExplainInterruption(path_);
  output_ = std::make_unique<trace::Output>(path_, trace::Output::Mode::kWholeOrNothing, trace::CompressionOf(path_));
}

trace::ReportStyle Reporting::Style() const {
  return {format_.value_or(trace::ReportFormat::kText), path_ == "-" ? StyleOf(STDOUT_FILENO) : trace::TerminalStyle{}};
}

void Reporting::Deliver(const std::string& report) {
  DeliverInPieces([&](trace::Output& output) { output.Write(report); });
}

void Reporting::DeliverInPieces(const std::function<void(trace::Output&)>& write) {
  ClearProgress();
  try {
    write(*output_);
    output_->Commit();
  } catch (const trace::ClosedPipe&) {
    return;
  }
}

}  // namespace ludus::cmd
