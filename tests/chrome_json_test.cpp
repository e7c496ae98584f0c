#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;

namespace {

// Cases are written with ' for ", and < for the start of a complete event.
std::string Expand(const std::string& text) {
  std::string json;
  for (const char letter : text)
    json += letter == '\'' ? "\"" : letter == '<' ? R"({"ph":"X","name":)" : std::string(1, letter);
  return json;
}

struct Case {
  const char* quirk;
  const char* text;
  const char* spans;
  const char* defects;
};

const Case kCases[] = {
    {"array with no end", "[<'a','ts':1,'dur':2},", "a 1 2000 2000", ""},
    {"events last", "{'x':{'traceEvents':1},'traceEvents':[{},<'a','ts':1,'dur':2}]}", "a 1 2000 2000", ""},
    {"bare events", "<'a','ts':1,'dur':9}\r\n<'b','ts':2,'dur':2}<'b','ts':5,'dur':1}", "a 1 9000 6000; b 2 3000 3000",
     ""},
    {"bare events with commas", "<'a','ts':1,'dur':9},\n<'b','ts':2,'dur':2}\n,<'b','ts':5,'dur':1},\n",
     "a 1 9000 6000; b 2 3000 3000", ""},
    {"a list after bare events",
     "<'a','ts':1,'dur':2}<'a','ts':3,'dur':2}{'k':[1],'traceEvents':[<'b','ts':6,'dur':1}]}",
     "a 2 4000 4000; b 1 1000 1000", ""},
    {"bare event cut", "<'a','ts':1,'dur':9}\n<'b','ts':2,'dur':2", "a 1 9000 9000", "truncated"},
    {"no events", "{'traceEvents':[]}", "", ""},
    {"object with no end", "{'traceEvents':[<'a','ts':1,'dur':2}],'k':12", "a 1 2000 2000", "truncated"},
    {"missing comma", "[<'a','ts':1,'dur':2} <'a','ts':4,'dur':2}]", "a 2 4000 4000", "comma"},
    {"comma in arguments", "[<'a','ts':1,'dur':2,'args':{'k':[1,],}}]", "a 1 2000 2000", "comma"},
    {"two lists", "[<'a','ts':1,'dur':2}]{'traceEvents':[<'b','ts':4,'dur':1}]}", "a 1 2000 2000; b 1 1000 1000",
     "concatenated"},
    {"log line", "[<'a','ts':1,'dur':2}] done", "a 1 2000 2000", "trailing-text"},
    {"bare infinity", "[<'a','ts':1,'dur':2,'args':{'k':-Infinity}}]", "a 1 2000 2000", "non-finite"},
    {"stray backslash", R"([<'C:\game','ts':1,'dur':2}])", R"(C:\game 1 2000 2000)", "bad-text"},
    {"lone surrogate", R"([<'a','ts':1,'dur':2,'args':{'\udc00':1}}])", "a 1 2000 2000", "bad-text"},
    {"escaped key", R"([{'p\u0068':'X','name':'\ud83d\ude00','ts':1,'dur':2}])", "😀 1 2000 2000", ""},
    {"last key wins", "[<'a','name':'b','ts':1,'dur':9,'dur':2}]", "b 1 2000 2000", ""},
    {"halves round away", "[<'a','ts':0,'dur':0.0005},<'b','ts':1,'dur':'1.23449e-1'}]", "a 1 1 1; b 1 123 123", ""},
    {"epoch times", "[{'ph':'B','ts':1798000000000000.001},{'ph':'E','ts':1798000000000000.022}]", "[No name] 1 21 21",
     ""},
    {"unusable events",
     "[7,{'ph':'?','ts':1},<'a','ts':1},<'a','ts':1e17,'dur':1},{'ph':'b','ts':1},<'b','ts':1,'dur':0}]", "b 1 0 0",
     "bad-event"},
    {"ids are text",
     "[<'a','ts':0,'dur':9,'tid':7},<'b','ts':1,'dur':1,'tid':'7'},<'c','ts':3,'dur':1,'tid':'0x7'},<'d','ts':5,'dur':"
     "1,'tid':7.0}]",
     "a 1 9000 7000; b 1 1000 1000; c 1 1000 1000; d 1 1000 1000", ""},
    {"async ids are text",
     "[{'ph':'b','name':'a','id':7,'ts':0},{'ph':'b','name':'a','id':'0x7','ts':1},{'ph':'e','id':'7','ts':2}]",
     "a 1 2000 2000", "unfinished"},
    {"crossed names",
     "[{'ph':'B','name':'a','ts':0},{'ph':'B','name':'b','ts':3},{'ph':'E','name':'a','ts':5},{'ph':'E','name':'b','ts'"
     ":9}]",
     "a 1 5000 3000; b 1 6000 6000", "overlap"},
    {"open span takes nothing", "[<'a','ts':0,'dur':10},{'ph':'B','name':'b','ts':5}]", "a 1 10000 10000",
     "unfinished"},
    {"end before begin", "[{'ph':'E','ts':5},{'ph':'B','name':'a','ts':1},{'ph':'E','ts':0}]", "a 1 4000 4000",
     "unmatched-end"},
    {"not a number", "[{'ph':'C','name':'c','ts':1,'args':{'k':true}}]", "", "bad-counter"},
};

Json EventsOf(const Shell& shell, const std::string& json) {
  shell.Write("in.json", Expand(json));
  return shell.Parsed("ludus-prof convert in.json --to chrome-json");
}

}  // namespace

TEST_CASE("each quirk reads as documented") {
  const Shell shell;
  for (const Case& each : kCases) {
    INFO(each.quirk);
    shell.Write("in.json", Expand(each.text));
    const Json summary = shell.Summary("in.json");
    CHECK(SpanFigures(summary) == each.spans);
    CHECK(DefectCodes(summary) == each.defects);
    CHECK(shell.Run("ludus-prof validate in.json").status == (*each.defects == '\0' ? 0 : 1));
  }
}

TEST_CASE("what is not a trace is refused with the file, the place and the cause") {
  const Shell shell;
  std::string long_list = "[\n";
  for (int line = 0; line < 20000; ++line) long_list += "<'a','ts':1,'dur':2},\n";
  const std::pair<std::string, const char*> cases[] = {
      {"", "is empty"},
      {"hello", "not a trace"},
      {"{'a':1}", "not a trace"},
      {"[1,2]", "not a trace"},
      {"{'traceEvents':{}}", "not an array"},
      {"[\n<'a','ts':1,5,'dur':2}]", "line 2 (byte 30)"},
      {"[<'a','ts':01,'dur':2}]", "line 1"},
      {"[<'a','ts':1,'dur':2,'args':{'k':tru}}]", "expected a value"},
      {"[<'a','ts':1,'dur':2,'args':{'k':'v':1}}]", "expected ','"},
      {"[<'a','ts':1,'dur':2]}]", "expected ','"},
      {long_list + "<'say 'hi','ts':1,'dur':2},\n" + long_list.substr(2) + "]", "line 20002"},
      {"[<'a','ts':1,'dur':2,'args':" + std::string(2000, '[') + std::string(2000, ']') + "}]", "levels of nesting"},
      {"BZh91AY", "bzip2 -dc"},
  };
  for (const auto& [text, cause] : cases) {
    shell.Write("bad.json", Expand(text));
    const Outcome outcome = shell.Run("ludus-prof summarize bad.json");
    INFO(outcome.err);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK((Contains(outcome.err, "bad.json: ") && Contains(outcome.err, cause)));
  }
}

TEST_CASE("a file reads the same however it was saved") {
  const Shell shell;
  const std::string plain = Measurements(shell.Summary("$FIXTURES/traces/every-phase.json"));
  for (const std::string saved : {"gzip", "zstd", "gzip | zstd", "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
                                  "iconv -f UTF-8 -t UTF-16", "iconv -f UTF-8 -t UTF-16BE",
                                  "iconv -f UTF-8 -t UTF-16LE | gzip", "split -b 700 --filter gzip", "tr -d '\\n'"}) {
    INFO(saved);
    const Json summary = shell.Parsed("cat $FIXTURES/traces/every-phase.json | " + saved +
                                      " >wrong.sgpt; ludus-prof summarize --format json wrong.sgpt");
    CHECK(Measurements(summary) == plain);
    CHECK(DefectCodes(summary).empty());
  }
  shell.Output("gzip <$FIXTURES/traces/every-phase.json >whole.gz; head -c -4 whole.gz >cut.gz");
  CHECK(DefectCodes(shell.Summary("cut.gz")) == "truncated");
  CHECK(Contains(shell.Run("zcat whole.gz | zstd | head -c 40 | ludus-prof validate - 2>&1").out, "is cut short"));
  std::string corrupt = shell.Read("whole.gz");
  corrupt[corrupt.size() - 6] ^= 1;
  shell.Write("corrupt.gz", corrupt);
  CHECK(Contains(shell.Run("ludus-prof summarize corrupt.gz").err, "corrupt gzip"));
}

TEST_CASE("zeros after compressed data are padding, or the place where it was torn") {
  const Shell shell;
  std::string text = "[";
  for (int span = 0; span < 40000; ++span) text += "<'a','ts':" + std::to_string(span * 7919L) + ",'dur':1},\n";
  shell.Write("in.json", Expand(text + "{}]"));
  for (const std::string pack : {"gzip", "zstd", "zstd --no-check"}) {
    INFO(pack);
    shell.Output(pack + " <in.json >whole; head -c 200000 /dev/zero >zeros");
    const Json padded = shell.Parsed("cat whole zeros whole zeros | ludus-prof summarize --format json -");
    CHECK(SpanFigures(padded).starts_with("a 80000 "));
    CHECK(DefectCodes(padded) == "concatenated");
    for (const std::string size : {"20000", "-1000", "-9"}) {
      shell.Output("head -c " + size + " whole >cut; cat cut zeros >torn");
      const Json torn = shell.Summary("torn");
      CHECK(DefectCodes(torn) == "truncated");
      CHECK(SpanFigures(torn) == SpanFigures(shell.Summary("cut")));
    }
  }
}

TEST_CASE("UTF-16 keeps pairs whole wherever they stand, and a lone half is repaired") {
  const Shell shell;
  std::string faces;
  while (faces.size() < 200'000) faces += "😀";
  for (const std::string& name : {faces, "x" + faces}) {
    shell.Write("in.json", Expand("[<'" + name + "','ts':1,'dur':2}]"));
    const Json summary = shell.Parsed("iconv -f UTF-8 -t UTF-16BE in.json | ludus-prof summarize --format json -");
    CHECK((SpanFigures(summary) == name + " 1 2000 2000"));
  }
  std::string units;
  for (const char byte : Expand("[<'a?b','ts':1,'dur':2}]"))
    units += byte == '?' ? std::string{0, '\xD8'} : std::string{byte, 0};
  shell.Write("lone.json", units);
  const Json summary = shell.Summary("lone.json");
  CHECK(SpanFigures(summary) == "a\uFFFDb 1 2000 2000");
  CHECK(DefectCodes(summary) == "bad-text");
}

TEST_CASE("bare events read as the same events in a list do, across many pieces") {
  const Shell shell;
  std::string lines;
  for (int span = 0; span < 20000; ++span)
    lines += "<'a}','ts':" + std::to_string(span * 2) + ",'dur':1,'stack':[{},'f'],'args':{'samples':[1]}}\n";
  shell.Write("lines.json", Expand(lines));
  shell.Output("sed 's/$/,/' lines.json >commas.json; sed '1s/^/[/' commas.json >list.json");
  const std::string expected = shell.Output("ludus-prof convert --to chrome-json - <list.json");
  CHECK((shell.Output("ludus-prof convert --to chrome-json - <lines.json") == expected));
  CHECK((shell.Output("cat commas.json | ludus-prof convert --to chrome-json -") == expected));
  CHECK(Contains(shell.Run("sed '15000i log line' lines.json | ludus-prof summarize -").err, "line 15000"));
}

TEST_CASE("an event far larger than a piece is read whole") {
  const Shell shell;
  std::string text;
  while (text.size() < 3'000'000) text += R"(},{\"ph\":[\\)";
  shell.Write("in.json", Expand("[<'a','ts':1,'dur':2,'args':{'text':'" + text + "'}},<'b','ts':4,'dur':1}]"));
  const Json out = shell.Parsed("ludus-prof convert in.json --memory 64K | ludus-prof convert - --to chrome-json");
  CHECK(out["traceEvents"].Named("a")["args"]["text"].Text().size() == text.size() + 2);
  CHECK(out["traceEvents"].Named("b")["dur"].Int() == 1);
}

TEST_CASE("everything survives the way through .sgpt") {
  const Shell shell;
  const Json out =
      shell.Parsed("ludus-prof convert $FIXTURES/traces/every-phase.json | ludus-prof convert - --to chrome-json");
  const Json& events = out["traceEvents"];
  CHECK(out["otherData"].Text() == R"({"build":"nightly","sizes":[1,2.5,null]})");
  CHECK(out["baseTimeNanoseconds"].Text() == "1700000000000000000");
  CHECK(events.Named("load").Text() == Expand("{'name':'load','cat':'io','ph':'X','ts':10,'pid':7,'tid':8,'dur':20,'"
                                              "tts':3,'cname':'good','tdur':12,'args':{'file':'a.pak','stage':2}}"));
  CHECK(events.Named("inflate")["args"].Text() ==
        Expand("{'nested':{'list':[1,{'deep':'},{'}]},'big':18446744073709551615}"));
  CHECK(events.Named("upload")["vendor"]["queue"].Int() == 3);
  CHECK(events.Named("upload")["bind_id"].String() == "0x2a");
  CHECK(events.Named("inflate")["flow_out"].Text() == "true");
  for (const char* phase : {"s", "t", "f"}) CHECK(events.Named(phase, "ph")["id"].String() == "0x8000000000000001");
  CHECK(events.Named("f", "ph")["bp"].String() == "e");
  CHECK(events.Named("request")["args"]["status"].Int() == 200);
  CHECK(events.Named("headers")["scope"].String() == "http");
  CHECK(events.Named("vsync")["s"].String() == "g");
  CHECK(events.Named("O", "ph")["args"]["snapshot"]["nodes"].Int() == 4);
  CHECK(events.Named("pool")["args"].Text() == Expand("{'used':3,'free':-1.5}"));
  CHECK(events.Named("thread_sort_index")["args"]["sort_index"].Int() == -2);
  CHECK(Contains(events.Text(), Expand("'tid':10,'args':{'name':'Idle'}")));
  CHECK(out["stackFrames"][events.Named("P", "ph")["sf"].Text()].Text() ==
        Expand("{'name':'walk','parent':2,'column':'9'}"));
  CHECK(out["stackFrames"].Has("5"));
  CHECK(out["samples"].Size() == 2);
  CHECK(out["samples"].At(1)["weight"].Int() == 1);
}

TEST_CASE("output keeps to what viewers can take") {
  const Shell shell;
  const Json out = EventsOf(
      shell,
      "[<'late','ts':-2,'dur':9,'pid':'gpu','tid':0},<'outer','ts':-5,'dur':4,'pid':'gpu','tid':0},"
      "<'one','ts':0,'dur':1,'pid':1,'tid':4},<'two','ts':0,'dur':1,'pid':2,'tid':4},{'ph':'B','name':'open','ts':3}]");
  const Json& events = out["traceEvents"];
  CHECK(out["baseTimeNanoseconds"].Int() == -5000);
  CHECK(events.At(0)["name"].String() == "outer");
  CHECK(events.Named("late")["tid"].Int() != events.Named("outer")["tid"].Int());
  CHECK(events.Named("one")["tid"].Int() != events.Named("two")["tid"].Int());
  CHECK(events.Named("open")["ph"].String() == "B");
  CHECK(Contains(events.Text(), Expand("{'name':'gpu'}")));
  for (const Json& event : events.Items()) {
    CHECK((event.Has("name") && event.Has("cat") && event["ts"].Real() >= 0));
    for (const char* key : {"pid", "tid"}) CHECK((event[key].Int() >= 1 && event[key].Int() <= INT32_MAX));
  }
  CHECK(Contains(shell.Run("ludus-prof convert in.json --to chrome-json").err, "moved to extra threads (1)"));
  const Json bound = EventsOf(shell,
                              "[<'a','ts':0,'dur':1,'bind_id':'w','flow_out':true},{'ph':'b','id':1,'name':'b','ts':6,'"
                              "bind_id':'w','flow_in':true}]")["traceEvents"];
  CHECK(bound.Named("a")["bind_id"].String() == bound.Named("b")["bind_id"].String());
  CHECK(EventsOf(shell, "[]")["traceEvents"].Size() == 1);
}
