#include "libtrace/io/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

namespace ludus::trace {

int Descriptor::Close() { return number_ >= 0 && close(std::exchange(number_, -1)) != 0 ? errno : 0; }

int WriteFully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // Whoever gave us the pipe may have made it non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

int ReadFullyAt(int descriptor, std::uint64_t offset, char* into, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = pread(descriptor, into + done, size - done, static_cast<off_t>(offset + done));
    if (got == 0) return ENODATA;
    if (got < 0 && errno != EINTR) return errno;
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return 0;
}

std::optional<std::string> ReadSmallFile(int descriptor) {
  std::string content;
  for (std::array<char, 4096> page{};;) {
    const ssize_t got = pread(descriptor, page.data(), page.size(), static_cast<off_t>(content.size()));
    if (got == 0) return content;
    if (got < 0 && errno != EINTR) return std::nullopt;
    if (got > 0) content.append(page.data(), static_cast<std::size_t>(got));
  }
}

std::optional<std::string> ReadSmallFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? ReadSmallFile(file.get()) : std::nullopt;
}

std::string TemporaryFolder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

}  // namespace ludus::trace
