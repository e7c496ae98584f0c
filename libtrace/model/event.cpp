#include "libtrace/model/event.hpp"

#include "libtrace/model/measures.hpp"

namespace ludus::trace {

EventText EventText::Split(std::string_view text) {
  text = Measures(text).Rest();
  EventText parts;
  for (std::string_view* part : {&parts.args, &parts.fields, &parts.end_fields}) {
    const std::size_t end = text.find(kSeparator);
    *part = text.substr(0, end);
    if (end == std::string_view::npos) break;
    text.remove_prefix(end + 1);
  }
  return parts;
}

std::string EventText::Join() const {
  std::string text(args);
  if (!fields.empty() || !end_fields.empty()) text.append(1, kSeparator).append(fields);
  if (!end_fields.empty()) text.append(1, kSeparator).append(end_fields);
  return text;
}

}  // namespace ludus::trace
