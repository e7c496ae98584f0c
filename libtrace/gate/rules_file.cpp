#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"
#include "libtrace/base/units.hpp"
#include "libtrace/gate/rules.hpp"
#include "libtrace/io/input.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kLargestFile = 1U << 20U;
// toml++ recurses once for each part of a dotted key, without a limit of its own.
constexpr std::ptrdiff_t kMostDotsInLine = 500;

std::string ReadText(const std::string& path) {
  try {
    Input input(path);
    std::string text(kLargestFile + 1, '\0');
    text.resize(input.Read(text.data(), text.size()));
    if (text.size() > kLargestFile) throw Error("a rules file may hold at most 1 MiB");
    std::ptrdiff_t dots = 0;
    for (const char byte : text) {
      dots = byte == '\n' ? 0 : dots + (byte == '.' ? 1 : 0);
      if (dots > kMostDotsInLine) throw Error(fmt::format("a line may hold at most {} dots", kMostDotsInLine));
    }
    return text;
  } catch (const Error& error) {
    throw Error(path + ": " + error.what());
  }
}

class RulesReader {
 public:
  explicit RulesReader(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] Rules Read(const toml::table& top) const {
    CheckKeys(top, "threshold, floor, tolerance, min_effect, ignore, rule, budget");
    Rules rules;
    rules.rules.push_back(Sizes(top));
    if (const toml::node* ignore = top.get("ignore")) {
      if (!ignore->is_array()) Refuse(*ignore, R"(ignore takes a list of globs, as in ["debug*"])");
      for (const toml::node& glob : *ignore->as_array())
        rules.rules.push_back({.selector = {Text(glob), "", Place(glob.source())}, .ignore = true});
    }
    for (const toml::table* table : Tables(top, "rule")) rules.rules.push_back(ReadRule(*table));
    for (const toml::table* table : Tables(top, "budget")) rules.budgets.push_back(ReadBudget(*table));
    return rules;
  }

  [[nodiscard]] std::string Place(const toml::source_region& source) const {
    return fmt::format("{}:{}", path_, source.begin.line);
  }

 private:
  template <class Item>
  [[noreturn]] void Refuse(const Item& item, std::string_view message) const {
    throw Error(fmt::format("{}: {}", Place(item.source()), message));
  }

  void CheckKeys(const toml::table& table, std::string_view known) const {
    for (const auto& [key, value] : table) {
      const bool is_word = key.str().find(',') == std::string_view::npos;
      if (!is_word || fmt::format(" {},", known).find(fmt::format(" {},", key.str())) == std::string::npos)
        Refuse(key, fmt::format("there is no key '{}' here; use {}", key.str(), known));
    }
  }

  [[nodiscard]] std::vector<const toml::table*> Tables(const toml::table& top, std::string_view key) const {
    std::vector<const toml::table*> tables;
    const toml::node* list = top.get(key);
    if (list == nullptr) return tables;
    if (!list->is_array_of_tables()) Refuse(*list, fmt::format("write each {0} under a line [[{0}]]", key));
    for (const toml::node& table : *list->as_array()) tables.push_back(table.as_table());
    return tables;
  }

  [[nodiscard]] std::string Text(const toml::node& node) const {
    if (!node.is_string()) Refuse(node, "this value must be text in quotes");
    return node.as_string()->get();
  }

  [[nodiscard]] std::optional<bool> Switch(const toml::node* node) const {
    if (node == nullptr) return std::nullopt;
    if (!node->is_boolean()) Refuse(*node, "this value must be true or false");
    return node->as_boolean()->get();
  }

  // A bare 0.05 could be a ratio or a percentage, so the sign is required.
  [[nodiscard]] std::optional<double> Percentage(const toml::node* node) const {
    if (node == nullptr) return std::nullopt;
    if (!node->is_string() || !Text(*node).ends_with('%')) Refuse(*node, R"(write a percentage in quotes, as in "5%")");
    try {
      return ParsePercentage(Text(*node));
    } catch (const Error& error) {
      Refuse(*node, error.what());
    }
  }

  [[nodiscard]] Rule Sizes(const toml::table& table) const {
    Rule rule{
        {}, Percentage(table.get("threshold")), Percentage(table.get("floor")), Percentage(table.get("tolerance"))};
    if (const toml::node* node = table.get("min_effect")) {
      const std::string text = Text(*node);
      try {
        rule.min_effect = ParseMinEffect(text);
      } catch (const Error& error) {
        Refuse(*node, error.what());
      }
    }
    return rule;
  }

  [[nodiscard]] Selector ReadSelector(const toml::table& table) const {
    const toml::node* match = table.get("match");
    const toml::node* kind = table.get("kind");
    if (match == nullptr && kind == nullptr) Refuse(table, "say which metrics this is about, with match or kind");
    Selector selector{match != nullptr ? Text(*match) : "*", kind != nullptr ? Text(*kind) : "",
                      Place((match != nullptr ? match : kind)->source())};
    if (kind != nullptr && selector.kind != "span" && selector.kind != "gpu" && !MetricKindNamed(selector.kind)) {
      std::string kinds = "span, gpu";
      for (std::size_t index = 0; index < kMetricKindCount; ++index)
        kinds.append(", ").append(ToString(static_cast<MetricKind>(index)));
      Refuse(*kind, fmt::format("'{}' is not a kind of metric; use {}", selector.kind, kinds));
    }
    return selector;
  }

  [[nodiscard]] Rule ReadRule(const toml::table& table) const {
    CheckKeys(table, "match, kind, threshold, floor, tolerance, min_effect, direction, ignore, exact");
    Rule rule = Sizes(table);
    rule.selector = ReadSelector(table);
    rule.ignore = Switch(table.get("ignore"));
    rule.exact = Switch(table.get("exact"));
    if (const toml::node* direction = table.get("direction")) {
      const std::string name = Text(*direction);
      if (name != "more-is-worse" && name != "less-is-worse")
        Refuse(*direction, fmt::format("'{}' is not a direction; use more-is-worse or less-is-worse", name));
      rule.direction = name == "more-is-worse" ? Direction::kMoreIsWorse : Direction::kLessIsWorse;
    }
    if (!rule.threshold && !rule.floor && !rule.tolerance && !rule.min_effect && !rule.direction && !rule.ignore &&
        !rule.exact)
      Refuse(table,
             "this rule sets nothing; give it threshold, floor, tolerance, min_effect, direction, ignore or exact");
    return rule;
  }

  [[nodiscard]] std::optional<Budget::Bound> ReadBound(const toml::node* node) const {
    if (node == nullptr) return std::nullopt;
    if (const auto* integer = node->as_integer()) return {{Number::Signed(integer->get()), ""}};
    if (const auto* real = node->as_floating_point(); real != nullptr && std::isfinite(real->get()))
      return {{Number::Real(real->get()), ""}};
    const std::string text = node->value_or(std::string());
    if (const std::optional<Number> number = ParseNumber(text)) return {{*number, ""}};
    try {
      if (text.ends_with('s') || text.ends_with("min") || text.ends_with('h'))
        return {{Number::Signed(ParseTime(text)), "ns"}};
      return {{Number::Unsigned(ParseSize(text)), "bytes"}};
    } catch (const Error&) {
      Refuse(*node, R"(a limit is a number, a time such as "16.6ms" or a size such as "512M")");
    }
  }

  [[nodiscard]] Budget ReadBudget(const toml::table& table) const {
    CheckKeys(table, "match, kind, max, min");
    Budget budget{ReadSelector(table), ReadBound(table.get("max")), ReadBound(table.get("min"))};
    if (!budget.most && !budget.least) Refuse(table, "this budget has no limit; give it max or min");
    return budget;
  }

  std::string path_;
};

}  // namespace

Rules ReadRules(const std::string& path) {
  const RulesReader reader(path);
  try {
    return reader.Read(toml::parse(ReadText(path)));
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}: not valid TOML: {}", reader.Place(error.source()), error.description()));
  }
}

}  // namespace ludus::trace
