#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "converters/perf_data/description.hpp"
#include "libtrace/io/input.hpp"
#include "libtrace/io/spill_file.hpp"

namespace ludus::trace::perf_data {

// The two layouts. A pipe's is a short header and then records. A file's header points to its events, its records, and
// the sections after those, which hold the build ids. So where a file's layout cannot seek, it is copied aside.
class Container {
 public:
  // Reads all but the records.
  Container(Input& input, Description& description, Defects& defects);

  // The next bytes of the records. Fewer than `size` only at their end.
  std::size_t Read(char* into, std::size_t size);
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  // Whether the header has shown that the file is not whole.
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }
  [[nodiscard]] bool was_never_finished() const { return was_never_finished_; }

 private:
  struct Section {
    std::uint64_t offset, size;
  };
  struct FileHeader;

  void ReadEvents(const FileHeader& header, Description& description);
  void ReadFeatures(const FileHeader& header, Description& description, Defects& defects);
  // Nothing if the file ends first.
  std::optional<std::string> ReadSection(Section section);
  std::size_t ReadAt(std::uint64_t offset, char* into, std::size_t size);

  Input& input_;
  std::uint64_t start_;  // In the input.
  std::optional<SpillFile> copy_;
  bool is_pipe_ = false;
  bool is_cut_short_ = false;
  bool was_never_finished_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t end_ = UINT64_MAX;
};

}  // namespace ludus::trace::perf_data
