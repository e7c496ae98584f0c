#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace::stacks {

// An open file of code or of debug information. Held open, it can be read after it has been deleted.
class CodeFile {
 public:
  struct Version {
    std::uint64_t device, inode;
    std::int64_t size, modified_ns;
    auto operator<=>(const Version&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  CodeFile() = default;
  // Stays closed unless the path leads to a regular file.
  explicit CodeFile(std::string path);
  // The code that the kernel maps into every process.
  static CodeFile Vdso();
  static CodeFile InMemory(std::string_view bytes);

  explicit operator bool() const { return static_cast<bool>(descriptor_); }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Version& version() const { return version_; }
  [[nodiscard]] std::optional<Version> VersionNow() const;
  [[nodiscard]] bool IsIntact() const { return VersionNow() == version_; }
  [[nodiscard]] bool IsElf() const;

 private:
  std::string path_;
  Descriptor descriptor_;
  Version version_{};
};

// Throws Error if libdw is not installed.
void LoadLibdw();

}  // namespace ludus::trace::stacks
