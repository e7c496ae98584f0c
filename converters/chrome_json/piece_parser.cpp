#include "converters/chrome_json/piece_parser.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "converters/chrome_json/digits.hpp"
#include "converters/chrome_json/token_index.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace::chrome_json {
namespace {

// The first bytes of a key and its closing quote, as one number.
constexpr std::uint64_t KeyCode(std::string_view key) {
  std::uint64_t code = std::uint64_t{'"'} << (8 * key.size());
  for (std::size_t index = 0; index < key.size(); ++index)
    code |= std::uint64_t{static_cast<std::uint8_t>(key[index])} << (8 * index);
  return code;
}

[[gnu::always_inline]] inline bool SetCommonField(RawEvent& raw, const char* key, const char* value, std::size_t size) {
  const auto word = Load<std::uint64_t>(key);
  const auto set = [&](std::string_view name, JsonView & field) __attribute__((always_inline)) {
    if ((word & ((std::uint64_t{0x100} << (8 * name.size())) - 1)) != KeyCode(name)) return false;
    field = JsonView({value, size});
    return true;
  };
  return set("name", raw.name) || set("ph", raw.ph) || set("ts", raw.ts) || set("pid", raw.pid) ||
         set("tid", raw.tid) || set("cat", raw.cat) || set("dur", raw.dur) || set("args", raw.args);
}

// Nearly every number is up to 16 digits with perhaps a point, which two words show at once. Reads into the padding.
[[gnu::always_inline]] inline bool IsNumberToken(std::string_view token) {
  const char* const text = token.data();
  const std::size_t size = token.size();
  if (size - 1 < 16) [[likely]] {
    const unsigned others = (NonDigits(text) | NonDigits(text + 8) << 8U) & ((1U << size) - 1);
    const auto point = static_cast<std::size_t>(std::countr_zero(others | 1U << size));
    const bool one_point = others == 0 || ((others & (others - 1)) == 0 && text[point] == '.' && point + 1 < size);
    if (one_point && point > 0 && (text[0] != '0' || point == 1)) return true;
  }
  return IsJsonNumber(token);
}

// Checks strict JSON token by token, and finds the fields of each entry. A step takes the place of a token in the index
// and returns the place after what it read, or null at the first thing that is wrong; the slow path then says what.
// A space after the text matches nothing, which is what stops every step at the end.
class Walker {
 public:
  Walker(std::string_view text, bool has_escapes, Decoder& decoder, Piece::List list)
      : text_(text), has_escapes_(has_escapes), decoder_(decoder), list_(list) {}

  // `locate` maps an entry's offset in the text to its offset in the file. `passed` gets each object, with the offset
  // of its end.
  template <class Locate, class Passed>
  bool Entries(bool has_commas, bool comma_first, Locate locate, Passed passed) {
    if (text_.find_first_not_of(" \t\r\n") == std::string_view::npos) return true;
    const std::span<const std::uint32_t> tokens = IndexTokens(text_);
    Place at = tokens.data();
    for (bool comma = comma_first; at != nullptr && at != tokens.data() + tokens.size(); comma = true) {
      if (has_commas && comma && First(at++) != ',') return false;
      raw_.offset = locate(*at);
      if (First(at) != '{') [[unlikely]] {
        at = Value(at, 0);
        decoder_.AddNonObject(raw_.offset);
      } else if (at = Entry(at + 1); at != nullptr) {
        passed(raw_, at[-1] + 1);
      }
    }
    return at != nullptr;
  }

 private:
  using Place = const std::uint32_t*;

  [[nodiscard]] char First(Place at) const { return *(text_.data() + *at); }

  // The text of the tokens from `first` up to `end`.
  [[nodiscard, gnu::always_inline]] std::string_view Text(Place first, Place end) const {
    const char* const start = text_.data() + *first;
    const char* stop = text_.data() + *end;
    while (stop != start && static_cast<unsigned char>(stop[-1]) <= ' ' && IsJsonSpace(stop[-1])) --stop;
    return {start, stop};
  }

  // Indexing has checked all of a string but its escapes.
  [[nodiscard]] bool HasSoundEscapes(Place at) const {
    const std::string_view token = Text(at, at + 1);
    return token.find('\\') == std::string_view::npos || json::IsStrictAndMinimal(token);
  }

  Place Entry(Place at) {
    raw_.Clear();
    if (First(at) == '}') return at + 1;  // Filler.
    for (char after = ','; after != '}'; ++raw_.member_count) {
      if (after != ',' || First(at) != '"' || First(at + 1) != ':') return nullptr;
      const Place end = Value(at + 2, 1);
      if (end == nullptr) return nullptr;
      const std::string_view value = Text(at + 2, end);
      if (!SetCommonField(raw_, text_.data() + *at + 1, value.data(), value.size()) && !AddOther(at, value))
        return nullptr;
      after = First(end);
      at = end + 1;
    }
    if (list_ == Piece::List::kSamples) {
      decoder_.AddSample(raw_);
    } else {
      decoder_.AddEvent(raw_);
    }
    return at;
  }

  [[gnu::noinline]] bool AddOther(Place at, std::string_view value) {
    const JsonView key(Text(at, at + 1));
    if (has_escapes_ && key.text().find('\\') != std::string_view::npos) {
      if (!HasSoundEscapes(at)) return false;
      const std::string plain = key.String();
      const bool has_quote = plain.find('"') != std::string::npos;
      if (!has_quote && SetCommonField(raw_, (plain + "\"        ").data(), value.data(), value.size())) return true;
    }
    raw_.others.push_back({key, JsonView(value)});
    return true;
  }

  [[gnu::always_inline]] Place Value(Place at, std::size_t depth) {
    const char first = First(at);
    if (first == '"') return !has_escapes_ || HasSoundEscapes(at) ? at + 1 : nullptr;
    if (first == '{' || first == '[') return Container(at, depth);
    const std::string_view token = Text(at, at + 1);
    return IsNumberToken(token) || token == "true" || token == "false" || token == "null" ? at + 1 : nullptr;
  }

  [[gnu::noinline]] Place Container(Place at, std::size_t depth) {
    if (depth == kJsonDepthLimit.most) return nullptr;
    const char closer = First(at++) == '{' ? '}' : ']';
    if (First(at) == closer) return at + 1;
    for (char after = ','; after != closer; after = First(at++)) {
      if (after != ',') return nullptr;
      if (closer == '}') {
        if (First(at) != '"' || First(at + 1) != ':' || (has_escapes_ && !HasSoundEscapes(at))) return nullptr;
        at += 2;
      }
      at = Value(at, depth + 1);
      if (at == nullptr) return nullptr;
    }
    return at;
  }

  std::string_view text_;
  bool has_escapes_;
  Decoder& decoder_;
  Piece::List list_;
  RawEvent raw_;
};

// Repeats are taken out first, and only the rest is parsed. They were found by guessing where entries start, so each
// gap that they leave must prove to lie between two entries of the rest.
bool ParseAsItIs(Piece& piece, Decoder& decoder, Repeats& repeats, bool take_repeats) {
  std::memset(piece.data() + piece.text().size(), ' ', Piece::kPadding);
  const Repeats::Rest rest = take_repeats ? repeats.TakeFrom(piece) : repeats.Leave(piece);
  const bool has_escapes = rest.text.find('\\') != std::string_view::npos;
  decoder.Restart(has_escapes);
  auto gap = rest.gaps.begin();
  std::uint64_t shift = piece.place.offset;
  std::uint32_t last_end = 0;
  const auto cross_gap = [&] {
    if (gap != rest.gaps.end() && gap->at == last_end) shift += gap++->size;
  };
  cross_gap();
  const auto passed = [&](const RawEvent& raw, std::uint32_t end) {
    if (take_repeats && (last_end > 0 || !piece.opens_list))
      repeats.Learn(rest.text.substr(last_end, end - last_end), raw);
    last_end = end;
    cross_gap();
  };
  const auto locate = [&](std::uint32_t offset) { return shift + offset; };
  return Walker(rest.text, has_escapes, decoder, piece.list)
             .Entries(piece.list != Piece::List::kBareEvents, !piece.opens_list, locate, passed) &&
         gap == rest.gaps.end();
}

void RepairAndParse(const Piece& piece, Decoder& decoder) {
  decoder.Restart(true);
  Decoder::Result& result = decoder.result();
  // With its closing bracket, so that an entry that the bracket cuts short is a syntax error.
  const std::string text = std::string(piece.text()).append(piece.closes_list ? "]" : "");
  json::Repairer repairer(text, piece.place, result.defects);
  const bool has_commas = piece.list != Piece::List::kBareEvents;
  std::string repaired;
  std::vector<std::uint64_t> offsets;
  for (unsigned wanted = piece.opens_list || !has_commas ? 0 : 1;; wanted = has_commas ? 1 : 0) {
    unsigned commas = 0;
    while (repairer.Take(',')) ++commas;
    const bool more = repairer.More();
    const std::uint64_t offset = repairer.offset();
    const bool closed = piece.closes_list && offset == piece.place.offset + piece.text().size();
    if (closed ? commas != 0 : more ? commas != wanted : commas > wanted) result.defects.Add(Defect::kComma, offset);
    if (closed || !more) break;
    if (!repairer.Value(repaired, false)) {
      if (!piece.cut_off) repairer.Fail("the rest of an entry");
      result.truncated = true;
      break;
    }
    repaired += ' ';
    offsets.push_back(offset);
  }
  const std::size_t size = repaired.size();
  repaired.append(Piece::kPadding, ' ');
  Walker walker(std::string_view(repaired).substr(0, size), true, decoder, piece.list);
  const auto locate = [next = offsets.begin()](std::uint32_t) mutable { return *next++; };
  if (!walker.Entries(false, false, locate, [](const RawEvent&, std::uint32_t) {})) {
    throw json::SyntaxError(piece.place, "the entries that start here cannot be parsed");
  }
}

}  // namespace

void ParsePiece(Piece& piece, Decoder& decoder, Repeats& repeats) {
  // At a cut, even a number that looks whole may have lost digits.
  if (!piece.cut_off) {
    const bool take_repeats = repeats.WorthSeeking(piece);
    if (ParseAsItIs(piece, decoder, repeats, take_repeats)) return;
    if (!repeats.found().empty() && ParseAsItIs(piece, decoder, repeats, false)) return;
  }
  repeats.Leave(piece);
  RepairAndParse(piece, decoder);
}

}  // namespace ludus::trace::chrome_json
