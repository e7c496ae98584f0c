#include "converters/perf_data/machine.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "libtrace/base/utf8.hpp"
#include "libtrace/io/clock.hpp"
#include "libtrace/model/missing_names.hpp"
#include "libtrace/symbols/build_ids.hpp"

namespace ludus::trace::perf_data {
namespace {

// A thread is sampled on its way out, after the record of its exit. So it is forgotten only this many exits later.
constexpr std::size_t kExitsRemembered = 4096;
constexpr std::size_t kLongestThreadName = 64;
constexpr std::size_t kLongestPath = 4096;

bool IsAnonymous(std::string_view path) {
  constexpr std::array<std::string_view, 8> kPrefixes{
      "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[heap]", "[stack", "[anon"};
  return path.empty() || (path.starts_with("/tmp/perf-") && path.ends_with(".map")) ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

MappedFile ReadMappedFile(const Record& record, ByteReader& fields) {
  MappedFile file;
  if (record.header().type == PERF_RECORD_MMAP2) {
    if ((record.header().misc & kMappingHasBuildId) != 0) {
      const std::uint8_t size = fields.Read<std::array<std::uint8_t, 4>>()[0];
      file.build_id = fields.Bytes(stacks::kLongestBuildId).substr(0, size);
    } else {
      const auto [device, inode, generation] = fields.Read<std::array<std::uint64_t, 3>>();
      file.inode = inode;
      file.generation = generation;
    }
    fields.Read<std::uint64_t>();  // Protection and flags.
  }
  file.path = RestAsText(fields).substr(0, kLongestPath);
  return file;
}

}  // namespace

Machine::Machine(const Description& description, std::optional<std::int64_t> recorded_by_ns, Trace& trace)
    : description_(description),
      recorded_by_ns_(recorded_by_ns),
      trace_(trace),
      kernel_(stacks::kKernel, std::unique_ptr<stacks::Namer>(std::make_unique<RecordedKernel>(description))),
      kernel_names_(static_cast<RecordedKernel&>(kernel_.namer())),
      processes_([this](std::vector<stacks::MapWriter> writers) {
        for (stacks::MapWriter& writer : writers) writer.is_running = false;
        return open_modules_.Make(stacks::kGeneratedCode,
                                  [writers] { return std::make_unique<stacks::GeneratedCode>(writers); });
      }) {}

bool Machine::Read(const Record& record) {
  ByteReader fields = record.fields();
  if (record.mode() == PERF_RECORD_MISC_GUEST_KERNEL || record.mode() == PERF_RECORD_MISC_GUEST_USER) return true;
  switch (record.header().type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: ReadMapping(record, fields); break;
    case PERF_RECORD_COMM: ReadName(record, fields); break;
    case PERF_RECORD_FORK: ReadFork(record, fields); break;
    case PERF_RECORD_EXIT: ReadExit(fields); break;
    case kKernelSymbolRecord: {
      const auto start = fields.Read<std::uint64_t>();
      const std::uint32_t size = fields.Read<std::array<std::uint32_t, 2>>()[0];
      if (!fields.overran()) kernel_names_.AddSymbol(start, start + size, RestAsText(fields));
      break;
    }
    default: break;
  }
  return !fields.overran();
}

template <class Change>
void Machine::Changing(int pid, Change change) {
  const auto count = [&] {
    const stacks::Process* const process = processes_.Find(pid);
    return process != nullptr ? process->code.size() : 0;
  };
  mapping_count_ -= count();
  change();
  kMappingLimit.Check(mapping_count_ += count());
  processes_.TakeRetired();
}

void Machine::ReadMapping(const Record& record, ByteReader& fields) {
  const std::array ids = fields.Read<std::array<int, 2>>();
  const auto start = fields.Read<std::uint64_t>();
  const std::uint64_t end = start + fields.Read<std::uint64_t>();
  const auto offset = fields.Read<std::uint64_t>();
  MappedFile file = ReadMappedFile(record, fields);
  if (fields.overran() || (record.header().misc & PERF_RECORD_MISC_MMAP_DATA) != 0) return;
  if (record.mode() == PERF_RECORD_MISC_KERNEL) return kernel_names_.Map(start, end, offset, file);
  const bool is_vdso = file.path == stacks::kVdso;
  if (is_vdso && end <= UINT32_MAX) file.path = "[vdso32]";
  const stacks::Process::Code code{IsAnonymous(file.path) ? nullptr : ModuleOf(file), is_vdso ? start : start - offset};
  ThreadOf(ids[0], ids[1]);
  Changing(ids[0], [&] { processes_[ids[0]].code.Assign(start, end, code); });
}

void Machine::ReadName(const Record& record, ByteReader& fields) {
  const auto pid = fields.Read<int>();
  const auto tid = fields.Read<int>();
  if (fields.overran()) return;
  if ((record.header().misc & PERF_RECORD_MISC_COMM_EXEC) != 0) Changing(pid, [&] { processes_.Exec(pid); });
  // A thread that calls exec takes the number of the first, which has then exited.
  ThreadOf(pid, tid).exit_number = 0;
  processes_[pid].threads[tid] = {std::string(RestAsText(fields).substr(0, kLongestThreadName))};
}

void Machine::ReadFork(const Record& record, ByteReader& fields) {
  const auto pid = fields.Read<int>();
  const auto parent_pid = fields.Read<int>();
  const auto tid = fields.Read<int>();
  const auto parent_tid = fields.Read<int>();
  if (fields.overran()) return;
  // perf makes up such a record for each thread that was there before it. Its name and mappings follow.
  if ((record.header().misc & kForkIsMadeUp) == 0) {
    ThreadOf(parent_pid, parent_tid);
    ThreadOf(pid, tid);
    Changing(pid, [&] { processes_.Fork(parent_pid, parent_tid, pid, tid, 0); });
  }
  ThreadOf(pid, tid).exit_number = 0;
}

void Machine::ReadExit(ByteReader& fields) {
  const auto [pid, parent_pid, tid] = fields.Read<std::array<int, 3>>();
  if (fields.overran()) return;
  exits_.push_back({tid, ThreadOf(pid, tid).exit_number = ++exit_count_});
  if (exits_.size() <= kExitsRemembered) return;
  const Exit oldest = exits_.front();
  exits_.pop_front();
  const auto thread = threads_.find(oldest.tid);
  if (thread == threads_.end() || thread->second.exit_number != oldest.number) return;
  Forget(thread->second.pid, oldest.tid);
  threads_.erase(thread);
}

void Machine::Forget(int pid, int tid) {
  Changing(pid, [&] { processes_.Exit(pid, tid); });
}

Machine::Thread& Machine::ThreadOf(int pid, int tid) {
  const auto [entry, added] = threads_.try_emplace(tid);
  Thread& thread = entry->second;
  if (!added && thread.pid == pid) return thread;
  if (!added) Forget(thread.pid, tid);  // Its number has gone to another process.
  kLiveThreadLimit.Check(threads_.size());
  processes_[pid].threads.try_emplace(tid);
  return thread = {pid};
}

TrackId Machine::TrackOf(int pid, int tid) {
  Thread& thread = ThreadOf(pid, tid);
  stacks::Process& process = processes_[pid];
  stacks::Process::Thread& named = process.threads[tid];
  if (std::exchange(named.announced, true) && thread.track != TrackId::kNone) return thread.track;
  const TrackId process_track = trace_.Process(0, std::to_string(pid));
  thread.track = trace_.Thread(process_track, std::to_string(tid));
  const auto name = [&](TrackId track, const std::string& text) {
    if (!text.empty() || pid == 0)
      trace_.Info(track).name = trace_.strings.Intern(pid == 0 ? "swapper" : ToValidUtf8(text));
  };
  name(thread.track, named.name);
  if (const auto first = process.threads.find(pid); first != process.threads.end())
    name(process_track, first->second.name);
  return thread.track;
}

std::shared_ptr<stacks::Module> Machine::ModuleOf(const MappedFile& file) {
  if (const auto known = modules_.find(file); known != modules_.end()) return known->second;
  kMappedFileLimit.Check(modules_.size() + 1);
  std::string name = processes_.NameOfFile(file.path);
  if (name.empty()) name = file.path;
  if (file.path.starts_with('[') && !file.path.starts_with("[vdso")) return modules_[file] = MakeOpaqueModule(name);
  NoteIfReplaced(file, name);
  return modules_[file] = open_modules_.Make(name, [this, file, name] {
    FoundFile found =
        file.path == stacks::kVdso ? kernel_names_.FindVdso(file) : FindMappedFile(file, description_, recorded_by_ns_);
    if (!found.file) return MakeOffsetNamer(name, std::move(found.problem));
    if (found.is_by_inode) NoteIfWrittenLater(file, found.file.version().modified_ns, name);
    return stacks::MakeUnwindingNamer(std::move(found.file), name);
  });
}

// perf notes build ids when it ends, and so gives each path that of the last file there.
void Machine::NoteIfReplaced(const MappedFile& file, const std::string& module) {
  if (file.inode == 0 || description_.OnlyBuildIdOf(file.path).empty()) return;
  const auto other = modules_.lower_bound({file.path});
  if (other == modules_.end() || other->first.path != file.path) return;
  // What perf reads from /proc has no generation.
  if (other->first.inode == file.inode && (other->first.generation == 0 || file.generation == 0)) return;
  DoubtNames(module, fmt::format("several files ran as {}, and all are named from the one whose build id perf noted",
                                 file.path));
}

// A pipe has no date, and a copy of a recording has a later one. But perf's clock counts from boot, and the inode says
// that this is the same machine. So this boot gives the date of a sample, or a later one if there was a boot between.
void Machine::NoteIfWrittenLater(const MappedFile& file, std::int64_t modified_ns, const std::string& module) {
  constexpr double kMostDrift = 1.0005;  // NTP slews the monotonic clock by up to 500 ppm, and not perf's.
  constexpr double kSlackNs = 1e9;
  const std::int64_t now_ns = ClockNs(CLOCK_REALTIME);
  const auto time = static_cast<double>(time_);
  const double sampled_by_ns = description_.clock_to_unix_ns
                                   ? static_cast<double>(*description_.clock_to_unix_ns) + time
                                   : static_cast<double>(now_ns - ClockNs()) + time * kMostDrift;
  if (time_ == 0 || static_cast<double>(modified_ns) <= sampled_by_ns + kSlackNs || modified_ns > now_ns) return;
  DoubtNames(module, fmt::format("{} seems to have been written after it ran, and the recording has no build id for it",
                                 file.path));
}

void Machine::DoubtNames(const std::string& module, const std::string& why) {
  constexpr std::size_t kMostNotes = 32;
  std::vector<Unavailable>& unavailable = trace_.runs[0].unavailable;
  const Unavailable note{ToValidUtf8(kSureNamesIn + module), ToValidUtf8(why + "; record with --buildid-mmap")};
  if (unavailable.size() < kMostNotes && std::ranges::count(unavailable, note) == 0) unavailable.push_back(note);
}

}  // namespace ludus::trace::perf_data
