#include "converters/typhon/threads.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "converters/typhon/container.hpp"

namespace ludus::trace::typhon {

void Threads::AddHolder(std::uint8_t slot, std::int64_t since) {
  std::vector<Holder>& holders = slots_[slot];
  const std::string label = holders.empty() ? std::to_string(slot) : fmt::format("{}.{}", slot, holders.size() + 1);
  const TrackId track = trace_.Thread(process_, label);
  trace_.Info(track).name = trace_.strings.Intern(fmt::format("slot {}", label));
  holders.push_back({track, holders.empty() ? since : std::max(since, holders.back().since)});
}

TrackId Threads::At(std::uint8_t slot, std::int64_t time) {
  Current(slot);
  const std::vector<Holder>& holders = slots_[slot];
  const auto later =
      std::partition_point(holders.begin(), holders.end(), [time](const Holder& each) { return each.since <= time; });
  return std::prev(later)->track;
}

void Threads::Announce(std::uint8_t slot, std::int64_t time, ByteReader payload) {
  constexpr std::array<std::string_view, 3> kRoles{"main thread", "worker", "pool thread"};
  const auto id = payload.Read<std::int32_t>();
  if (payload.overran()) return;
  std::string name = ReadText<std::uint16_t>(payload);
  const auto role = payload.Read<std::uint8_t>();
  if (name.empty())
    name = fmt::format("{} {}", role < kRoles.size() && !payload.overran() ? kRoles[role] : "thread", id);

  Current(slot);
  if (slots_[slot].back().id.value_or(id) != id) AddHolder(slot, time);
  Holder& holder = slots_[slot].back();
  holder.id = id;
  trace_.Info(holder.track).name = trace_.strings.Intern(name);
}

}  // namespace ludus::trace::typhon
