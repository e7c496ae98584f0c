#include "converters/perfetto/track_table.hpp"

#include <algorithm>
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

std::uint32_t TrackTable::NumberOf(const Name& name) {
  const auto [number, added] = names_.Intern(name);
  if (added) {
    // The track of the whole trace needs no descriptor, and nor does a thread that is known by its numbers.
    tracks_.push_back({.id = static_cast<TrackId>(name.thread), .described = name.uuid == 0});
    kUuidLimit.Check(tracks_.size());
  }
  return number;
}

TrackId TrackTable::Known(std::uint64_t uuid, TrackKind kind) const {
  const std::uint32_t number = names_.Find({.uuid = uuid});
  Expect(number < tracks_.size() && trace_.Key(tracks_[number].id).kind == kind, "a reference to a missing track");
  return tracks_[number].id;
}

std::optional<TrackTable::DescribedThread> TrackTable::Describe(std::string_view descriptor, std::uint64_t offset) {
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
  if (own) {
    DescribeOwn(number, *own, offset);
    return std::nullopt;
  }
  Track& track = tracks_[number];
  if (track.name == StringId::kEmpty) track.name = InternName(trace_, name, offset);
  if (parent != 0) track.parent = parent;
  std::optional<DescribedThread> described;
  if (thread) {
    const Task task = Task::Parse(*thread, true);
    described = {DescribeTask(number, task, offset), task};
  } else if (process) {
    DescribeTask(number, Task::Parse(*process, false), offset);
  } else if (counter && track.id == TrackId::kNone) {
    DescribeCounter(number, *counter, offset);
  }
  track.described = true;
  return described;
}

TrackId TrackTable::Describe(const Task& task, std::uint64_t offset) {
  const TrackId process = tasks_.Process(task.pid);
  const TrackId id = task.is_thread ? tasks_.Thread(process, task.tid) : process;
  if (!task.name.empty()) trace_.Info(id).name = InternName(trace_, task.name, offset);
  return id;
}

TrackId TrackTable::DescribeTask(std::uint32_t number, const Task& task, std::uint64_t offset) {
  Track& track = tracks_[number];
  if (track.id == TrackId::kNone) {
    track.id = task.is_thread ? tasks_.Thread(ProcessUnder(track.parent, task.pid), task.tid, Uuid(number))
                              : tasks_.Process(task.pid, Uuid(number));
  }
  // A uuid keeps its first meaning. A descriptor that gives it another only names its own task.
  const TrackKey key = trace_.Key(track.id);
  if (key.kind != (task.is_thread ? TrackKind::kThread : TrackKind::kProcess) ||
      trace_.strings[key.label] != std::to_string(task.is_thread ? task.tid : task.pid))
    return Describe(task, offset);
  StringId& name = trace_.Info(track.id).name;
  if (!task.name.empty()) name = InternName(trace_, task.name, offset);
  if (name == StringId::kEmpty) name = track.name;
  return track.id;
}

TrackId TrackTable::ProcessUnder(std::uint64_t parent, std::int64_t pid) {
  if (parent == 0) return tasks_.Process(pid);
  const std::uint32_t number = names_.Find({.uuid = parent});
  if (number >= tracks_.size() || !tracks_[number].described) return tasks_.AwaitedProcess(pid, parent);
  const TrackKey& key = trace_.Key(tracks_[number].id);
  const bool is_its_process = key.kind == TrackKind::kProcess && trace_.strings[key.label] == std::to_string(pid);
  return is_its_process ? tracks_[number].id : tasks_.Process(pid);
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
      case CounterField::kMultiplier: known.multiplier = std::max<std::int64_t>(message.Signed(), 1); break;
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
      case OwnTrackField::kRole: info.role = EnumUpTo(message, Role::kLast); break;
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

bool TrackTable::Resolve(std::uint32_t number, StringId category, bool run_is_over) {
  Track& track = tracks_[number];
  if (track.id != TrackId::kNone) {
    if (track.thread == TrackId::kNone) {
      const bool is_thread = trace_.Key(track.id).kind == TrackKind::kThread;
      track.thread = is_thread ? track.id : tasks_.MainThread(trace_.ProcessOf(track.id));
    }
    return true;
  }
  if (!track.described && !run_is_over) return false;
  TrackId task{};
  std::uint64_t above = track.parent;
  for (int count = 0; above != 0 && task == TrackId::kNone && count < kMostAncestors; ++count) {
    const std::uint32_t ancestor = names_.Find({.uuid = above});
    if (ancestor >= tracks_.size() || !tracks_[ancestor].described) {
      if (!run_is_over) return false;
      break;
    }
    const TrackKind kind = trace_.Key(tracks_[ancestor].id).kind;
    if (kind == TrackKind::kThread || kind == TrackKind::kProcess) task = tracks_[ancestor].id;
    above = tracks_[ancestor].parent;
  }
  const bool on_thread = trace_.Key(task).kind == TrackKind::kThread;
  track.thread = on_thread ? task : tasks_.MainThread(task);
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

bool TrackTable::IsIncremental(std::uint32_t number) const {
  const Counter* counter = counters_.Find(number);
  return counter != nullptr && counter->incremental;
}

std::optional<Number> TrackTable::Scaled(std::uint32_t number, Number value) const {
  const Counter* counter = counters_.Find(number);
  const std::int64_t multiplier = counter != nullptr ? counter->multiplier : 1;
  if (!value.IsReal()) return Number::Nearest(value.Integer() * multiplier);
  const double scaled = value.Approximate() * static_cast<double>(multiplier);
  return std::isfinite(scaled) ? std::optional(Number::Real(scaled)) : std::nullopt;
}

}  // namespace ludus::trace::perfetto
