#include <fmt/format.h>

#include "libtrace/base/escape.hpp"
#include "libtrace/report/diff_report.hpp"

namespace ludus::trace {
namespace {

// A case fails where a finding or a broken budget is, and is skipped where the gate could not tell.
class Suite {
 public:
  void Add(std::string_view group, std::string_view name, Verdict verdict, const std::string& message) {
    ++tests_;
    cases_ += fmt::format(R"(    <testcase classname="ludus-prof.{}" name="{}")", group, ForXml(name));
    if (verdict == Verdict::kRegressed) {
      ++failures_;
      cases_ += fmt::format("><failure message=\"{0}\">{0}</failure></testcase>\n", ForXml(message));
    } else if (verdict == Verdict::kInconclusive) {
      ++skipped_;
      cases_ += fmt::format("><skipped message=\"inconclusive: {}\"/></testcase>\n", ForXml(message));
    } else {
      cases_ += "/>\n";
    }
  }

  [[nodiscard]] std::string Text(const std::vector<std::string>& remarks) const {
    const std::string counts =
        fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}")", tests_, failures_, skipped_);
    std::string out = fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite name=\"ludus-prof diff\" {0}>\n{1} "
        "   <system-out>",
        counts, cases_);
    for (const std::string& remark : remarks) out.append(ForXml(remark)).append("\n");
    return out + "</system-out>\n  </testsuite>\n</testsuites>\n";
  }

 private:
  std::string cases_;
  std::size_t tests_ = 0;
  std::size_t failures_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace

std::string ComparisonJunit(const Comparison& comparison, std::vector<std::string> remarks) {
  Suite suite;
  for (const Finding& finding : comparison.findings) {
    suite.Add(ToString(comparison.table.metrics[finding.metric].kind),
              finding.path.empty() ? finding.name : finding.path, Verdict::kRegressed, Describe(finding, comparison));
  }
  if (!comparison.head_failure.empty())
    suite.Add("head", "the head is complete", Verdict::kRegressed, comparison.head_failure);
  for (const BudgetCheck& check : comparison.budgets) {
    const Metric& metric = comparison.table.metrics[check.metric];
    const std::string name =
        fmt::format("{} {} [{}]", check.is_ceiling ? "max" : "min", metric.FullName(), ToString(metric.kind));
    suite.Add("budget", name, check.verdict, Describe(check, comparison));
  }
  // The findings stand for the metrics that regressed.
  for (const Metric& metric : comparison.table.metrics) {
    const bool passed = metric.Gated() && metric.judgement.verdict < Verdict::kInconclusive;
    if (passed || metric.Unsettled())
      suite.Add(ToString(metric.kind), metric.FullName(), metric.judgement.verdict, Describe(metric, comparison));
  }
  const Section opening = ComparisonDocument(comparison, false).front();
  remarks.push_back(opening.title);
  remarks.insert(remarks.end(), opening.lines.begin(), opening.lines.end());
  for (const std::string& advice : Advice(comparison)) remarks.push_back(advice);
  remarks.insert(remarks.end(), comparison.warnings.begin(), comparison.warnings.end());
  return suite.Text(remarks);
}

}  // namespace ludus::trace
