#include "converters/perfetto/lanes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "converters/perfetto/interner.hpp"
#include "libtrace/base/limits.hpp"

namespace ludus::trace::perfetto {

// Perfetto drops what would be the 513th level of a track. The last level is left for instants.
bool Lanes::Lane::IsFull() const { return depth + unfinished >= 511; }

// A slice that never ends would take the end of one around it.
bool Lanes::Lane::Nests(const Event& slice) const {
  return depth == 0 || (slice.kind != Kind::kUnfinished && slice.End() <= end);
}

std::uint64_t Lanes::Own(TrackId track) {  // NOLINT(misc-no-recursion): only as far as its process
  if (const std::uint32_t uuid = GrowTo(own_, Index(track)); uuid != 0) return uuid;
  const std::uint32_t uuid = Add({.track = track});
  return own_[Index(track)] = uuid;
}

std::uint64_t Lanes::ForMoment(const Event& event) {
  if (!trace_.Key(event.track).IsAsync()) return Own(event.track);
  const auto operation = operations_.find({Index(event.track), event.id});
  return operation != operations_.end() ? operation->second : IdleLane(event.track, Use::kOverlaps);
}

std::uint64_t Lanes::Begin(const Event& slice, bool& plain) {
  const std::uint32_t uuid = LaneFor(slice);
  Lane& lane = Numbered(uuid);
  plain = plain && lane.use == Use::kOwn;
  if (slice.kind == Kind::kUnfinished) {
    ++lane.unfinished;
    return uuid;
  }
  open_.push({slice.End(), begun_++, std::exchange(lane.end, slice.End()), uuid, !plain});
  ++lane.depth;
  kOpenSpanLimit.Check(open_.size());
  return uuid;
}

std::uint32_t Lanes::LaneFor(const Event& slice) {
  if (slice.kind == Kind::kFrame) return Borrow(slice.track, Use::kFrames);
  if (trace_.Key(slice.track).IsAsync()) return Continue(slice, slice.id, Use::kOverlaps);
  const auto own = static_cast<std::uint32_t>(Own(slice.track));
  if (!Numbered(own).Nests(slice)) return Borrow(slice.track, Use::kOverlaps);
  return Numbered(own).IsFull() ? Continue(slice, 0, Use::kDeep) : own;
}

// The lane that the operation is on, or a new one for it if the slice does not fit there.
std::uint32_t Lanes::Continue(const Event& slice, std::uint64_t operation, Use use) {
  std::uint32_t& uuid = operations_[{Index(slice.track), operation}];
  if (uuid == 0 || !Numbered(uuid).Nests(slice) || Numbered(uuid).IsFull()) {
    uuid = Borrow(slice.track, use);
    Numbered(uuid).operation = operation;
  }
  return uuid;
}

std::uint32_t Lanes::Borrow(TrackId track, Use use) {
  const std::uint32_t uuid = IdleLane(track, use);
  IdleLanes(track, use).pop_back();
  return uuid;
}

std::optional<Lanes::End> Lanes::TakeEnd(std::int64_t until) {
  if (open_.empty() || open_.top().end > until) return std::nullopt;
  const Open open = open_.top();
  open_.pop();
  Lane& lane = Numbered(open.uuid);
  lane.end = open.outer_end;
  if (--lane.depth == 0 && lane.use != Use::kOwn && lane.unfinished == 0) {
    IdleLanes(lane.track, lane.use).push_back(open.uuid);
    const auto operation = operations_.find({Index(lane.track), lane.operation});
    if (operation != operations_.end() && operation->second == open.uuid) operations_.erase(operation);
  }
  return End{open.end, open.uuid, open.whole};
}

std::uint32_t Lanes::IdleLane(TrackId track, Use use) {
  if (IdleLanes(track, use).empty()) {
    const std::uint32_t uuid = Add({.track = track, .use = use});
    IdleLanes(track, use).push_back(uuid);
  }
  return IdleLanes(track, use).back();
}

std::uint32_t Lanes::Add(const Lane& lane) {  // NOLINT(misc-no-recursion)
  const TrackId parent = trace_.Key(lane.track).parent;
  const std::uint64_t process = parent != TrackId::kNone ? Own(parent) : 0;
  const bool beside_own = lane.use != Use::kOwn && !trace_.Key(lane.track).IsAsync();
  const std::uint64_t above =
      !beside_own ? process : Own(lane.use == Use::kFrames ? trace_.ProcessOf(lane.track) : lane.track);
  lanes_.push_back(lane);
  kUuidLimit.Check(lanes_.size());
  const auto uuid = static_cast<std::uint32_t>(lanes_.size());

  protozero::pbf_writer file(out_);
  protozero::pbf_writer packet(file, kPacketField);
  packet.add_uint32(PacketField::kSequence, kWrittenSequence);
  protozero::pbf_writer descriptor(packet, PacketField::kTrack);
  descriptor.add_uint64(TrackField::kUuid, uuid);
  DescribeForViewers(descriptor, lane, above);
  DescribeExactly(descriptor, lane.track, process);
  return uuid;
}

void Lanes::DescribeForViewers(protozero::pbf_writer& descriptor, const Lane& lane, std::uint64_t parent) {
  const TrackKey& key = trace_.Key(lane.track);
  const TrackInfo& info = trace_.Info(lane.track);
  const bool is_task =
      key.kind == TrackKind::kProcess || (key.kind == TrackKind::kThread && info.role != Role::kGpuLane);
  if (is_task && lane.use == Use::kOwn) return DescribeTask(descriptor, lane.track);
  if (parent != 0) descriptor.add_uint64(TrackField::kParent, parent);
  std::string name = lane.use == Use::kFrames ? "Frames" : trace_.TrackName(lane.track);
  if (lane.use == Use::kOverlaps && !key.IsAsync()) name += " (overlapping)";
  if (lane.use == Use::kDeep) name += " (deeper)";
  descriptor.add_string(TrackField::kName, name);
  if (key.kind != TrackKind::kCounter) return;
  std::string counter;  // Built apart, since protozero leaves out a nested message that is empty.
  const std::string_view unit = trace_.strings[info.unit];
  const auto* const known = std::find(std::begin(kUnitNames), std::end(kUnitNames), unit);
  if (known == std::end(kUnitNames)) {
    protozero::pbf_writer(counter).add_string(CounterField::kUnitName, Viewed(unit));
  } else if (!unit.empty()) {
    protozero::pbf_writer(counter).add_int64(CounterField::kUnit, known - std::begin(kUnitNames));
  }
  descriptor.add_message(TrackField::kCounter, counter);
}

// A task that cannot keep its number has it in its name.
void Lanes::DescribeTask(protozero::pbf_writer& descriptor, TrackId track) {
  const TrackKey& key = trace_.Key(track);
  const bool is_thread = key.kind == TrackKind::kThread;
  const std::int32_t number = Claim(is_thread ? taken_tids_ : taken_pids_, track);
  if (!is_thread) pids_[track] = number;
  const bool named = trace_.Info(track).name != StringId::kEmpty || std::to_string(number) != trace_.strings[key.label];
  std::string name = named ? trace_.TrackName(track) : "";
  if (!is_thread && key.origin != StringId::kEmpty) {
    name = fmt::format("{} ({})", trace_.TrackName(track), trace_.strings[key.origin]);
  } else if (!is_thread && key.run > 0) {
    name = fmt::format("{} (run {})", trace_.TrackName(track), key.run + 1);
  }
  protozero::pbf_writer task(descriptor, is_thread ? TrackField::kThread : TrackField::kProcess);
  task.add_int32(TaskField::kPid, pids_[trace_.ProcessOf(track)]);
  if (is_thread) task.add_int32(TaskField::kTid, number);
  if (!name.empty()) task.add_string(is_thread ? TaskField::kThreadName : TaskField::kProcessName, name);
}

std::int32_t Lanes::Claim(DenseIndex<std::int32_t>& taken, TrackId track) {
  const std::string_view label = trace_.strings[trace_.Key(track).label];
  const std::int64_t own = ParseScaled(label, 0).value_or(0);
  auto number = static_cast<std::int32_t>(own >= 1 && own <= INT32_MAX && std::to_string(own) == label ? own : 0);
  while (number == 0 || !taken.Intern(number).added) number = next_fresh_++;
  return number;
}

void Lanes::DescribeExactly(protozero::pbf_writer& descriptor, TrackId track, std::uint64_t process) const {
  const TrackKey& key = trace_.Key(track);
  const TrackInfo& info = trace_.Info(track);
  protozero::pbf_writer own(descriptor, kOwnField);
  const auto number = [&](std::uint32_t field, std::uint64_t value) {
    if (value != 0) own.add_uint64(field, value);
  };
  const auto text = [&](std::uint32_t field, StringId value) {
    if (value != StringId::kEmpty) own.add_string(field, Viewed(trace_.strings[value]));
  };
  number(OwnTrackField::kKind, Index(key.kind));
  number(OwnTrackField::kProcess, process);
  text(OwnTrackField::kLabel, key.label);
  text(OwnTrackField::kGroup, key.group);
  text(OwnTrackField::kDetail, key.detail);
  text(OwnTrackField::kOrigin, key.origin);
  text(OwnTrackField::kName, info.name);
  text(OwnTrackField::kUnit, info.unit);
  text(OwnTrackField::kCapacity, info.capacity);
  number(OwnTrackField::kBehaviour, Index(info.behaviour));
  number(OwnTrackField::kRole, Index(info.role));
}

}  // namespace ludus::trace::perfetto
