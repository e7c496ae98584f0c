#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

#include <fmt/format.h>

#include "converters/callgrind/call_graph.hpp"
#include "converters/callgrind/callgrind.hpp"
#include "converters/callgrind/function_names.hpp"
#include "libtrace/analysis/profiles/system_code.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/line_reader.hpp"

namespace ludus::trace::callgrind {
namespace {

constexpr Limit kEventLimit{64, "events in a callgrind file"};
constexpr Limit kGraphLimit{1'000'000, "functions, lines and calls, times events, in one program of a callgrind file",
                            "run callgrind with --dump-line=no, or without --cache-sim"};
constexpr Limit kAliasLimit{4'000'000, "numbered names in a callgrind file"};
constexpr std::string_view kBlanks = " \t";

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view TakeWord(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(word.size());
  return word;
}

// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> NumberIn(std::string_view word) {
  const bool is_hexadecimal = word.starts_with("0x");
  std::uint64_t number = 0;
  const char* const end = word.data() + word.size();
  const auto read = std::from_chars(word.data() + (is_hexadecimal ? 2 : 0), end, number, is_hexadecimal ? 16 : 10);
  return read.ec == std::errc() && read.ptr == end ? std::optional(number) : std::nullopt;
}

bool IsCostLine(std::string_view line) { return line.find_first_of("0123456789+-*") == 0; }

// A file is one or more parts, each a header and a body. Parts that follow each other with the same process and
// command are of one program, and make one graph.
class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace) : input_(input), trace_(trace), lines_(input) { trace.EnsureRun(0); }

  bool Next(Batch& batch) override {
    while (ready_.empty() && !done_) {
      const std::optional<std::string_view> line = lines_.Next();
      line ? ReadLine(Trimmed(*line)) : Finish();
    }
    if (ready_.empty()) return false;
    batch = std::move(ready_.front());
    ready_.pop_front();
    return true;
  }

 private:
  enum Names : std::uint32_t { kObjects, kFiles, kFunctions };

  struct Cost {
    std::string name;
    CallGraph graph{};
    std::int64_t total = 0;
  };

  void Complain(std::string_view what) {
    trace_.defects.Add(Defect::kBadRecord, lines_.offset(), fmt::format("line {} {}", lines_.number(), what));
  }

  void ReadLine(std::string_view line) {
    if (line.empty() || line.starts_with('#')) return;
    // A number that was cut off would pass for a smaller one.
    if (lines_.lacked_newline() && awaits_totals_ && !line.starts_with(last_key_.value_or(""))) return;
    if (IsCostLine(line)) return ReadCosts(line);
    const std::size_t mark = line.find_first_of("=:");
    if (mark == std::string_view::npos) return Complain("is not of callgrind's format");
    const std::string_view value = Trimmed(line.substr(mark + 1));
    line[mark] == '=' ? ReadPosition(line.substr(0, mark), value) : ReadHeader(line.substr(0, mark), value);
  }

  void ReadHeader(std::string_view key, std::string_view value) {
    if (key == "version" && NumberIn(value.substr(0, value.find('.'))) > 1U) {
      throw Error(fmt::format("byte {}: is version {} of callgrind's format, and only version 1 can be read",
                              lines_.offset(), value));
    }
    if (key == "creator") last_key_ = value.starts_with("callgrind") ? "totals" : "";
    // Cachegrind names its command, but neither itself nor a version.
    if (key == "cmd" && !last_key_) last_key_ = "summary";
    if (key == "version" && !last_key_) last_key_ = "";
    if (key == "pid") next_program_[0] = value;
    if (key == "cmd") next_program_[1] = value;
    if (key == "events") BeginPart(value);
    if (key == "totals" || key == last_key_) CheckTotals(value);
    if (key != "positions") return;
    line_position_.reset();
    for (position_count_ = 0; !value.empty(); ++position_count_) {
      if (TakeWord(value) == "line") line_position_ = position_count_;
    }
  }

  void BeginPart(std::string_view events) {
    if (std::exchange(awaits_totals_, !last_key_.value_or("").empty()))
      trace_.defects.Add(Defect::kTruncated, lines_.offset(), "a part ends without its totals");
    if (next_program_ != program_) EndProgram();
    program_ = next_program_;
    columns_.clear();
    while (!events.empty()) {
      const std::string_view word = TakeWord(events);
      const std::string name = word == "Ir" ? "instructions" : ToValidUtf8(word);
      columns_.push_back(static_cast<std::size_t>(std::ranges::find(costs_, name, &Cost::name) - costs_.begin()));
      if (columns_.back() == costs_.size()) costs_.push_back({name});
      kEventLimit.Check(std::max(costs_.size(), columns_.size()));
    }
    part_total_ = 0;
    function_ = callee_ = std::nullopt;
  }

  void CheckTotals(std::string_view totals) {
    awaits_totals_ = false;
    if (NumberIn(TakeWord(totals)) != static_cast<std::uint64_t>(part_total_))
      Complain(fmt::format("gives another total than the lines before it, which add up to {}", part_total_));
  }

  // "(12) name" gives a name a number, and "(12)" stands for it from then on.
  StringId NameIn(Names names, std::string_view value) {
    const std::size_t close = value.find(')');
    const std::optional<std::uint64_t> number =
        value.starts_with('(') && close != std::string_view::npos ? NumberIn(value.substr(1, close - 1)) : std::nullopt;
    if (number) value = Trimmed(value.substr(close + 1));
    const std::array key{std::uint64_t{names}, number.value_or(0)};
    if (number && value.empty()) {
      if (const StringId* known = aliases_.Find(key)) return *known;
      Complain("uses a numbered name that was never given");
    }
    if (value == "???") value = {};
    if (names == kObjects) value = value.substr(value.rfind('/') + 1);
    if (names == kFunctions) value = value.empty() ? "[unknown]" : PlainName(value);
    const StringId name = trace_.strings.Intern(ToValidUtf8(value));
    if (number) aliases_[key] = name;
    kAliasLimit.Check(aliases_.size());
    return name;
  }

  std::uint32_t FunctionNamed(std::string_view value, StringId object, StringId file) {
    StringId name = NameIn(kFunctions, value);
    // A function with no symbol is known by its address, which means something only within its module.
    const std::string_view text = trace_.strings[name];
    if (const std::optional<std::uint64_t> address = text.starts_with("0x") ? NumberIn(text) : std::nullopt)
      name = trace_.strings.Intern(fmt::format("{}+{:#x}", trace_.strings[object], *address));
    const auto [index, added] = functions_.Intern({name, object});
    if (added) files_.push_back(file);
    kGraphLimit.Check(functions_.size() * costs_.size());
    return index;
  }

  void ReadPosition(std::string_view key, std::string_view value) {
    if (key == "ob") {
      object_ = NameIn(kObjects, value);
    } else if (key == "fl") {
      file_ = function_file_ = NameIn(kFiles, value);
    } else if (key == "fi" || key == "fe") {
      file_ = NameIn(kFiles, value);
    } else if (key == "fn") {
      function_ = FunctionNamed(value, object_, function_file_);
      files_[*function_] = file_ = function_file_;
    } else if (key == "cob") {
      callee_object_ = NameIn(kObjects, value);
    } else if (key == "cfi" || key == "cfl" || key == "jfi") {
      NameIn(kFiles, value);
    } else if (key == "jfn") {
      NameIn(kFunctions, value);
    } else if (key == "cfn") {
      last_callee_ = FunctionNamed(value, std::exchange(callee_object_, std::nullopt).value_or(object_), {});
    } else if (key == "calls") {
      callee_ = last_callee_;
      in_call_ = true;
    } else if (key != "jump" && key != "jcnd") {
      Complain("is not of callgrind's format");
    }
  }

  // A position may be relative to the one before.
  bool ReadPositions(std::string_view& line) {
    for (std::size_t position = 0; position < position_count_; ++position) {
      const std::string_view word = TakeWord(line);
      if (word == "*") continue;
      const bool is_relative = word.starts_with('+') || word.starts_with('-');
      const std::optional<std::uint64_t> number = NumberIn(word.substr(is_relative ? 1 : 0));
      if (!number) return false;
      if (position == line_position_)
        line_ = !is_relative ? *number : word[0] == '+' ? line_ + *number : line_ - *number;
    }
    return true;
  }

  void ReadCosts(std::string_view line) {
    if (columns_.empty())
      throw Error(fmt::format("byte {}: has costs before a line 'events:' says what they are", lines_.offset()));
    const bool is_call = std::exchange(in_call_, false);
    if (!ReadPositions(line) || !function_ || (is_call && !callee_)) return Complain("has no usable place");
    // What is inlined from the system's headers is the function's own work, at a line that is not known.
    const bool is_foreign = file_ != function_file_ && IsSystemFile(trace_.strings[file_]);
    const CallGraph::Line place{*function_, is_foreign ? function_file_ : file_,
                                is_foreign || line_ > UINT32_MAX ? 0 : static_cast<std::uint32_t>(line_)};
    for (std::size_t column = 0; column < columns_.size() && !line.empty(); ++column) {
      const std::string_view word = TakeWord(line);
      const std::optional<std::uint64_t> number = word == "." ? 0 : NumberIn(word);
      Cost& cost = costs_[columns_[column]];
      if (!number || *number > static_cast<std::uint64_t>(INT64_MAX - (is_call ? 0 : cost.total)))
        return Complain("has a cost that is no whole number, or that takes the total past 63 bits");
      const auto amount = static_cast<std::int64_t>(*number);
      if (amount == 0) continue;
      const std::size_t size = cost.graph.size();
      if (is_call) {
        cost.graph.AddCall(*function_, callee_.value_or(0), amount);
      } else {
        cost.graph.AddOwn(place, amount);
        cost.total += amount;
        if (column == 0) part_total_ += amount;
      }
      kGraphLimit.Check(graph_size_ += cost.graph.size() - size);
    }
  }

  void Add(Event event, std::string_view text) {
    if (ready_.empty() || ready_.back().Full()) ready_.emplace_back();
    event.position = position_++;
    ready_.back().Add(event, text);
  }

  void EndProgram() {
    if (costs_.empty()) return;
    const std::string pid = NumberIn(program_[0]) ? program_[0] : "1";
    const TrackId process = trace_.Process(0, pid);
    if (first_process_ == TrackId::kNone) first_process_ = process;
    std::string_view command = program_[1];
    const std::string_view program = TakeWord(command);
    trace_.Info(process).name = trace_.strings.Intern(ToValidUtf8(program.substr(program.rfind('/') + 1)));
    const TrackId thread = trace_.Thread(process, pid);
    trace_.Info(thread).name = trace_.Info(process).name;
    for (Cost& cost : costs_) {
      const MeasureId type = trace_.measures.Intern(MeasureKind::kWeight, cost.name, "count");
      std::exchange(cost.graph, {})
          .MakeStacks(functions_.keys(), files_, trace_, [&](StackId stack, std::int64_t amount) {
            Add({.value = Index(stack), .track = thread, .kind = Kind::kSample, .flags = kNoDuration},
                WithMeasures(std::array{Measure{MeasureKind::kWeight, type, amount}}, ""));
          });
    }
    functions_.Clear();
    files_.clear();
    last_callee_.reset();
    graph_size_ = 0;
  }

  void Finish() {
    done_ = true;
    if (costs_.empty())
      throw Error("has no line 'events:'; callgrind writes its file only when the program ends or dumps");
    EndProgram();
    std::string events;
    for (const Cost& cost : costs_) {
      const TrackId series = trace_.Series(first_process_, cost.name);
      trace_.Info(series) = {.unit = trace_.strings.Intern("count"), .behaviour = Behaviour::kCumulative};
      for (const std::int64_t value : {std::int64_t{0}, cost.total})
        Add({.value = value, .track = series, .kind = Kind::kCounter}, {});
      events.append(events.empty() ? "" : ",").append(cost.name);
    }
    // Other profilers write this format too, with measured times for events.
    Run& run = trace_.runs[0];
    run.settings["events"] = events;
    if (std::ranges::count(costs_, "instructions", &Cost::name) > 0) run.settings[kSimulatedSetting] = "valgrind";
    input_.ReportDamage(trace_.defects, awaits_totals_);
  }

  Input& input_;
  Trace& trace_;
  LineReader lines_;
  std::deque<Batch> ready_;
  std::uint64_t position_ = 0;
  bool done_ = false;
  std::vector<Cost> costs_;
  DenseMap<std::array<std::uint64_t, 2>, StringId> aliases_;
  TrackId first_process_{};
  std::optional<std::string_view> last_key_;  // Of the line of totals that ends each part; empty if there may be none.

  // Of the program.
  std::array<std::string, 2> program_, next_program_;  // The process id and the command.
  DenseIndex<Function> functions_;
  std::vector<StringId> files_;
  std::size_t graph_size_ = 0;

  // Of the part.
  std::vector<std::size_t> columns_;  // Indexes into `costs_`.
  std::size_t position_count_ = 1;
  std::optional<std::size_t> line_position_ = 0;
  std::int64_t part_total_ = 0;  // Of the first event.
  bool awaits_totals_ = false;

  // Where the next costs belong.
  StringId object_{}, function_file_{}, file_{};
  std::optional<StringId> callee_object_;
  std::optional<std::uint32_t> function_, last_callee_, callee_;
  std::uint64_t line_ = 0;
  bool in_call_ = false;
};

}  // namespace

// The first line is optional, so a header that leads to its events also counts.
bool Recognises(std::string_view head) {
  constexpr std::array<std::string_view, 9> kHeaders{
      "version:", "creator:", "pid:", "thread:", "part:", "cmd:", "desc:", "event:", "positions:"};
  while (!head.empty()) {
    const std::string_view whole = head.substr(0, head.find('\n'));
    head.remove_prefix(std::min(whole.size() + 1, head.size()));
    const std::string_view line = Trimmed(whole.substr(0, whole.find('\r')));
    if (line.starts_with("# callgrind format") || line.starts_with("events:")) return true;
    const auto begins = [&](std::string_view header) { return line.starts_with(header); };
    if (!line.empty() && !line.starts_with('#') && std::ranges::none_of(kHeaders, begins)) return false;
  }
  return false;
}

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::callgrind
