#include "tests/support/json.hpp"

#include <simdjson.h>

#include <algorithm>
#include <stdexcept>

namespace ludus::test {

struct Json::Builder {
  static Json Build(simdjson::dom::element element) {
    Json json;
    json.text_ = simdjson::minify(element);
    if (element.is_string()) json.string_ = element.get_string().value();
    if (element.is_array()) {
      for (const simdjson::dom::element item : simdjson::dom::array(element)) json.items_.push_back(Build(item));
    } else if (element.is_object()) {
      for (const simdjson::dom::key_value_pair member : simdjson::dom::object(element)) {
        json.keys_.emplace_back(member.key);
        json.items_.push_back(Build(member.value));
      }
    }
    return json;
  }
};

namespace {

[[noreturn]] void Lacks(const Json& json, const std::string& what) {
  throw std::runtime_error("no " + what + " in " + json.Text().substr(0, 1000));
}

}  // namespace

Json Json::Parse(const std::string& text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(text).get(root) != simdjson::SUCCESS) throw std::runtime_error("not JSON: " + text.substr(0, 1000));
  return Builder::Build(root);
}

bool Json::Has(const std::string& key) const { return std::count(keys_.begin(), keys_.end(), key) > 0; }

const Json& Json::operator[](const std::string& key) const {
  if (!Has(key)) Lacks(*this, "key " + key);
  return items_[std::find(keys_.begin(), keys_.end(), key) - keys_.begin()];
}

const Json& Json::Named(const std::string& name, const std::string& key) const {
  for (const Json& item : items_) {
    if (item.Has(key) && item[key].string_ == name) return item;
  }
  Lacks(*this, key + " " + name);
}

std::vector<std::string> Json::Column(const std::string& key) const {
  std::vector<std::string> column;
  for (const Json& item : items_) {
    if (item.Has(key)) column.push_back(item[key].String());
  }
  return column;
}

std::int64_t Json::Int() const {
  if (text_.find_first_not_of("-0123456789") != std::string::npos) Lacks(*this, "integer");
  return std::stoll(text_);
}

double Json::Real() const { return std::stod(text_); }

const std::string& Json::String() const {
  if (!text_.starts_with('"')) Lacks(*this, "string");
  return string_;
}

}  // namespace ludus::test
