#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include <fmt/format.h>

#include "converters/formats.hpp"
#include "converters/sgpt/compressor.hpp"
#include "converters/sgpt/container.hpp"
#include "converters/trace_file.hpp"
#include "libtrace/analysis/summarizer.hpp"
#include "libtrace/base/error.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/figures.hpp"
#include "tests/support/shell.hpp"

using namespace ludus::test;
using namespace ludus::trace;

namespace {

struct Reading {
  std::uint64_t events = 0;
  bool reported = false;
  std::string json;
};

// In this process and in memory, since there are tens of thousands of these.
Reading Read(const std::string& bytes) {
  const Descriptor in(memfd_create("in", 0));
  const Descriptor out(memfd_create("out", 0));
  WriteFully(in.get(), bytes);
  try {
    TraceFile file(fmt::format("/proc/self/fd/{}", in.get()), {});
    Summarizer summarizer(file.trace(), {});
    Output output(Descriptor(dup(out.get())));
    const auto writer = WritableFormat("chrome-json").open_writer(output, file.trace(), {});
    Pump(file, file.trace(), {&summarizer, writer.get()});
    output.Commit();
    return {summarizer.Result().event_count, !file.trace().defects.Empty(), ReadSmallFile(out.get()).value()};
  } catch (const Error&) {
    return {0, true, ""};
  }
}

std::vector<std::string> Records(const std::string& capture) {
  std::vector<std::string> records;
  for (std::size_t at = sgpt::kHeaderBytes; at < capture.size(); at += records.back().size()) {
    records.push_back(
        capture.substr(at, sgpt::kRecordHeaderBytes + sgpt::RecordHeader::Decode(capture.substr(at, 16)).value().size));
  }
  return records;
}

// 100,000 spans of 5 us, one every 10 us, inside one root: four records.
void WriteLongCapture(const Shell& shell) {
  std::string json = R"([{"ph":"X","name":"root","ts":0,"dur":1000000},)";
  for (int index = 0; index < 100000; ++index)
    json += fmt::format(R"({{"ph":"X","name":"step","ts":{},"dur":5}},)", index * 10);
  shell.Write("long.json", json);
  shell.Output("ludus-prof convert long.json -o long.sgpt");
}

}  // namespace

TEST_CASE("a cut at any offset or a flip of any bit is harmless or reported") {
  const Shell shell;
  const std::string capture = shell.Output("ludus-prof convert $FIXTURES/traces/every-phase.json");
  const Reading whole = Read(capture);
  REQUIRE((whole.events == 21 && !whole.reported));
  const std::size_t events_end = capture.find("SREC", capture.find("SRECevts") + 4);
  for (std::size_t size = 0; size < capture.size(); ++size) {
    const Reading cut = Read(capture.substr(0, size));
    if (!cut.reported || cut.events != (size >= events_end ? whole.events : 0)) FAIL("cut at " << size);
  }
  for (std::size_t bit = 0; bit < 8 * capture.size(); ++bit) {
    std::string flipped = capture;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << bit % 8));
    const Reading damaged = Read(flipped);
    const bool in_events = bit / 8 >= capture.find("SRECevts") && bit / 8 < events_end;
    if ((!damaged.reported && damaged.json != whole.json) || damaged.events != (in_events ? 0 : whole.events))
      FAIL("bit " << bit);
  }
}

TEST_CASE("a record with a sound checksum and unsound content cannot crash the reader or spoil its output") {
  const Shell shell;
  const std::string trace = GENERATE("every-phase.json", "measures-and-weights.json");
  const std::string capture = shell.Output("ludus-prof convert $FIXTURES/traces/" + trace);
  std::string columns;
  const std::string payload = Records(capture).at(2).substr(sgpt::kRecordHeaderBytes);
  const std::string text_frame = payload.substr(sgpt::FirstFrame(payload).size());
  sgpt::Decompress(sgpt::FirstFrame(payload), columns);
  std::mt19937 random(3);
  int decoded = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string changed = columns;
    changed[random() % columns.size()] = static_cast<char>(trial % 2 == 0 ? random() : random() % 16);
    const Reading reading = Read(capture.substr(0, capture.find("SRECevts")) +
                                 sgpt::EncodeRecord("evts", sgpt::Compressor().Compress(changed) + text_frame));
    decoded += reading.events > 0 ? 1 : 0;
    if (trial % 10 == 0 && reading.events > 0) CHECK(Json::Parse(reading.json).Has("traceEvents"));
  }
  CHECK((decoded > 300 && decoded < 2700));
}

TEST_CASE("damage costs one record, and convert makes a sound file of the rest") {
  const Shell shell;
  WriteLongCapture(shell);
  std::string capture = shell.Read("long.sgpt");
  const std::vector<std::string> records = Records(capture);
  const std::size_t second = capture.find(records.at(3));
  shell.Write("holed.sgpt", std::string(capture).erase(second, records[3].size()));
  CHECK(DefectCodes(shell.Summary("holed.sgpt")) == "missing-record");

  capture[second + 30] ^= 4;
  shell.Write("damaged.sgpt", capture);
  const Json summary = shell.Summary("damaged.sgpt");
  CHECK(summary["spans"].Named("step")["count"].Int() == 100000 - 32768);
  CHECK(summary["defects"].Named("bad-checksum", "code")["offset"].Int() == static_cast<std::int64_t>(second));
  shell.Output("ludus-prof convert damaged.sgpt -o sound.sgpt && ludus-prof validate sound.sgpt");
  CHECK(SpanFigures(shell.Summary("sound.sgpt")) == SpanFigures(summary));
}

TEST_CASE("a window uses the directory, and gives what reading it all gives") {
  const Shell shell;
  WriteLongCapture(shell);
  const std::string window = " --start 700002us --end 700023us";
  const Json whole = shell.Summary("long.json" + window);
  CHECK(SpanFigures(whole) == "root 1 21000 10000; step 3 11000 11000");
  // Damage to a record outside the window goes unseen, so that record was not read.
  std::string capture = shell.Output("ludus-prof convert long.json");
  capture[capture.find(Records(capture).at(3)) + 30] ^= 4;
  shell.Write("damaged.sgpt", capture);
  CHECK(Measurements(shell.Summary("damaged.sgpt" + window)) == Measurements(whole));
  CHECK(DefectCodes(shell.Summary("damaged.sgpt" + window)).empty());
  CHECK(DefectCodes(shell.Summary("<(cat damaged.sgpt)" + window)) == "bad-checksum");
}

TEST_CASE("concatenated captures are one capture with the runs of both, even if the first was cut") {
  const Shell shell;
  shell.Output(
      "ludus-prof record -o a.sgpt --label a -- true; ludus-prof record -o b.sgpt --label b --repeat 2 -- true");
  const Json both = shell.Summary("<(cat a.sgpt b.sgpt)");
  CHECK(both["runs"].Column("label") == Strings{"a", "b", "b"});
  CHECK(DefectCodes(both).empty());
  const Json cut = shell.Summary("<(head -c -20 a.sgpt; cat b.sgpt)");
  CHECK(cut["runs"].Size() == 3);
  CHECK(DefectCodes(cut) == "truncated");
}

TEST_CASE("what a newer writer adds is skipped, and what it changes is refused") {
  const Shell shell;
  const std::string header = sgpt::Header{}.Encode();
  shell.Write("added.sgpt", header + sgpt::EncodeRecord("meta", R"({"version":1})") + sgpt::EncodeRecord("more", "?"));
  CHECK(Contains(shell.Run("ludus-prof summarize added.sgpt").err, "does not know were skipped (1)"));
  shell.Write("changed.sgpt", header + sgpt::EncodeRecord("meta", R"({"version":3})"));
  const Outcome outcome = shell.Run("ludus-prof summarize changed.sgpt");
  CHECK((outcome.status == 2 && Contains(outcome.err, "version 3")));
}

TEST_CASE("a reader written from the manual alone agrees with ours") {
  const Shell shell;
  const Json events = shell.Parsed("ludus-prof convert $FIXTURES/traces/every-phase.json -o in.sgpt && python3 -B '" +
                                   SourcePath("tests/peers/read_sgpt.py") + "' in.sgpt");
  CHECK(events.Size() == 21);
  CHECK(events.Named("inflate")["time"].Int() == 12500);
  CHECK(events.Named("inflate")["value"].Int() == 4250);
  CHECK(events.Named("load")["value"].Int() == 20000);
  CHECK(events.Named("load")["track"].String() == "Main");
  CHECK(events.Named("handoff")["id"].Text() == "9223372036854775809");
  CHECK(Contains(events.Named("upload")["text"].String(), R"("vendor":{"queue":3})"));
}
