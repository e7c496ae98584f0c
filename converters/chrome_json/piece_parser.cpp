#include "converters/chrome_json/piece_parser.hpp"

#include <simdjson.h>

#include <cstring>
#include <utility>

#include "libtrace/model/limits.hpp"

namespace ludus::trace::chrome_json {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(Piece::kPadding > simdjson::SIMDJSON_PADDING);

// The first bytes of a key and its closing quote, as one number.
constexpr std::uint64_t KeyCode(std::string_view key) {
  std::uint64_t code = std::uint64_t{'"'} << (8 * key.size());
  for (std::size_t index = 0; index < key.size(); ++index)
    code |= std::uint64_t{static_cast<std::uint8_t>(key[index])} << (8 * index);
  return code;
}

inline JsonView* CommonField(RawEvent& raw, const char* key) {
  const auto word = Load<std::uint64_t>(key);
  switch (word & 0xFFFFFF) {
    case KeyCode("ph"): return &raw.ph;
    case KeyCode("ts"): return &raw.ts;
    default: break;
  }
  switch (word & 0xFFFFFFFF) {
    case KeyCode("cat"): return &raw.cat;
    case KeyCode("pid"): return &raw.pid;
    case KeyCode("tid"): return &raw.tid;
    case KeyCode("dur"): return &raw.dur;
    default: break;
  }
  const std::uint64_t five = word & 0xFFFFFFFFFF;
  return five == KeyCode("name") ? &raw.name : five == KeyCode("args") ? &raw.args : nullptr;
}

inline bool IsNumberToken(std::string_view token) {
  const char* at = token.data();
  const auto skip_digits = [&at] {
    const char* const first = at;
    while (static_cast<unsigned char>(*at - '0') < 10) ++at;
    return at != first;
  };
  const bool plain = *at != '0' && skip_digits() && (*at != '.' || (++at, skip_digits()));
  return (plain && at == token.data() + token.size()) || IsJsonNumber(token);
}

// Walks strict JSON with simdjson's On-Demand parser. That parser takes on trust whatever it is not asked for, so every
// value is visited. Each function returns false at the first thing that is wrong; the slow path then says what.
class Walker {
 public:
  Walker(Decoder& decoder, Piece::List list) : decoder_(decoder), list_(list) {}

  // `file_offsets`, if given, replaces the offsets of the entries.
  bool List(std::string_view text, std::uint64_t offset, const std::vector<std::uint64_t>* file_offsets) {
    ondemand::array entries;
    if (!Start(text) || document_.get_array().get(entries) != simdjson::SUCCESS) return false;
    std::size_t index = 0;
    for (auto entry : entries) {
      ondemand::value value;
      if (entry.get(value) != simdjson::SUCCESS) return false;
      const char* const start = value.raw_json_token().data();
      raw_.offset =
          file_offsets != nullptr ? (*file_offsets)[index++] : offset + static_cast<std::size_t>(start - text.data());
      ondemand::object object;
      if (*start == '{') [[likely]] {
        if (value.get_object().get(object) != simdjson::SUCCESS || !Entry(object)) return false;
      } else {
        if (!Value(value, 0).Exists()) return false;
        decoder_.AddNonObject(raw_.offset);
      }
    }
    return Exhausted();
  }

  bool Single(std::string_view text, std::uint64_t offset) {
    ondemand::object object;
    raw_.offset = offset;
    return Start(text) && document_.get_object().get(object) == simdjson::SUCCESS && Entry(object) && Exhausted();
  }

  bool has_escapes = true;

 private:
  bool Start(std::string_view text) {
    // One for each thread, not each piece, so that its index stays in that core's cache.
    thread_local ondemand::parser parser;
    constexpr std::size_t kUsualCapacity = 512U << 10U;
    const std::size_t capacity = std::max(text.size(), kUsualCapacity);
    if ((parser.capacity() < text.size() || parser.capacity() > capacity) &&
        parser.allocate(capacity) != simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
    return parser.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING).get(document_) ==
           simdjson::SUCCESS;
  }

  bool Exhausted() { return document_.current_location().error() != simdjson::SUCCESS; }

  [[gnu::always_inline]] bool Entry(ondemand::object& object) {
    raw_.Clear();
    bool any_field = false;
    for (auto next : object) {
      ondemand::field field;
      if (std::move(next).get(field) != simdjson::SUCCESS) return false;
      const char* const key = field.key().raw();
      const JsonView value = Value(field.value(), 1);
      if (!value.Exists()) return false;
      if (JsonView* common = CommonField(raw_, key)) [[likely]] {
        *common = value;
      } else if (!AddOther(key, value)) {
        return false;
      }
      any_field = true;
    }
    if (!any_field) return true;  // Filler.
    if (list_ == Piece::List::kSamples) {
      decoder_.AddSample(raw_);
    } else {
      decoder_.AddEvent(raw_);
    }
    return true;
  }

  bool AddOther(const char* key_start, JsonView value) {
    const JsonView key(KeyAt(key_start));
    if (has_escapes && key.text().find('\\') != std::string_view::npos) {
      if (!SoundString(key.text())) return false;
      const std::string plain = key.String().append("\"").append(8, ' ');
      if (JsonView* common = plain.find('"') + 9 == plain.size() ? CommonField(raw_, plain.data()) : nullptr) {
        *common = value;
        return true;
      }
    }
    raw_.others.push_back({key, value});
    return true;
  }

  // With its quotes.
  static std::string_view KeyAt(const char* start) {
    const char* end = start;
    while (*end != '"') end += *end == '\\' ? 2 : 1;
    return {start - 1, end + 1};
  }

  // simdjson's first stage has checked all but the escapes.
  static bool SoundString(std::string_view token) {
    return token.find('\\') == std::string_view::npos || json::IsStrictAndMinimal(token);
  }

  static std::string_view Trimmed(const char* start, const char* end) {
    while (static_cast<unsigned char>(end[-1]) <= ' ' && end != start && IsJsonSpace(end[-1])) --end;
    return {start, end};
  }

  // The value's text; nothing if it is not sound.
  [[gnu::always_inline]] JsonView Value(ondemand::value& value, std::size_t depth) {
    const std::string_view spaced = value.raw_json_token();
    const std::string_view token = Trimmed(spaced.data(), spaced.data() + spaced.size());
    const char first = *spaced.data();
    bool sound = false;
    if (first == '"') {
      sound = value.get_raw_json_string().error() == simdjson::SUCCESS && (!has_escapes || SoundString(token));
    } else if (first == '{' || first == '[') {
      return Container(value, spaced.data(), depth);
    } else {
      sound = IsNumberToken(token) || token == "true" || token == "false" || token == "null";
    }
    return sound ? JsonView(token) : JsonView();
  }

  [[gnu::noinline]] JsonView Container(ondemand::value value, const char* start, std::size_t depth) {
    if (depth == kJsonDepthLimit.most || !(*start == '{' ? Members(value, depth + 1) : Elements(value, depth + 1)))
      return {};
    const char* next = nullptr;
    return document_.current_location().get(next) == simdjson::SUCCESS ? JsonView(Trimmed(start, next)) : JsonView();
  }

  bool Members(ondemand::value& value, std::size_t depth) {
    ondemand::object object;
    if (value.get_object().get(object) != simdjson::SUCCESS) return false;
    for (auto next : object) {
      ondemand::field field;
      if (std::move(next).get(field) != simdjson::SUCCESS) return false;
      if (has_escapes && !SoundString(KeyAt(field.key().raw()))) return false;
      if (!Value(field.value(), depth).Exists()) return false;
    }
    return true;
  }

  bool Elements(ondemand::value& value, std::size_t depth) {
    ondemand::array array;
    if (value.get_array().get(array) != simdjson::SUCCESS) return false;
    for (auto next : array) {
      ondemand::value element;
      if (next.get(element) != simdjson::SUCCESS || !Value(element, depth).Exists()) return false;
    }
    return true;
  }

  Decoder& decoder_;
  Piece::List list_;
  ondemand::document document_;
  RawEvent raw_;
};

// Makes the piece an array where it lies, and parses that. Leaves its text as it was.
bool ParseAsItIs(Piece& piece, Decoder& decoder) {
  const std::string_view text = piece.text();
  Walker walker(decoder, piece.list);
  walker.has_escapes = text.find('\\') != std::string_view::npos;
  decoder.Restart(walker.has_escapes);
  if (piece.list == Piece::List::kBareEvents) {
    std::size_t start = 0;
    for (const std::size_t end : piece.ends) {
      start = text.find('{', start);
      if (!walker.Single(text.substr(start, end - start), piece.place.offset + start)) return false;
      start = end;
    }
    return true;
  }
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return true;
  if (!piece.opens_list &&
      (text[first] != ',' || text.find_first_not_of(" \t\r\n", first + 1) == std::string_view::npos)) {
    return false;
  }
  char* const open = piece.opens_list ? piece.data() - 1 : piece.data() + first;
  char* const close = piece.data() + text.size();
  const char replaced = std::exchange(*open, '[');
  *close = ']';
  const bool parsed =
      walker.List({open, close + 1}, piece.place.offset + static_cast<std::uint64_t>(open - piece.data()), nullptr);
  *open = replaced;
  return parsed;
}

void RepairAndParse(const Piece& piece, Decoder& decoder) {
  decoder.Restart(true);
  Decoder::Result& result = decoder.result();
  // With its closing bracket, so that an entry that the bracket cuts short is a syntax error.
  const std::string text = std::string(piece.text()).append(piece.closes_list ? "]" : "");
  json::Repairer repairer(text, piece.place, result.defects);
  const bool has_commas = piece.list != Piece::List::kBareEvents;
  std::string repaired = "[";
  std::vector<std::uint64_t> offsets;
  for (unsigned wanted = piece.opens_list || !has_commas ? 0 : 1;; wanted = has_commas ? 1 : 0) {
    unsigned commas = 0;
    while (repairer.Take(',')) ++commas;
    const bool more = repairer.More();
    const std::uint64_t offset = repairer.offset();
    const bool closed = piece.closes_list && offset == piece.place.offset + piece.text().size();
    if (closed ? commas != 0 : more ? commas != wanted : commas > wanted) result.defects.Add(Defect::kComma, offset);
    if (closed || !more) break;
    if (!offsets.empty()) repaired += ',';
    if (!repairer.Value(repaired, false)) {
      if (!piece.cut_off) repairer.Fail("the rest of an entry");
      if (!offsets.empty()) repaired.pop_back();
      result.truncated = true;
      break;
    }
    offsets.push_back(offset);
  }
  const std::size_t size = repaired.append("]").size();
  repaired.append(simdjson::SIMDJSON_PADDING, ' ');
  if (!Walker(decoder, piece.list).List(std::string_view(repaired).substr(0, size), 0, &offsets)) {
    throw json::SyntaxError(piece.place, "the entries that start here cannot be parsed");
  }
}

}  // namespace

void ParsePiece(Piece& piece, Decoder& decoder) {
  // A cut can fall so that the bracket that we add completes a broken entry, or a number loses digits unnoticed.
  if (piece.cut_off || !ParseAsItIs(piece, decoder)) RepairAndParse(piece, decoder);
}

}  // namespace ludus::trace::chrome_json
