#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ludus::trace {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Close(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  // Zero, or the error number.
  int Close();

 private:
  int number_ = -1;
};

// These return zero or the error number, and carry on after a signal or a partial transfer.
int WriteFully(int descriptor, std::string_view bytes);
int ReadFullyAt(int descriptor, std::uint64_t offset, char* into, std::size_t size);

// The whole of a small file, such as one in /proc; nothing if it cannot be read.
std::optional<std::string> ReadSmallFile(int descriptor);
std::optional<std::string> ReadSmallFile(const std::string& path);

// Where temporary files go: $TMPDIR, or /tmp.
std::string TemporaryFolder();

}  // namespace ludus::trace
