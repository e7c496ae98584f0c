#include <algorithm>
#include <array>

#include "cmd/shared_options.hpp"
#include "libtrace/order/nester.hpp"
#include "libtrace/report/validation_report.hpp"

namespace ludus::cmd {
namespace {

using trace::Validation;
using Verdict = Validation::Verdict;

struct Validate {
  Reading reading;
  Reporting reporting;

  [[nodiscard]] Validation Check(const std::string& path) const {
    Validation result{path};
    try {
      const auto file = reading.Open(path, true);
      result.format = file->format().name;
      trace::OverlapCheck overlaps(file->trace());
      file->PumpInto({&overlaps});
      WarnOfNotices(file->name(), file->trace());
      result.defects = file->trace().defects.List();
      result.verdict = result.defects.empty() ? Verdict::kClean : Verdict::kDefects;
    } catch (const UsageError&) {
      throw;
    } catch (const trace::Unverified& error) {
      result = {path, "sgpt", Verdict::kUnverified, error.what()};
    } catch (const trace::Error& error) {
      result.verdict = Verdict::kRefused;
      result.reason = error.what();
    }
    return result;
  }

  int Run(const std::vector<std::string>& paths) {
    reporting.Open(paths);
    std::vector<Validation> results;
    Verdict worst = Verdict::kClean;
    for (const std::string& path : paths) worst = std::max(worst, results.emplace_back(Check(path)).verdict);
    reporting.Deliver(RenderValidations(results, reporting.Style()));
    constexpr std::array<int, 4> kStatusOfVerdict{kDone, kUndecided, kFinding, kUnusable};
    return kStatusOfVerdict.at(trace::Index(worst));
  }
};

}  // namespace

Command ValidateCommand() {
  const auto state = std::make_shared<Validate>();
  Command command{"validate", "TRACE...", "Check traces, and say what is wrong with them and where",
                  "  ludus-prof validate trace.json\n"
                  "  ludus-prof validate --format json captures/*.sgpt"};
  command.most_operands = SIZE_MAX;
  state->reporting.AddOptions(command);
  state->reading.AddOptions(command);
  command.common = {"--format", "--output"};
  command.run = [state](const std::vector<std::string>& operands) { return state->Run(operands); };
  return command;
}

}  // namespace ludus::cmd
