#include "libtrace/symbols/processes.hpp"

#include <fmt/format.h>

#include "libtrace/io/clock.hpp"
#include "libtrace/io/memory_maps.hpp"

namespace ludus::trace::stacks {
namespace {

// Each holds up to four descriptors.
constexpr std::size_t kFilesKept = 200;
constexpr std::size_t kAncestorsKept = 3;
constexpr std::string_view kDeleted = " (deleted)";

// By now the path may lead to a newer build, or from here to another file than from the process's container.
CodeFile OpenMapped(int pid, const Mapping& mapping) {
  const std::string process = fmt::format("/proc/{}", pid);
  const std::string inside = process + "/root" + mapping.path;
  CodeFile likely;
  for (const std::string& path : {mapping.path, inside, process + "/exe",
                                  fmt::format("{}/map_files/{:x}-{:x}", process, mapping.start, mapping.end)}) {
    CodeFile file(path);
    const std::int64_t modified_ns = file.version().modified_ns;
    if (!file || (modified_ns > mapping.unix_ns && modified_ns <= ClockNs(CLOCK_REALTIME))) continue;
    if (static_cast<std::uint32_t>(file.version().inode) == static_cast<std::uint32_t>(mapping.inode)) return file;
    // An overlay file system can give a file one number in a mapping and another in its status.
    if (path == inside) likely = std::move(file);
  }
  return likely;
}

}  // namespace

void Processes::AddRunning(int pid, const std::vector<int>& threads) {
  for (const int tid : threads) {
    const std::string name = ReadSmallFile(fmt::format("/proc/{}/task/{}/comm", pid, tid)).value_or("");
    processes_[pid].threads[tid] = {name.substr(0, name.rfind('\n'))};
  }
  // A main thread that has ended has no maps, though the others run on.
  std::vector<MemoryMap> maps;
  for (auto tid = threads.begin(); tid != threads.end() && maps.empty(); ++tid)
    maps = ReadMemoryMaps(fmt::format("/proc/{}/task/{}/maps", pid, *tid));
  for (const MemoryMap& map : maps) {
    if (map.executable) Map(pid, {map.start, map.end, map.offset, map.inode, map.path, ClockNs(CLOCK_REALTIME)});
  }
}

void Processes::Fork(int parent_pid, int parent_tid, int pid, int tid, std::int64_t unix_ns) {
  Process& parent = processes_[parent_pid];
  const std::string name = parent.threads[parent_tid].name;
  if (pid != parent_pid) {
    Exec(pid);
    processes_[pid].code = parent.code;
    processes_[pid].started_unix_ns = unix_ns;
    std::vector<MapWriter>& ancestors = processes_[pid].ancestors = parent.ancestors;
    if (ancestors.size() == kAncestorsKept) ancestors.erase(ancestors.end() - 2);
    ancestors.insert(ancestors.begin(), {parent_pid, parent.started_unix_ns});
  }
  processes_[pid].threads[tid] = {name};
}

void Processes::Exec(int pid) {
  Process& process = processes_[pid];
  if (process.generated) retired_.push_back(std::move(process.generated));
  process = {.code = {}, .generated = {}, .started_unix_ns = process.started_unix_ns, .threads = {}, .ancestors = {}};
}

void Processes::Map(int pid, const Mapping& mapping) {
  std::shared_ptr<Module> module = ModuleOf(pid, mapping);
  const std::uint64_t bias = module && module == vdso_ ? mapping.start : mapping.start - mapping.offset;
  processes_[pid].code.Assign(mapping.start, mapping.end, {std::move(module), bias});
}

void Processes::Exit(int pid, int tid) {
  Process& process = processes_[pid];
  process.threads.erase(tid);
  if (!process.threads.empty()) return;
  Exec(pid);
  processes_.erase(pid);
}

Place* Processes::PlaceAt(int pid, Process& process, std::uint64_t address, bool with_rule) {
  const Process::Code* const code = process.code.Find(address);
  if (code == nullptr) return nullptr;
  if (code->module) return &code->module->PlaceAt(address - code->bias, with_rule);
  if (!process.generated) {
    std::vector<MapWriter> writers{{pid, process.started_unix_ns}};
    writers.insert(writers.end(), process.ancestors.begin(), process.ancestors.end());
    process.generated = make_generated_ ? make_generated_(std::move(writers)) : std::make_shared<Module>(writers);
  }
  return &process.generated->PlaceAt(address, with_rule);
}

std::shared_ptr<Module> Processes::ModuleOf(int pid, const Mapping& mapping) {
  if (mapping.path == kVdso) return vdso_ ? vdso_ : vdso_ = std::make_shared<Module>(kVdso, CodeFile::Vdso());
  if (mapping.inode == 0) return nullptr;
  CodeFile file = OpenMapped(pid, mapping);
  // Some runtimes map their code twice, through a file that is only memory.
  if (file ? !file.IsElf() : mapping.path.starts_with("/memfd:") || mapping.path.starts_with("/dev/zero"))
    return nullptr;
  std::string name = NameOfFile(mapping.path);
  const std::pair key(name, file ? file.version() : CodeFile::Version{});
  if (const auto known = files_.find(key); known != files_.end()) return known->second;
  if (files_.size() >= kFilesKept) RetireUnusedFiles();
  return files_[key] = std::make_shared<Module>(std::move(name), std::move(file));
}

std::string Processes::NameOfFile(std::string path) {
  if (path.ends_with(kDeleted)) path.resize(path.size() - kDeleted.size());
  const auto first = first_paths_.try_emplace(path.substr(path.rfind('/') + 1), path).first;
  return first->second == path ? first->first : path;
}

void Processes::RetireUnusedFiles() {
  std::erase_if(files_, [&](const auto& entry) {
    if (entry.second.use_count() > 1) return false;
    retired_.push_back(entry.second);
    return true;
  });
}

}  // namespace ludus::trace::stacks
