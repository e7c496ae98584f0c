#include "converters/typhon/sources.hpp"

#include <fmt/format.h>

#include "libtrace/base/limits.hpp"

namespace ludus::trace::typhon {
namespace {

template <class Item, class ReadItem>
std::unordered_map<std::uint16_t, Item> ReadTable(ByteReader& reader, ReadItem read_item) {
  std::unordered_map<std::uint16_t, Item> table;
  for (auto count = reader.Read<std::uint32_t>(); count > 0 && !reader.overran(); --count) {
    const auto id = reader.Read<std::uint16_t>();
    table[id] = read_item();
  }
  if (reader.overran()) table.clear();
  return table;
}

}  // namespace

void Sources::ReadFiles(ByteReader& reader) {
  constexpr std::string_view kSourceRoot = "/_/";
  files_ = ReadTable<std::string>(reader, [&] {
    const std::string path = ReadText<std::uint16_t>(reader);
    return path.substr(path.starts_with(kSourceRoot) ? kSourceRoot.size() : 0);
  });
}

void Sources::ReadSites(ByteReader& reader) {
  sites_ = ReadTable<Place>(reader, [&] {
    Place site{reader.Read<std::uint16_t>(), reader.Read<std::uint32_t>()};
    reader.Bytes(1);
    site.method = ReadText<std::uint8_t>(reader);
    return site;
  });
}

std::vector<StackId> Sources::ReadStacks(ByteReader& reader, Trace& trace) const {
  std::vector<std::string_view> lists;
  for (auto count = reader.Read<std::uint32_t>(); count > 0 && !reader.overran(); --count) {
    lists.push_back(reader.Bytes(2U * reader.Read<std::uint16_t>()));
    kStackLimit.Check(lists.size());
  }
  const auto places = ReadTable<Place>(reader, [&] {
    return Place{reader.Read<std::uint16_t>(), reader.Read<std::uint32_t>(), ReadText<std::uint8_t>(reader)};
  });
  if (reader.overran()) return {};

  std::unordered_map<std::uint16_t, StackFrame> frames;
  std::vector<StackId> stacks;
  for (std::string_view leaf_first : lists) {
    StackId stack = StackId::kNone;
    for (; !leaf_first.empty(); leaf_first.remove_suffix(2)) {
      const auto id = Load<std::uint16_t>(&leaf_first[leaf_first.size() - 2]);
      const auto [known, added] = frames.try_emplace(id);
      StackFrame& frame = known->second;
      if (const auto place = added ? places.find(id) : places.end(); place != places.end()) {
        frame.function = trace.strings.Intern(place->second.method);
        frame.file = trace.strings.Intern(PathOf(place->second));
        frame.line = place->second.line;
      }
      frame.caller = stack;
      stack = trace.InternStack(frame);
    }
    stacks.push_back(stack);
  }
  return stacks;
}

std::string_view Sources::PathOf(const Place& place) const {
  const auto file = files_.find(place.file);
  return place.line == 0 || file == files_.end() ? std::string_view() : file->second;
}

std::string_view Sources::ArgsOfSite(std::uint16_t id) {
  const auto found = sites_.find(id);
  if (found == sites_.end()) return {};
  Place& site = found->second;
  if (site.args.empty()) {
    JsonWriter json;
    if (const std::string_view path = PathOf(site); !path.empty())
      json.Field("source", fmt::format("{}:{}", path, site.line));
    site.args = json.Field("method", site.method).Take();
  }
  return site.args;
}

}  // namespace ludus::trace::typhon
