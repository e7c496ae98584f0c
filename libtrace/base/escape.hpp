#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text from a trace must stay text wherever it is shown.

namespace ludus::trace {

// Control characters, and those that reorder text, become visible escapes.
std::string ForTerminal(std::string_view text);
// As a cell or a line of Markdown.
std::string ForMarkdown(std::string_view text);
// As a CSV field. What a spreadsheet would take for a formula gets an apostrophe in front.
std::string ForCsv(std::string_view text);
// As XML text or the value of an attribute.
std::string ForXml(std::string_view text);
// As a command line that a shell would split into the same words.
std::string ForShell(const std::vector<std::string>& words);
// The words of a line that ForShell made.
std::vector<std::string> FromShell(std::string_view line);

}  // namespace ludus::trace
