#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libtrace/report/report.hpp"

namespace ludus::trace {

struct Validation {
  // From best to worst.
  enum class Verdict { kClean, kUnverified, kDefects, kRefused };

  std::string path;
  std::optional<std::string> format{};
  Verdict verdict = Verdict::kClean;
  std::optional<std::string> reason{};  // Why it is unverified or refused.
  std::vector<DefectTally> defects{};
};

std::string RenderValidations(const std::vector<Validation>& files, const ReportStyle& style);

}  // namespace ludus::trace
