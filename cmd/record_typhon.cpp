#include "cmd/record_typhon.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/format.h>

#include "cmd/byte_budget.hpp"
#include "cmd/console.hpp"
#include "converters/typhon/live.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/order/orderer.hpp"

namespace ludus::cmd {
namespace {

using trace::typhon::LiveSource;

constexpr std::array<std::string_view, 7> kStreamOptions{"--output", "--to",   "--duration", "--byte-budget",
                                                         "--label",  "--note", "--quiet"};

volatile std::sig_atomic_t interrupted = 0;

void StopOnSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, [](int) { interrupted = 1; }) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
}

// Watches the stream on its way to the file, for the byte budget, the progress line and the closing line.
class Watch final : public trace::Source {
 public:
  Watch(Source& live, const trace::Output& output, std::optional<std::uint64_t> budget)
      : live_(live), budget_(output, budget) {}

  bool Next(trace::Batch& batch) override {
    budget_.Check();
    if (!live_.Next(batch)) return false;
    events_ += batch.events.size();
    for (const trace::Event& event : batch.events) ticks_ += event.kind == trace::Kind::kFrame ? 1 : 0;
    ShowProgress([this] { return Counts() + "; Ctrl-C stops"; });
    return true;
  }

  [[nodiscard]] std::string Counts() const {
    return trace::Plural(ticks_, "tick") + ", " + trace::Plural(events_, "event");
  }

 private:
  Source& live_;
  ByteBudget budget_;
  std::uint64_t ticks_ = 0;
  std::uint64_t events_ = 0;
};

int RecordEngine(const trace::Endpoint& endpoint, const TyphonRecording& recording) {
  const Writing& writing = recording.writing;
  const trace::Format& format = writing.FormatToRecord();
  StopOnSignals();
  trace::Trace trace;
  LiveSource live(trace, {endpoint, recording.duration_ns, [] { return interrupted != 0; }});
  trace.runs.back().label = recording.label;
  trace.runs.back().note = recording.note;
  // Only now, so that an engine that is not there leaves an earlier capture alone.
  const auto output = writing.Open(trace::Output::Mode::kAsItGoes, {});
  Watch watch(live, *output, recording.byte_budget);
  if (format.name == "typhon") {
    live.CopyTo(*output);
    trace::Pump(watch, trace, {});
  } else {
    if (!format.can_record)
      Warn(fmt::format("{} is written at the end; only sgpt and typhon survive a killed recorder", format.name));
    const auto writer = format.open_writer(*output, trace, {.resources = {}, .live = format.can_record});
    trace::Orderer ordered(watch, trace, {});
    trace::Pump(format.can_record ? static_cast<trace::Source&>(watch) : ordered, trace, {writer.get()});
    writing.WarnOfLosses(*writer);
  }
  ClearProgress();
  output->Commit();
  const std::string engine = endpoint.ToString();
  WarnOfNotices(engine, trace);
  WarnOfDefects(engine, trace);
  if (!recording.quiet) {
    const LiveSource::Ending ending = live.ending();
    Say(fmt::format("ludus-prof: recorded {} to {} ({}); {}\n", watch.Counts(), output->name(), SizeOf(output->size()),
                    ending == LiveSource::Ending::kShutdown ? "the engine shut down"
                    : ending == LiveSource::Ending::kLost   ? "the connection was lost"
                                                            : "the engine is still running"));
  }
  return kDone;
}

}  // namespace

void AddTyphonRecording(Command& record, std::function<TyphonRecording()> settings) {
  struct Chosen {
    std::optional<trace::Endpoint> engine;
    std::string unsuitable;
  };
  const auto chosen = std::make_shared<Chosen>();
  for (Option& option : record.options) {
    const std::string name = option.names.substr(option.names.rfind(',') + 1);
    if (std::count(kStreamOptions.begin(), kStreamOptions.end(), name) > 0) continue;
    option.set = [chosen, name, set = option.set](const std::string& value) {
      chosen->unsuitable = name;
      set(value);
    };
  }
  record.options.push_back({"--typhon", "HOST:PORT", "Record a Typhon engine's live stream instead",
                            [chosen](const std::string& text) { chosen->engine = trace::Endpoint::Parse(text); }});
  record.examples += "\n  ludus-prof record --typhon localhost:9100 --duration 30s";
  const std::size_t least_operands = std::exchange(record.least_operands, 0);
  record.run = [chosen, least_operands, operands = record.operands, settings = std::move(settings),
                run = record.run](const std::vector<std::string>& words) {
    const std::optional<trace::Endpoint>& engine = chosen->engine;
    if (!engine && words.size() < least_operands) throw UsageError("record needs " + operands);
    if (!engine) return run(words);
    if (!words.empty() || !chosen->unsuitable.empty()) {
      throw UsageError("--typhon records an engine that is already running, so it cannot take " +
                       (words.empty() ? chosen->unsuitable : "a command"));
    }
    return RecordEngine(*engine, settings());
  };
}

}  // namespace ludus::cmd
