#include "libtrace/json/repair.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/json/scan.hpp"
#include "libtrace/json/view.hpp"
#include "libtrace/json/writer.hpp"

namespace ludus::trace::json {
namespace {

bool IsWordByte(char byte) {
  const auto letter = static_cast<char>(byte | 0x20);
  return (byte >= '0' && byte <= '9') || (letter >= 'a' && letter <= 'z') || byte == '-' || byte == '+' ||
         byte == '.' || byte == '_';
}

bool IsNonFinite(std::string_view word) {
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  std::string lower(word.substr(0, 9));
  for (char& letter : lower) letter |= 0x20;
  return lower == "nan" || lower == "inf" || lower == "infinity";
}

}  // namespace

Error SyntaxError(Place place, std::string_view cause) {
  return Error{fmt::format("line {} (byte {}): {}; this is not JSON, so mend that line or its producer", place.line,
                           place.offset, cause)};
}

void Repairer::Fail(std::string_view expected) const {
  const std::string_view before = text_.substr(0, at_);
  const std::string_view rest = text_.substr(at_, 24);
  const auto lines = static_cast<std::uint64_t>(std::count(before.begin(), before.end(), '\n'));
  throw SyntaxError({offset(), start_.line + lines},
                    fmt::format("expected {} before '{}'", expected, rest.substr(0, rest.find_first_of("\r\n"))));
}

bool Repairer::More() {
  while (at_ < text_.size() && IsJsonSpace(text_[at_])) ++at_;
  return at_ < text_.size();
}

bool Repairer::Take(char wanted) {
  if (!More() || text_[at_] != wanted) return false;
  ++at_;
  return true;
}

bool Repairer::Value(std::string& out, bool final) {
  const std::size_t size_before = out.size();
  closers_.clear();
  for (Expect expect = Expect::kValue; expect != Expect::kCommaOrClose || !closers_.empty();) {
    if (!More() || !Step(expect, out, final)) {
      out.resize(size_before);
      return false;
    }
  }
  return true;
}

bool Repairer::Step(Expect& expect, std::string& out, bool final) {
  switch (expect) {
    case Expect::kFirstItem:
    case Expect::kNextItem: return Item(expect, out);
    case Expect::kColon:
      if (!Take(':')) Fail("':'");
      out += ':';
      expect = Expect::kValue;
      return true;
    case Expect::kCommaOrClose:
      if (text_[at_] != closers_.back() && text_[at_] != ',') Fail(fmt::format("',' or '{}'", closers_.back()));
      expect = Take(',') ? Expect::kNextItem : Expect::kFirstItem;
      return true;
    case Expect::kValue: break;
  }
  const char first = text_[at_];
  if (first != '{' && first != '[') {
    expect = Expect::kCommaOrClose;
    return first == '"' ? String(out) : Word(out, final);
  }
  if (closers_.size() == kJsonDepthLimit.most) {
    throw Error(fmt::format("byte {}: more than {} {}, which is the limit", offset(), kJsonDepthLimit.most,
                            kJsonDepthLimit.what));
  }
  closers_ += first == '{' ? '}' : ']';
  out += text_[at_++];
  expect = Expect::kFirstItem;
  return true;
}

bool Repairer::Item(Expect& expect, std::string& out) {
  if (Take(closers_.back())) {
    if (expect == Expect::kNextItem) defects_.Add(Defect::kComma, offset() - 1);
    out += closers_.back();
    closers_.pop_back();
    expect = Expect::kCommaOrClose;
    return true;
  }
  if (expect == Expect::kNextItem) out += ',';
  if (closers_.back() == ']') {
    expect = Expect::kValue;
    return true;
  }
  if (text_[at_] != '"') Fail("a key in double quotes");
  expect = Expect::kColon;
  return String(out);
}

bool Repairer::String(std::string& out) {
  // Only a string that ends has defects: one that is cut off is dropped whole.
  const std::size_t size = StringSize(text_.substr(at_));
  if (size == kUnended) return false;
  const std::size_t end = at_ + size - 1;
  const auto is_plain = [](unsigned char byte) { return byte >= 0x20 && byte < 0x80 && byte != '\\'; };
  if (const std::string_view string = text_.substr(at_, size); std::ranges::all_of(string, is_plain)) {
    out += string;
    at_ += size;
    return true;
  }
  out += text_[at_++];
  while (at_ < end) {
    if (text_[at_] == '\\') {
      Escape(out);
      continue;
    }
    const Utf8Character character = DecodeUtf8(text_.substr(at_, end - at_));
    if (!character.valid || character.code < 0x20) defects_.Add(Defect::kBadText, offset());
    if (character.code < 0x20) {
      out += fmt::format("\\u{:04x}", std::uint32_t{character.code});
    } else {
      AppendUtf8(out, character.code);
    }
    at_ += character.size;
  }
  out += text_[at_++];
  return true;
}

void Repairer::Escape(std::string& out) {
  const std::string_view rest = text_.substr(at_);
  if (const std::size_t size = SoundEscapeSize(rest); size != 0) {
    out += rest.substr(0, size);
    at_ += size;
    return;
  }
  defects_.Add(Defect::kBadText, offset());
  const bool lone_surrogate = UnicodeEscape(rest).has_value();
  out += lone_surrogate ? R"(\ufffd)" : R"(\\)";
  at_ += lone_surrogate ? 6 : 1;
}

bool Repairer::Word(std::string& out, bool final) {
  std::size_t end = at_;
  while (end < text_.size() && IsWordByte(text_[end])) ++end;
  if (end == text_.size() && !final) return false;
  const std::string_view word = text_.substr(at_, end - at_);
  if (IsJsonNumber(word) || word == "true" || word == "false" || word == "null") {
    out += word;
  } else if (IsNonFinite(word)) {
    defects_.Add(Defect::kNonFinite, offset());
    out += "null";
  } else {
    Fail("a value");
  }
  at_ = end;
  return true;
}

bool IsStrictAndMinimal(std::string_view text) {
  Defects defects;
  std::string repaired;
  try {
    return Repairer(text, {}, defects).Value(repaired, true) && repaired == text;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace ludus::trace::json
