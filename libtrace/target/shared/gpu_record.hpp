#pragma once

#include "libtrace/target/shared/probe_layout.hpp"

// The payload of a kGpuFrame record: a GpuFrameHead; a GpuPassRecord for each pass, each followed by a GpuWorkRecord if
// it says so; and then the frame graph, as a GpuResourceRecord for each resource and a GpuNodeRecord for each of its
// passes, followed by a word for each resource that the pass reads and then for each that it writes.

namespace ludus::probe {

inline constexpr std::uint32_t kNoGraphPass = UINT32_MAX;

struct GpuFrameHead {
  Word frame;
  std::int64_t submission_ns;
  std::uint32_t pass_count;
  std::uint32_t calibrated;  // Passes begin at times on the monotonic clock, not on the device's.
  std::uint32_t resource_count;
  std::uint32_t node_count;
};

struct GpuPassRecord {
  Word begin_ns;
  std::int64_t duration_ns;
  std::uint32_t label;
  std::uint32_t query_set;
  std::uint32_t graph_pass;
  std::uint8_t is_compute;
  std::uint8_t is_timed;
  std::uint16_t has_work;
};

struct GpuWorkRecord {
  std::array<Word, 7> counts;  // As in GpuWork.
  std::uint32_t pipeline;
  std::array<std::uint32_t, 3> workgroup_size;
};

struct GpuResourceRecord {
  Word name;
  Word bytes;
};

struct GpuNodeRecord {
  Word name;
  std::uint32_t read_count;
  std::uint32_t write_count;
};

template <class Part>
inline constexpr std::size_t kWordsIn = sizeof(Part) / sizeof(Word);

}  // namespace ludus::probe
