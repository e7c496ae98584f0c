#include "libtrace/record/stacks/record_reader.hpp"

#include <algorithm>

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/namespaces.hpp"

namespace ludus::trace::stacks {
namespace {

// What may wait while a large file's debug information is read.
constexpr std::size_t kMostPlacesWaiting = 8U << 20U;

std::string NextText(ByteReader& fields) {
  std::string text;
  for (char letter = 0; (letter = fields.Read<char>()) != '\0';) text += letter;
  return text;
}

struct TaskFields {
  int pid, parent_pid, tid, parent_tid;
};

}  // namespace

RecordReader::RecordReader(const perf_event_attr& event)
    : event_(event),
      clock_offset_ns_(MonotonicOffsetNs("self")),
      clock_to_unix_ns_(-ClockNs() + ClockNs(CLOCK_REALTIME)) {}

std::int64_t RecordReader::TimeOf(std::string_view record) const {
  constexpr std::size_t kTimeInSample = 24;
  ByteReader fields(record);
  const bool is_sample = fields.Read<perf_event_header>().type == PERF_RECORD_SAMPLE;
  ByteReader time(record.substr(is_sample ? kTimeInSample : record.size() - sizeof(std::int64_t)));
  return time.Read<std::int64_t>() + clock_offset_ns_;
}

void RecordReader::Read(std::string_view record) {
  ByteReader fields(record);
  const auto header = fields.Read<perf_event_header>();
  if (header.type == PERF_RECORD_SAMPLE) {
    ReadSample(fields, (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER);
  } else if (header.type == PERF_RECORD_MMAP2) {
    ReadMapping(fields, TimeOf(record) + clock_to_unix_ns_);
  } else if (header.type == PERF_RECORD_COMM) {
    const auto [pid, tid] = fields.Read<std::array<int, 2>>();
    if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) processes_.Exec(pid);
    processes_[pid].threads[tid] = {NextText(fields)};
  } else if (header.type == PERF_RECORD_FORK) {
    const auto task = fields.Read<TaskFields>();
    processes_.Fork(task.parent_pid, task.parent_tid, task.pid, task.tid, TimeOf(record) + clock_to_unix_ns_);
  } else if (header.type == PERF_RECORD_EXIT) {
    const auto task = fields.Read<TaskFields>();
    processes_.Exit(task.pid, task.tid);
  } else if (header.type == PERF_RECORD_LOST) {
    gatherer_.batch().lost += fields.Read<std::array<std::uint64_t, 2>>()[1];
  } else if (header.type == PERF_RECORD_THROTTLE) {
    ++gatherer_.batch().throttled;
  }
}

void RecordReader::ReadMapping(ByteReader& fields, std::int64_t unix_ns) {
  const int pid = fields.Read<std::array<int, 2>>()[0];
  const auto [start, size, offset, device, inode, generation, protection] = fields.Read<std::array<std::uint64_t, 7>>();
  processes_.Map(pid, {start, start + size, offset, inode, NextText(fields), unix_ns});
}

void RecordReader::ReadSample(ByteReader& fields, bool in_kernel) {
  const auto address = fields.Read<std::uint64_t>();
  const auto [pid, tid] = fields.Read<std::array<int, 2>>();
  const auto time = fields.Read<std::int64_t>() + clock_offset_ns_;
  if (!HasRoom()) return;
  Process& process = processes_[pid];
  Process::Thread& thread = process.threads[tid];
  places_.clear();
  if (in_kernel) places_.push_back(&kernel_.PlaceAt(address, false));
  const bool has_chain = (event_.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  Unwound ending = has_chain ? FollowChain(fields, pid, process) : UnwindSample(fields, pid, process);
  // In the midst of exec or exit, a thread has no program.
  if (in_kernel && places_.size() == 1) ending = Unwound::kOutermost;
  StackBatch::Sample sample{time, pid, tid, ending};
  if (!std::exchange(thread.announced, true)) sample.thread_name = thread.name;
  gatherer_.Add(std::move(sample), places_);
}

bool RecordReader::HasRoom() {
  StackBatch& batch = gatherer_.batch();
  const bool has_room = batch.places.size() <= kMostPlacesWaiting;
  if (!has_room) ++batch.dropped;
  return has_room;
}

HeldStack RecordReader::UnwindBlocked(int pid, const Registers& registers, const StackCopy& stack,
                                      const FramePointerFinder& finder) {
  places_.clear();
  Process* const process = processes_.Find(pid);
  const Unwound ending =
      process != nullptr ? Unwind(processes_, pid, *process, registers, stack, places_, finder) : Unwound::kUnknown;
  // Where a call leaves its return address in a register, not knowing that one looks like the end of the stack.
  HeldStack held{places_, places_.size() > 1 ? ending : Unwound::kUnknown};
  for (const Place* place : places_) {
    if (held.modules.empty() || held.modules.back().get() != &place->module)
      held.modules.push_back(place->module.shared_from_this());
  }
  return held;
}

void RecordReader::Add(StackBatch::Sample sample, const HeldStack& stack) {
  if (!HasRoom()) return;
  gatherer_.Add(std::move(sample), stack.places);
  std::ranges::copy(stack.modules, std::back_inserter(gatherer_.batch().borrowed));
}

// Where a chain of frame pointers leaves the code, there is no telling whether it ended or broke.
Unwound RecordReader::FollowChain(ByteReader& fields, int pid, Process& process) {
  std::uint64_t depth = 0;
  for (auto left = fields.Read<std::uint64_t>(); left > 0; --left) {
    const auto address = fields.Read<std::uint64_t>();
    if (address >= PERF_CONTEXT_MAX) continue;
    Place* const place = processes_.PlaceAt(pid, process, (address & kCodeAddressMask) - (depth > 0 ? 1 : 0), false);
    if (place == nullptr) break;
    places_.push_back(place);
    ++depth;
  }
  return depth == 0 ? Unwound::kUnknown : depth >= event_.sample_max_stack ? Unwound::kCutShort : Unwound::kOutermost;
}

Unwound RecordReader::UnwindSample(ByteReader& fields, int pid, Process& process) {
  const auto abi = fields.Read<std::uint64_t>();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return Unwound::kUnknown;
  Registers registers{};
  for (const std::uint8_t which : kSampledRegisters) registers[which] = fields.Read<std::uint64_t>();
  const std::string_view room = fields.Bytes(fields.Read<std::uint64_t>());
  const StackCopy stack{registers[kStackPointer], room.substr(0, room.empty() ? 0 : fields.Read<std::uint64_t>())};
  if (abi == PERF_SAMPLE_REGS_ABI_64) return Unwind(processes_, pid, process, registers, stack, places_);
  if (Place* const place = processes_.PlaceAt(pid, process, registers[kProgramCounter], true)) places_.push_back(place);
  return Unwound::kUnknown;
}

}  // namespace ludus::trace::stacks
