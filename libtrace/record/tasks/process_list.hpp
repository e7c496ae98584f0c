#pragma once

#include <map>
#include <vector>

#include "libtrace/record/process/meter.hpp"
#include "libtrace/record/tasks/watched_process.hpp"

namespace ludus::trace {

// Finds the processes of a run, and looks at each often enough to know what it used. The kernel's news tell of every
// process. Without them, those that live between two searches of /proc are missed.
class ProcessList {
 public:
  ProcessList(const Subject& subject, TaskFindings& findings, bool running, bool has_news);

  // `ran_ns` is the running time of a thread that has ended, if that is known.
  void Take(const TaskNews& news, std::int64_t ran_ns);
  // Does what is due, and gives the time at which more will be. Take the news up to now first.
  std::int64_t Tend();
  void LookAt(int pid);
  // Gives out those that are left. Take the news up to now first.
  void Finish();

  [[nodiscard]] std::vector<int> Pids() const;

 private:
  struct Entry {
    WatchedProcess process;
    std::int64_t next_look = 0;
    bool has_gone = false;
    bool was_announced = false;
    std::string name_given{};
  };
  using Entries = std::map<int, Entry>;

  void Search(std::int64_t begin);
  void Look(int pid, Entry& entry);
  void GiveName(int pid, Entry& entry);
  Entries::iterator GiveOut(Entries::iterator entry);

  const Subject& subject_;
  TaskFindings& findings_;
  bool has_news_;
  Entries entries_;
  std::int64_t next_search_ = 0;
};

}  // namespace ludus::trace
