#include <algorithm>

#include <fmt/format.h>

#include "converters/folded/folded.hpp"
#include "converters/folded/line.hpp"
#include "converters/profile/summed_samples.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/io/line_reader.hpp"
#include "libtrace/model/stack_names.hpp"

namespace ludus::trace::folded {
namespace {

class Reader final : public Source {
 public:
  Reader(Input& input, Trace& trace) : input_(input), trace_(trace), lines_(input), sums_(trace) { trace.EnsureRun(0); }

  bool Next(Batch& batch) override {
    if (!std::exchange(was_read_, true)) ReadAll();
    return sums_.Next(batch);
  }

 private:
  // One frame of the line before.
  struct Step {
    std::size_t end;
    StackId stack;
  };

  void ReadAll() {
    // In "Level 2 40" the name ends in a number. Only if every line ends in two are they both counts.
    constexpr std::size_t kSurveyBytes = 1U << 20U;
    const std::string_view head = input_.Peek(kSurveyBytes);
    const Survey survey = SurveyOf(head, head.size() < kSurveyBytes);
    is_differential_ = survey.stacks > 0 && survey.with_two_counts == survey.stacks;
    sums_.AddType(is_differential_ ? "after" : "cpu", "count");
    if (is_differential_) sums_.AddType("before", "count");
    thread_ = trace_.Thread(trace_.Process(0, "1"), "1");
    trace_.Info(thread_).name = trace_.strings.Intern("all threads");

    while (const std::optional<std::string_view> line = lines_.Next()) {
      // A count that was cut off would pass for a smaller one.
      if (!lines_.lacked_newline() || !input_.WasCutShort()) ReadLine(WithoutBlanks(*line));
    }
    if (!saw_stack_) throw Error("has no line that is a folded stack, such as 'main;draw 42'");
    input_.ReportDamage(trace_.defects, ends_inside_line_);
    constexpr std::int64_t kThousand = 1000;
    sums_.Rescale(has_fractions_ ? kCountScale / kThousand : kCountScale, has_fractions_ ? "thousandths" : "count");
    if (has_fractions_) trace_.notices.try_emplace("has counts with fractions, so its weights are in thousandths");
  }

  void ReadLine(std::string_view line) {
    if (IsBlankOrComment(line)) return;
    const std::string_view whole = line;
    const std::optional<Int128> count = TakeCount(line);
    const std::optional<Int128> before = is_differential_ ? TakeCount(line) : 0;
    if (count && before) {
      SummedSamples::Place place{thread_, StackOf(line)};
      // stackcollapse-perf writes a space for a function that has no name.
      if (line.ends_with(';') && whole.substr(line.size()).starts_with("  "))
        place.stack = trace_.InternStack({.caller = place.stack});
      sums_.Add(0, place, *count);
      if (is_differential_) sums_.Add(1, place, *before);
      has_fractions_ |= HasFraction(*count) || HasFraction(*before);
      saw_stack_ = true;
    } else if (lines_.lacked_newline()) {
      ends_inside_line_ = true;
    } else {
      trace_.defects.Add(Defect::kBadRecord, lines_.offset(),
                         fmt::format("line {} does not end in {} from 0 to 2^63 - 1", lines_.number(),
                                     is_differential_ ? "two counts" : "a count"));
    }
  }

  static bool HasFraction(Int128 count) { return count % kCountScale != 0; }

  // Files are mostly sorted, so a line shares most of its frames with the one before.
  StackId StackOf(std::string_view path) {
    const auto same = static_cast<std::size_t>(
        std::mismatch(path.begin(), path.end(), last_path_.begin(), last_path_.end()).first - path.begin());
    while (!steps_.empty() && steps_.back().end >= same) steps_.pop_back();
    last_path_ = path;
    StackId stack = steps_.empty() ? StackId::kNone : steps_.back().stack;
    for (std::size_t start = steps_.empty() ? 0 : steps_.back().end + 1; start < path.size();) {
      const std::size_t end = std::min(path.find(';', start), path.size());
      if (end > start) steps_.push_back({end, stack = Callee(stack, path.substr(start, end - start))});
      start = end + 1;
    }
    return stack;
  }

  StackId Callee(StackId caller, std::string_view name) {
    StackFrame frame{.caller = caller};
    // The marks of kernel, inlined and compiled code, and of Java's tiers 0 and 1. One method may appear with several.
    constexpr std::size_t kMarkSize = 4;
    const std::string_view mark = name.size() > kMarkSize ? name.substr(name.size() - kMarkSize) : "";
    if (mark.starts_with("_[") && mark.ends_with(']') && std::string_view("kij01").find(mark[2]) != std::string::npos) {
      name.remove_suffix(kMarkSize);
      if (mark[2] == 'k') frame.module = trace_.strings.Intern("[kernel]");
      if (mark[2] == 'i') frame.fields = trace_.strings.Intern(kInlinedFrame);
    }
    if (IsValidUtf8(name)) {
      frame.function = trace_.strings.Intern(name);
    } else {
      frame.function = trace_.strings.Intern(ToValidUtf8(name));
      trace_.defects.Add(Defect::kBadText, lines_.offset());
    }
    return trace_.InternStack(frame);
  }

  Input& input_;
  Trace& trace_;
  LineReader lines_;
  SummedSamples sums_;
  TrackId thread_{};
  std::string last_path_;
  std::vector<Step> steps_;
  bool was_read_ = false;
  bool is_differential_ = false;
  bool saw_stack_ = false;
  bool has_fractions_ = false;
  bool ends_inside_line_ = false;
};

}  // namespace

std::unique_ptr<Source> OpenReader(Input& input, Trace& trace, const ReadOptions& /*options*/) {
  return std::make_unique<Reader>(input, trace);
}

}  // namespace ludus::trace::folded
