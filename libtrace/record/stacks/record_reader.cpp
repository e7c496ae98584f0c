#include "libtrace/record/stacks/record_reader.hpp"

#include "libtrace/io/clock.hpp"
#include "libtrace/record/process/namespaces.hpp"

namespace ludus::trace::stacks {
namespace {

constexpr std::size_t kDeepestStack = 8192;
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
    stack_batch_.lost += fields.Read<std::array<std::uint64_t, 2>>()[1];
  } else if (header.type == PERF_RECORD_THROTTLE) {
    ++stack_batch_.throttled;
  }
}

StackBatch RecordReader::Take() {
  ++batch_number_;
  stack_batch_.retired = processes_.TakeRetired();
  return std::exchange(stack_batch_, {});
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
  if (stack_batch_.places.size() > kMostPlacesWaiting) {
    ++stack_batch_.dropped;
    return;
  }
  Process& process = processes_[pid];
  Process::Thread& thread = process.threads[tid];
  const std::size_t first = stack_batch_.places.size();
  if (in_kernel) Add(kernel_.PlaceAt(address, false));
  const bool has_chain = (event_.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
  const std::size_t first_in_program = stack_batch_.places.size();
  Unwound ending = has_chain ? FollowChain(fields, pid, process) : Unwind(fields, pid, process);
  // In the midst of exec or exit, a thread has no program.
  if (in_kernel && stack_batch_.places.size() == first_in_program) ending = Unwound::kOutermost;
  stack_batch_.samples.push_back({time, pid, tid, first, stack_batch_.places.size(), ending,
                                  std::exchange(thread.announced, true) ? std::nullopt : std::optional(thread.name)});
}

// Where a chain of frame pointers leaves the code, there is no telling whether it ended or broke.
Unwound RecordReader::FollowChain(ByteReader& fields, int pid, Process& process) {
  std::uint64_t depth = 0;
  for (auto left = fields.Read<std::uint64_t>(); left > 0; --left) {
    const auto address = fields.Read<std::uint64_t>();
    if (address >= PERF_CONTEXT_MAX) continue;
    Place* const place = processes_.PlaceAt(pid, process, (address & kCodeAddressMask) - (depth > 0 ? 1 : 0), false);
    if (place == nullptr) break;
    Add(*place);
    ++depth;
  }
  return depth == 0 ? Unwound::kUnknown : depth >= event_.sample_max_stack ? Unwound::kCutShort : Unwound::kOutermost;
}

Unwound RecordReader::Unwind(ByteReader& fields, int pid, Process& process) {
  const auto abi = fields.Read<std::uint64_t>();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return Unwound::kUnknown;
  Registers registers{};
  for (const std::uint8_t which : kSampledRegisters) registers[which] = fields.Read<std::uint64_t>();
  const std::string_view room = fields.Bytes(fields.Read<std::uint64_t>());
  const StackCopy stack{registers[kStackPointer], room.substr(0, room.empty() ? 0 : fields.Read<std::uint64_t>())};
  bool made_call = false;
  bool in_chain = false;
  for (std::size_t depth = 0; depth < kDeepestStack; ++depth) {
    // A return address may be the first of another line, or of another function.
    Place* const place = processes_.PlaceAt(pid, process, registers[kProgramCounter] - (made_call ? 1 : 0), true);
    if (place == nullptr) return Unwound::kUnknown;
    Add(*place);
    if (abi != PERF_SAMPLE_REGS_ABI_64) return Unwound::kUnknown;
    // A chain of frame pointers ends in a null one; anywhere else that is only a number.
    const bool has_table = !place->rule.program.empty();
    if (std::exchange(in_chain, !has_table) && !has_table && registers[kFramePointer] == 0) return Unwound::kOutermost;
    if (const Unwound result = place->rule.Apply(stack, registers); result != Unwound::kCaller) return result;
    made_call = !place->rule.interrupts;
  }
  return Unwound::kCutShort;
}

void RecordReader::Add(Place& place) {
  stack_batch_.places.push_back(&place);
  if (place.listed_in == batch_number_ || (place.listed_in != 0 && !place.module.Changes())) return;
  place.listed_in = batch_number_;
  stack_batch_.unnamed.push_back(&place);
}

}  // namespace ludus::trace::stacks
