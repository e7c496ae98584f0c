#include "converters/perfetto/tasks.hpp"

#include <string>

#include "converters/perfetto/message.hpp"
#include "converters/perfetto/schema.hpp"

namespace ludus::trace::perfetto {

Task Task::Parse(std::string_view descriptor, bool is_thread) {
  Task task{.is_thread = is_thread};
  for (Message message(descriptor); message.Next();) {
    if (message.field() == TaskField::kPid) task.pid = static_cast<std::int32_t>(message.Unsigned());
    if (message.field() == (is_thread ? TaskField::kThreadName : TaskField::kProcessName)) task.name = message.Bytes();
    if (!is_thread) continue;
    if (message.field() == TaskField::kTid) task.tid = message.Signed();
    if (message.field() == TaskField::kReferenceTime) task.time_us = message.Signed();
    if (message.field() == TaskField::kReferenceThreadTime) task.thread_time_us = message.Signed();
    if (message.field() == TaskField::kReferenceInstructions) task.instructions = message.Signed();
  }
  return task;
}

TrackId Tasks::Process(std::int64_t pid, std::uint64_t uuid) {
  const TrackId* awaited = awaited_.Find(uuid);
  const std::string label = std::to_string(pid);
  if (awaited != nullptr && trace_.strings[trace_.Key(*awaited).label] == label) return *awaited;
  return OwnerOf(trace_.Process(run_, label), uuid);
}

TrackId Tasks::Thread(TrackId process, std::int64_t tid, std::uint64_t uuid) {
  return OwnerOf(trace_.Thread(process, std::to_string(tid)), uuid);
}

TrackId Tasks::MainThread(TrackId process) {
  if (process == TrackId::kNone) process = Process(0);
  return OwnerOf(trace_.Thread(process, trace_.strings[trace_.Key(process).label]), 0);
}

// Perfetto's SDK describes a thread before its process, so the parent's uuid is the first sign of a reused pid.
TrackId Tasks::AwaitedProcess(std::int64_t pid, std::uint64_t uuid) {
  const TrackId latest = Process(pid);
  if (latest_[trace_.Process(run_, std::to_string(pid))].uuid == 0) return latest;
  const TrackId process = Process(pid, uuid);
  // The parent may never be described, and then this name is the best that is known.
  if (trace_.Info(process).name == StringId::kEmpty) trace_.Info(process).name = trace_.Info(latest).name;
  return awaited_[uuid] = process;
}

TrackId Tasks::OwnerOf(TrackId first, std::uint64_t uuid) {
  Owner& owner = latest_[first];
  if (owner.track == TrackId::kNone) owner.track = first;
  if (uuid == 0) return owner.track;
  if (owner.uuid != 0 && owner.uuid != uuid) {
    TrackKey key = trace_.Key(first);
    // A thread's key starts with the detail of its process.
    key.detail = trace_.strings.Intern(std::string(trace_.strings[key.detail]) + '#' + std::to_string(++owner.count));
    owner.track = trace_.InternTrack(key);
  }
  owner.uuid = uuid;
  return owner.track;
}

}  // namespace ludus::trace::perfetto
