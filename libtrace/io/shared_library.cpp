#include "libtrace/io/shared_library.hpp"

#include <dlfcn.h>

#include <fmt/format.h>

#include "libtrace/base/error.hpp"

namespace ludus::trace {

SharedLibrary::SharedLibrary(std::string file, std::string package)
    : file_(std::move(file)), package_(std::move(package)), handle_(dlopen(file_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(fmt::format("cannot load {}; install {}", dlerror(), package_));
}

void* SharedLibrary::AddressOf(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw Error(fmt::format("{} has no {}; install a newer {}", file_, name, package_));
  return address;
}

}  // namespace ludus::trace
