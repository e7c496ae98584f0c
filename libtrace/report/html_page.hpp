#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/json/writer.hpp"
#include "libtrace/report/document.hpp"

// A report as one file for a browser. Its words and tables are plain HTML, which needs no script; the script in
// libtrace/report/page draws the charts and sorts the tables.

namespace ludus::trace {

// A page may take 3 MB. These are the charts' shares of that; most of the rest goes to the text of the sections.
inline constexpr std::size_t kFlameBytes = 350'000;  // For each of two flame graphs.
inline constexpr std::size_t kTimelineBytes = 750'000;
inline constexpr std::size_t kThreadsBytes = 350'000;
inline constexpr std::size_t kGpuBytes = 200'000;
inline constexpr std::size_t kForestBytes = 800'000;  // Only in a diff, which has no timeline and no GPU chart.

struct Chart {
  std::string_view kind;  // As main.js knows it.
  std::string json;
};

struct PageSection {
  Section section;
  std::optional<Chart> chart{};  // Between the lines and the table.
};

struct Page {
  struct Tile {
    std::string label;
    std::string value;
  };

  std::string_view command;
  std::string_view verdict{};
  Section opening{};
  std::vector<Tile> tiles{};
  std::vector<PageSection> sections{};
  std::string_view full_list{};  // Where to find the rows that were left out.
};

std::string RenderHtml(const Page& page);

// A name as a chart shows it: without control characters, and with the middle of a long one left out.
std::string ForChart(std::string_view name);
// Writes only as many digits as a chart can show.
void WriteRounded(JsonWriter& json, double value);

// Writes a chart's JSON object. `write_fields` is called with `detail`, and again with less until the object fits.
Chart FitChart(std::string_view kind, std::size_t most_bytes, std::size_t detail,
               const std::function<void(JsonWriter& json, std::size_t detail)>& write_fields);

}  // namespace ludus::trace
