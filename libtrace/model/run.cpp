#include "libtrace/model/run.hpp"

#include <array>
#include <utility>

namespace ludus::trace {
namespace {

template <class Type>
using Field = std::pair<std::string_view, Type Run::*>;

constexpr std::array<Field<std::optional<std::int64_t>>, 7> kFigures{{
    {"exit_code", &Run::exit_code},
    {"signal", &Run::signal},
    {"wall_ns", &Run::wall_ns},
    {"user_ns", &Run::user_ns},
    {"system_ns", &Run::system_ns},
    {"peak_rss_bytes", &Run::peak_rss_bytes},
    {"started_unix_ns", &Run::started_unix_ns},
}};
constexpr std::array<Field<std::string>, 2> kTexts{{{"label", &Run::label}, {"note", &Run::note}}};
constexpr std::array<Field<std::map<std::string, std::string>>, 2> kTables{{
    {"machine", &Run::machine},
    {"settings", &Run::settings},
}};

}  // namespace

void WriteOutcome(JsonWriter& json, const Run& run) {
  json.Field("command", run.command);
  for (const auto& [key, field] : kFigures) json.Field(key, run.*field);
  for (const auto& [key, field] : kTexts) json.Field(key, run.*field);
  for (const auto& [key, field] : kTables) {
    json.Key(key).Open('{');
    for (const auto& [name, value] : run.*field) json.Field(name, value);
    json.Close('}');
  }
}

void WriteDescription(JsonWriter& json, const Run& run) {
  json.Field("base_ns", run.base_ns).Field("clock", run.clock).Field("clock_to_unix_ns", run.clock_to_unix_ns);
  WriteOutcome(json, run);
  json.Objects("unavailable", run.unavailable,
               [&](const Unavailable& item) { json.Field("name", item.name).Field("reason", item.reason); });
}

void ReadDescription(JsonView object, Run& run) {
  run.base_ns = object["base_ns"].Integer().value_or(0);
  run.clock = object["clock"].String();
  run.clock_to_unix_ns = object["clock_to_unix_ns"].Integer();
  run.command.clear();
  for (const JsonView word : object["command"].Elements()) run.command.push_back(word.String());
  for (const auto& [key, field] : kFigures) run.*field = object[key].Integer();
  for (const auto& [key, field] : kTexts) run.*field = object[key].String();
  for (const auto& [key, field] : kTables) {
    for (const JsonMember& member : object[key].Members()) (run.*field)[member.key.String()] = member.value.String();
  }
  run.unavailable.clear();
  for (const JsonView item : object["unavailable"].Elements()) {
    run.unavailable.push_back({item["name"].String(), item["reason"].String()});
  }
}

}  // namespace ludus::trace
