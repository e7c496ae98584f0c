#include "converters/sgpt/measure_columns.hpp"

#include <algorithm>

#include "converters/sgpt/container.hpp"
#include "libtrace/base/utf8.hpp"

namespace ludus::trace::sgpt {

void MeasureEncoder::Add(const Measures& measures) {
  for (const Measure& measure : measures) {
    AppendVarint(ids_, Index(measure.id));
    AppendVarint(values_[Index(measure.id)], static_cast<std::uint64_t>(measure.value));
  }
  AppendVarint(ids_, Index(MeasureId::kNone));
}

void MeasureEncoder::AppendParts(std::vector<std::string_view>& parts) {
  if (ids_.empty()) return;
  AppendVarint(head_, types_.size() - Index(MeasureId::kFirstOther));
  for (std::uint32_t id = Index(MeasureId::kFirstOther); id < types_.size(); ++id) {
    const MeasureType& type = types_[static_cast<MeasureId>(id)];
    AppendVarint(head_, Index(type.kind));
    for (const std::string* text : {&type.name, &type.unit}) {
      AppendVarint(head_, text->size());
      head_ += *text;
    }
  }
  values_[0] = std::move(ids_);
  for (const std::string& column : values_) AppendVarint(head_, column.size());
  parts.emplace_back(head_);
  for (const std::string& column : values_) {
    if (!column.empty()) parts.emplace_back(column);
  }
}

MeasureDecoder::MeasureDecoder(ByteReader bytes, MeasureTypes& types) {
  if (bytes.remaining() == 0) return;
  const std::uint64_t others = bytes.Varint();
  if (others > kMeasureTypeLimit.most) throw Undecodable{"too many types of measure"};
  for (std::uint64_t other = 0; other < others; ++other) {
    const std::uint64_t kind = bytes.Varint();
    const std::string_view name = bytes.Bytes(bytes.Varint());
    const std::string_view unit = bytes.Bytes(bytes.Varint());
    const bool has_names =
        kind == Index(MeasureKind::kCount) || kind == Index(MeasureKind::kWork) || kind == Index(MeasureKind::kWeight);
    const std::uint32_t next = types.size();
    if (!has_names || !IsValidUtf8(name) || !IsValidUtf8(unit) ||
        Index(types.Intern(static_cast<MeasureKind>(kind), name, unit)) != next)
      throw Undecodable{"a repeated or invalid type of measure"};
  }
  std::vector<std::uint64_t> sizes(types.size());
  for (std::uint64_t& size : sizes) size = bytes.Varint();
  // Packing adds at most a byte to an id, to the 0 after an event's ids, and for a value that is missing.
  most_bytes_ = 3 * bytes.remaining() + Measures::kLongestMeasure;
  for (std::uint32_t id = 0; id < types.size(); ++id)
    columns_.push_back({types[static_cast<MeasureId>(id)].kind, ByteReader(bytes.Bytes(sizes[id]))});
  ids_ = std::exchange(columns_[0].values, {});
  if (bytes.overran() || bytes.remaining() != 0) throw Undecodable{"columns of the wrong length"};
}

char* MeasureDecoder::Take(char* at, bool of_sample) {
  // Copies, so that they live in registers.
  ByteReader ids = ids_;
  const std::span<Column> columns = columns_;
  std::uint64_t id = ids.Varint();
  if (id == 0) throw Undecodable{"an event whose measures are missing"};
  *at++ = Measures::kStart;
  for (; id != 0; id = ids.Varint()) {
    if (id >= columns.size()) throw Undecodable{"a reference out of range"};
    Column& column = columns[id];
    const auto value = static_cast<std::int64_t>(column.values.Varint());
    if ((column.kind == MeasureKind::kWeight) != of_sample || (of_sample && value < 0))
      throw Undecodable{"an impossible measure"};
    at = Measures::Put(at, {column.kind, static_cast<MeasureId>(id), value});
  }
  *at++ = Measures::kEnd;
  ids_ = ids;
  return at;
}

void MeasureDecoder::CheckAllTaken() const {
  const auto is_used_up = [](const ByteReader& column) { return !column.overran() && column.remaining() == 0; };
  if (!is_used_up(ids_) || !std::ranges::all_of(columns_, is_used_up, &Column::values))
    throw Undecodable{"columns of the wrong length"};
}

}  // namespace ludus::trace::sgpt
