#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "converters/chrome_json/labels.hpp"
#include "libtrace/json/view.hpp"

namespace ludus::trace::chrome_json {

// One entry of a list, as validated JSON text. At least 64 readable bytes follow each value.
struct RawEvent {
  using Field = JsonView RawEvent::*;

  Labels labels;
  JsonView ts, dur, args;
  std::vector<JsonMember> others;
  std::uint64_t offset = 0;
  bool has_escapes = false;  // False only if no string or key has a backslash, labels apart.

  // Null for a label, and for a member that belongs in `others`.
  static Field FieldFor(std::string_view key) {
    return key == "ts" ? &RawEvent::ts : key == "dur" ? &RawEvent::dur : key == "args" ? &RawEvent::args : nullptr;
  }

  void Clear() {
    labels = {};
    ts = {}, dur = {}, args = {};
    others.clear();
    has_escapes = false;
  }

  [[gnu::always_inline]] void Set(Field field, JsonView key, JsonView value) {
    if (field != nullptr) {
      this->*field = value;
    } else {
      JsonMember& member = others.emplace_back();
      member.key = key;
      member.value = value;
    }
  }

  [[nodiscard]] bool IsFiller() const {
    return labels.marks == 0 && !ts.Exists() && !dur.Exists() && !args.Exists() && others.empty();
  }

  // Inlined, so that a key that is a constant costs one or two comparisons.
  [[nodiscard, gnu::always_inline]] bool HasKey(const JsonMember& member, std::string_view key) const {
    const std::string_view quoted = member.key.text();
    if (quoted.size() == key.size() + 2) return std::string_view(quoted.data() + 1, key.size()) == key;
    return has_escapes && member.Is(key);
  }

  [[nodiscard, gnu::always_inline]] JsonView Other(std::string_view key) const {
    for (auto member = others.rbegin(); member != others.rend(); ++member) {
      if (HasKey(*member, key)) return member->value;
    }
    return {};
  }
};

}  // namespace ludus::trace::chrome_json
