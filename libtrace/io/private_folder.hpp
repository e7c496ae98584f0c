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
  // Throws Error if not even a small file can be written there.
  void CheckSpace() const;

 private:
  std::string path_;
};

// Throws Error, with the remedy, for an errno other than 0 from work in the temporary folder.
void CheckTemporaryUse(int code);

}  // namespace ludus::trace
