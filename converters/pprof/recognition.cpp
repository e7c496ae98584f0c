#include <array>

#include "converters/pprof/pprof.hpp"
#include "converters/pprof/schema.hpp"
#include "libtrace/io/bytes.hpp"

namespace ludus::trace::pprof {
namespace {

// What each field of a message holds, from field 1 on: a [n]umber, [b]ytes, or [e]ither, as a list may be packed.
constexpr std::string_view kProfileShape = "bbbbbbnnnnbnenn";
// By the profile's field; empty if that is no message.
constexpr std::array<std::string_view, 12> kInnerShapes{"", "nn", "eeb", "nnnnnnnnnn", "nnnbn", "nnnnn",
                                                        "", "",   "",    "",           "",      "nn"};

struct HeadField {
  std::uint64_t number = 0;  // 0 if it does not fit the shape.
  std::string_view bytes{};
};

HeadField TakeField(ByteReader& reader, std::string_view shape) {
  const std::uint64_t tag = reader.Varint();
  const std::uint64_t number = tag >> 3U;
  const char holds = (tag & 7U) == 0 ? 'n' : (tag & 7U) == 2 ? 'b' : '?';
  if (number == 0 || number > shape.size() || holds == '?') return {};
  if (shape[number - 1] != holds && shape[number - 1] != 'e') return {};
  const std::uint64_t value = reader.Varint();
  return {number, holds == 'b' ? reader.Bytes(value) : ""};
}

bool HasShape(std::string_view message, std::string_view shape) {
  for (ByteReader reader(message); reader.remaining() > 0;) {
    if (TakeField(reader, shape).number == 0 || reader.overran()) return false;
  }
  return true;
}

}  // namespace

// A profile has no magic number, and its fields come in any order. So they are checked against the schema. Perfetto's
// files have only field 1, so some other must be among them.
bool Recognises(std::string_view head) {
  constexpr int kEnough = 2;
  constexpr int kEnoughBeforeDamage = 4;
  int sound = 0;
  bool has_other = false;
  bool has_strings = false;
  for (ByteReader reader(head); reader.remaining() > 0;) {
    const HeadField field = TakeField(reader, kProfileShape);
    if (reader.overran()) break;
    const bool is_string = field.number == ProfileField::kString;
    const std::string_view shape = field.number < kInnerShapes.size() ? kInnerShapes.at(field.number) : "";
    // The first string is always the empty one.
    const bool fits = is_string ? has_strings || field.bytes.empty() : shape.empty() || HasShape(field.bytes, shape);
    if (field.number == 0 || !fits) return has_other && sound >= kEnoughBeforeDamage;
    has_strings |= is_string;
    if (!is_string && (shape.empty() || field.bytes.empty())) continue;
    ++sound;
    has_other |= field.number != ProfileField::kSampleType;
  }
  return has_other && sound >= kEnough;
}

}  // namespace ludus::trace::pprof
