#include "converters/chrome_json/entry_parser.hpp"

#include <simdjson.h>

#include <new>

#include "converters/chrome_json/piece.hpp"
#include "converters/chrome_json/scalars.hpp"
#include "libtrace/base/limits.hpp"

// simdjson's On-Demand parser checks the UTF-8, and the structure of all that is visited, so everything is visited.
// Numbers are checked as text, because simdjson refuses those that do not fit in 64 bits and JSON allows them.

namespace ludus::trace::chrome_json {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(simdjson::SIMDJSON_PADDING <= Piece::kPadding);

std::string_view WithoutTrailingSpace(std::string_view text) {
  while (!text.empty() && IsJsonSpace(text.back())) text.remove_suffix(1);
  return text;
}

// `depth` is the number of brackets that are open around what is visited.
class Visitor {
 public:
  Visitor(ondemand::document& document, const char* end, LabelReader& labels, RawEvent& raw)
      : document_(document), end_(end), labels_(labels), raw_(raw) {}

  bool Members(ondemand::object object, std::size_t depth) {
    for (auto next : object) {
      ondemand::field field;
      if (std::move(next).get(field) != simdjson::SUCCESS) return false;
      const char* const key = field.key().raw() - 1;
      const char* const key_end = PastScalar(key, end_, raw_.has_escapes);
      const JsonView value = key_end != nullptr ? Value(field.value(), depth) : JsonView{};
      if (!value.Exists()) return false;
      if (depth == 1) Keep(JsonView({key, key_end}), value);
    }
    return true;
  }

 private:
  void Keep(JsonView key, JsonView value) {
    const std::string plain = key.String();
    if (const Labels::Key label = Labels::KeyFor(plain); label != Labels::kNoLabel) {
      labels_.Set(raw_.labels, label, value);
    } else {
      raw_.Set(RawEvent::FieldFor(plain), key, value);
    }
  }

  bool Elements(ondemand::array array, std::size_t depth) {
    for (auto next : array) {
      if (next.error() != simdjson::SUCCESS || !Value(next.value_unsafe(), depth).Exists()) return false;
    }
    return true;
  }

  // Its text, or nothing if it is not strict JSON.
  JsonView Value(ondemand::value value, std::size_t depth) {
    const std::string_view token = WithoutTrailingSpace(value.raw_json_token());
    if (!token.starts_with('{') && !token.starts_with('[')) {
      // A string that is not taken would be skipped as a key if a colon followed it.
      if (token.starts_with('"') && value.get_raw_json_string().error() != simdjson::SUCCESS) return {};
      const bool sound = PastScalar(token.data(), end_, raw_.has_escapes) == token.data() + token.size();
      return sound ? JsonView(token) : JsonView{};
    }
    if (depth == kJsonDepthLimit.most) return {};
    ondemand::object object;
    ondemand::array array;
    const bool sound = token.starts_with('{')
                           ? value.get_object().get(object) == simdjson::SUCCESS && Members(object, depth + 1)
                           : value.get_array().get(array) == simdjson::SUCCESS && Elements(array, depth + 1);
    const char* next_token = nullptr;
    if (!sound || document_.current_location().get(next_token) != simdjson::SUCCESS) return {};
    return JsonView(WithoutTrailingSpace({token.data(), next_token}));
  }

  ondemand::document& document_;
  const char* end_;
  LabelReader& labels_;
  RawEvent& raw_;
};

}  // namespace

bool ParseEntry(std::string_view text, LabelReader& labels, RawEvent& raw) {
  constexpr std::size_t kLargestKept = 64U << 10U;
  thread_local ondemand::parser kept;
  ondemand::parser temporary;
  ondemand::document document;
  const simdjson::error_code error = (text.size() <= kLargestKept ? kept : temporary)
                                         .iterate(text.data(), text.size(), text.size() + Piece::kPadding)
                                         .get(document);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  raw.Clear();
  ondemand::object object;
  return error == simdjson::SUCCESS && document.get_object().get(object) == simdjson::SUCCESS &&
         Visitor(document, text.data() + text.size(), labels, raw).Members(object, 1);
}

}  // namespace ludus::trace::chrome_json
