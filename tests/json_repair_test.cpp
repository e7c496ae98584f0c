#include <random>

#include "libtrace/json/repair.hpp"
#include "libtrace/json/scan.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::trace;

namespace {

// The repaired value and then each defect with its offset; "cut" if the text ends too soon; or the error.
std::string Repaired(std::string_view text, bool final = true, json::Place place = {}) {
  Defects defects;
  std::string out;
  try {
    if (!json::Repairer(text, place, defects).Value(out, final)) return out + "cut";
  } catch (const Error& error) {
    return error.what();
  }
  for (const DefectTally& tally : defects.List()) {
    for (const std::uint64_t offset : tally.offsets)
      out.append(" ").append(tally.info.code).append("@").append(std::to_string(offset));
  }
  return out;
}

const std::string kSound = R"({"a":[1,-0.5e+3,true,null,{}],"\"\\":"\u00e9\ud83d\ude00 é}]","b":{"c":[[]]}})";

}  // namespace

TEST_CASE("the repairer changes nothing in strict JSON but its white space") {
  CHECK(Repaired(kSound) == kSound);
  CHECK(Repaired(" { \"a b\" :\t[ 1 ,\r\n2 ] } rest") == R"({"a b":[1,2]})");
  CHECK(Repaired("123456789012345678901234567890e999") == "123456789012345678901234567890e999");
  CHECK(json::IsStrictAndMinimal(kSound));
  for (const char* other : {"[1, 2]", "[1,]", "[1]2", "[", "nan", ""}) CHECK(!json::IsStrictAndMinimal(other));
}

TEST_CASE("each repair is made, and reported where it stands") {
  CHECK(Repaired(R"({"a":[1,],})") == R"({"a":[1]} comma@8 comma@10)");
  CHECK(Repaired("[NaN,-inf,+Infinity]") == "[null,null,null] non-finite@1 non-finite@5 non-finite@10");
  CHECK(Repaired("\"a\tb\"") == R"("a\u0009b" bad-text@2)");
  CHECK(Repaired(R"("C:\game\u12")") == R"("C:\\game\\u12" bad-text@3 bad-text@8)");
  CHECK(Repaired(R"("\ud83dx\ude00")") == R"("\ufffdx\ufffd" bad-text@1 bad-text@8)");
  CHECK(Repaired("\"\xC3(\xFF\"") == "\"\uFFFD(\uFFFD\" bad-text@1 bad-text@3");
  CHECK(Repaired("[1,]", true, {.offset = 100}) == "[1] comma@103");
}

TEST_CASE("what cannot be repaired is refused with its line, its byte and what was expected") {
  CHECK(Repaired("[1,\n2 3]", true, {.offset = 50, .line = 7}).starts_with("line 8 (byte 56): expected ',' or ']'"));
  const std::pair<const char*, const char*> cases[] = {
      {"{a:1}", "a key in double quotes"},
      {R"({"a" 1})", "':'"},
      {R"({"a":1])", "',' or '}'"},
      {"[1,,2]", "a value"},
      {"[01]", "a value"},
      {"[1.]", "a value"},
      {"[tru]", "a value"},
      {"['a']", "a value"},
  };
  for (const auto& [text, expected] : cases)
    CHECK(ludus::test::Contains(Repaired(text), std::string("expected ") + expected));
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(Repaired(nested(1000)) == nested(1000));
  CHECK(ludus::test::Contains(Repaired(nested(1001)), "more than 1000 levels"));
}

TEST_CASE("a value that is cut off anywhere gives nothing, and the scanner agrees") {
  json::ValueScanner growing;
  for (std::size_t size = 0; size < kSound.size(); ++size) {
    const std::string_view part(kSound.data(), size);
    CHECK(Repaired(part, false) == "cut");
    CHECK(json::ValueSize(part) == json::kUnended);
    CHECK(growing.SizeIn(part) == json::kUnended);
  }
  CHECK(growing.SizeIn(kSound + ",1") == kSound.size());
  CHECK(Repaired("12", false) == "cut");
  CHECK(Repaired("12", true) == "12");
  CHECK(json::ValueSize("12") == json::kUnended);
  CHECK(json::ValueSize("12}") == 2);
}

TEST_CASE("whatever the repairer accepts becomes JSON that needs no more repair") {
  const std::string bytes = "\"\\{}[],: \n0-.eu\x01\x80\xC3";
  std::mt19937 random(1);
  int repaired = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = kSound;
    for (int change = 0; change <= round % 3; ++change)
      text.replace(random() % text.size(), random() % 2, 1, bytes[random() % bytes.size()]);
    Defects defects;
    std::string out;
    try {
      if (!json::Repairer(text, {}, defects).Value(out, true)) continue;
    } catch (const Error&) {
      continue;
    }
    repaired += defects.Empty() ? 0 : 1;
    if (!json::IsStrictAndMinimal(out)) FAIL(text << " became " << out);
  }
  CHECK(repaired > 200);
}
