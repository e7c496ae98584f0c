#pragma once

#include <string>

namespace ludus::trace {

// A fresh folder for temporary files that need names, removed with all that is in it.
class PrivateFolder {
 public:
  // Throws Error.
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace ludus::trace
