#include "converters/perfetto/annotations.hpp"

#include <cmath>

#include <fmt/format.h>

#include "converters/perfetto/message.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/json/repair.hpp"

namespace ludus::trace::perfetto {
namespace {

void StartItem(std::string& out) {
  if (!out.empty() && out.back() != '{' && out.back() != '[') out += ',';
  kTextLimit.Check(out.size());
}

void StartMember(std::string& out, std::string_view key) {
  StartItem(out);
  AppendQuoted(out, key);
  out += ':';
}

std::string RealAsJson(double value) {
  if (std::isfinite(value)) return Number::Real(value).ToString();
  return std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
}

// The form that annotations had before they could nest. Keys and their values are two lists.
void AppendNested(std::string& out, std::string_view nested, std::size_t depth) {  // NOLINT(misc-no-recursion)
  constexpr std::uint64_t kObject = 1;
  constexpr std::uint64_t kArray = 2;
  kAnnotationDepthLimit.Check(depth);
  std::uint64_t type = 0;
  std::string scalar = "null";
  for (Message message(nested); message.Next();) {
    switch (message.field()) {
      case NestedField::kType: type = message.Unsigned(); break;
      case NestedField::kSigned: scalar = std::to_string(message.Signed()); break;
      case NestedField::kReal: scalar = RealAsJson(message.Real()); break;
      case NestedField::kBool: scalar = message.Bool() ? "true" : "false"; break;
      case NestedField::kString: scalar = Quoted(message.Bytes()); break;
      default: break;
    }
  }
  if (type != kObject && type != kArray) {
    out += scalar;
    return;
  }
  out += type == kObject ? '{' : '[';
  Message keys(nested);
  for (Message values(nested); values.Next();) {
    if (values.field() != (type == kObject ? NestedField::kMember : NestedField::kElement)) continue;
    if (type == kObject) {
      do Expect(keys.Next(), "an annotation with more values than keys");
      while (keys.field() != NestedField::kKey);
      StartMember(out, keys.Bytes());
    } else {
      StartItem(out);
    }
    AppendNested(out, values.Bytes(), depth + 1);
  }
  out += type == kObject ? '}' : ']';
}

// False if the field is no value.
bool AppendScalar(std::string& out, const Message& field, const InternedData& interned, std::size_t depth) {
  switch (field.field()) {
    case AnnotationField::kBool: out += field.Bool() ? "true" : "false"; break;
    case AnnotationField::kUnsigned: out += std::to_string(field.Unsigned()); break;
    case AnnotationField::kSigned: out += std::to_string(field.Signed()); break;
    case AnnotationField::kReal: out += RealAsJson(field.Real()); break;
    case AnnotationField::kString: AppendQuoted(out, field.Bytes()); break;
    case AnnotationField::kStringIid:
      AppendQuoted(out, interned.Text(Table::kAnnotationStrings, field.Unsigned()));
      break;
    case AnnotationField::kPointer: out += fmt::format(R"("{:#x}")", field.Unsigned()); break;
    case AnnotationField::kNested: AppendNested(out, field.Bytes(), depth); break;
    case AnnotationField::kJson: {
      const std::optional<std::string> json = CheckedJson(field.Bytes(), depth - 1);
      out += json ? *json : Quoted(field.Bytes());
      break;
    }
    default: return false;
  }
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
void AppendItem(std::string& out, std::string_view annotation, bool named, const InternedData& interned,
                std::size_t depth) {
  kAnnotationDepthLimit.Check(depth);
  std::string_view name;
  for (Message message(annotation); named && message.Next();) {
    if (message.field() == AnnotationField::kName) name = message.Bytes();
    if (message.field() == AnnotationField::kNameIid) name = interned.Text(Table::kAnnotationNames, message.Unsigned());
  }
  named ? StartMember(out, name) : StartItem(out);
  std::uint32_t children = 0;
  for (Message message(annotation); message.Next();) {
    if (children == 0 && AppendScalar(out, message, interned, depth)) return;
    if (message.field() != AnnotationField::kMember && message.field() != AnnotationField::kElement) continue;
    const bool is_member = message.field() == AnnotationField::kMember;
    if (children == 0) out += is_member ? '{' : '[';
    Expect(children == 0 || children == message.field(), "an annotation that is both a list and a dictionary");
    children = message.field();
    AppendItem(out, message.Bytes(), is_member, interned, depth + 1);
  }
  out += children == 0 ? "null" : children == AnnotationField::kMember ? "}" : "]";
}

}  // namespace

void AppendAnnotation(std::string& members, std::string_view annotation, const InternedData& interned) {
  AppendItem(members, annotation, true, interned, 1);
}

// With the keys of Chromium's JSON.
void AppendLocation(std::string& members, std::string_view location) {
  for (Message message(location); message.Next();) {
    if (message.field() == LocationField::kLine) {
      StartMember(members, "src_line");
      members += std::to_string(message.Unsigned());
    } else if (message.field() == LocationField::kFile || message.field() == LocationField::kFunction) {
      StartMember(members, message.field() == LocationField::kFile ? "src_file" : "src_func");
      AppendQuoted(members, message.Bytes());
    }
  }
}

std::optional<std::string> CheckedJson(std::string_view text, std::size_t depth) {
  const auto repaired = [](std::string_view whole) -> std::optional<std::string> {
    Defects repairs;
    json::Repairer repairer(whole, {}, repairs);
    try {
      if (std::string value; repairer.Value(value, true) && !repairer.More()) return value;
    } catch (const Error&) {
      return std::nullopt;
    }
    return std::nullopt;
  };
  std::optional<std::string> value = repaired(text);
  const bool may_be_deep = value && depth > 0 && value->size() / 2 + depth > kJsonDepthLimit.most;
  if (may_be_deep && !repaired(std::string(depth, '[') + *value + std::string(depth, ']'))) return std::nullopt;
  return value;
}

}  // namespace ludus::trace::perfetto
