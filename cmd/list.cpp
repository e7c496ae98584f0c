#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cmd/shared_options.hpp"
#include "converters/formats.hpp"
#include "libtrace/record/counters/perf_events.hpp"

namespace ludus::cmd {
namespace {

using trace::kLastPlace;
using trace::TableOf;

struct TriedEvent : trace::EventListing {
  std::string status;
  std::string reason{};
};

// Each is really opened: that libpfm4 can encode an event proves nothing about this kernel.
TriedEvent TryEvent(const trace::EventListing& event) {
  try {
    const trace::OpenedEvent opened = trace::OpenEvent(trace::ResolveEvent(event.name), 0, true);
    const char* status = opened.kernel_excluded ? "user space only" : "works";
    return {event, opened.descriptors.empty() ? "unavailable" : status, opened.reason};
  } catch (const trace::Error&) {
    return {event, "needs a mask"};
  }
}

std::string ListEvents(const trace::ReportStyle& style) {
  const bool has_pmu = TryEvent({"cycles", "", ""}).reason.empty();
  std::vector<TriedEvent> events;
  std::vector<std::string> notes;
  for (const trace::EventListing& event : trace::KnownEvents(has_pmu)) {
    const std::string& reason = events.emplace_back(TryEvent(event)).reason;
    const std::string note = "unavailable: " + reason;
    if (!reason.empty() && std::count(notes.begin(), notes.end(), note) == 0) notes.push_back(note);
  }
  TableOf table(events);
  table.section = {.title = "Events for record -e", .notes = notes};
  table.Add("name", &TriedEvent::name).Show(1, "name");
  table.Add("status", &TriedEvent::status).Show(2, "status");
  table.Add("source", &TriedEvent::source).Show(3, "source");
  table.Add("description", &TriedEvent::description).Show(kLastPlace, "description").Wrapped();
  return RenderTable("events", table.Add("reason", &TriedEvent::reason), style);
}

std::string ListFormats(const trace::ReportStyle& style) {
  using trace::Format;
  TableOf<Format> table;
  for (const Format& format : trace::Formats()) table.rows.push_back(&format);
  table.section.title = "Formats for --from and --to";
  table.Add("name", &Format::name).Show(1, "name");
  table.Add("read", [](const Format& format) { return format.open_reader != nullptr; }).Show(2, "read");
  table.Add("write", [](const Format& format) { return format.open_writer != nullptr; }).Show(3, "write");
  table.Add("suffixes", [](const Format& format) { return fmt::to_string(fmt::join(format.suffixes, " ")); })
      .Show(4, "suffixes");
  table.Add("description", &Format::description).Show(kLastPlace, "description").Wrapped();
  return RenderTable("formats", table, style);
}

std::string ListDefects(const trace::ReportStyle& style) {
  TableOf<trace::DefectInfo> table;
  for (const trace::DefectInfo& defect : trace::DefectCatalogue()) table.rows.push_back(&defect);
  table.section.title = "Defects";
  table.Add("code", &trace::DefectInfo::code).Show(1, "code");
  table.Add("meaning", &trace::DefectInfo::meaning).Show(kLastPlace, "meaning").Wrapped();
  return RenderTable("defects", table, style);
}

int List(const std::string& what, Reporting& reporting) {
  if (what != "events" && what != "formats" && what != "defects")
    throw UsageError("cannot list '" + what + "'; choose events, formats or defects");
  reporting.Open({});
  const trace::ReportStyle style = reporting.Style();
  reporting.Deliver(what == "events" ? ListEvents(style) : what == "formats" ? ListFormats(style) : ListDefects(style));
  return kDone;
}

}  // namespace

Command ListCommand() {
  const auto reporting = std::make_shared<Reporting>();
  Command command{"list", "(events | formats | defects)",
                  "Show the perf events that work here, the formats, or the defects",
                  "  ludus-prof list events\n"
                  "  ludus-prof list defects --format json"};
  reporting->AddOptions(command);
  command.run = [reporting](const std::vector<std::string>& operands) { return List(operands[0], *reporting); };
  return command;
}

}  // namespace ludus::cmd
