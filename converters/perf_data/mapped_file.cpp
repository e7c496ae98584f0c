#include "converters/perf_data/mapped_file.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include <fmt/format.h>

#include "libtrace/io/clock.hpp"
#include "libtrace/symbols/build_ids.hpp"

namespace ludus::trace::perf_data {
namespace {

using stacks::CodeFile;

// A file system gives a deleted file's inode to the next one, under another generation.
bool HasInode(const CodeFile& file, const MappedFile& mapped) {
  // An overlay file system uses the high bits for itself.
  if (static_cast<std::uint32_t>(file.version().inode) != static_cast<std::uint32_t>(mapped.inode)) return false;
  long generation = 0;
  return mapped.generation == 0 || ioctl(file.descriptor(), FS_IOC_GETVERSION, &generation) != 0 ||
         static_cast<std::uint32_t>(generation) == static_cast<std::uint32_t>(mapped.generation);
}

FoundFile ByBuildId(const std::string& path, const std::string& build_id) {
  if (CodeFile file = stacks::FindByBuildId(build_id, path)) return {std::move(file)};
  const CodeFile other(path.starts_with('/') ? path : "");
  const std::string other_id = stacks::SpellBuildId(stacks::BuildIdOf(other));
  const std::string state = !other             ? "is missing or may not be read"
                            : other_id.empty() ? "has no build id now"
                                               : "is of another build now, " + other_id;
  return {.problem = fmt::format("{} {}; put the file with the build id {} in a folder of LUDUS_PROF_DEBUG_PATH", path,
                                 state, stacks::SpellBuildId(build_id))};
}

FoundFile ByInode(const MappedFile& mapped, std::optional<std::int64_t> recorded_by_ns) {
  CodeFile file(mapped.path.starts_with('/') ? mapped.path : "");
  const auto refuse = [&](std::string_view state) {
    return FoundFile{.problem = fmt::format("{} {}, and the recording has no build id for it; record with "
                                            "--buildid-mmap, and keep the file",
                                            mapped.path, state)};
  };
  if (!file) return refuse("is missing or may not be read");
  if (mapped.inode == 0) return refuse("may not be the file that ran");
  if (!HasInode(file, mapped)) return refuse("is another file now");
  // A date in the future says nothing.
  const std::int64_t modified_ns = file.version().modified_ns;
  if (recorded_by_ns && modified_ns > *recorded_by_ns && modified_ns <= ClockNs(CLOCK_REALTIME))
    return refuse("has changed since");
  if (file.version().size == 0 || !file.IsElf()) return {.problem = mapped.path + " is not an ELF file"};
  return {.file = std::move(file), .is_by_inode = true};
}

}  // namespace

FoundFile FindMappedFile(const MappedFile& mapped, const Description& description,
                         std::optional<std::int64_t> recorded_by_ns) {
  const std::string build_id = mapped.build_id.empty() ? description.OnlyBuildIdOf(mapped.path) : mapped.build_id;
  return build_id.empty() ? ByInode(mapped, recorded_by_ns) : ByBuildId(mapped.path, build_id);
}

}  // namespace ludus::trace::perf_data
