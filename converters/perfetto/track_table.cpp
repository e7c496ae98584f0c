#include "converters/perfetto/track_table.hpp"

#include <cmath>

#include "converters/perfetto/message.hpp"
#include "converters/perfetto/sequence.hpp"
#include "libtrace/base/limits.hpp"
#include "libtrace/model/well_known.hpp"

namespace ludus::trace::perfetto {
namespace {

// Ends the search for a track's process, in a tree that is absurdly deep or is a cycle.
constexpr int kMostAncestors = 64;

template <class Enum>
Enum EnumUpTo(const Message& field, Enum last) {
  Expect(field.Unsigned() <= Index(last), "a track of an unknown kind");
  return static_cast<Enum>(field.Unsigned());
}

}  // namespace

std::uint32_t TrackTable::NumberOf(std::uint64_t uuid) {
  const auto [number, added] = uuids_.Intern(uuid);
  if (added) {
    tracks_.push_back({.described = uuid == 0});  // The track of the whole trace needs no descriptor.
    kUuidLimit.Check(tracks_.size());
  }
  return number;
}

TrackId TrackTable::Known(std::uint64_t uuid, TrackKind kind) const {
  const std::uint32_t number = uuids_.Find(uuid);
  Expect(number < tracks_.size() && trace_.Key(tracks_[number].id).kind == kind, "a reference to a missing track");
  return tracks_[number].id;
}

void TrackTable::Describe(std::string_view descriptor, std::uint64_t offset) {
  std::uint64_t uuid = 0;
  std::uint64_t parent = 0;
  std::string_view name;
  std::optional<std::string_view> process;
  std::optional<std::string_view> thread;
  std::optional<std::string_view> counter;
  std::optional<std::string_view> own;
  for (Message message(descriptor); message.Next();) {
    switch (message.field()) {
      case TrackField::kUuid: uuid = message.Unsigned(); break;
      case TrackField::kParent: parent = message.Unsigned(); break;
      case TrackField::kName:
      case TrackField::kStaticName:
      case TrackField::kAtraceName: name = message.Bytes(); break;
      case TrackField::kProcess: process = message.Bytes(); break;
      case TrackField::kThread: thread = message.Bytes(); break;
      case TrackField::kCounter: counter = message.Bytes(); break;
      case kOwnField: own = message.Bytes(); break;
      default: break;
    }
  }
  const std::uint32_t number = NumberOf(uuid);
  if (own) return DescribeOwn(number, *own, offset);
  Track& track = tracks_[number];
  if (track.name == StringId::kEmpty) track.name = InternName(trace_, name, offset);
  if (thread || process) {
    const TrackId task = DescribeTask(thread ? *thread : *process, thread.has_value(), track.name, offset);
    if (track.id == TrackId::kNone) track.id = task;
  } else if (counter && track.id == TrackId::kNone) {
    DescribeCounter(number, *counter, offset);
  }
  if (parent != 0) track.parent = parent;
  track.described = true;
}

TrackId TrackTable::DescribeTask(std::string_view task, bool is_thread, StringId track_name, std::uint64_t offset) {
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  StringId name{};
  for (Message message(task); message.Next();) {
    if (message.field() == TaskField::kPid) pid = static_cast<std::int32_t>(message.Unsigned());
    if (message.field() == TaskField::kTid && is_thread) tid = message.Signed();
    if (message.field() == (is_thread ? TaskField::kThreadName : TaskField::kProcessName))
      name = InternName(trace_, message.Bytes(), offset);
  }
  TrackId track = trace_.Process(run_, std::to_string(pid));
  if (is_thread) track = trace_.Thread(track, std::to_string(tid));
  StringId& known = trace_.Info(track).name;
  known = name != StringId::kEmpty ? name : known != StringId::kEmpty ? known : track_name;
  return track;
}

void TrackTable::DescribeCounter(std::uint32_t number, std::string_view counter, std::uint64_t offset) {
  Counter& known = counters_[number];
  kTrackLimit.Check(counters_.size());
  for (Message message(counter); message.Next();) {
    switch (message.field()) {
      case CounterField::kBuiltin:
        if (message.Unsigned() <= Index(Builtin::kThreadInstructions)) known.builtin = Builtin(message.Unsigned());
        break;
      case CounterField::kUnit:
        if (message.Bool() && message.Unsigned() < std::size(kUnitNames))
          known.unit = trace_.strings.Intern(kUnitNames[message.Unsigned()]);
        break;
      case CounterField::kUnitName: known.unit = InternName(trace_, message.Bytes(), offset); break;
      case CounterField::kMultiplier: known.multiplier = message.Bool() ? message.Signed() : 1; break;
      case CounterField::kIncremental: known.incremental = message.Bool(); break;
      default: break;
    }
  }
  tracks_[number].is_counter = true;
}

void TrackTable::DescribeOwn(std::uint32_t number, std::string_view own, std::uint64_t offset) {
  TrackKey key{.run = run_};
  TrackInfo info;
  for (Message message(own); message.Next();) {
    const auto text = [&] { return InternName(trace_, message.Bytes(), offset); };
    switch (message.field()) {
      case OwnTrackField::kKind: key.kind = EnumUpTo(message, TrackKind::kCounter); break;
      case OwnTrackField::kProcess: key.parent = Known(message.Unsigned(), TrackKind::kProcess); break;
      case OwnTrackField::kLabel: key.label = text(); break;
      case OwnTrackField::kGroup: key.group = text(); break;
      case OwnTrackField::kDetail: key.detail = text(); break;
      case OwnTrackField::kOrigin: key.origin = text(); break;
      case OwnTrackField::kName: info.name = text(); break;
      case OwnTrackField::kUnit: info.unit = text(); break;
      case OwnTrackField::kCapacity: info.capacity = text(); break;
      case OwnTrackField::kBehaviour: info.behaviour = EnumUpTo(message, Behaviour::kPerFrame); break;
      case OwnTrackField::kRole: info.role = EnumUpTo(message, Role::kTotalsLane); break;
      default: break;
    }
  }
  const bool is_root = key.parent == TrackId::kNone;
  Expect(key.kind != TrackKind::kNone && (key.IsAsync() || is_root == (key.kind == TrackKind::kProcess)),
         "an impossible track");
  Track& track = tracks_[number];
  track.id = trace_.InternTrack(key);
  track.thread = TrackId::kNone;  // The uuid may have stood for another track until now.
  track.described = true;
  track.is_counter = key.kind == TrackKind::kCounter;
  trace_.Info(track.id) = info;
}

TrackId TrackTable::MainThread(TrackId process) {
  if (process == TrackId::kNone) process = trace_.Process(run_, "0");
  return trace_.Thread(process, trace_.strings[trace_.Key(process).label]);
}

bool TrackTable::Resolve(std::uint32_t number, StringId category, bool run_is_over) {
  Track& track = tracks_[number];
  if (track.id != TrackId::kNone) {
    if (track.thread == TrackId::kNone) {
      const bool is_thread = trace_.Key(track.id).kind == TrackKind::kThread;
      track.thread = is_thread ? track.id : MainThread(trace_.ProcessOf(track.id));
    }
    return true;
  }
  if (!track.described && !run_is_over) return false;
  TrackId task{};
  std::uint64_t above = track.parent;
  for (int count = 0; above != 0 && task == TrackId::kNone && count < kMostAncestors; ++count) {
    const std::uint32_t ancestor = uuids_.Find(above);
    if (ancestor >= tracks_.size() || !tracks_[ancestor].described) {
      if (!run_is_over) return false;
      break;
    }
    const TrackKind kind = trace_.Key(tracks_[ancestor].id).kind;
    if (kind == TrackKind::kThread || kind == TrackKind::kProcess) task = tracks_[ancestor].id;
    above = tracks_[ancestor].parent;
  }
  const bool on_thread = trace_.Key(task).kind == TrackKind::kThread;
  track.thread = on_thread ? task : MainThread(task);
  if (!track.is_counter) {
    track.id = trace_.InternTrack({.kind = TrackKind::kAsync,
                                   .parent = trace_.ProcessOf(task),
                                   .label = track.name,
                                   .group = category,
                                   .run = run_});
    trace_.Info(track.id).name = track.name;
    return true;
  }
  const Counter& counter = counters_[number];
  const std::string_view name = track.name != StringId::kEmpty                    ? trace_.strings[track.name]
                                : counter.builtin == Builtin::kThreadTime         ? "thread_time"
                                : counter.builtin == Builtin::kThreadInstructions ? "thread_instruction_count"
                                                                                  : kNoName;
  track.id = trace_.Series(trace_.ProcessOf(track.thread), name, "value",
                           on_thread ? trace_.strings[trace_.Key(task).label] : "");
  DescribeByName(trace_, track.id);
  if (counter.unit != StringId::kEmpty) trace_.Info(track.id).unit = counter.unit;
  return true;
}

TrackTable::Builtin TrackTable::BuiltinOf(std::uint32_t number) const {
  const Counter* counter = counters_.Find(number);
  return counter != nullptr ? counter->builtin : Builtin::kNone;
}

std::optional<Number> TrackTable::Value(std::uint32_t number, Number written, std::uint64_t epoch) {
  if (written.IsReal() && !std::isfinite(written.Approximate())) return std::nullopt;
  if (counters_.Find(number) == nullptr) return written;
  Counter& counter = counters_[number];
  if (counter.incremental) {
    if (std::exchange(counter.epoch, epoch) != epoch) counter.sum = {};
    written = counter.sum = counter.sum + written;
  }
  if (!written.IsReal()) return Number::Nearest(written.Integer() * counter.multiplier);
  const double value = written.Approximate() * static_cast<double>(counter.multiplier);
  return std::isfinite(value) ? std::optional(Number::Real(value)) : std::nullopt;
}

}  // namespace ludus::trace::perfetto
