#include "converters/sgpt/tables.hpp"

#include "converters/sgpt/container.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/json/repair.hpp"

namespace ludus::trace::sgpt {
namespace {

template <class... Values>
void AppendAll(std::string& out, Values... values) {
  (AppendVarint(out, Index(values)), ...);
}

}  // namespace

void EncodeTables(const Trace& tables, std::string& out) {
  AppendVarint(out, tables.strings.size() - 1);
  for (std::uint32_t index = 1; index < tables.strings.size(); ++index) {
    const std::string_view text = tables.strings[StringId{index}];
    AppendVarint(out, text.size());
    out += text;
  }
  AppendVarint(out, tables.TrackCount() - 1);
  for (std::uint32_t index = 1; index < tables.TrackCount(); ++index) {
    const TrackKey& key = tables.Key(TrackId{index});
    const TrackInfo& info = tables.Info(TrackId{index});
    AppendAll(out, key.kind, key.parent, key.label, key.group, key.detail, key.origin);
    AppendAll(out, info.name, info.unit, info.capacity, info.behaviour, info.role);
  }
  AppendVarint(out, tables.StackCount() - 1);
  for (std::uint32_t index = 1; index < tables.StackCount(); ++index) {
    const StackFrame& frame = tables.Frame(StackId{index});
    const std::uint32_t distance = index - Index(frame.caller);
    AppendAll(out, distance, frame.function, frame.module, frame.file, frame.line, frame.label, frame.fields);
  }
}

TableReader::TableReader(ByteReader& reader, Trace& tables) : reader_(reader), tables_(tables) {
  for (std::uint32_t index = 1, count = Below(kNameLimit.most); index <= count; ++index) {
    const std::string_view text = reader_.Bytes(reader_.Varint());
    if (!IsValidUtf8(text) || Index(tables_.strings.Intern(text)) != index)
      throw Undecodable{"a repeated or invalid string"};
  }
  for (std::uint32_t count = Below(kTrackLimit.most + 1); count > 0; --count) ReadTrack();
  for (std::uint32_t count = Below(kStackLimit.most + 1); count > 0; --count) ReadStack();
}

std::uint32_t TableReader::Below(std::uint64_t bound) {
  const std::uint64_t value = reader_.Varint();
  if (value >= bound || reader_.overran()) throw Undecodable{"a reference out of range"};
  return static_cast<std::uint32_t>(value);
}

void TableReader::ReadTrack() {
  const TrackKey key{TrackKind{Below(Index(TrackKind::kCounter) + 1)}, Track(), String(), String(), String(), String()};
  const bool in_process = tables_.Key(key.parent).kind == TrackKind::kProcess;
  const bool may_be_root = key.kind == TrackKind::kProcess || key.IsAsync();
  const bool well_placed = key.parent == TrackId::kNone ? may_be_root : in_process && key.kind != TrackKind::kProcess;
  const TrackId track{tables_.TrackCount()};
  if (key.kind == TrackKind::kNone || !well_placed || tables_.InternTrack(key) != track)
    throw Undecodable{"an impossible track"};
  tables_.Info(track) = {String(), String(), String(), static_cast<Behaviour>(Below(Index(Behaviour::kPerFrame) + 1)),
                         static_cast<Role>(Below(Index(Role::kLast) + 1))};
}

void TableReader::ReadStack() {
  const StackId stack = tables_.ReserveStack();
  const StackId caller{Index(stack) - Below(Index(stack) + 1)};
  const StackFrame frame{caller,   String(), String(), String(), Below(std::uint64_t{UINT32_MAX} + 1),
                         String(), String()};
  if (caller == stack || !IsMemberList(tables_.strings[frame.fields])) throw Undecodable{"an impossible stack frame"};
  tables_.Frame(stack) = frame;
}

bool IsMemberList(std::string_view text) {
  thread_local std::string object;
  return text.empty() || json::IsStrictAndMinimal(object.assign(1, '{').append(text).append(1, '}'));
}

}  // namespace ludus::trace::sgpt
