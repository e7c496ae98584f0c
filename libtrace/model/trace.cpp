#include "libtrace/model/trace.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/base/limits.hpp"
#include "libtrace/model/tasks.hpp"

namespace ludus::trace {
namespace {

constexpr std::array<std::string_view, 4> kBehaviours{"level", "cumulative", "capacity", "per_frame"};
constexpr std::array<std::string_view, 8> kRoles{"",
                                                 "gpu_lane",
                                                 "gpu_pass_time",
                                                 "gpu_frame_time",
                                                 "totals_lane",
                                                 "thread_states",
                                                 "process_lane",
                                                 "benchmark_lane"};

template <class Enum, class Names>
Enum Named(const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? Enum{} : static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view ToString(Behaviour behaviour) { return kBehaviours.at(Index(behaviour)); }
std::string_view ToString(Role role) { return kRoles.at(Index(role)); }
Behaviour BehaviourNamed(std::string_view name) { return Named<Behaviour>(kBehaviours, name); }
Role RoleNamed(std::string_view name) { return Named<Role>(kRoles, name); }

Trace::Trace() : track_infos_(1), stack_frames_(1) { track_keys_.Intern({}); }

TrackId Trace::InternTrack(const TrackKey& key) {
  const auto [index, added] = track_keys_.Intern(key);
  if (added) {
    // Few formats can describe an async track, but all keep its category.
    const bool has_states = key.kind == TrackKind::kAsync && strings[key.group] == kThreadStatesCategory;
    track_infos_.push_back({.role = has_states ? Role::kThreadStates : Role::kNone});
    GrowTo(tracks_by_run_, key.run).push_back(TrackId{index});
    kTrackLimit.Check(index);
  }
  return TrackId{index};
}

TrackId Trace::Process(std::uint32_t run, std::string_view pid) {
  return InternTrack({.kind = TrackKind::kProcess, .label = strings.Intern(pid), .run = run});
}

TrackId Trace::Thread(TrackId process, std::string_view tid) {
  TrackKey key = Key(process);
  key.kind = TrackKind::kThread;
  key.parent = process;
  key.label = strings.Intern(tid);
  return InternTrack(key);
}

TrackId Trace::Series(TrackId process, std::string_view name, std::string_view key, std::string_view id) {
  return InternTrack({.kind = TrackKind::kCounter,
                      .parent = process,
                      .label = strings.Intern(key),
                      .group = strings.Intern(name),
                      .detail = strings.Intern(id),
                      .origin = Key(process).origin,
                      .run = Key(process).run});
}

const std::vector<TrackId>& Trace::TracksOfRun(std::uint32_t run) const {
  static const std::vector<TrackId> none;
  return run < tracks_by_run_.size() ? tracks_by_run_[run] : none;
}

TrackId Trace::ProcessOf(TrackId track) const {
  return Key(track).kind == TrackKind::kProcess ? track : Key(track).parent;
}

std::string Trace::TrackName(TrackId track) const {
  const TrackKey& key = Key(track);
  const std::string_view label = strings[key.label];
  const std::string_view group = strings[key.group];
  if (key.kind == TrackKind::kCounter) {
    std::string name(group);
    if (key.detail != StringId::kEmpty) name += fmt::format("[{}]", strings[key.detail]);
    return label == "value" ? name : fmt::format("{}.{}", name, label);
  }
  if (Info(track).name != StringId::kEmpty) return std::string(strings[Info(track).name]);
  if (key.IsAsync()) return group.empty() ? "async" : fmt::format("async {}", group);
  if (key.kind == TrackKind::kThread) return fmt::format("{}/{}", strings[Key(key.parent).label], label);
  return std::string(label);
}

StackId Trace::InternStack(const StackFrame& frame) {
  StackId& id = stack_ids_[frame];
  if (id == StackId::kNone) {
    id = ReserveStack();
    Frame(id) = frame;
  }
  return id;
}

StackId Trace::ReserveStack() {
  kStackLimit.Check(stack_frames_.size() + 1);
  stack_frames_.emplace_back();
  return static_cast<StackId>(stack_frames_.size() - 1);
}

std::uint64_t Trace::UniqueId(const Event& event) const {
  const TrackKey& key = Key(event.track);
  if (key.origin == StringId::kEmpty && key.run == 0) return event.id;
  return event.id ^ HashWords(HashText(strings[key.origin]), key.run);
}

Run& Trace::EnsureRun(std::uint32_t index) {
  kRunLimit.Check(std::size_t{index} + 1);
  if (index >= runs.size()) runs.resize(std::size_t{index} + 1);
  return runs[index];
}

}  // namespace ludus::trace
