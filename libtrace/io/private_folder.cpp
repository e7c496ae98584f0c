#include "libtrace/io/private_folder.hpp"

#include <ftw.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "libtrace/io/descriptor.hpp"
#include "libtrace/model/error.hpp"

namespace ludus::trace {

PrivateFolder::PrivateFolder() : path_(TemporaryFolder() + "/ludus-prof-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw SystemError("cannot make a folder in " + TemporaryFolder(), errno);
}

PrivateFolder::~PrivateFolder() {
  const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) { return std::remove(path); };
  nftw(path_.c_str(), remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

}  // namespace ludus::trace
