#include "libtrace/io/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "libtrace/io/private_folder.hpp"
#include "libtrace/io/spills_in_memory.hpp"

namespace ludus::trace {
namespace {

constexpr std::size_t kKeptInMemory = 512U << 10U;
// Fresh pages can be slow to get, and a long write would hold up the threads that feed the writer. Whole pages save the
// kernel from reading or clearing one before it copies.
constexpr std::size_t kWriteBytes = 64U << 10U;

thread_local bool spills_stay_in_memory = false;

Descriptor OpenNameless() {
  Descriptor file(open(TemporaryFolder().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (file) return file;
  std::string path = TemporaryFolder() + "/ludus-prof-XXXXXX";
  file = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  if (!file) CheckTemporaryUse(errno);
  unlink(path.c_str());
  return file;
}

}  // namespace

SpillsInMemory::SpillsInMemory() : before_(std::exchange(spills_stay_in_memory, true)) {}

SpillsInMemory::~SpillsInMemory() { spills_stay_in_memory = before_; }

void SpillFile::Append(std::string_view bytes) {
  tail_ += bytes;
  if (tail_.size() < (file_ ? kWriteBytes : kKeptInMemory) || spills_stay_in_memory) return;
  if (!file_) file_ = OpenNameless();
  const std::size_t size = tail_.size() / kWriteBytes * kWriteBytes;
  CheckTemporaryUse(WriteFully(file_.get(), std::string_view(tail_).substr(0, size)));
  on_disk_ += size;
  tail_.erase(0, size);
}

void SpillFile::ReadAt(std::uint64_t offset, char* into, std::size_t size) const {
  const std::size_t from_disk = offset < on_disk_ ? std::min<std::uint64_t>(size, on_disk_ - offset) : 0;
  CheckTemporaryUse(ReadFullyAt(file_.get(), offset, into, from_disk));
  if (from_disk < size) tail_.copy(into + from_disk, size - from_disk, offset + from_disk - on_disk_);
}

}  // namespace ludus::trace
