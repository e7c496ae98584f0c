#include "libtrace/gate/rules.hpp"

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/glob.hpp"
#include "libtrace/base/units.hpp"

namespace ludus::trace {

bool Selector::SelectsSpanOf(const Metric& metric) const {
  const auto matches = [&](std::string_view name) {
    return GlobMatches(match, name.substr(0, name.size() - metric.counter.size() - 1));
  };
  return !metric.counter.empty() && (matches(metric.name) || matches(metric.path));
}

bool Selector::Selects(const Metric& metric) const {
  const std::string_view own = ToString(metric.kind);
  if (!kind.empty() && own != kind && !own.starts_with(kind + "_")) return false;
  return SelectsSpanOf(metric) || GlobMatches(match, metric.name) ||
         (!metric.path.empty() && GlobMatches(match, metric.path));
}

double ParsePercentage(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  if (digits.ends_with('%')) digits.pop_back();
  if (digits.ends_with(' ')) digits.pop_back();
  if (digits.starts_with('.')) digits.insert(0, 1, '0');
  const std::optional<Number> number = ParseNumber(digits);
  if (!number || number->Approximate() < 0)
    throw Error(fmt::format("'{}' is not a percentage of zero or more; write it as in 5%", text));
  return number->Approximate() / 100;
}

MinEffect ParseMinEffect(std::string_view text) {
  if (text.ends_with('%') || text == "0") return {.share = ParsePercentage(text)};
  try {
    return {.ns = static_cast<double>(ParseTime(text))};
  } catch (const Error&) {
    throw Error(fmt::format("'{}' is neither a percentage nor a time; write it as in 0.5% or 20us", text));
  }
}

Rule ParseThreshold(std::string_view text) {
  Rule rule;
  if (const std::size_t equals = text.rfind('='); equals != std::string_view::npos) {
    rule.selector = {std::string(text.substr(0, equals)), "", "--threshold"};
    text.remove_prefix(equals + 1);
  }
  rule.threshold = ParsePercentage(text);
  return rule;
}

}  // namespace ludus::trace
