#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "libtrace/base/dense_index.hpp"
#include "libtrace/io/input.hpp"
#include "libtrace/io/spill_file.hpp"

namespace ludus::trace::pprof {

// A profile as its file has it. Any field may refer to one that comes later, so nothing is resolved here. The samples,
// which are most of a file, are put aside.
class Tables {
 public:
  // In these, a name, a unit or a file is the index of a string.
  struct ValueType {
    std::uint64_t name = 0, unit = 0;
  };
  struct Mapping {
    std::uint64_t start = 0, file_offset = 0, file = 0;
  };
  struct Function {
    std::uint64_t name = 0, system_name = 0, file = 0;
  };
  struct Line {
    std::uint64_t function = 0, number = 0;
  };
  struct Location {
    std::uint64_t mapping = 0, address = 0;
    std::uint32_t first_line = 0, line_count = 0;  // The innermost inlined function is first.
  };

  // Reads the whole input. Throws Error unless all of it is sound.
  explicit Tables(Input& input);

  // Throws protobuf::Malformed if there is no such string.
  [[nodiscard]] std::string_view String(std::uint64_t index) const;
  void ForEachSample(const std::function<void(std::string_view message, std::uint64_t offset)>& visit) const;

  std::vector<ValueType> sample_types;
  DenseMap<std::uint64_t, Mapping> mappings;
  DenseMap<std::uint64_t, Function> functions;
  DenseMap<std::uint64_t, Location> locations;
  std::vector<Line> lines;
  std::vector<std::uint64_t> comments;
  ValueType period_type;
  std::uint64_t period = 0, default_sample_type = 0, drop_frames = 0, keep_frames = 0, unix_ns = 0;

 private:
  void AddField(std::string_view field, std::uint64_t offset);
  void AddLocation(std::string_view bytes);
  void SetSamplesAside();

  std::string text_;
  std::vector<std::uint32_t> string_ends_;
  SpillFile samples_;
  std::string recent_samples_;
};

}  // namespace ludus::trace::pprof
