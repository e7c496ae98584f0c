#include "libtrace/io/private_folder.hpp"

#include <fcntl.h>
#include <ftw.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "libtrace/base/error.hpp"
#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

void CheckTemporaryUse(int code) {
  if (code == 0) return;
  throw Error(SystemError("cannot use a temporary file in " + TemporaryFolder(), code).what() +
              std::string("; set TMPDIR to a folder with free space"));
}

// The path is absolute, since it is given to programs that may change their folder.
PrivateFolder::PrivateFolder() : path_(std::filesystem::absolute(TemporaryFolder() + "/ludus-prof-XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) CheckTemporaryUse(errno);
}

void PrivateFolder::CheckSpace() const {
  const Descriptor file(open((path_ + "/.space").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  CheckTemporaryUse(file ? WriteFully(file.get(), std::string(4096, ' ')) : errno);
}

PrivateFolder::~PrivateFolder() {
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
  nftw(path_.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

}  // namespace ludus::trace
