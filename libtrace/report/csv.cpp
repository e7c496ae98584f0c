#include "libtrace/report/csv.hpp"

#include <algorithm>

#include "libtrace/base/escape.hpp"

namespace ludus::trace {
namespace {

std::string Field(JsonView value) {
  if (value.IsString()) return ForCsv(value.String());
  if (value.IsArray()) {  // A command's words.
    std::vector<std::string> words;
    for (const JsonView word : value.Elements()) words.push_back(word.Label().value_or(""));
    return ForCsv(ForShell(words));
  }
  return value.text() == "null" ? "" : std::string(value.text());
}

}  // namespace

std::string RenderCsv(const std::vector<JsonView>& objects, std::string_view columns,
                      const std::vector<CsvColumn>& more) {
  std::string out(columns);
  for (const CsvColumn& column : more) out.append(",").append(ForCsv(column.title));
  out += '\n';
  for (const JsonView object : objects) {
    for (std::size_t start = 0, end = 0; start < columns.size(); start = end + 1) {
      end = std::min(columns.find(',', start), columns.size());
      out.append(Field(object[columns.substr(start, end - start)])).append(end == columns.size() ? "" : ",");
    }
    for (const CsvColumn& column : more) out.append(",").append(Field(column.value_in(object)));
    out += '\n';
  }
  return out;
}

}  // namespace ludus::trace
