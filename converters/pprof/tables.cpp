#include "converters/pprof/tables.hpp"

#include <array>

#include <fmt/format.h>

#include "converters/pprof/schema.hpp"
#include "converters/protobuf/message.hpp"
#include "libtrace/base/error.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/base/utf8.hpp"
#include "libtrace/model/measures.hpp"

namespace ludus::trace::pprof {
namespace {

using protobuf::Expect;
using protobuf::Message;

constexpr Limit kFieldLimit{16U << 20U, "bytes in one sample, location or string of a pprof profile"};
constexpr Limit kEntryLimit{8'000'000, "strings, functions, locations and lines in a pprof profile"};
constexpr std::size_t kStretchBytes = 256U << 10U;
constexpr std::size_t kLongestFraming = 2 * kLongestVarint;

// The size of the field at the front of the bytes, which may be more than there are.
std::uint64_t SizeOfField(std::string_view bytes) {
  ByteReader reader(bytes);
  const std::uint64_t wire_type = reader.Varint() & 7U;
  const std::uint64_t value = wire_type == 0 || wire_type == 2 ? reader.Varint() : 0;
  if (reader.overran() && bytes.size() < kLongestFraming) return bytes.size() + 1;
  const std::uint64_t content = wire_type == 2 ? value : wire_type == 1 ? 8 : wire_type == 5 ? 4 : 0;
  kFieldLimit.Check(content);
  return bytes.size() - reader.remaining() + content;
}

// The fields of a message that has only numbers, by their numbers.
using Numbers = std::array<std::uint64_t, 6>;
Numbers NumbersOf(std::string_view bytes) {
  Numbers numbers{};
  for (Message message(bytes); message.Next();) {
    if (message.field() < numbers.size()) numbers.at(message.field()) = message.Unsigned();
  }
  return numbers;
}

template <class Entry>
void AddEntry(DenseMap<std::uint64_t, Entry>& table, std::uint64_t id, const Entry& entry) {
  Expect(table.Find(id) == nullptr, "an id that is used twice, as when two profiles are joined with cat");
  table[id] = entry;
}

}  // namespace

Tables::Tables(Input& input) {
  std::uint64_t offset = input.offset();
  try {
    for (std::string_view ahead = input.Peek(kStretchBytes); !ahead.empty(); offset = input.offset()) {
      const std::uint64_t size = SizeOfField(ahead);
      if (size > ahead.size()) ahead = input.Peek(size + kStretchBytes);
      if (size > ahead.size()) break;
      AddField(ahead.substr(0, size), offset);
      input.Skip(size);
      ahead = ahead.size() < size + kLongestFraming ? input.Peek(kStretchBytes) : ahead.substr(size);
    }
  } catch (const protobuf::Malformed& malformed) {
    throw Error(fmt::format("byte {}: is not a sound pprof profile: {}", offset, malformed.cause));
  }
  if (input.WasCutShort() || !input.Peek(1).empty()) {
    throw Error(fmt::format("is cut short at byte {}; a pprof profile can be read only whole, so copy or take it again",
                            offset));
  }
  if (sample_types.empty()) throw Error("has no sample types, so it is no pprof profile or is cut short");
  SetSamplesAside();
}

void Tables::AddField(std::string_view field, std::uint64_t offset) {
  Message message(field);
  message.Next();
  const auto value_type = [&] {
    const Numbers numbers = NumbersOf(message.Bytes());
    return ValueType{numbers[ValueTypeField::kType], numbers[ValueTypeField::kUnit]};
  };
  switch (message.field()) {
    case ProfileField::kSample:
      AppendVarint(recent_samples_, offset);
      AppendVarint(recent_samples_, message.Bytes().size());
      recent_samples_ += message.Bytes();
      if (recent_samples_.size() >= kStretchBytes) SetSamplesAside();
      return;
    case ProfileField::kSampleType:
      sample_types.push_back(value_type());
      kMeasureTypeLimit.Check(sample_types.size());
      break;
    case ProfileField::kMapping: {
      const Numbers of = NumbersOf(message.Bytes());
      AddEntry(mappings, of[kIdField],
               {of[MappingField::kStart], of[MappingField::kFileOffset], of[MappingField::kFile]});
      break;
    }
    case ProfileField::kFunction: {
      const Numbers of = NumbersOf(message.Bytes());
      AddEntry(functions, of[kIdField],
               {of[FunctionField::kName], of[FunctionField::kSystemName], of[FunctionField::kFile]});
      break;
    }
    case ProfileField::kLocation: AddLocation(message.Bytes()); break;
    case ProfileField::kString:
      kNameBytesLimit.Check((text_ += ToValidUtf8(message.Bytes())).size());
      string_ends_.push_back(static_cast<std::uint32_t>(text_.size()));
      break;
    case ProfileField::kDropFrames: drop_frames = message.Unsigned(); break;
    case ProfileField::kKeepFrames: keep_frames = message.Unsigned(); break;
    case ProfileField::kTime: unix_ns = message.Unsigned(); break;
    case ProfileField::kPeriodType: period_type = value_type(); break;
    case ProfileField::kPeriod: period = message.Unsigned(); break;
    case ProfileField::kComment:
      message.EachNumber(false, [&](std::uint64_t index) { comments.push_back(index); });
      break;
    case ProfileField::kDefaultSampleType: default_sample_type = message.Unsigned(); break;
    default: break;
  }
  kEntryLimit.Check(string_ends_.size() + mappings.size() + functions.size() + locations.size() + lines.size() +
                    comments.size());
}

void Tables::AddLocation(std::string_view bytes) {
  std::uint64_t id = 0;
  Location location{.first_line = static_cast<std::uint32_t>(lines.size())};
  for (Message message(bytes); message.Next();) {
    if (message.field() == kIdField) id = message.Unsigned();
    if (message.field() == LocationField::kMappingId) location.mapping = message.Unsigned();
    if (message.field() == LocationField::kAddress) location.address = message.Unsigned();
    if (message.field() != LocationField::kLine) continue;
    const Numbers line = NumbersOf(message.Bytes());
    lines.push_back({line[LineField::kFunctionId], line[LineField::kNumber]});
    ++location.line_count;
  }
  AddEntry(locations, id, location);
}

void Tables::SetSamplesAside() {
  std::string size;
  AppendFixed<std::uint64_t>(size, recent_samples_.size());
  samples_.Append(size);
  samples_.Append(recent_samples_);
  recent_samples_.clear();
}

std::string_view Tables::String(std::uint64_t index) const {
  if (index == 0) return {};
  Expect(index < string_ends_.size(), "a string that the file does not have");
  return std::string_view(text_).substr(string_ends_[index - 1], string_ends_[index] - string_ends_[index - 1]);
}

void Tables::ForEachSample(const std::function<void(std::string_view, std::uint64_t)>& visit) const {
  std::string stretch;
  for (std::uint64_t at = 0, size = 0; at < samples_.size(); at += sizeof size + size) {
    samples_.ReadAt(at, reinterpret_cast<char*>(&size), sizeof size);
    stretch.resize(size);
    samples_.ReadAt(at + sizeof size, stretch.data(), size);
    for (ByteReader reader(stretch); reader.remaining() > 0;) {
      const std::uint64_t offset = reader.Varint();
      visit(reader.Bytes(reader.Varint()), offset);
    }
  }
}

}  // namespace ludus::trace::pprof
