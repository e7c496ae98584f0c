#include <algorithm>

#include "cmd/shared_options.hpp"
#include "converters/formats.hpp"
#include "libtrace/record/counters/perf_events.hpp"

namespace ludus::cmd {
namespace {

using trace::Column;
using trace::Section;

Section Listing(std::string title, std::initializer_list<const char*> columns) {
  Section section{std::move(title)};
  for (const char* column : columns) section.table.columns.push_back({column, Column::kLeft, 0, true});
  return section;
}

// Each is really opened: that libpfm4 can encode an event proves nothing about this kernel.
std::pair<std::string, std::string> TryEvent(const std::string& name) {
  try {
    const trace::OpenedEvent opened = trace::OpenEvent(trace::ResolveEvent(name), 0, true);
    return {opened.descriptors.empty() ? "unavailable"
            : opened.kernel_excluded   ? "user space only"
                                       : "works",
            opened.reason};
  } catch (const trace::Error&) {
    return {"needs a mask", ""};
  }
}

Section Events(bool for_people) {
  Section section = Listing("Events for record -e", {"name", "status", "source", "description"});
  if (!for_people) section.table.columns.push_back({"reason"});
  const bool has_pmu = TryEvent("cycles").second.empty();
  for (const trace::EventListing& event : trace::KnownEvents(has_pmu)) {
    const auto [status, reason] = TryEvent(event.name);
    section.table.rows.push_back({event.name, status, event.source, event.description});
    if (!for_people) section.table.rows.back().push_back(reason);
    const std::string note = "unavailable: " + reason;
    if (!reason.empty() && std::count(section.notes.begin(), section.notes.end(), note) == 0)
      section.notes.push_back(note);
  }
  return section;
}

Section Formats() {
  Section section = Listing("Formats for --from and --to", {"name", "read", "write", "suffixes", "description"});
  for (const trace::Format& format : trace::Formats()) {
    std::string suffixes;
    for (const std::string_view suffix : format.suffixes) suffixes.append(suffixes.empty() ? "" : " ").append(suffix);
    section.table.rows.push_back({std::string(format.name), format.open_reader != nullptr ? "yes" : "no",
                                  format.open_writer != nullptr ? "yes" : "no", suffixes,
                                  std::string(format.description)});
  }
  return section;
}

Section Defects() {
  Section section = Listing("Defects", {"code", "meaning"});
  for (const trace::DefectInfo& defect : trace::DefectCatalogue()) {
    section.table.rows.push_back({std::string(defect.code), std::string(defect.meaning)});
  }
  return section;
}

int List(const std::string& what, Reporting& reporting) {
  if (what != "events" && what != "formats" && what != "defects")
    throw UsageError("cannot list '" + what + "'; choose events, formats or defects");
  reporting.Open({});
  const trace::ReportStyle style = reporting.Style();
  reporting.Deliver(RenderListing(what,
                                  what == "events"    ? Events(style.ForPeople())
                                  : what == "formats" ? Formats()
                                                      : Defects(),
                                  style));
  return kDone;
}

}  // namespace

Command ListCommand() {
  const auto reporting = std::make_shared<Reporting>();
  Command command{"list", "(events | formats | defects)", "Show the events that work here, the formats, or the defects",
                  "  ludus-prof list events\n"
                  "  ludus-prof list defects --format json"};
  reporting->AddOptions(command);
  command.run = [reporting](const std::vector<std::string>& operands) { return List(operands[0], *reporting); };
  return command;
}

}  // namespace ludus::cmd
