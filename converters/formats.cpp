#include "converters/formats.hpp"

#include <array>

#include <fmt/format.h>

#include "converters/benchmarks/benchmarks.hpp"
#include "converters/callgrind/callgrind.hpp"
#include "converters/chrome_json/chrome_json.hpp"
#include "converters/cpuprofile/cpuprofile.hpp"
#include "converters/csv/csv.hpp"
#include "converters/folded/folded.hpp"
#include "converters/ndjson/ndjson.hpp"
#include "converters/ninja_log/ninja_log.hpp"
#include "converters/perf_data/perf_data.hpp"
#include "converters/perfetto/perfetto.hpp"
#include "converters/pprof/pprof.hpp"
#include "converters/sgpt/sgpt.hpp"
#include "converters/sgpt/shade_container.hpp"
#include "converters/shade_json/shade_json.hpp"
#include "converters/speedscope/speedscope.hpp"
#include "converters/typhon/typhon.hpp"
#include "converters/unread_formats.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/model/measure_arguments.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 1> kSgptSuffixes{".sgpt"};
constexpr std::array<std::string_view, 1> kTyphonSuffixes{".typhon-trace"};
constexpr std::array<std::string_view, 2> kPerfettoSuffixes{".pftrace", ".perfetto-trace"};
constexpr std::array<std::string_view, 1> kJsonSuffixes{".json"};
constexpr std::array<std::string_view, 2> kPprofSuffixes{".pb.gz", ".pprof"};
constexpr std::array<std::string_view, 1> kSpeedscopeSuffixes{".speedscope.json"};
constexpr std::array<std::string_view, 1> kFoldedSuffixes{".folded"};
constexpr std::array<std::string_view, 1> kCsvSuffixes{".csv"};
constexpr std::array<std::string_view, 2> kNdjsonSuffixes{".ndjson", ".jsonl"};

std::unique_ptr<Source> OpenSgpt(Input& input, Trace& trace, const ReadOptions& options) {
  const bool through_shade = !options.shade_package.empty() && sgpt::IsShadeFile(input.Peek(kHeadBytes));
  return (through_shade ? shade_json::OpenThroughPackage : sgpt::OpenReader)(input, trace, options);
}

class SpellingReader final : public Source {
 public:
  SpellingReader(std::unique_ptr<Source> reader, const Trace& trace) : reader_(std::move(reader)), trace_(trace) {}

  bool Next(Batch& batch) override {
    if (!reader_->Next(batch)) return false;
    SpellMeasures(batch, trace_);
    return true;
  }

 private:
  std::unique_ptr<Source> reader_;
  const Trace& trace_;
};

// For a reader that makes typed measures, which a program may open without a TraceFile.
template <auto kOpen>
std::unique_ptr<Source> InFormAskedFor(Input& input, Trace& trace, const ReadOptions& options) {
  std::unique_ptr<Source> reader = kOpen(input, trace, options);
  if (options.measures != MeasureForm::kArguments) return reader;
  return std::make_unique<SpellingReader>(std::move(reader), trace);
}

// The native format is first. Input is tried against the rows in order, so the less choosy come last.
constexpr std::array kFormats{
    Format{"sgpt", "ludus-prof's own captures: small, checksummed, fast", kSgptSuffixes, true, true, sgpt::Recognises,
           InFormAskedFor<OpenSgpt>, sgpt::OpenWriter},
    Format{.name = "pprof",
           .description = "Profiles of Go and others, for go tool pprof",
           .suffixes = kPprofSuffixes,
           .binary = true,
           .recognises = pprof::Recognises,
           .open_reader = InFormAskedFor<pprof::OpenReader>,
           .open_writer = pprof::OpenWriter,
           .holds = Format::Holds::kProfile,
           .gzipped = true},
    Format{"typhon", "The Typhon engine's captures, versions 11 and 12", kTyphonSuffixes, true, false,
           typhon::Recognises, typhon::OpenReader, typhon::OpenWriter},
    Format{.name = "perf-data",
           .description = "Stack samples from Linux's perf record",
           .binary = true,
           .recognises = perf_data::Recognises,
           .open_reader = InFormAskedFor<perf_data::OpenReader>},
    Format{"perfetto", "Perfetto's own protobuf traces of track events", kPerfettoSuffixes, true, false,
           perfetto::Recognises, perfetto::OpenReader, perfetto::OpenWriter},
    Format{"shade-json",
           "GPU captures of the Shade renderer, as JSON",
           {},
           false,
           false,
           shade_json::Recognises,
           InFormAskedFor<shade_json::OpenReader>},
    Format{.name = "callgrind",
           .description = "Instruction counts from Valgrind's callgrind or cachegrind",
           .recognises = callgrind::Recognises,
           .open_reader = InFormAskedFor<callgrind::OpenReader>},
    Format{.name = "google-benchmark",
           .description = "Results of Google Benchmark, as JSON",
           .recognises = google_benchmark::Recognises,
           .open_reader = InFormAskedFor<google_benchmark::OpenReader>},
    Format{.name = "hyperfine",
           .description = "Results of hyperfine, as JSON",
           .recognises = hyperfine::Recognises,
           .open_reader = InFormAskedFor<hyperfine::OpenReader>},
    Format{.name = "cpuprofile",
           .description = "V8's profiles, from Node and Chrome",
           .recognises = cpuprofile::Recognises,
           .open_reader = InFormAskedFor<cpuprofile::OpenReader>},
    Format{.name = "ninja-log",
           .description = "The steps of a build, from its .ninja_log",
           .recognises = ninja_log::Recognises,
           .open_reader = ninja_log::OpenReader},
    Format{.name = "folded",
           .description = "Call paths as lines, as flame graph tools use them",
           .suffixes = kFoldedSuffixes,
           .recognises = folded::Recognises,
           .open_reader = InFormAskedFor<folded::OpenReader>,
           .open_writer = folded::OpenWriter,
           .holds = Format::Holds::kProfile},
    Format{"chrome-json", "Chrome Trace Event JSON, which Perfetto opens", kJsonSuffixes, false, false,
           chrome_json::Recognises, chrome_json::OpenReader, chrome_json::OpenWriter},
    Format{.name = "speedscope",
           .description = "Call paths of each thread, for speedscope",
           .suffixes = kSpeedscopeSuffixes,
           .open_writer = speedscope::OpenWriter,
           .holds = Format::Holds::kProfile},
    Format{.name = "csv",
           .description = "A flat table, for spreadsheets and SQL",
           .suffixes = kCsvSuffixes,
           .open_writer = csv::OpenWriter,
           .holds = Format::Holds::kTable},
    Format{.name = "ndjson",
           .description = "A flat table with a JSON object on each line, for SQL",
           .suffixes = kNdjsonSuffixes,
           .open_writer = ndjson::OpenWriter,
           .holds = Format::Holds::kTable},
};

template <class Able>
std::string Choices(Able able) {
  std::string names;
  for (const Format& format : kFormats) {
    if (able(format)) names.append(names.empty() ? "" : ", ").append(format.name);
  }
  return names;
}

template <class Able>
const Format& Named(std::string_view name, std::string_view verb, Able able) {
  for (const Format& format : kFormats) {
    if (format.name == name && able(format)) return format;
  }
  throw Error(fmt::format("cannot {} the format '{}'; choose from {}", verb, name, Choices(able)));
}

bool CanRead(const Format& format) { return format.open_reader != nullptr; }
bool CanWrite(const Format& format) { return format.open_writer != nullptr; }

}  // namespace

std::span<const Format> Formats() { return kFormats; }

const Format& ReadableFormat(std::string_view name) { return Named(name, "read", CanRead); }
const Format& WritableFormat(std::string_view name) {
  return Named(name == "json" ? "chrome-json" : name, "write", CanWrite);
}

const Format& RecogniseFormat(Input& input) { return RecogniseFormat(input, ""); }

const Format& RecogniseFormat(Input& input, std::string_view path) {
  const std::string_view head = input.Peek(kHeadBytes);
  if (head.empty() && input.WasCutShort())
    throw Error("is cut short inside its first compressed block, so nothing of it can be read");
  if (head.empty()) throw Error("is empty; its producer may not have started, or not have flushed");
  RefuseUnreadFormat(head);
  for (const Format& format : kFormats) {
    if (CanRead(format) && format.recognises(head)) return format;
  }
  // Folded stacks with spaces in their names and no callers look like any text, so there the name decides.
  if (const Format& named = FormatForOutput(path); named.name == "folded") return named;
  throw Error(fmt::format("is not a trace: at byte {} it starts like none of {}", input.offset(), Choices(CanRead)));
}

const Format& FormatForOutput(std::string_view path) {
  const std::string_view unpacked = CompressionOf(path) == Compression::kNone ? path : path.substr(0, path.rfind('.'));
  const Format* best = kFormats.data();
  std::size_t longest = 0;
  for (const Format& format : kFormats) {
    for (const std::string_view suffix : format.suffixes) {
      if (suffix.size() <= longest || (!path.ends_with(suffix) && !unpacked.ends_with(suffix))) continue;
      best = &format;
      longest = suffix.size();
    }
  }
  return WritableFormat(best->name);
}

}  // namespace ludus::trace
