#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "converters/perf_data/lazy_code.hpp"
#include "converters/perf_data/recorded_kernel.hpp"
#include "libtrace/symbols/processes.hpp"

namespace ludus::trace::perf_data {

// The recorded machine at one moment: its kernel, its processes and threads, and the code that they have mapped.
class Machine {
 public:
  // `recorded_by_ns` is as for FindMappedFile.
  Machine(const Description& description, std::optional<std::int64_t> recorded_by_ns, Trace& trace);

  // Takes the kernel's records in time order, and passes over those that change nothing. False if it is damaged.
  bool Read(const Record& record);
  // By the recording's clock. It stays zero in a recording without times.
  void AdvanceTo(std::int64_t time) { time_ = time; }
  // The thread's track, under the name that the thread has now.
  TrackId TrackOf(int pid, int tid);

  stacks::Processes& processes() { return processes_; }
  stacks::Module& kernel() { return kernel_; }

 private:
  struct Thread {
    int pid = 0;
    TrackId track = TrackId::kNone;
    std::uint64_t exit_number = 0;  // Zero while it lives.
  };
  struct Exit {
    int tid;
    std::uint64_t number;
  };

  void ReadMapping(const Record& record, ByteReader& fields);
  void ReadName(const Record& record, ByteReader& fields);
  void ReadFork(const Record& record, ByteReader& fields);
  void ReadExit(ByteReader& fields);
  Thread& ThreadOf(int pid, int tid);
  void Forget(int pid, int tid);
  // Keeps count of the mappings while `change` alters those of one process.
  template <class Change>
  void Changing(int pid, Change change);
  std::shared_ptr<stacks::Module> ModuleOf(const MappedFile& file);
  void NoteIfReplaced(const MappedFile& file, const std::string& module);
  void NoteIfWrittenLater(const MappedFile& file, std::int64_t modified_ns, const std::string& module);
  void DoubtNames(const std::string& module, const std::string& why);

  const Description& description_;
  std::optional<std::int64_t> recorded_by_ns_;
  std::int64_t time_ = 0;
  Trace& trace_;
  OpenModules open_modules_;
  stacks::Module kernel_;
  RecordedKernel& kernel_names_;
  stacks::Processes processes_;
  std::map<MappedFile, std::shared_ptr<stacks::Module>> modules_;
  std::unordered_map<int, Thread> threads_;  // By tid.
  std::deque<Exit> exits_;
  std::uint64_t exit_count_ = 0;
  std::size_t mapping_count_ = 0;
};

}  // namespace ludus::trace::perf_data
