#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/model/event.hpp"

namespace ludus::trace::perfetto {

// The part of a TrackEvent that says what Chrome JSON would have said. These throw Malformed.
struct LegacyEvent {
  std::uint64_t name_iid = 0;
  char phase = 0;
  std::int64_t duration_us = 0;
  std::optional<std::int64_t> thread_duration_us{};
  std::optional<std::int64_t> instruction_delta{};
  std::uint64_t id = 0;
  bool id_is_local = false;
  std::uint64_t scope_hash = 0;
  std::uint64_t bind_id = 0;
  std::uint64_t flow_direction = 0;
  bool binds_to_enclosing = false;
  std::uint64_t instant_scope = 0;
  // Of the thread that the event is about, if another wrote it.
  std::optional<std::int32_t> pid{};
  std::optional<std::int32_t> tid{};

  static LegacyEvent Parse(std::string_view bytes);
  // Gives the event its meaning, and appends to its fields. False for a phase that is not read.
  bool Apply(Event& event, std::string& fields) const;
};

// Appends to a list of JSON members.
void AppendField(std::string& fields, std::string_view key, std::string_view json);

}  // namespace ludus::trace::perfetto
