#include "libtrace/experiment/output_tail.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libtrace/base/error.hpp"

namespace ludus::trace {
namespace {

constexpr off_t kTailBytes = 16 << 10;
// Trimming holds up the writer for a moment, so a program that writes little is left alone.
constexpr off_t kTrimAboveBytes = 4 << 20;

}  // namespace

OutputTail::OutputTail() : file_(memfd_create("output", MFD_CLOEXEC)) {
  if (!file_ || fcntl(file_.get(), F_SETFL, O_APPEND) != 0) throw SystemError("cannot start a process", errno);
}

void OutputTail::Clear() const {
  if (ftruncate(file_.get(), 0) != 0) throw SystemError("cannot start a process", errno);
}

void OutputTail::Trim() const {
  struct stat status {};
  if (fstat(file_.get(), &status) == 0 && status.st_blocks * S_BLKSIZE > kTrimAboveBytes)
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, status.st_size - kTailBytes);
}

std::vector<std::string> OutputTail::LastLines() const {
  const off_t size = std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0);
  std::string text(std::min(size, kTailBytes), '\0');
  if (ReadFullyAt(file_.get(), size - text.size(), text.data(), text.size()) != 0) return {};
  std::vector<std::string> lines;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
  }
  return lines;
}

}  // namespace ludus::trace
