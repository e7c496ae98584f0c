#include "libtrace/record/tasks/task_events.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>

#include "libtrace/base/error.hpp"
#include "libtrace/io/bytes.hpp"
#include "libtrace/record/counters/every_thread.hpp"
#include "libtrace/record/counters/perf_events.hpp"
#include "libtrace/record/process/namespaces.hpp"
#include "libtrace/record/process/own_limits.hpp"

namespace ludus::trace {
namespace {

// Room for some 600 starts and ends, and for 5,000 switches.
constexpr std::size_t kLivesRingBytes = 32U << 10U;
constexpr std::size_t kSwitchesRingBytes = 128U << 10U;
// Every record ends with its thread's numbers and its time.
constexpr std::size_t kTrailerBytes = 16;

std::optional<TaskNews> NewsOf(std::string_view record, std::int64_t time) {
  ByteReader fields(record);
  const auto header = fields.Read<perf_event_header>();
  if (header.type == PERF_RECORD_SWITCH) {
    const auto [pid, tid] = fields.Read<std::array<int, 2>>();
    if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) return TaskNews{TaskNews::kRunning, time, pid, tid};
    const bool preempted = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    return TaskNews{preempted ? TaskNews::kPreempted : TaskNews::kBlocked, time, pid, tid};
  }
  if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
    const auto [pid, parent_pid, tid] = fields.Read<std::array<int, 3>>();
    return TaskNews{header.type == PERF_RECORD_FORK ? TaskNews::kStarted : TaskNews::kEnded, time, pid, tid,
                    parent_pid};
  }
  if (header.type == PERF_RECORD_COMM) {
    const auto [pid, tid] = fields.Read<std::array<int, 2>>();
    const std::string_view name = fields.Bytes(record.size() - sizeof header - 2 * sizeof pid - kTrailerBytes);
    const bool is_exec = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
    return TaskNews{is_exec ? TaskNews::kExec : TaskNews::kNamed, time, pid, tid, 0,
                    std::string(name.substr(0, name.find('\0')))};
  }
  return header.type == PERF_RECORD_LOST ? std::optional(TaskNews{TaskNews::kLost, time}) : std::nullopt;
}

}  // namespace

// A short-lived process must be looked at at once, and switches are too many to wake up for. So each has its own rings.
TaskEvents::TaskEvents(const Subject& subject, bool running, bool with_switches)
    : clock_offset_ns_(MonotonicOffsetNs("self")) {
  const std::size_t rings_of_lives = AddRings(kLivesRingBytes, true);
  const std::size_t rings_of_switches = with_switches ? AddRings(kSwitchesRingBytes, false) : 0;
  perf_event_attr lives = OnMonotonicClock(PERF_COUNT_SW_DUMMY);
  lives.inherit = lives.sample_id_all = lives.exclude_kernel = lives.exclude_hv = 1;
  lives.disabled = lives.enable_on_exec = running ? 0 : 1;
  lives.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
  perf_event_attr switches = lives;
  lives.task = lives.comm = lives.comm_exec = switches.context_switch = 1;
  OpenOnEveryThread(subject, running, "waits", [&](const std::vector<int>& threads) {
    events_.clear();
    Open(lives, threads, rings_of_lives);
    if (with_switches) Open(switches, threads, rings_of_switches);
  });
}

std::size_t TaskEvents::AddRings(std::size_t size, bool wakes_at_once) {
  const std::size_t first = rings_.size();
  const auto page = static_cast<std::size_t>(getpagesize());
  for (size = std::max(size, page); size >= page; size /= 2) {
    if (MapRings(cpus_, size, wakes_at_once ? 1 : size / 4, ThisKernel(), rings_)) return first;
  }
  throw Error("too little memory may be locked for the kernel's records; raise ulimit -l");
}

void TaskEvents::Open(perf_event_attr attr, const std::vector<int>& threads, std::size_t first_ring) {
  for (const int thread : threads) {
    for (std::size_t cpu = 0; cpu < cpus_.size(); ++cpu) {
      const Descriptor& event = events_.emplace_back(ThisKernel().Open(&attr, thread, cpus_[cpu]));
      if (!event && errno == ESRCH) continue;
      if (event && !CanSpare(event)) errno = EMFILE;
      if (!event || !CanSpare(event) ||
          ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, rings_[first_ring + cpu].descriptor()) != 0) {
        throw Error(ExplainRefusal(errno, thread, ThisKernel()));
      }
    }
  }
}

std::int64_t TaskEvents::TimeOf(std::string_view record) const {
  return ByteReader(record.substr(record.size() - sizeof(std::int64_t))).Read<std::int64_t>() + clock_offset_ns_;
}

void TaskEvents::ReadUntil(std::int64_t time, const std::function<void(const TaskNews&)>& take) {
  const auto time_of = [this](std::string_view record) { return TimeOf(record); };
  ReadInOrder(rings_, time, time_of, [&](std::string_view record) {
    if (const std::optional<TaskNews> news = NewsOf(record, TimeOf(record))) take(*news);
  });
}

}  // namespace ludus::trace
