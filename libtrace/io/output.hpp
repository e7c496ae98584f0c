#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/io/descriptor.hpp"

namespace ludus::trace {

enum class Compression { kNone, kGzip, kZstd };

// From a name that ends in .gz or .zst.
Compression CompressionOf(std::string_view path);

// Throws Error if writing to `output` would overwrite one of the inputs, under any of its names.
void RefuseToOverwrite(const std::string& output, const std::vector<std::string>& inputs);

// A file or standard output ("-"), buffered. Failures throw Error with the file's name, or ClosedPipe.
class Output {
 public:
  enum class Mode {
    kWholeOrNothing,  // The file has no name until Commit, so not even SIGKILL leaves a part of it.
    kAsItGoes,        // Each Flush is there to stay. A file already there becomes PATH.old.
  };

  explicit Output(std::string path, Mode mode = Mode::kWholeOrNothing, Compression compression = Compression::kNone);
  explicit Output(Descriptor open_file);
  // Into a vector, which must be empty, and must outlive this.
  explicit Output(std::vector<std::uint8_t>& memory);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void Write(std::string_view bytes);
  void Flush();
  // Rewrites earlier bytes, where this is memory or an uncompressed file of our own; elsewhere does nothing.
  void Patch(std::uint64_t offset, std::string_view bytes);
  void Commit();

  [[nodiscard]] bool IsTerminal() const;
  [[nodiscard]] const std::string& name() const { return name_; }
  // Before compression.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  class Compressor;

 private:
  void OpenNameless();
  void Publish();
  void Send(std::string_view bytes, bool last);
  void Check(int code) const;

  std::string path_;
  std::string name_;
  Descriptor file_;
  std::vector<std::uint8_t>* memory_ = nullptr;
  std::unique_ptr<Compressor> compressor_;
  std::string buffer_;
  std::string temporary_path_;  // Where the file system has no nameless files.
  std::uint64_t size_ = 0;
  bool own_file_ = false;
  bool unpublished_ = false;
};

}  // namespace ludus::trace
