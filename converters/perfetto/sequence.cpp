#include "converters/perfetto/sequence.hpp"

#include "converters/perfetto/message.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace::perfetto {
namespace {

bool IsUsed(std::uint32_t table) {
  return (table >= Index(Table::kCategories) && table <= Index(Table::kCallstacks)) ||
         (table >= Index(Table::kModulePaths) && table <= Index(Table::kModules)) ||
         table == Index(Table::kAnnotationStrings);
}

}  // namespace

StringId InternName(Trace& trace, std::string_view text, std::uint64_t offset) {
  if (IsValidUtf8(text)) return trace.strings.Intern(text);
  trace.defects.Add(Defect::kBadText, offset);
  return trace.strings.Intern(ToValidUtf8(text));
}

void InternedData::Add(std::string_view message, std::size_t& total) {
  for (Message tables(message); tables.Next();) {
    if (!IsUsed(tables.field())) continue;
    const std::string_view entry = tables.Bytes();
    std::uint64_t iid = 0;
    for (Message part(entry); part.Next();) {
      if (part.field() == EntryField::kIid) iid = part.Unsigned();
    }
    const Place* known = entries_.Find({tables.field(), iid});
    if (known != nullptr && std::string_view(bytes_).substr(known->offset, known->size) == entry) continue;
    total += entry.size() + (known == nullptr ? kEntryBytes : 0);
    kInternedLimit.Check(total);
    entries_[{tables.field(), iid}] = {static_cast<std::uint32_t>(bytes_.size()),
                                       static_cast<std::uint32_t>(entry.size())};
    bytes_ += entry;
  }
}

const InternedData::Place& InternedData::Find(Table table, std::uint64_t iid) const {
  const Place* place = entries_.Find({Index(table), iid});
  Expect(place != nullptr, "a reference to interned data that was never given");
  return *place;
}

std::string_view InternedData::Entry(Table table, std::uint64_t iid) const {
  const Place& place = Find(table, iid);
  return std::string_view(bytes_).substr(place.offset, place.size);
}

std::string_view InternedData::Text(Table table, std::uint64_t iid) const {
  for (Message entry(Entry(table, iid)); entry.Next();) {
    if (entry.field() == EntryField::kText) return entry.Bytes();
  }
  return {};
}

StringId InternedData::Name(Table table, std::uint64_t iid, Trace& trace, std::uint64_t offset) {
  if (const std::uint32_t known = Find(table, iid).decoded; known != kUndecoded) return StringId{known};
  const StringId name = InternName(trace, Text(table, iid), offset);
  entries_[{Index(table), iid}].decoded = Index(name);
  return name;
}

StackId InternedData::Stack(std::uint64_t iid, Trace& trace, std::uint64_t offset) {
  if (const std::uint32_t known = Find(Table::kCallstacks, iid).decoded; known != kUndecoded) return StackId{known};
  StackId stack{};
  for (Message entry(Entry(Table::kCallstacks, iid)); entry.Next();) {
    if (entry.field() != EntryField::kCallstackFrame) continue;
    entry.EachNumber(false, [&](std::uint64_t frame_iid) {
      StackFrame frame = Frame(frame_iid, trace, offset);
      frame.caller = stack;
      stack = trace.InternStack(frame);
    });
  }
  entries_[{Index(Table::kCallstacks), iid}].decoded = Index(stack);
  return stack;
}

StackFrame InternedData::Frame(std::uint64_t iid, Trace& trace, std::uint64_t offset) {
  StackFrame frame;
  for (Message entry(Entry(Table::kFrames, iid)); entry.Next();) {
    const auto name = [&](Table table) {
      return entry.Bool() ? Name(table, entry.Unsigned(), trace, offset) : StringId{};
    };
    if (entry.field() == FrameField::kFunction) frame.function = name(Table::kFunctions);
    if (entry.field() == FrameField::kFile) frame.file = name(Table::kSourcePaths);
    if (entry.field() == FrameField::kLine) frame.line = static_cast<std::uint32_t>(entry.Unsigned());
    if (entry.field() == FrameField::kModule && entry.Bool()) frame.module = Module(entry.Unsigned(), trace, offset);
  }
  return frame;
}

StringId InternedData::Module(std::uint64_t iid, Trace& trace, std::uint64_t offset) {
  if (const std::uint32_t known = Find(Table::kModules, iid).decoded; known != kUndecoded) return StringId{known};
  std::string path;
  for (Message entry(Entry(Table::kModules, iid)); entry.Next();) {
    if (entry.field() != EntryField::kModulePath) continue;
    entry.EachNumber(false, [&](std::uint64_t part) {
      path.append(path.empty() ? "" : "/").append(Text(Table::kModulePaths, part));
      kTextLimit.Check(path.size());
    });
  }
  const StringId module = InternName(trace, path, offset);
  entries_[{Index(Table::kModules), iid}].decoded = Index(module);
  return module;
}

Sequence::Defaults Sequence::Defaults::Parse(std::string_view bytes) {
  // Each sequence keeps these lists, and real ones name a track or two.
  constexpr std::size_t kMostExtraTracks = 64;
  Defaults defaults;
  for (Message message(bytes); message.Next();) {
    if (message.field() == DefaultsField::kClock) defaults.clock = message.Unsigned();
    if (message.field() != DefaultsField::kEvent) continue;
    for (Message event(message.Bytes()); event.Next();) {
      if (event.field() == EventField::kTrack) defaults.track = event.Unsigned();
      if (event.field() != EventField::kExtraTrack && event.field() != EventField::kExtraRealTrack) continue;
      auto& tracks = event.field() == EventField::kExtraTrack ? defaults.extra_tracks : defaults.extra_real_tracks;
      event.EachNumber(false, [&](std::uint64_t uuid) {
        Expect(tracks.size() < kMostExtraTracks, "over 64 default counters");
        tracks.push_back(uuid);
      });
    }
  }
  return defaults;
}

}  // namespace ludus::trace::perfetto
