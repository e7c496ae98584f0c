#include "converters/typhon/payload.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

namespace ludus::trace::typhon {
namespace {

// After the plain numbers: a time in steps of 100 ns, the mask of the optional fields, and references to the tables.
enum Type : std::uint8_t { kU8, kU16, kU32, kU64, kI32, kI64, kBool, kSteps, kMask, kSystem, kArchetype, kComponent };

struct Field {
  std::uint8_t kind;
  Type type;
  std::string_view key{};
  std::uint8_t mask_bit = 0;
  std::span<const std::string_view> choices{};  // The names of its values from 0; any other stays a number.
};

template <class... Words>
constexpr std::array<std::string_view, sizeof...(Words)> Choices(Words... words) {
  return {words...};
}

constexpr auto kSkipReasons = Choices("", "condition false", "no input", "no events", "throttled", "shed", "exception",
                                      "dependency failed", "tick aborted");
constexpr auto kGcReasons =
    Choices("small allocation", "induced", "low memory", "none", "large allocation", "out of space for small objects",
            "out of space for large objects", "induced, not forced");
constexpr auto kGcTypes = Choices("blocking", "background", "blocking within background");
constexpr auto kDirections = Choices("allocate", "free");
constexpr auto kMemorySources =
    Choices("untagged", "log staging", "page cache", "transient store", "log commit buffer", "managed array");
constexpr auto kRollbackReasons = Choices("explicit", "never committed", "conflict", "timeout");
constexpr auto kSuspensionReasons = Choices("other", "collection", "domain unload", "code eviction", "shutdown",
                                            "debugger", "preparing a collection", "debugger sweep");
constexpr auto kCheckpointReasons = Choices("timer", "forced", "shutdown", "dirty pages");
constexpr auto kPhases =
    Choices("system dispatch", "unit-of-work flush", "tick fence", "output", "tier index rebuild", "dormancy sweep");

// By kind, and in wire order.
// clang-format off
constexpr auto kFields = std::to_array<Field>({
    {1, kU8, "overload"}, {1, kU8, "period_multiplier"},
    {2, kU8, "phase", 0, kPhases},
    {3, kU8, "phase", 0, kPhases},
    {4, kSystem, "system"}, {4, kU16, "predecessors"},
    {5, kSystem, "system"}, {5, kU8, "reason", 0, kSkipReasons}, {5, kU16, "chunks"}, {5, kU16, "successors"},
    {6, kI32, "name_id"}, {6, kI32, "value"},
    {7, kU8, "generation"}, {7, kU8, "reason", 0, kGcReasons}, {7, kU8, "type", 0, kGcTypes}, {7, kU32, "collection"},
    {8, kU8, "generation"}, {8, kU32, "collection"}, {8, kSteps, "pause_ns"}, {8, kU64, "promoted_bytes"},
    {8, kU64, "gen0_bytes"}, {8, kU64, "gen1_bytes"}, {8, kU64, "gen2_bytes"}, {8, kU64, "large_bytes"},
    {8, kU64, "pinned_bytes"}, {8, kU64, "committed_bytes"},
    {9, kU8, "direction", 0, kDirections}, {9, kU16, "owner", 0, kMemorySources}, {9, kU64, "bytes"},
    {9, kU64, "total_bytes"},
    {10, kSystem, "system"}, {10, kU16, "chunk"}, {10, kU16, "chunks"}, {10, kI32, "entities"},
    {20, kI64, "tsn"}, {20, kMask}, {20, kI32, "components", 1}, {20, kBool, "conflict", 2},
    {21, kI64, "tsn"}, {21, kMask}, {21, kI32, "components", 1}, {21, kU8, "reason", 4, kRollbackReasons},
    {22, kI64, "tsn"}, {22, kComponent, "component"}, {22, kMask}, {22, kI32, "rows", 8},
    {23, kI64, "tsn"}, {23, kMask}, {23, kI64, "log_position", 1},
    {30, kArchetype, "archetype"}, {30, kMask}, {30, kU64, "entity", 1}, {30, kI64, "tsn", 2},
    {31, kU64, "entity"}, {31, kMask}, {31, kI32, "cascaded", 1}, {31, kI64, "tsn", 2},
    {36, kArchetype, "archetype"}, {36, kU16, "routing_id"}, {36, kI64, "first_key"}, {36, kI32, "entities"},
    {36, kI64, "tsn"},
    {50, kI32, "page"},
    {51, kI32, "page"},
    {52, kI32, "page"}, {52, kMask}, {52, kI32, "pages", 1},
    {53, kI32, "page"},
    {54, kI32, "pages"},
    {75, kU8, "reason", 0, kSuspensionReasons},
    {80, kI32, "bytes"}, {80, kI32, "frames"}, {80, kI64, "log_position"},
    {81, kI32, "segment"},
    {82, kI64, "log_position"},
    {83, kI64, "log_position"}, {83, kU8, "reason", 0, kCheckpointReasons}, {83, kMask}, {83, kI32, "dirty_pages", 1},
    {243, kU8, "phase", 0, kPhases},
    {245, kSystem, "system"}, {245, kArchetype, "archetype"}, {245, kI32, "entities"}, {245, kI32, "chunks"},
});
// clang-format on

Int128 ReadValue(ByteReader& payload, Type type) {
  switch (type) {
    case kU16:
    case kSystem:
    case kArchetype: return payload.Read<std::uint16_t>();
    case kU32: return payload.Read<std::uint32_t>();
    case kU64: return payload.Read<std::uint64_t>();
    case kI32:
    case kComponent: return payload.Read<std::int32_t>();
    case kI64: return payload.Read<std::int64_t>();
    case kSteps: return Int128{payload.Read<std::int64_t>()} * 100;
    default: return payload.Read<std::uint8_t>();
  }
}

// Empty if it has none.
std::string_view NameOfValue(const Field& field, std::int64_t value, const Header& header) {
  if (field.type < kSystem) return static_cast<std::size_t>(value) < field.choices.size() ? field.choices[value] : "";
  const Names& names = field.type == kSystem      ? header.systems
                       : field.type == kArchetype ? header.archetypes
                                                  : header.components;
  const auto found = names.find(value);
  return found == names.end() ? std::string_view() : found->second;
}

void AppendValue(std::string& out, const Field& field, Int128 value, const Header& header) {
  const auto narrow = static_cast<std::int64_t>(value);
  if (field.type == kBool) {
    out += value != 0 ? "true" : "false";
  } else if (const std::string_view name = NameOfValue(field, narrow, header); !name.empty()) {
    AppendQuoted(out, name);
  } else if (narrow == value) {
    std::array<char, 24> digits{};
    out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), narrow).ptr);
  } else {
    out += JsonWriter().Value(value).text();
  }
}

}  // namespace

void AppendPayload(std::string& args, std::uint8_t kind, ByteReader payload, const Header& header) {
  const auto* field =
      std::partition_point(kFields.begin(), kFields.end(), [kind](const Field& each) { return each.kind < kind; });
  for (unsigned mask = 0; field != kFields.end() && field->kind == kind; ++field) {
    if ((field->mask_bit & ~mask) != 0) continue;
    const Int128 value = ReadValue(payload, field->type);
    if (payload.overran()) return;
    if (field->type == kMask) {
      mask = static_cast<unsigned>(value);
    } else {
      AppendValue(AppendKey(args, field->key), *field, value, header);
    }
  }
}

}  // namespace ludus::trace::typhon
