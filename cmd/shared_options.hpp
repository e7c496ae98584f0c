#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cmd/command.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/report/report.hpp"

// What several commands have in common: reading a trace, writing one, and writing a report.

namespace ludus::cmd {

// Setters for Option::set.
std::function<void(const std::string&)> Store(std::string& text);
std::function<void(const std::string&)> Append(std::vector<std::string>& texts);
std::function<void(const std::string&)> Enable(bool& flag);

// The same option, which also adds its long name to `given` whenever it is used.
Option Noted(Option option, std::vector<std::string>& given);

// Puts the options under one heading of the help.
std::vector<Option> InGroup(const char* group, std::vector<Option> options);

using Tags = std::map<std::string, std::string>;
Option TagOption(Tags& tags);

// These throw Error.
std::uint64_t ParseCount(const std::string& text, std::uint64_t least, std::uint64_t most);
std::int64_t ParseDuration(const std::string& text, std::int64_t least_ns = 0);

class Reading {
 public:
  Reading();

  // --from, the cuts and the resources.
  void AddOptions(Command& command);
  [[nodiscard]] std::unique_ptr<trace::TraceFile> Open(const std::string& path, bool keep_text,
                                                       trace::MeasureForm measures = trace::MeasureForm::kTyped,
                                                       trace::Order order = trace::Order::kTime) const;
  [[nodiscard]] Reading WithoutCuts() const;
  // For one of several threads that each read a file. It has a share of the memory, and shows no progress.
  [[nodiscard]] Reading ForOneOf(unsigned readers) const;
  // For a command that records what it reads, and so need not name inlined frames at all.
  bool TakeNoInline() { return std::exchange(options_.cuts.no_inline, false); }

  [[nodiscard]] trace::Resources resources() const { return options_.read.resources; }
  [[nodiscard]] const trace::TraceFileOptions& options() const { return options_; }

 private:
  trace::TraceFileOptions options_;
  bool shows_progress_ = true;
};

// On standard error, once the trace has been read.
void WarnOfNotices(const std::string& name, const trace::Trace& trace);
void WarnOfDefects(const std::string& name, const trace::Trace& trace);
// A perf.data gets its names as it is read, so what is written from it lacks for good those that were not found.
void WarnOfMissingNames(trace::TraceFile& file);

// A trace being written.
class Writing {
 public:
  explicit Writing(std::string default_path) : path_(std::move(default_path)) {}

  // -o and --to.
  void AddOptions(Command& command);
  void AddTableOption(Command& command);
  [[nodiscard]] const trace::Format& Format() const;
  // Refuses a format that cannot be read back, since what it left out of a recording would be gone for good.
  [[nodiscard]] const trace::Format& FormatToRecord() const;
  [[nodiscard]] bool NeedsText() const { return Format().holds != trace::Format::Holds::kProfile; }
  // Refuses a terminal for a binary format, and any of the inputs.
  [[nodiscard]] std::unique_ptr<trace::Output> Open(trace::Output::Mode mode,
                                                    const std::vector<std::string>& inputs) const;
  // `input` is the file that is being converted, if there is just one.
  [[nodiscard]] std::unique_ptr<trace::Sink> OpenWriter(trace::Output& output, const trace::Trace& trace,
                                                        trace::Resources resources,
                                                        const std::string& input = "-") const;
  void WarnOfLosses(const std::map<std::string, std::uint64_t>& losses) const;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  const trace::Format* format_ = nullptr;
  std::optional<trace::FlatTable> table_;
};

class Reporting {
 public:
  Reporting() = default;
  Reporting(trace::ReportFormat format, std::string path) : path_(std::move(path)), format_(format) {}

  // --format and -o.
  void AddOptions(Command& command, trace::ReportFormat last = trace::ReportFormat::kMarkdown);
  // Before the work starts, so that a bad output wastes none.
  void Open(const std::vector<std::string>& inputs);
  [[nodiscard]] trace::ReportStyle Style() const;
  // A reader that has gone is no failure, so the command's own verdict stands.
  void Deliver(const std::string& report);
  void DeliverInPieces(const std::function<void(trace::Output&)>& write);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = "-";
  std::optional<trace::ReportFormat> format_;
  trace::ReportFormat last_format_ = trace::ReportFormat::kText;
  std::unique_ptr<trace::Output> output_;
};

}  // namespace ludus::cmd
