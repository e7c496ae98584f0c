#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/record/tasks/task_news.hpp"

namespace ludus::trace {

// What can be found out about one process that is not our child. Only its parent is told of its end, so the rest must
// be read while it lives, or in the moment before it is reaped.
class WatchedProcess {
 public:
  WatchedProcess(int pid, ProcessRecord record, std::string name);

  // False if it has gone.
  bool Look();
  // What it has used so far is not to be counted.
  void LeaveOutPast();
  // Its next exec runs the command that it was made with.
  void AwaitGivenCommand() { awaits_given_command_ = true; }
  // Of one of its threads.
  void NoteExec(const std::string& name, std::int64_t time);
  void NoteEnd(const TaskNews& news, std::int64_t ran_ns);
  // Once it has gone, or the recording is over.
  ProcessRecord Result(bool has_gone);

  ProcessRecord& record() { return record_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_zombie() const { return is_zombie_; }
  // Its command line or its last figures should be read soon.
  [[nodiscard]] bool IsChanging() const { return !is_zombie_ && (is_command_stale_ || first_thread_has_ended_); }

 private:
  struct Io {
    std::int64_t read = 0, written = 0;
  };
  struct CpuTimes {
    std::int64_t all_ns = 0;
    std::int64_t user_ticks = 0, all_ticks = 0;  // In any unit: they only divide it.
  };

  void ReadCommand();
  void ReadCpuTimes();
  // False if we may not.
  bool ReadIo();
  void SetStatus(int wait_status);

  int pid_;
  ProcessRecord record_;
  std::string name_;
  Descriptor handle_;
  // These two cannot be opened once it has begun to end.
  Descriptor io_file_;
  Descriptor first_thread_io_file_;
  std::optional<std::uint64_t> start_ticks_;
  std::optional<CpuTimes> cpu_;
  std::optional<Io> io_;
  std::map<int, Io> io_of_threads_;
  Io io_of_ended_threads_;
  CpuTimes past_cpu_;
  Io past_io_;
  std::int64_t ran_ns_ = 0;        // By the context switches of its ended threads.
  std::int64_t earlier_peak_ = 0;  // Of the programs that it ran before this one.
  std::int64_t peak_read_at_ = 0;
  std::int64_t command_read_at_ = 0;
  std::int64_t last_end_of_thread_ = 0;
  bool awaits_given_command_ = false;
  bool has_run_program_ = false;
  bool is_command_stale_ = true;
  bool first_thread_has_ended_ = false;
  bool is_zombie_ = false;
};

}  // namespace ludus::trace
