#include <algorithm>
#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "converters/chrome_json/entry_parser.hpp"
#include "converters/chrome_json/list_scanner.hpp"
#include "converters/chrome_json/piece_parser.hpp"
#include "converters/chrome_json/scalars.hpp"
#include "libtrace/json/repair.hpp"
#include "libtrace/json/scan.hpp"
#include "tests/support/catch.hpp"

// The fast paths of the Chrome JSON reader: that they run, and that they read exactly what the slow ones do.

using namespace ludus::trace;
using namespace ludus::trace::chrome_json;

namespace {

using Texts = std::vector<std::string>;

std::string WithQuotes(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return text;
}

std::string Padded(const std::string& text) { return text + std::string(Piece::kPadding, ' '); }

// Reads pieces as one job of the reader does.
class Job {
 public:
  explicit Job(Kernel kernel = Kernel::kBest, bool keep_text = true) : decoder_(keep_text), parser_(decoder_, kernel) {}

  // All that the piece yields, as text.
  std::string Read(const std::string& text, Piece::List list = Piece::List::kEvents) {
    Piece piece;
    piece.Assign(text, 0);
    piece.list = list;
    piece.closes_list = list != Piece::List::kBareEvents;
    try {
      parser_.Parse(piece);
    } catch (const Error& error) {
      return error.what();
    }
    std::string dump;
    const Batch& batch = decoder_.result().batch;
    const StringTable& strings = decoder_.trace().strings;
    for (const Event& event : batch.events) {
      const std::string value = event.kind == Kind::kSample ? std::string(strings[static_cast<StringId>(event.value)])
                                                            : std::to_string(event.value);
      dump += fmt::format("@{} kind {} at {} value {} {} id {} flags {} phase {} [{}] [{}] {} {} {}\n", event.position,
                          Index(event.kind), event.time, value, Index(event.value_type), event.id, event.flags,
                          int{event.phase}, strings[event.name], strings[event.category], Describe(event.track),
                          Describe(event.thread), batch.TextOf(event));
    }
    for (const DefectTally& tally : decoder_.result().defects.List())
      dump += fmt::format("{} x{} at {}\n", tally.Message(), tally.count, fmt::join(tally.offsets, " "));
    return dump;
  }

  [[nodiscard]] const PieceParser::Paths& paths() const { return parser_.paths(); }
  [[nodiscard]] const LabelReader::Paths& label_paths() { return decoder_.labels().paths(); }

 private:
  [[nodiscard]] std::string Describe(TrackId track) const {
    if (track == TrackId::kNone) return "-";
    const TrackKey& key = decoder_.trace().Key(track);
    const StringTable& strings = decoder_.trace().strings;
    return fmt::format("{}/{}:{}:{}:{}", Describe(key.parent), Index(key.kind), strings[key.label], strings[key.group],
                       strings[key.detail]);
  }

  Decoder decoder_;
  PieceParser parser_;
};

// Writes entries as one imaginary producer would, with an oddity now and then.
class Producer {
 public:
  explicit Producer(unsigned seed)
      : random_(seed),
        comma_(Any({",", ",", ", ", ",\n\t", " ,\r\n        "})),
        colon_(Any({":", ":", ": ", " : "})),
        separator_(Any({",", ",\n", "\n,", ",\n  "})) {
    std::ranges::shuffle(keys_, random_);
  }

  std::string Entry() {
    Texts keys = keys_;
    if (OneIn(15)) std::ranges::shuffle(keys, random_);
    if (OneIn(30)) keys.push_back(Any({"name", "ts", "ph", "tid", "args", "id", "n\\u0061me", "t\\u0073"}));
    const std::string phase = OneIn(10) ? Any({"M", "P", "n", "?", "BB", ""}) : Any({"B", "E", "X", "b", "f", "C"});
    std::string members;
    for (const std::string& key : keys) {
      if (OneIn(25) || (key == "dur" && phase != "X")) continue;
      members += (members.empty() ? "" : comma_) + "'" + key + "'" + colon_ + ValueOf(key, phase);
    }
    return separator_ + WithQuotes(OneIn(60) ? Any({"{}", "7", "[{}]", "'text'"}) : "{" + members + "}");
  }

  std::string Damaged(std::string text) {
    const std::string bytes = "\"\\{}[],: \n0-.eu\x01\x80\xC3nN";
    const std::size_t at = random_() % text.size();
    return text.replace(at, random_() % 2, random_() % 3 == 0 ? 0 : 1, bytes[random_() % bytes.size()]);
  }

  std::string Scalar() {
    if (OneIn(2)) return Number();
    return Any({"'v'", "''", "true", "false", "null", "'},{\\'ph\\':[\\\\'", "'\\u00e9\\ud83d\\ude00\\n\xC3\xA9'",
                "'" + std::string(random_() % 100, 'x') + "'"});
  }

  std::string Number() {
    const auto digits = [&](unsigned most) {
      std::string text;
      for (auto count = 1 + random_() % most; count > 0; --count) text += static_cast<char>('0' + random_() % 10);
      return text;
    };
    const std::string whole = OneIn(8) ? "0" : std::to_string(1 + random_() % 9) + digits(18).substr(1);
    return (OneIn(12) ? "-" : "") + whole + (OneIn(2) ? "." + digits(OneIn(3) ? 20 : 4) : "") +
           (OneIn(12) ? Any({"e0", "E-3", "e+999"}) : "");
  }

 private:
  bool OneIn(unsigned count) { return random_() % count == 0; }
  std::string Any(const Texts& texts) { return texts[random_() % texts.size()]; }

  std::string ValueOf(const std::string& key, const std::string& phase) {
    if (OneIn(50)) return Nested(1);
    if (key == "ph") return "'" + phase + "'";
    if (key == "name" || key == "cat")
      return Any({"'a'", "'ab'", "'a,b:}'", "'\\u0061'", "'a\\'b'", "'ludus.frame'", "'" + std::string(70, 'n') + "'"});
    if (key == "pid" || key == "tid") return OneIn(8) ? Any({"12", "'1'", "1.0", "-1", "140737488355328123"}) : "1";
    if (key == "id") return Any({"7", "'0x7f'", "'0x7F'", "'job'"});
    if (key == "id2") return "{" + Any({"'local'", "'global'"}) + colon_ + "'0x1'}";
    return key == "args" ? Nested(0) : Number();
  }

  std::string Nested(int depth) {
    if (depth > 0 && (depth == 3 || !OneIn(4))) return Scalar();
    const bool is_array = depth > 0 && OneIn(2);
    std::string items;
    for (auto count = random_() % 3; count > 0; --count) {
      const std::string key = is_array ? "" : Any({"'k'", "'ts'", "'incomplete'"}) + colon_;
      items += (items.empty() ? "" : comma_) + key + Nested(depth + 1);
    }
    return is_array ? "[" + items + "]" : "{" + items + "}";
  }

  std::mt19937 random_;
  std::string comma_, colon_, separator_;
  Texts keys_{"name", "cat", "ph", "ts", "dur", "pid", "tid", "tts", "id", "id2", "sf", "args"};
};

}  // namespace

TEST_CASE("the entries of any producer are matched once one of them has been parsed") {
  // # stands for a number that changes with each entry.
  const Texts spellings{
      ",\n{'name':'Cull','cat':'game','ph':'B','ts':#.125,'pid':1,'tid':2}",
      ",\n  {'args':{},'cat':'a,b','dur':#,'name':'Run','ph':'X','pid':6,'tdur':#,'tid':259,'ts':963240#,'tts':#}",
      ",{\n\t'args' : \n\t{\n\t\t'text' : 'a\\n\\'#\\' \xC3\xA9'\n\t},\n\t'name' : 'set',\n\t'ph' : 'B', 'ts' : #\n}",
      ",{'pid':1,'tid':1,'ts':#,'ph':'b','name':'P','id':'0x#','args':{'data':{'trigger':#,'done':true}}}",
      ", {'ph': 's', 'id2': {'local': '0x#'}, 'pid': 'gpu', 'ts': 1798191215206#.2569999998, 'args': {'d': [[#], []]}}",
      "\n,{'name':'job #','ph':'i','ts':'#','s':'g','args':{'change':-#e-3,'address':18446744073709551615}}",
  };
  const Kernel kernel = GENERATE(Kernel::kPortable, Kernel::kBest);
  for (const std::string& spelling : spellings) {
    INFO(spelling);
    std::string text;
    for (int entry = 1; entry <= 100; ++entry) {
      for (const char byte : WithQuotes(spelling)) text += byte == '#' ? std::to_string(entry) : std::string(1, byte);
    }
    Job job(kernel);
    CHECK(std::ranges::count(job.Read(text), '@') == 100);
    CHECK(job.paths().parsed == 1);
    CHECK(job.paths().matched == 99);
    CHECK(job.paths().repaired == 0);
  }
}

TEST_CASE("only the entry that needs it is repaired") {
  const std::string sound = WithQuotes(",{'ph':'i','ts':1,'args':{'k':1}}");
  Job job;
  job.Read(sound + WithQuotes(",{'ph':'i','ts':1,'args':{'k':nan}}") + sound + sound);
  CHECK(job.paths().parsed == 1);
  CHECK(job.paths().repaired == 1);
  CHECK(job.paths().matched == 2);
}

TEST_CASE("arguments are matched even if their keys never repeat") {
  Job job;
  for (int piece = 0; piece < 10; ++piece) {
    std::string text;
    for (int entry = 0; entry < 100; ++entry)
      text += fmt::format(R"(,{{"ph":"i","ts":1,"args":{{"key {} {}":1}}}})", piece, entry);
    job.Read(text);
  }
  CHECK(job.paths().matched >= 800);
}

TEST_CASE("labels are parsed once, then looked up, and predicted if their order repeats") {
  std::string text;
  for (int entry = 0; entry < 101; ++entry) text += fmt::format(R"(,{{"name":"n{}","ph":"i","ts":1}})", entry % 10);
  Job job;
  job.Read(text);
  CHECK(job.label_paths().parsed == 10);
  CHECK(job.label_paths().looked_up == 90);
  job.Read(text.substr(text.find(R"(,{"name":"n1")")));
  CHECK(job.label_paths().looked_up == 90);
  CHECK(job.paths().matched == 200);
}

TEST_CASE("a matched entry means what it would mean if it were parsed, however it is spelt or damaged") {
  std::uint64_t matched = 0;
  std::uint64_t refused = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    Producer producer(seed);
    const bool keep_text = seed % 3 != 0;
    const auto list = seed % 8 < 6    ? Piece::List::kEvents
                      : seed % 8 == 6 ? Piece::List::kSamples
                                      : Piece::List::kBareEvents;
    Job trained(seed % 2 == 0 ? Kernel::kBest : Kernel::kPortable, keep_text);
    for (int round = 0; round < 500; ++round) {
      const std::string entry = producer.Entry();
      // A new Job has no templates, so it parses the one entry that it gets.
      for (const std::string& text : {entry, entry, producer.Damaged(entry), producer.Damaged(entry)}) {
        const std::string expected = Job(Kernel::kBest, keep_text).Read(text, list);
        refused += expected.starts_with("line ") ? 1 : 0;
        if (const std::string found = trained.Read(text, list); found != expected)
          FAIL("seed " << seed << ": " << text << "\nwas read as\n" << found << "\nand not as\n" << expected);
      }
    }
    matched += trained.paths().matched;
  }
  CHECK(matched > 15000);
  CHECK(refused > 5000);
}

TEST_CASE("simdjson accepts exactly the entries that the repairer finds nothing wrong with") {
  StringTable strings;
  LabelReader labels(strings);
  RawEvent raw;
  for (unsigned seed = 0; seed < 10; ++seed) {
    Producer producer(seed);
    for (int round = 0; round < 1000; ++round) {
      std::string text = producer.Entry();
      text = producer.Damaged(text.substr(text.find_first_not_of(", \n")));
      if (!text.starts_with('{') || json::ValueSize(text) != text.size()) continue;
      Defects defects;
      bool strict = false;
      try {
        std::string repaired;
        strict = json::Repairer(text, {}, defects).Value(repaired, true) && defects.Empty();
      } catch (const Error&) {
        strict = false;
      }
      if (ParseEntry({Padded(text).data(), text.size()}, labels, raw) != strict) FAIL(text);
    }
  }
}

TEST_CASE("usual times are read without the exact arithmetic, and to the same nanosecond") {
  const auto read = [](const std::string& text) {
    std::int64_t time = 0;
    return ReadUsualTime({Padded(text).data(), text.size()}, time) ? std::optional(time) : std::nullopt;
  };
  CHECK(read("0") == 0);
  CHECK(read("1798191215206386.2") == 1798191215206386200);
  CHECK(read("3653762.2569999998") == 3653762257);
  CHECK(read("0.9995") == 1000);
  for (const char* other : {"", "01", "1.", ".5", "-1", "1e3", "1.5e3", "9223372036854775.808"}) CHECK(!read(other));
  Producer producer(1);
  for (int round = 0; round < 20000; ++round) {
    const std::string text = producer.Number();
    if (read(text) && read(text) != ParseScaled(text, 3)) FAIL(text);
  }
}

TEST_CASE("both kernels find the last whole entry of a list, and its end") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Producer producer(seed);
    std::string text;
    std::size_t last_object_end = 0;
    while (text.size() < 300 * (seed + 1)) {
      text += producer.Entry();
      if (text.ends_with('}')) last_object_end = text.size();
    }
    const std::string closed = text + R"(],"more":[{}])";
    for (const Kernel kernel : {Kernel::kPortable, Kernel::kBest}) {
      ListScanner open(ListScanner::Form::kArray, kernel);
      const std::string unended = text + R"(,{"args":{"text":"}]\"}"})";
      open.Scan(Padded(unended).data(), unended.size());
      CHECK((!open.ended() && open.last_cut() == last_object_end));
      CHECK(open.newlines() == static_cast<std::uint64_t>(std::ranges::count(text, '\n')));
      ListScanner ended(ListScanner::Form::kArray, kernel);
      ended.Scan(Padded(closed).data(), closed.size());
      CHECK((ended.ended() && ended.end() == text.size()));
    }
  }
}
