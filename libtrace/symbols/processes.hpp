#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "libtrace/symbols/address_ranges.hpp"
#include "libtrace/symbols/module.hpp"

namespace ludus::trace::stacks {

// Executable memory, as the kernel reports it.
struct Mapping {
  std::uint64_t start, end, offset, inode;
  std::string path;
  std::int64_t unix_ns;  // When it was made, or seen.
};

struct Process {
  struct Code {
    std::shared_ptr<Module> module;  // Null for generated code.
    std::uint64_t bias;              // An address less its offset in the module.
  };
  struct Thread {
    std::string name;
    bool announced = false;
  };

  AddressRanges<Code> code;
  std::shared_ptr<Module> generated;
  std::int64_t started_unix_ns = 0;
  std::unordered_map<int, Thread> threads;
  std::vector<MapWriter> ancestors;  // Those whose code it has from being forked, the nearest first.
};

// Follows the threads and the code of each sampled process. Processes share the modules of one file.
class Processes {
 public:
  // Makes the module of the code that the first of the writers generated.
  using GeneratedCodeMaker = std::function<std::shared_ptr<Module>(std::vector<MapWriter>)>;

  Processes() = default;
  // For processes of the past. The caller then finds their files itself, and assigns to Process::code.
  explicit Processes(GeneratedCodeMaker make_generated) : make_generated_(std::move(make_generated)) {}

  Process& operator[](int pid) { return processes_[pid]; }
  Process* Find(int pid) { return processes_.contains(pid) ? &processes_[pid] : nullptr; }

  // Takes the process as it is now from /proc.
  void AddRunning(int pid, const std::vector<int>& threads);
  void Fork(int parent_pid, int parent_tid, int pid, int tid, std::int64_t unix_ns);
  void Exec(int pid);
  void Map(int pid, const Mapping& mapping);
  void Exit(int pid, int tid);

  // Null if no code is known to be there.
  Place* PlaceAt(int pid, Process& process, std::uint64_t address, bool with_rule);

  // Functions are told apart by their modules' names, so a second file of one name goes by its whole path.
  std::string NameOfFile(std::string path);

  // Modules that no process uses any more, but that samples on their way may still refer to.
  std::vector<std::shared_ptr<Module>> TakeRetired() { return std::exchange(retired_, {}); }

 private:
  std::shared_ptr<Module> ModuleOf(int pid, const Mapping& mapping);
  void RetireUnusedFiles();

  GeneratedCodeMaker make_generated_;
  std::unordered_map<int, Process> processes_;
  std::map<std::pair<std::string, CodeFile::Version>, std::shared_ptr<Module>> files_;
  std::map<std::string, std::string> first_paths_;  // By the name of the file.
  std::shared_ptr<Module> vdso_;
  std::vector<std::shared_ptr<Module>> retired_;
};

}  // namespace ludus::trace::stacks
